//! A scale model of one tree, from which its size at any number of rows follows.
//!
//! How full a tree's leaves are depends on how many rows share each leading value. An index on 100,000 customers has
//! one row for each in a sample, and 20,000 at the full size. So the sample merges neighbouring values until each has
//! as many rows as it really will. Where that would leave too few values, they all span many leaves, and the sample's
//! growth is carried on in a straight line.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use super::{ModelledSchema, RowId, StoredRow, TreePlan};
use crate::generator::Scheme;
use crate::id::{Key, Layout};
use crate::model::SampleSize;
use crate::model::index::TreeSize;
use crate::model::pool::BufferPool;
use crate::model::sampling::KeySpread;
use crate::model::traffic::Traffic;
use crate::support::interrupt;
use crate::trial::fleet::FleetSpec;
use crate::trial::{
    Cells, Column, Distribution, KeyDesign, Ranks, Record, RowsPerParent, Schema, Table, Test, TreeKind, Trial, Values,
};

/// A sample has at least half this many entries, and grows until it has about this many leaves.
const LEAST_ENTRIES: f64 = 96_000.0;
const LEAST_LEAVES: f64 = 100.0;
/// The fewest values that merging leaves in a tree's first column, and in a later one.
const LEAST_VALUES: [u64; 2] = [8, 2];
/// How far a tree's leaves may be from those of a simulation of every row. The shares are added where they apply.
const UNCERTAINTY: f64 = 0.025;
const FEW_VALUES_UNCERTAINTY: f64 = 0.08;
const SHORT_SAMPLE_UNCERTAINTY: f64 = 0.25;
/// With this many branches above its leaves, a sample shows how full they are. Otherwise they are taken to be this full.
const ENOUGH_BRANCHES: f64 = 16.0;
const BRANCH_FILL: f64 = 0.7;

/// One tree, with only the columns that it stores, and only the rows that pass its filter.
#[derive(Clone, Debug)]
pub(super) struct LoneTree {
    /// The chosen table, and the tree's own if that is a child.
    pub tables: Vec<Table>,
    pub plan: TreePlan,
    /// How many of the tree's rows come together under one parent, and how many come for each row of the trial.
    pub burst: f64,
    pub entries_per_row: f64,
    /// About how many of the table's rows share a heap page.
    rows_per_page: f64,
}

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

impl LoneTree {
    pub(super) fn new(schema: &ModelledSchema<'_>, table: usize, plan: &TreePlan) -> Self {
        let (own, root) = (&schema.tables[table], &schema.tables[0]);
        let (mut columns, mut passing) = (own.columns.clone(), 1.0);
        for column in &mut columns {
            column.values = match column.values {
                Values::Parent(source) if table == 0 => root.columns[source].values,
                Values::PerParent { distinct } | Values::Owner { distinct } => {
                    Values::Drawn(Distribution::even(distinct))
                }
                other => other,
            };
        }
        let mut parent_columns = root.columns.clone();
        for condition in &plan.filter {
            passing *= narrow(&mut columns[condition.column], &mut parent_columns, &condition.test);
        }
        let (mut plan, mut kept, mut copied) = (plan.clone(), Vec::new(), Vec::new());
        let row_id = if let Some(RowId::Column(column)) = &mut plan.row_id { Some(column) } else { None };
        for column in plan.stored.iter_mut().chain(&mut plan.order).map(|part| &mut part.column).chain(row_id) {
            *column = keep(&mut kept, *column);
        }
        let unnamed = |from: &[Column], at: &usize| Column { name: String::new(), ..from[*at].clone() };
        let mut own_columns: Vec<Column> = kept.iter().map(|at| unnamed(&columns, at)).collect();
        for column in &mut own_columns {
            if let Values::Parent(source) = &mut column.values {
                *source = keep(&mut copied, *source);
            }
        }
        let RowsPerParent { mean, share, is_uneven } = own.rows_per_parent;
        let burst = (mean / share * passing).max(1.0);
        let lone = Table {
            rows_per_parent: RowsPerParent { mean: burst, share: 1.0, is_uneven },
            ..Table::new("", own_columns)
        };
        let parent =
            (table > 0).then(|| Table::new("", copied.iter().map(|at| unnamed(&parent_columns, at)).collect()));
        plan.filter.clear();
        plan.kind = if plan.kind == TreeKind::Heap { TreeKind::Heap } else { TreeKind::Primary };
        // It is rounded, so that designs share the samples of the indexes that do not hold their keys.
        let row_bytes =
            32.0 + own.columns.iter().map(|column| column.bytes() as f64 * (1.0 - column.nulls)).sum::<f64>();
        let rows_per_page = (schema.model.page_bytes as f64 * passing / row_bytes).log2().round().exp2();
        Self {
            tables: parent.into_iter().chain([lone]).collect(),
            plan,
            burst,
            entries_per_row: mean * passing,
            rows_per_page,
        }
    }

    pub(super) fn columns(&self) -> &[Column] {
        &self.tables[self.tables.len() - 1].columns
    }

