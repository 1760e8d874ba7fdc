//! A scale model of one tree, from which its size at any number of rows follows.
//!
//! How full a tree's leaves are depends on how many rows share each leading value. An index on 100,000 customers has
//! one row for each in a sample, and 20,000 at the full size. So the sample merges neighbouring values until each has
//! as many rows as it really will. Where that would leave too few values, they all span many leaves, and the sample's
//! growth is carried on in a straight line.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::lone_tree::LoneTree;
use super::{ModelledSchema, SchemaRules, StoredRow, StoredTree};
use crate::generator::Scheme;
use crate::id::{Key, Layout};
use crate::model::SampleSize;
use crate::model::index::TreeSize;
use crate::model::pool::BufferPool;
use crate::model::sampling::KeySpread;
use crate::model::traffic::Traffic;
use crate::support::interrupt;
use crate::trial::fleet::FleetSpec;
use crate::trial::{Cells, EngineSettings, KeyDesign, Record, Schema, Trial, Values};

/// A sample has at least half this many entries, and is taken again larger if it has fewer leaves than this.
const LEAST_ENTRIES: f64 = 96_000.0;
const LEAST_LEAVES: f64 = 100.0;
/// How far a tree's leaves may be from those of a simulation of every row. The shares are added where they apply.
const UNCERTAINTY: f64 = 0.025;
const FEW_VALUES_UNCERTAINTY: f64 = 0.08;
const SHORT_SAMPLE_UNCERTAINTY: f64 = 0.25;
/// Which leaves have just split is a matter of chance. That adds this share, over the root of the sample's leaves.
const CHANCE: f64 = 0.6;
/// With this many branches above its leaves, a sample shows how full they are. Otherwise they are taken to be this full.
const ENOUGH_BRANCHES: f64 = 16.0;
const BRANCH_FILL: f64 = 0.7;

/// A tree at its full size.
#[derive(Clone)]
pub(super) struct Profile {
    pub size: TreeSize,
    pub rebuilt_leaves: f64,
    /// The mean children of a branch.
    pub fanout: f64,
    /// What one more entry does, apart from the cache.
    pub per_entry: Traffic,
    /// The share by which the leaves may be out.
    pub uncertainty: f64,
    pub sampled_entries: f64,
}

/// Advice asks for the same tree under many designs and settings. A profile is small, and its sample is slow.
static PROFILES: LazyLock<Mutex<HashMap<(usize, String), SharedProfile>>> = LazyLock::new(Mutex::default);

/// It is locked while its sample is taken, so that a second thread waits for that one and does not take its own.
type SharedProfile = Arc<Mutex<Option<Profile>>>;

pub(super) fn profile(tree: &LoneTree, schema: &ModelledSchema<'_>, size: SampleSize) -> anyhow::Result<Profile> {
    let entries = schema.trial.rows as f64 * tree.entries_per_row;
    let mut wanted = LEAST_ENTRIES.max(size.rows as f64 / schema.plans.len().max(8) as f64);
    let mut needed = 0.0;
    if tree.has(Values::Key) {
        needed = KeySpread::of(schema.trial, schema.trial.design.scheme)?.rows_to_show() * tree.entries_per_row;
        wanted = (2.0 * needed).clamp(wanted, (4.0 * wanted).max(size.most_rows as f64 / 2.0));
    }
    let mut profile = Sample::new(tree, schema.trial, wanted).profile(schema.rules)?;
    if profile.size.leaves() * profile.sampled_entries / entries.max(1.0) < LEAST_LEAVES && entries > wanted {
        profile = Sample::new(tree, schema.trial, 4.0 * wanted).profile(schema.rules)?;
    }
    if entries > wanted && profile.sampled_entries < needed {
        profile.uncertainty += SHORT_SAMPLE_UNCERTAINTY;
    }
    Ok(profile)
}

/// All that a profile depends on, apart from the engine.
#[derive(Debug)]
struct Sample {
    tree: LoneTree,
    trial: Trial,
    /// How many real rows each stands for, and the part of that which merged values account for.
    scale: u64,
    merged: u64,
}

/// A sample's tree at one moment.
struct Stage {
    entries: f64,
    size: TreeSize,
    traffic: Traffic,
}

impl Sample {
    /// One of at most `wanted` entries.
    fn new(tree: &LoneTree, real: &Trial, wanted: f64) -> Self {
        let (mut tree, entries) = (tree.clone(), real.rows as f64 * tree.entries_per_row);
        let scale = ((entries / wanted).ceil() as u64).next_power_of_two();
        let merged = tree.merge_values(scale);
        tree.plan.is_slice = merged > 1;

        // Each merged value must get its rows as fast as a real one does, since late keys and dates depend on that.
        let rate = (real.fleet.rate as f64 * tree.entries_per_row / tree.burst / merged as f64).round().max(1.0) as u64;
        // From here on, whatever makes no difference to this tree is given one value, so that its profile is shared.
        tree.entries_per_row = 0.0;
        let mut design =
            KeyDesign { public: real.design.public.filter(|_| tree.has(Values::PublicKey)), ..real.design.clone() };
        if !tree.has(Values::Key) {
            // Any key will do, so long as its rows arrive as the real ones do.
            let is_assigned = !tree.has(Values::Clock) || design.scheme.is_some_and(Scheme::assigned_by_database);
            let scheme = if is_assigned { Scheme::AUTO_INCREMENT } else { Scheme::UUID_V4 };
            design = KeyDesign {
                public: design.public,
                layout: design.layout,
                ..KeyDesign::new(scheme, &Layout::default())
            };
        }
        let schemes: Vec<Scheme> = design.scheme.into_iter().chain(design.public.map(|public| public.scheme)).collect();
        if !schemes.iter().any(|scheme| scheme.uses_layout()) {
            design.layout = Layout::default();
        }
        let has_time = tree.has(Values::Clock) || schemes.iter().any(|scheme| scheme.reads_clock());
        let fleet = if has_time {
            FleetSpec { rate, ..real.fleet }
        } else {
            FleetSpec { seed: real.fleet.seed, ..FleetSpec::default() }
        };
        let rows = (entries / tree.burst / scale as f64).round() as u64;
        let schema = Schema { tables: tree.tables.clone(), is_declared: true };
        let settings = EngineSettings { cache_bytes: 0, batch_rows: 1, checkpoint_rows: 0 };
        Self { tree, trial: Trial { design, fleet, rows, ..Trial::of_file(schema, 0, settings) }, scale, merged }
    }

