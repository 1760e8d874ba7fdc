//! Puts the trees' scale models together into a schema at its full size, and adds up its traffic on the way there.

use super::answer::{self, Snapshot};
use super::hot_pages::HotPages;
use super::lone_tree::LoneTree;
use super::sample::{self, Profile};
use super::steady::{Cache, PageClass};
use super::{Flush, ModelledSchema, Work};
use crate::model::index::TreeSize;
use crate::model::simulation::OUTGROWN_READS_PER_ROW;
use crate::model::traffic::Traffic;
use crate::model::{Prediction, SampleSize};
use crate::support::parallel;

/// The totals add up the rates at sizes this far apart, down to where the rest no longer matters.
const STEP: f64 = std::f64::consts::SQRT_2;
const STEPS: i32 = 16;
/// For the bounds, the cache is made larger and smaller by this factor, and the rates are then widened by the next.
const ROOM_UNCERTAINTY: f64 = 1.15;
const TRAFFIC_UNCERTAINTY: f64 = 1.1;

const BURST_SHARE: f64 = 0.05;

struct ProjectedTree {
    profile: Profile,
    hot_pages: HotPages,
    entries_per_row: f64,
}

/// The estimate, or with a `bound` of -1 or 1, the lower or the upper bound.
struct Projection<'a> {
    schema: &'a ModelledSchema<'a>,
    trees: &'a [ProjectedTree],
    bound: f64,
}

fn trees(schema: &ModelledSchema<'_>, size: SampleSize, is_rebuilt: bool) -> anyhow::Result<Vec<ProjectedTree>> {
    parallel::map(&schema.plans, |(table, plan)| {
        let lone = LoneTree::new(schema, *table, plan);
        let mut profile = sample::profile(&lone, schema, size)?;
        if is_rebuilt {
            let levels = sample::levels(profile.rebuilt_leaves, profile.fanout);
            profile.size = TreeSize { levels, reserved_pages: 0.0, ..profile.size };
        }
        Ok(ProjectedTree { profile, hot_pages: HotPages::new(schema, &lone)?, entries_per_row: lone.entries_per_row })
    })
}

/// The work of one more row at the full size.
pub(super) fn final_work(schema: &ModelledSchema<'_>, size: SampleSize) -> anyhow::Result<Work> {
    Ok(Projection { schema, trees: &trees(schema, size, false)?, bound: 0.0 }.rates(schema.trial.rows as f64).0)
}

pub(super) fn project(schema: &ModelledSchema<'_>, size: SampleSize, is_rebuilt: bool) -> anyhow::Result<Prediction> {
    let trees = trees(schema, size, is_rebuilt)?;
    let snapshots = [0.0, -1.0, 1.0].map(|bound| Projection { schema, trees: &trees, bound }.snapshot());
    let sampled =
        trees.iter().map(|tree| tree.profile.sampled_entries / tree.entries_per_row).fold(f64::INFINITY, f64::min);
    Ok(answer::prediction(schema, (sampled as u64).min(schema.trial.rows - 1), &snapshots))
}

impl Projection<'_> {
    fn size(&self, tree: &ProjectedTree) -> TreeSize {
        let Profile { size, fanout, uncertainty, .. } = &tree.profile;
        let factor = libm::pow(1.0 + uncertainty, self.bound);
        let levels =
            if self.bound == 0.0 { size.levels.clone() } else { sample::levels(size.leaves() * factor, *fanout) };
        TreeSize {
            levels,
            overflow_pages: size.overflow_pages * factor,
            reserved_pages: size.reserved_pages * factor,
            ..*size
        }
    }

    /// The work of one more row when there are `rows`, and the part of its reads that is in heaps.
    fn rates(&self, rows: f64) -> (Work, f64) {
        let (schema, full_rows) = (self.schema, self.schema.trial.rows as f64);
        let commits = 1.0 / rows.min(schema.trial.settings.batch_rows as f64).max(1.0);
        let mut work = Work { commits, referenced_rows: schema.referenced_share(), ..Work::default() };
        let (mut classes, mut retired) = (Vec::new(), 0.0);
        for tree in self.trees.iter().filter(|tree| tree.profile.sampled_entries > 0.0) {
            let size = self.size(tree);
            let per_leaf = full_rows * tree.entries_per_row / size.leaves().max(1.0);
            retired +=
                tree.hot_pages.classes(rows, per_leaf, &tree.profile, &mut classes) + size.overflow_pages / full_rows;
            work.new_pages += size.pages() / full_rows;
            work.traffic.logged += tree.profile.per_entry.logged * tree.entries_per_row;
        }
        let [pages, each] = schema.rules.commit_pages.map(|count| count as f64);
        let visits = commits * each / pages.max(1.0);
        classes.push(PageClass {
            pages,
            visits,
            changes: visits,
            uses: 1.0,
            image_room: 0.0,
            is_heap: false,
            is_in_turn: true,
        });

        let flush_rows = match schema.rules.flush {
            Flush::AtCheckpoints if schema.trial.settings.checkpoint_rows == 0 => f64::MAX,
            Flush::AtCheckpoints => schema.trial.settings.checkpoint_rows as f64,
            Flush::AtCommits => 1.0 / commits,
            Flush::AfterLogBytes(bytes) => bytes as f64 / (schema.rules.log_bytes)(&work),
        };
        let cache = Cache { eviction: schema.model.eviction.unwrap_or_default(), classes: &classes, retired, rows };
        let capacity = schema.cache_pages() as f64 * libm::pow(ROOM_UNCERTAINTY, -self.bound);
        let (traffic, heap_reads) = cache.traffic(capacity, flush_rows);
        let new_pages = Traffic { writes: work.new_pages, touched: work.new_pages, ..Traffic::default() };
        let widening = libm::pow(TRAFFIC_UNCERTAINTY, self.bound);
        work.traffic = (work.traffic + traffic + new_pages) * widening;
        (work, heap_reads * widening)
    }

    /// The row count at which misses begin. They never fall as a table grows.
    fn outgrown_at(&self) -> Option<f64> {
        // Misses come in bursts, so some thousand rows may pass the threshold while the mean is far below it.
        let threshold = OUTGROWN_READS_PER_ROW * if self.bound > 0.0 { BURST_SHARE } else { 1.0 };
        let misses = |rows: f64| self.rates(rows).0.traffic.reads >= threshold;
        let (mut low, mut high) = (1.0, Some(self.schema.trial.rows as f64).filter(|&rows| misses(rows))?);
        while high > low * 1.02 {
            let middle = f64::sqrt(low * high);
            if misses(middle) { high = middle } else { low = middle }
        }
        Some(high)
    }

    fn snapshot(&self) -> Snapshot {
        let rows = self.schema.trial.rows as f64;
        let (mut total, mut heap_reads) = (Work::default(), 0.0);
        for step in 0..STEPS {
            let end = rows / STEP.powi(step);
            let start = if step + 1 == STEPS { 0.0 } else { end / STEP };
            let (rates, heap_rate) = self.rates(start.midpoint(end).max(1.0));
            total = total.plus(&rates, end - start);
            heap_reads += heap_rate * (end - start);
        }
        let sizes = self.trees.iter().map(|tree| self.size(tree)).collect();
        Snapshot { sizes, total, heap_reads, end: self.rates(rows).0, outgrown_at: self.outgrown_at() }
    }
}