    /// The column that gives this one its values: itself, or its parent's.
    pub(super) fn source(&self, column: usize) -> (usize, usize) {
        match self.columns()[column].values {
            Values::Parent(source) => (0, source),
            _ => (self.tables.len() - 1, column),
        }
    }

    fn has(&self, values: Values) -> bool {
        self.tables.iter().flat_map(|table| &table.columns).any(|column| column.values == values)
    }

    /// Merges the leading columns' values by up to `factor` in all, and gives the factor that it reached.
    fn merge_values(&mut self, factor: u64) -> u64 {
        let mut reached = 1;
        for (place, part) in self.plan.order.clone().into_iter().enumerate() {
            let (table, column) = self.source(part.column);
            let Values::Drawn(distribution) = &mut self.tables[table].columns[column].values else { break };
            // A power of two keeps random keys at the same point in their waves of splits.
            distribution.merged =
                1 << (distribution.distinct / LEAST_VALUES[place.min(1)]).clamp(1, factor / reached).ilog2();
            reached *= distribution.merged;
        }
        reached
    }

    pub(super) fn profile(&self, schema: &ModelledSchema<'_>, size: SampleSize) -> anyhow::Result<Profile> {
        let entries = schema.trial.rows as f64 * self.entries_per_row;
        let mut wanted = LEAST_ENTRIES.max(size.rows as f64 / schema.plans.len().max(8) as f64);
        let most = (4.0 * wanted).max(size.most_rows as f64 / 2.0);
        let mut needed = 0.0;
        if self.has(Values::Key) {
            needed = KeySpread::of(schema.trial, schema.trial.design.scheme)?.rows_to_show() * self.entries_per_row;
            wanted = wanted.max((2.0 * needed).min(most));
        }
        let mut profile = Sample::new(self, schema, entries, wanted).run_once()?;
        let sampled_leaves = profile.size.leaves() * profile.sampled_entries / entries.max(1.0);
        if sampled_leaves < LEAST_LEAVES && profile.sampled_entries < entries {
            profile = Sample::new(self, schema, entries, 4.0 * wanted).run_once()?;
        }
        if profile.sampled_entries < needed.min(entries) {
            profile.uncertainty += SHORT_SAMPLE_UNCERTAINTY;
        }
        Ok(profile)
    }
}

/// The position of `column` among those that are `kept`, to which it is added if it is new.
fn keep(kept: &mut Vec<usize>, column: usize) -> usize {
    kept.iter().position(|&known| known == column).unwrap_or_else(|| {
        kept.push(column);
        kept.len() - 1
    })
}

/// Leaves a column with the values that pass `test`, and gives the share of rows that have them.
fn narrow(column: &mut Column, parent_columns: &mut [Column], test: &Test) -> f64 {
    let present = 1.0 - std::mem::replace(&mut column.nulls, f64::from(*test == Test::Null));
    let (Test::Among(ranks) | Test::NotAmong(ranks)) = test else {
        return if *test == Test::Null { 1.0 - present } else { present };
    };
    let values = if let Values::Parent(source) = column.values {
        &mut parent_columns[source].values
    } else {
        &mut column.values
    };
    let Values::Drawn(distribution) = values else { return 0.0 };
    let (among, count) = (Ranks::new(distribution).share(ranks.clone()), ranks.end - ranks.start);
    let (share, count) = if matches!(test, Test::Among(_)) {
        (among, count)
    } else {
        (1.0 - among, distribution.distinct.saturating_sub(count))
    };
    *distribution = Distribution::zipf(count.max(1), distribution.skew);
    present * share
}

/// All that a sample's result depends on.
#[derive(Debug)]
struct Sample {
    engine: usize,
    tree: LoneTree,
    trial: Trial,
    /// How many real rows each stands for, and the part of that which merged values account for.
    scale: u64,
    merged: u64,
}

struct Runnable {
    sample: Sample,

    rules: &'static super::SchemaRules,
}

type Known = Arc<OnceLock<Profile>>;

/// Advice asks for the same tree under many designs and settings. A profile is small, and its sample is slow.
static PROFILES: LazyLock<Mutex<HashMap<String, Known>>> = LazyLock::new(Mutex::default);

impl Sample {
    #[expect(clippy::new_ret_no_self, reason = "the rules are not a part of its name")]
    fn new(tree: &LoneTree, schema: &ModelledSchema<'_>, entries: f64, wanted: f64) -> Runnable {
        let (mut tree, real) = (tree.clone(), schema.trial);
        let scale = ((entries / wanted).ceil() as u64).next_power_of_two();
        let merged = tree.merge_values(scale);
        tree.plan.is_slice = merged > 1;

        // Each merged value must get its rows as fast as a real one does, since late keys and dates depend on that.
        let parents_per_row = tree.entries_per_row / tree.burst;
        let rate = (real.fleet.rate as f64 * parents_per_row / merged as f64).round().max(1.0) as u64;
        let mut fleet = FleetSpec { rate, ..real.fleet };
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
        let schemes = || design.scheme.into_iter().chain(design.public.map(|public| public.scheme));
        if !tree.has(Values::Clock) && !schemes().any(Scheme::reads_clock) {
            fleet = FleetSpec { seed: fleet.seed, ..FleetSpec::default() };
        }
        if !schemes().any(Scheme::uses_layout) {
            design.layout = Layout::default();
        }
        let rows = (entries / tree.burst / scale as f64).round() as u64;
        let tables = Schema { tables: tree.tables.clone(), is_declared: true };
        let trial = Trial {
            design,
            fleet,
            rows,
            ..Trial::of_file(
                tables,
                0,
                crate::trial::EngineSettings { cache_bytes: 0, batch_rows: 0, checkpoint_rows: 0 },
            )
        };
        // The share has done its work, and trees that differ only in it can share a sample.
        tree.entries_per_row = 0.0;
        let sample = Self { engine: std::ptr::from_ref(schema.rules) as usize, tree, trial, scale, merged };
        Runnable { sample, rules: schema.rules }
    }
}

