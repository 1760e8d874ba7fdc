//! Machine numbers leased from etcd and ZooKeeper. Most tests start real servers: `cargo test --test lease -- --ignored`.
#![cfg(all(feature = "suite", unix))]

#[path = "../common/mod.rs"]
mod common;
mod contest;
mod history;
mod pool;
mod restore;
mod security;
mod servers;

/// Runs each of these functions against each service.
macro_rules! with_each_service {
    ($($test:ident),+) => {
        mod etcd {
            $(#[test]
            #[ignore = "starts etcd"]
            fn $test() {
                super::$test(crate::servers::Service::Etcd);
            })+
        }
        mod zookeeper {
            $(#[test]
            #[ignore = "starts ZooKeeper"]
            fn $test() {
                super::$test(crate::servers::Service::ZooKeeper);
            })+
        }
    };
}
use with_each_service;
