//! The traffic of PostgreSQL's vacuum. It reads through a few buffers of its own, so it takes no room in the cache.

use super::ageing::Life;
use super::rules::VACUUM_SHARE;
use crate::model::traffic::Traffic;
use crate::trial::Activity;

/// One heap or index, as a vacuum finds it.
pub(super) struct Vacuumed {
    pub is_heap: bool,
    pub pages: f64,
    /// Those that have left an index. A vacuum reads them too.
    pub free_pages: f64,
    /// For each row: the pages that inserts fill and leave, the entries that updates leave dead, and all new entries.
    pub settled_pages: f64,
    pub dead_entries: f64,
    pub entries: f64,
    /// The dead versions that updates leave in its heap, for each row there.
    pub dead_versions: f64,
    pub image_room: f64,
    /// What deletes do to its old pages, and inserts that use them again.
    pub turnover: Traffic,
}

impl Vacuumed {
    /// The vacuum's and the turnover's, for each row. A page is out of the cache with the chance `miss`.
    pub(super) fn traffic(&self, life: Life, miss: f64, checkpoint_rows: f64) -> Traffic {
        let all = self.turnover + self.of_vacuum(life, miss, checkpoint_rows);
        // In a small tree they come to the same pages between two checkpoints, and only the first takes an image.
        let rounds = (all.copies * checkpoint_rows / self.pages).clamp(f64::EPSILON, f64::MAX);
        let first = -libm::expm1(-rounds) / rounds;
        let writes = all.writes * (first + (1.0 - first) * miss);
        Traffic { writes, copies: all.copies * first, copied_room: all.copied_room * first, ..all }
    }

    fn of_vacuum(&self, life: Life, miss: f64, checkpoint_rows: f64) -> Traffic {
        let for_expiry = if life.is_deleting { life.live_rows / Activity::PARTITIONS as f64 } else { f64::INFINITY };
        let rows = life.live_rows.min(life.partition_rows);
        let interval = (VACUUM_SHARE * rows / self.dead_versions).min(for_expiry);
        if interval.is_infinite() {
            return Traffic::default();
        }
        let deletes = f64::from(life.is_deleting);
        let settled = self.settled_pages * -libm::expm1(-self.dead_entries / self.settled_pages.max(f64::MIN_POSITIVE));
        if self.is_heap {
            // It skips the pages that have not changed. Those of expired rows were changed just before, by the deletes.
            return self.changing((self.settled_pages * (1.0 + deletes)).min(self.pages / interval) * miss, settled);
        }
        let busy = (self.pages - self.settled_pages * rows).max(1.0);
        let dead_in_each = (self.dead_entries + deletes * self.entries) * interval / self.pages;
        // A page that an insert changes between the same two checkpoints needs no second image.
        let unchanged = libm::exp(-(self.entries + self.dead_entries) * checkpoint_rows.min(interval) / busy);
        let changed = busy * -libm::expm1(-dead_in_each) / interval;
        let traffic = self.changing(
            (self.pages + self.free_pages) / interval * miss,
            changed * unchanged + settled + self.settled_pages * deletes,
        );
        Traffic { writes: traffic.writes + changed * (1.0 - unchanged) * miss, ..traffic }
    }

    fn changing(&self, reads: f64, pages: f64) -> Traffic {
        Traffic { reads, writes: pages, copies: pages, copied_room: pages * self.image_room, ..Traffic::default() }
    }
}
