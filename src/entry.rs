//! How the binary and the benches enter the crate. Not part of the public interface.

pub use crate::cli::{bench_report, main};
