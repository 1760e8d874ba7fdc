//! A tree of uniformly random keys, whose fill rises and falls as its leaves split in waves.
//!
//! What becomes of a leaf depends only on the keys that land in its own range. So a sample of the leaves can stand
//! for them all: drop half, insert random keys into the rest until their rows double, and repeat. Each doubling of the
//! table then costs the same, and the waves keep their phase and fade as they do in the whole tree.

use super::growth::Trend;
use super::{SampleWindow, steps};
use crate::model::index::scatter;
use crate::model::pool::BufferPool;
use crate::model::prefetch::LANES;
use crate::support::interrupt;

const LEAST_UNCERTAINTY: f64 = 0.005;
/// The relative sampling error is this divided by the square root of the number of leaves sampled.
const SAMPLING_UNCERTAINTY: f64 = 1.0;
/// At most this many leaves are kept, which bounds the work for each doubling of the table.
const ENOUGH_LEAVES: f64 = 5000.0;

/// Projects a tree whose keys lie in `0..span` to a table of `rows`.
pub(super) fn grow(window: &SampleWindow, tree: usize, rows: f64, span: u128) -> anyhow::Result<Trend> {
    let index = window.index(tree);
    let (sample_rows, sample_leaves) = (window.last().rows, index.shape().leaves());
    let most_leaves = sample_leaves.min(ENOUGH_LEAVES);
    let mut curve = vec![(sample_rows, sample_leaves)];
    let mut pool = BufferPool::unbounded();
    let (mut sample, mut span) = index.thinned(span, 0, &mut pool);
    // Rows of the table for each row of the sample.
    let mut weight = sample_rows / sample.rows() as f64;
    let (mut thinnings, mut draws) = (0, 1 << 63);
    for step in steps(sample_rows, rows).windows(2) {
        interrupt::check()?;
        while sample.shape().leaves() > most_leaves.max(2.0) {
            thinnings += 1;
            let rows_before = sample.rows();
            (sample, span) = sample.thinned(span, thinnings, &mut pool);
            weight *= rows_before as f64 / sample.rows() as f64;
        }
        let row = window.row(step[0].midpoint(step[1]));
        let more = ((step[1] / weight).round() as u64).saturating_sub(sample.rows());
        let positions: Vec<u128> = (draws..draws + more).map(|draw| part_of(span, scatter(draw))).collect();
        draws += more;
        for positions in positions.chunks(LANES) {
            sample.prefetch(positions, &pool);
            for &position in positions {
                sample.insert(position, row, &mut pool);
            }
        }
        curve.push((step[1], step[1] * sample.shape().leaves() / sample.rows() as f64));
    }
    let uncertainty = LEAST_UNCERTAINTY + SAMPLING_UNCERTAINTY / most_leaves.sqrt();
    Ok(Trend { curve, uncertainty, open_pages: None, ranges: 1.0 })
}

/// `span` × `fraction` ÷ 2⁶⁴.
fn part_of(span: u128, fraction: u64) -> u128 {
    (span >> 64) * u128::from(fraction) + ((u128::from(span as u64) * u128::from(fraction)) >> 64)
}
