//! Spreads a tree's [`Revisits`] over its pages.
//!
//! A revisit to a young row finds it in a page that inserts still use. Otherwise it goes to a page that they have left,
//! and the older such a page is, the less it is used. Those pages go together in bands of age.

use super::revisits::{Revisit, Revisits};
use super::steady::PageClass;

/// Each band of ages ends at this many times the age at which it starts.
const BAND_GROWTH: f64 = 1.4;
/// No revisit is older than this many of its mean ages.
const MOST_AGES: f64 = 20.0;

/// The rows at one point in a table's life.
#[derive(Clone, Copy)]
pub(super) struct Life {
    pub live_rows: f64,
    /// Infinite where there is only one partition.
    pub partition_rows: f64,
    pub is_deleting: bool,
    /// Whether to leave out the reads that ask for any row, however old.
    pub is_recent_only: bool,
}

/// The part of one level of a tree that some of its entries go to.
pub(super) struct Region {
    pub level: usize,
    /// For each row: its visits by inserts, and the pages that they fill.
    pub visits: f64,
    pub pages_filled: f64,
    /// The share of its pages that no insert comes back to.
    pub settled: f64,
}

/// What goes to the pages of one level that inserts have left.
#[derive(Clone)]
struct Outflow {
    pages_filled: f64,
    /// For each revisit, how many entries' worth of it for each row.
    entries: Vec<f64>,
    /// The sum of `entries`, each times the rows for which its page was busy.
    busy_rows: f64,
}

pub(super) struct Ageing<'a> {
    revisits: &'a Revisits,
    life: Life,
    /// After how many rows inserts come back to a page. They do in a heap, where a vacuum has left gaps.
    cycle_rows: f64,
    levels: Vec<Outflow>,
    /// The pages that deletes keep coming to. Rows expire in bursts, during which these have the cache to themselves.
    pub expiring: Vec<PageClass>,
}

impl<'a> Ageing<'a> {
    pub(super) fn new(revisits: &'a Revisits, life: Life, cycle_rows: f64) -> Self {
        Self { revisits, life, cycle_rows, levels: Vec::new(), expiring: Vec::new() }
    }

    fn counted(&self) -> impl Iterator<Item = &'a Revisit> + Clone + use<'a> {
        let is_recent_only = self.life.is_recent_only;
        self.revisits.all.iter().filter(move |revisit| !is_recent_only || !revisit.is_old_read)
    }

    /// Adds to `busy`, the class of the region's pages that inserts use, whatever else comes to those.
    pub(super) fn add_to(&mut self, busy: &mut PageClass, region: &Region) {
        let (counted, life) = (self.counted(), self.life);
        let (on_leaf, per_page) = (f64::from(region.level == 0), region.visits / busy.pages);
        busy.uses += self.revisits.checks;
        busy.visits += self.revisits.rewrites * per_page;
        busy.changes += self.revisits.rewrites * per_page * on_leaf;

        // Every page of a partition is left behind when the next partition starts.
        let filled = region.pages_filled * if life.partition_rows.is_finite() { 1.0 } else { region.settled };
        let busy_rows = (busy.pages / (region.pages_filled * region.settled)).min(life.partition_rows);
        let empty = Outflow { pages_filled: 0.0, entries: vec![0.0; counted.clone().count()], busy_rows: 0.0 };
        self.levels.resize(self.levels.len().max(region.level + 1), empty);
        let outflow = &mut self.levels[region.level];
        outflow.pages_filled += filled;
        for (revisit, entries) in counted.zip(&mut outflow.entries) {
            let ages = busy_rows / revisit.age;
            let most = (1.0 - busy.pages / (region.pages_filled * life.live_rows)).max(0.0);
            let left = if revisit.is_to_head || filled == 0.0 { 0.0 } else { (-libm::expm1(-ages) / ages).min(most) };
            *entries += region.visits * left;
            outflow.busy_rows += if left > 0.0 { region.visits * left * busy_rows } else { 0.0 };
            busy.revisits.push((
                per_page * (1.0 - left),
                Revisit { changes: revisit.changes * on_leaf, age: revisit.age.min(life.live_rows / 2.0), ..*revisit },
            ));
        }

        if life.is_deleting && self.revisits.on_expiry[0] {
            // A group's oldest page is as busy with deletes as its newest is with inserts.
            let changes = per_page * on_leaf * f64::from(self.revisits.on_expiry[1]);
            let purge = self.revisits.purge.map(|it| (per_page, Revisit { changes: on_leaf, ..it }));
            self.expiring.push(PageClass {
                changes,
                uses: busy.uses,
                revisits: purge.into_iter().collect(),
                ..busy.of_same_tree(busy.pages, per_page)
            });
        }
    }

    /// Adds the pages that inserts have left. `leaf` is any class of the tree.
    pub(super) fn finish(&self, leaf: &PageClass, classes: &mut Vec<PageClass>) {
        for (level, outflow) in self.levels.iter().enumerate().filter(|(_, it)| it.pages_filled > 0.0) {
            self.add_bands(outflow, f64::from(level == 0), leaf, classes);
        }
        classes.extend(self.revisits.scattered.iter().map(|&(rows, visits)| leaf.of_same_tree(rows, visits / rows)));
    }

    fn add_bands(&self, outflow: &Outflow, on_leaf: f64, leaf: &PageClass, classes: &mut Vec<PageClass>) {
        let flows = || self.counted().zip(outflow.entries.iter().copied()).filter(|&(_, entries)| entries > 0.0);
        let (span, (moves, move_age)) = (self.cycle_rows, self.revisits.moves);
        let youngest = flows().map(|(revisit, _)| revisit.age / 4.0).fold(span, f64::min);
        let oldest = flows().map(|(revisit, _)| revisit.age * MOST_AGES).fold(0.0, f64::max);
        // A page has rows of all the ages for which it was busy, so no band can be narrower than that.
        let narrowest = outflow.busy_rows / flows().map(|(_, entries)| entries).sum::<f64>();
        let mut from = 0.0;
        while from < oldest.min(span) {
            let to = (from * BAND_GROWTH).max(from + narrowest).max(youngest).min(span);
            let mut band =
                PageClass { ages: Some([from, to]), ..leaf.of_same_tree(outflow.pages_filled * (to - from), 0.0) };
            for (revisit, entries) in flows() {
                let younger = |rows: f64| match revisit.age {
                    age if age > 1e3 * self.life.live_rows => rows,
                    _ => 1.0 - revisit.share_after_gap(rows, moves * revisit.likeness(move_age)),
                };
                // Rows that are older than a cycle share their pages with rows of every age.
                let all = younger(self.life.live_rows);
                let share = younger(to) - younger(from) + (all - younger(span)) * (to - from) / span;
                let each = entries * share / all.max(f64::MIN_POSITIVE) / band.pages;
                band.visits += each * revisit.visits;
                band.changes += each * revisit.changes * on_leaf;
                band.lookups += each * revisit.visits * f64::from(revisit.is_lookup);
            }
            classes.extend((band.visits > 0.0).then_some(band));
            from = to;
        }
    }
}
