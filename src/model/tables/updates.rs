//! How often an update of the chosen table changes each of its indexes.

use super::{ModelledSchema, TreePlan};
use crate::trial::{Cells, Row, Trial};

const TRIED_UPDATES: u64 = 1024;

/// Each is a share of the updates.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct UpdateEffect {
    /// Those that change what an entry of this tree holds. For the tree that has the rows, what any index does.
    pub changes: f64,
    /// Of the updates to rows that pass this tree's filter, those after which the row no longer does.
    pub leaves_filter: f64,
    /// Those that give the row a new address in a heap, and so a new entry in every index.
    pub moves: f64,
    /// Those among them whose new address is in another page.
    pub leaves_page: f64,
}

impl UpdateEffect {
    /// What concerns addresses is left at zero, since only a heap's own sample can tell.
    pub(super) fn of(schema: &ModelledSchema<'_>, table: usize, plan: &TreePlan) -> anyhow::Result<Self> {
        if table > 0 || schema.trial.activity.updates == 0.0 {
            return Ok(Self::default());
        }
        let cells = Cells::new(&schema.tables, schema.trial.fleet.seed);
        let indexes = schema.plans.iter().filter(|(table, it)| *table == 0 && !it.holds_rows);
        let columns: Vec<usize> = if plan.holds_rows {
            indexes.flat_map(|(_, index)| index.columns()).collect()
        } else {
            plan.stored.iter().map(|part| part.column).collect()
        };
        let (mut changed, mut passing, mut leaving) = (0.0, 0.0, 0.0);
        for before in (Trial { rows: TRIED_UPDATES, ..schema.trial.clone() }).rows()? {
            let before = before?;
            let changed_at_ns = before.made_at_ns.saturating_add(schema.trial.activity.update_age.as_nanos() as u64);
            let after = Row { version: 1, changed_at_ns, ..before.clone() };
            let (before, after) = (before.root(), after.root());
            changed += f64::from(columns.iter().any(|&column| cells.get(&before, column) != cells.get(&after, column)));
            if cells.passes(&before, &plan.filter) {
                passing += 1.0;
                leaving += f64::from(!cells.passes(&after, &plan.filter));
            }
        }
        Ok(Self {
            changes: changed / TRIED_UPDATES as f64,
            leaves_filter: leaving / f64::max(passing, 1.0),
            ..Self::default()
        })
    }

    /// Those that give an index an entry in a new place, or under a new address.
    pub(super) fn new_entries(self) -> f64 {
        self.changes.max(self.leaves_filter).max(self.moves)
    }
}