    fn profile(&self, rules: &'static SchemaRules) -> anyhow::Result<Profile> {
        let name = (std::ptr::from_ref(rules).addr(), format!("{self:?}"));
        let shared = Arc::clone(PROFILES.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_default());
        let mut known = shared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(profile) = &*known {
            return Ok(profile.clone());
        }
        let mut pool = BufferPool::unbounded();
        let mut pages = (rules.tree)(self.tree.columns(), &self.tree.plan, &mut pool);
        let [halfway, end] = self.fill(pages.as_mut(), &mut pool)?;
        Ok(known.insert(self.scale_up(pages.as_ref(), &halfway, &end)).clone())
    }

    /// Gives the tree half-way through, and at the end.
    fn fill(&self, pages: &mut dyn StoredTree, pool: &mut BufferPool) -> anyhow::Result<[Stage; 2]> {
        let Self { ref tree, ref trial, scale, merged } = *self;
        let (columns, table, cells) =
            (tree.columns(), tree.tables.len() - 1, Cells::new(&tree.tables, trial.fleet.seed));
        // Counters take the steps that keep them as wide as the real ones. An odd step keeps random columns unique.
        let step = scale | 1;
        // A split may be helped by finding an owner's last two rows in one heap page. This spacing gives each merged
        // value as many such chances, over all its splits, as a real value has.
        let pages_per_row = (merged as f64).powi(2) / scale as f64 / tree.rows_per_page;
        let is_counter = trial.design.scheme.is_some_and(Scheme::assigned_by_database);

        let stage = |entries: u64, pages: &dyn StoredTree, pool: &BufferPool| Stage {
            entries: entries as f64,
            size: pages.size(),
            traffic: *pool.traffic,
        };
        let mut stored = StoredRow { cells: Vec::new(), number: 0, address: 0 };
        let (mut entries, mut halfway) = (0, stage(0, pages, pool));
        for row in trial.rows()? {
            let mut row = row?;
            interrupt::check()?;
            if row.number == trial.rows / 2 + 1 {
                halfway = stage(entries, pages, pool);
            }
            let page = (row.number as f64 * tree.burst * pages_per_row) as u64;
            row.number *= step;
            if is_counter {
                row.key = Key::from_number(row.number.into(), row.key.width());
            }
            for record in row.records(table) {
                let record = Record { number: record.number * if table > 0 { step } else { 1 }, ..record };
                entries += 1;
                stored.cells.clear();
                stored.cells.extend((0..columns.len()).map(|column| cells.get(&record, column)));
                (stored.number, stored.address) = (record.number, page << 32 | (entries + 1));
                pages.insert(&mut stored, pool);
            }
        }
        Ok([halfway, stage(entries, pages, pool)])
    }

    fn scale_up(&self, pages: &dyn StoredTree, halfway: &Stage, end: &Stage) -> Profile {
        let (scale, merged) = (self.scale as f64, self.merged as f64);
        let per_entry = 1.0 / (end.entries - halfway.entries).max(1.0);
        let carried = |of: fn(&TreeSize) -> f64| {
            of(&end.size) * merged
                + (scale - merged) * end.entries * (of(&end.size) - of(&halfway.size)).max(0.0) * per_entry
        };
        let branches = end.size.levels.get(1).copied().unwrap_or(0.0);
        let fanout = if branches >= ENOUGH_BRANCHES {
            end.size.leaves() / branches
        } else {
            (pages.fanout() * BRANCH_FILL).max(2.0)
        };
        let size = TreeSize {
            levels: if self.scale == 1 { end.size.levels.clone() } else { levels(carried(TreeSize::leaves), fanout) },
            room_used: end.size.room_used * scale,
            overflow_pages: end.size.overflow_pages * scale,
            reserved_pages: carried(|size| size.reserved_pages),
            ..end.size
        };
        let has_few_values = merged < scale && self.tree.starts_with_drawn();
        Profile {
            rebuilt_leaves: (pages.rebuilt_leaves() * scale).ceil(),
            fanout,
            per_entry: (end.traffic - halfway.traffic) * per_entry,
            uncertainty: UNCERTAINTY
                + FEW_VALUES_UNCERTAINTY * f64::from(has_few_values)
                + CHANCE / end.size.leaves().max(1.0).sqrt(),
            sampled_entries: end.entries,
            size,
        }
    }
}

/// The pages on each level of a tree, from its leaves up.
pub(super) fn levels(leaves: f64, fanout: f64) -> Vec<f64> {
    let above = |&pages: &f64| (pages > 1.0 && fanout.is_finite()).then(|| (pages / fanout).ceil());
    std::iter::successors(Some(leaves.round()), above).collect()
}
