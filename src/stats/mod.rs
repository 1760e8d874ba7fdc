//! Statistics that assume nothing about the shape of timing noise.

mod median;

pub(crate) use median::{Interval, median, median_interval};
