//! Machine numbers that are safe to reuse: leased from etcd or ZooKeeper, or guarded by a state file.
//!
//! A holder stores a time bound before it stamps up to it, and the next holder of that number starts after the bound.
//! So no two holders issue the same ID, whatever is paused and whichever clock is wrong. Start with [`Lease`].

mod error;
mod leased;
#[cfg(any(feature = "etcd", feature = "zookeeper"))]
mod pool;
mod record;
mod renewer;
#[cfg(feature = "state-file")]
mod state_file;
mod store;

pub use error::{LeaseError, LeaseErrorKind};
pub use leased::{Lease, LeasedSnowflake};