impl Runnable {
    fn run_once(&self) -> anyhow::Result<Profile> {
        let name = format!("{:?}", self.sample);
        let known = PROFILES.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_default().clone();
        if let Some(profile) = known.get() {
            return Ok(profile.clone());
        }
        let profile = self.run()?;
        Ok(known.get_or_init(|| profile).clone())
    }

    fn run(&self) -> anyhow::Result<Profile> {
        let Sample { ref tree, ref trial, scale, merged, .. } = self.sample;
        let (columns, table) = (tree.columns(), tree.tables.len() - 1);
        let (cells, mut pool) = (Cells::new(&tree.tables, trial.fleet.seed), BufferPool::unbounded());
        let mut pages = (self.rules.tree)(columns, &tree.plan, &mut pool);
        // Counters take the steps that keep them as wide as the real ones. An odd step keeps random columns unique.
        let step = scale | 1;
        // A split may be helped by finding an owner's last two rows in one heap page. This spacing gives each merged
        // value as many such chances, over all its splits, as a real value has.
        let pages_per_row = (merged * merged) as f64 / scale as f64 / tree.rows_per_page;
        let is_counter = trial.design.scheme.is_some_and(Scheme::assigned_by_database);

        let mut stored = StoredRow { cells: Vec::new(), number: 0, address: 0 };
        let (mut entries, mut halfway) = (0.0_f64, (0.0, pages.size(), Traffic::default()));
        for row in trial.rows()? {
            let mut row = row?;
            if row.number.is_multiple_of(4096) {
                interrupt::check()?;
            }
            if row.number == trial.rows / 2 + 1 {
                halfway = (entries, pages.size(), *pool.traffic);
            }
            let page = (row.number as f64 * tree.burst * pages_per_row) as u64;
            row.number *= step;
            if is_counter {
                row.key = Key::from_number(row.number.into(), row.key.width());
            }
            for record in row.records(table) {
                let record = Record { number: record.number * if table > 0 { step } else { 1 }, ..record };
                entries += 1.0;
                stored.cells.clear();
                stored.cells.extend((0..columns.len()).map(|column| cells.get(&record, column)));
                (stored.number, stored.address) = (record.number, page << 32 | entries as u64 + 1);
                pages.insert(&mut stored, &mut pool);
            }
        }

        let (end, (earlier_entries, earlier, earlier_traffic)) = (pages.size(), halfway);
        let per_entry = 1.0 / (entries - earlier_entries).max(1.0);
        let carried = |now: f64, before: f64| {
            now * merged as f64 + (scale - merged) as f64 * entries * (now - before).max(0.0) * per_entry
        };
        let leaves = carried(end.leaves(), earlier.leaves());
        let branches = end.levels.get(1).copied().unwrap_or(0.0);
        let fanout =
            if branches >= ENOUGH_BRANCHES { end.leaves() / branches } else { (pages.fanout() * BRANCH_FILL).max(2.0) };
        let size = TreeSize {
            levels: if scale == 1 { end.levels.clone() } else { levels(leaves, fanout) },
            room_used: end.room_used * scale as f64,
            overflow_pages: end.overflow_pages * scale as f64,
            reserved_pages: carried(end.reserved_pages, earlier.reserved_pages),
            ..end
        };
        let has_few_values = merged < scale
            && tree.plan.order.first().is_some_and(|part| {
                let (table, column) = tree.source(part.column);
                matches!(tree.tables[table].columns[column].values, Values::Drawn(_))
            });
        let uncertainty =
            UNCERTAINTY + FEW_VALUES_UNCERTAINTY * f64::from(has_few_values) + 4.0 / end.levels[0].max(1.0);

        Ok(Profile {
            rebuilt_leaves: (pages.rebuilt_leaves() * scale as f64).ceil(),
            fanout,
            per_entry: (*pool.traffic - earlier_traffic) * per_entry,
            uncertainty: if scale == 1 { UNCERTAINTY } else { uncertainty },
            sampled_entries: entries,
            size,
        })
    }
}

/// The pages on each level of a tree, from its leaves up.
pub(super) fn levels(leaves: f64, fanout: f64) -> Vec<f64> {
    let above = |&pages: &f64| (pages > 1.0 && fanout.is_finite()).then(|| (pages / fanout).ceil());
    std::iter::successors(Some(leaves.round()), above).collect()
}
