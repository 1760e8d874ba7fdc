//! A pool of machine numbers in a coordination service.
//!
//! Under the pool's path, `pool` pins the settings, `bound-N` is number N's lasting record, and `holder-N` is a marker
//! that goes when its holder's session does. Safety rests on the records alone; markers say which numbers are in use.

mod address;
#[cfg(feature = "etcd")]
mod etcd;
mod member;
mod search;
mod service;
mod tls;
#[cfg(feature = "zookeeper")]
mod zookeeper;

pub(super) use address::Address;
pub(super) use search::claim;
