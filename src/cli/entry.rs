//! How the binary and the benches enter the crate. Not part of the public interface.

pub use crate::cli::{bench_report, main};

/// The median of `samples`, then the ends of its confidence interval.
#[must_use]
pub fn median_with_interval(samples: &[f64]) -> Option<[f64; 3]> {
    let interval = crate::support::stats::median_interval(samples)?;
    Some([crate::support::stats::median(samples)?, interval.low, interval.high])
}
