//! Adds up a table's traffic from the end of the sample to its full size.

use super::cache::CacheProjection;
use super::replay::{Replay, follows_commits};
use super::{Growth, by_chance, spaced, steps};
use crate::model::ModelledTable;
use crate::model::index::EXTENT_PAGES;
use crate::model::simulation::{OUTGROWN_READS_PER_ROW, last_rows};
use crate::model::snapshot::{InsertWork, TableSnapshot};
use crate::model::traffic::Traffic;

/// Writes are not spread evenly between flushes. The total may be out by this share of one interval's.
const UNWRITTEN_UNCERTAINTY: f64 = 0.3;
/// Replays take the place of formulas at this many sizes in a doubling, if the work allows.
const REPLAYS_PER_DOUBLING: f64 = 4.0;
/// All replays together insert at most this many rows into a tree, and at most this many times the sample's.
const MOST_REPLAYED_ROWS: f64 = 30e6;
const MOST_REPLAYED_SAMPLES: f64 = 20.0;
/// Misses come in bursts, so some thousand rows may pass the threshold while the mean is only this share of it.
const BURST_SHARE: f64 = 0.05;

/// The table at `rows`, adding up its traffic on the way there.
pub(super) fn snapshot_at(
    rows: f64,
    cache: &CacheProjection,
    replay: Option<&Replay>,
) -> anyhow::Result<TableSnapshot> {
    let CacheProjection { table, window, growths, bound } = *cache;
    let start = window.last();
    let mut trees = start.trees.clone();
    let mut outgrown_at = start.outgrown_at;
    let costs = |rows| window.costs(rows);
    let rates = |rows, over| match replay {
        Some(replay) => cache.replayed_rates(replay, rows, &over),
        None => Ok(cache.rates(rows, &over)),
    };
    let sizes = replay.map_or_else(
        || steps(start.rows, rows),
        |replay| {
            let allowed = MOST_REPLAYED_ROWS.min(MOST_REPLAYED_SAMPLES * start.rows * growths.len() as f64);
            let affordable = (allowed / (3.0 * replay.work(rows))).max(3.0);
            spaced(start.rows, rows, affordable.min(libm::log2(rows / start.rows) * REPLAYS_PER_DOUBLING))
        },
    );
    // Nothing presses on the cache of a table whose trees are all ordered and keep their hot sets.
    let is_steady = replay.is_none() && growths.iter().all(|growth| cache.is_steady(growth, rows));
    let threshold = OUTGROWN_READS_PER_ROW * if bound > 0.0 { BURST_SHARE } else { 1.0 };
    for step in sizes.windows(2) {
        let (middle, added) = (step[0].midpoint(step[1]), step[1] - step[0]);
        let rates = rates(middle, step[0]..step[1])?;
        let reads =
            growths.iter().zip(&rates).map(|(growth, rate)| if is_steady { growth.rate.reads } else { rate.reads });
        // A wave of splits can make a burst that no replay shows, as soon as any page has left the cache.
        let may_burst = bound > 0.0 && replay.is_some() && cache.is_full(step[1]);
        if may_burst || reads.sum::<f64>() >= threshold {
            // Misses rise slowly from zero, so the row at which they pass the threshold is known only to a quarter.
            let doubt = (0.25 * middle).max(0.75 * added);
            outgrown_at.get_or_insert((middle - doubt * bound).clamp(start.rows, rows));
        }
        for ((tree, growth), (rate, cost)) in trees.iter_mut().zip(growths).zip(rates.into_iter().zip(costs(middle))) {
            tree.traffic = tree.traffic + rate * added;
            tree.shape.overflow_pages += cost.overflow_pages as f64 * added;

            tree.shape.room_used += cost.room * added * growth.room_ratio;
        }
    }
    for (tree, growth) in trees.iter_mut().zip(growths) {
        tree.shape.levels = growth.levels(rows, bound);
        tree.shape.reserved_pages = reserved_pages(growth, window.rows(), rows, bound);
        tree.traffic.copies = growth.start.traffic.copies + cache.copies(growth, start.rows, rows);
        if growth.trend.open_pages.is_none() && growth.start.shape.leaves() > 1.0 {
            // Random keys split their leaves in waves, and every split moves as many rows.
            let splits = (tree.shape.leaves() - 1.0) / (growth.start.shape.leaves() - 1.0);
            let Traffic { moved, moved_room, .. } = growth.start.traffic * splits;
            (tree.traffic.moved, tree.traffic.moved_room) = (moved, moved_room);
        }
    }
    let flush_rows = table.flush_rows() as f64;
    let last_from = (rows - last_rows(table, rows)).max(0.0);
    let mut last: Traffic = rates(rows, last_from..rows)?.into_iter().sum();
    if bound != 0.0 && flush_rows < rows {
        // A simulation's last rates are those of a whole interval between flushes, over which the table has grown.
        let over = (rows - 2.0 * flush_rows).max(flush_rows.min(rows - flush_rows))..rows;
        let earlier: Traffic = rates((rows - flush_rows).max(start.rows), over)?.into_iter().sum();
        let further = if bound < 0.0 { f64::min } else { f64::max };
        (last.writes, last.copies) = (further(last.writes, earlier.writes), further(last.copies, earlier.copies));
    }
    // The last rows are only so many, and may hold one commit more or fewer than their share.
    let commits = if follows_commits(table) { ((rows - last_from) / flush_rows).max(1.0) } else { f64::INFINITY };
    last.reads = by_chance(last.reads, rows - last_from, bound) * libm::pow(1.0 + 1.0 / commits, bound);
    if table.model.logs_images {
        last.copies = by_chance(last.copies, flush_rows, bound / 2.0);
    }
    if bound > 0.0 && (rows - last_from..rows).contains(&flush_rows) {
        // With flushes this far apart, a simulation's last rows may write up to a page for each that they read.
        last.writes = last.writes.max(last.reads);
    }
    let unwritten = unwritten(table, rows, last.writes, bound);
    let end = InsertWork::per_row(table, &trees, rows, last);
    Ok(TableSnapshot { rows, trees, end, unwritten, outgrown_at })
}

/// Pages are reserved an extent at a time, and each range may be anywhere in using up its own.
fn reserved_pages(growth: &Growth, window_rows: f64, rows: f64, bound: f64) -> f64 {
    let extent = f64::from(EXTENT_PAGES);
    let extents_seen = (growth.rate.reserved * window_rows / extent).max(1.0);
    let rate = growth.rate.reserved * libm::pow(1.0 + 3.0 / extents_seen.sqrt(), bound);
    // The sample does not show whether new ranges use up what the old ones reserved. In the lower bound they do.
    let rate = if bound < 0.0 && growth.ranges.restart_by(rows) { 0.0 } else { rate };
    let phase = bound * extent * growth.ranges.count();
    (growth.start.shape.reserved_pages + rate * (rows - growth.start_rows()) + phase).max(0.0)
}

/// The pages that are dirty at the end: those changed since the last flush, as far as the cache holds them.
fn unwritten(table: &ModelledTable, rows: f64, writes_per_row: f64, bound: f64) -> f64 {
    let flush_rows = table.flush_rows() as f64;
    let per_row = writes_per_row + (table.model.transient_pages)(table);
    let dirtied_by = |rows: f64| (per_row * rows).min(table.cache_pages() as f64);
    dirtied_by(rows % flush_rows) - bound * UNWRITTEN_UNCERTAINTY * dirtied_by(flush_rows.min(rows))
}
