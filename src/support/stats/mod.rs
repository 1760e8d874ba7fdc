//! Statistics that assume nothing about the shape of timing noise.

mod holm;
mod median;
mod rank;
pub(crate) mod shards;

pub(crate) use holm::holm;
pub(crate) use median::{Interval, median, median_interval};
pub(crate) use rank::{Shift, rank_sum, signed_rank};
