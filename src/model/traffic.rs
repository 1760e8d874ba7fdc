//! What inserts do to one tree's pages.

use std::iter::Sum;
use std::ops::{Add, Mul, Sub};

/// The stretch of inserts over which distinct pages are counted.
pub(crate) const TOUCH_ROWS: u64 = 1000;

/// Counts of page accesses. They are totals in some places, and rates per row in others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Traffic {
    /// Pages used, each counted once in a stretch of [`TOUCH_ROWS`].
    pub touched: f64,
    /// Cache misses. Creating a page is not a miss.
    pub reads: f64,
    /// Times that a page became dirty, each of which ends in one write.
    pub writes: f64,
    /// Existing pages changed for the first time since the last flush. A journal or a log takes a copy of each.
    pub copies: f64,
    /// Pages that existed when the sample window opened, and have changed since. Each is counted once.
    pub changed_in_window: f64,
    /// Changes to leaves: each row's own leaf, and any siblings that a split changes.
    pub leaf_changes: f64,
    /// Sibling leaves that a split reads and does not change.
    pub sibling_reads: f64,
    /// Changes to the level above the leaves.
    pub parent_changes: f64,
    /// Entries that splits moved to a new leaf, and the room that they take.
    pub moved: f64,
    pub moved_room: f64,
    /// Pages that were reserved for splits which could not use any that were reserved already.
    pub reserved: f64,
    /// The room in use in the pages of `copies`, and the bytes of the log's records. Only a schema's trees count these.
    pub copied_room: f64,
    pub logged: f64,
}

impl Traffic {
    fn zip(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            touched: operation(self.touched, other.touched),
            reads: operation(self.reads, other.reads),
            writes: operation(self.writes, other.writes),
            copies: operation(self.copies, other.copies),
            changed_in_window: operation(self.changed_in_window, other.changed_in_window),
            leaf_changes: operation(self.leaf_changes, other.leaf_changes),
            sibling_reads: operation(self.sibling_reads, other.sibling_reads),
            parent_changes: operation(self.parent_changes, other.parent_changes),
            moved: operation(self.moved, other.moved),
            moved_room: operation(self.moved_room, other.moved_room),
            reserved: operation(self.reserved, other.reserved),
            copied_room: operation(self.copied_room, other.copied_room),
            logged: operation(self.logged, other.logged),
        }
    }
}

impl Add for Traffic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, f64::add)
    }
}

impl Sub for Traffic {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, f64::sub)
    }
}

impl Mul<f64> for Traffic {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self.zip(self, |value, _| value * factor)
    }
}

impl Sum for Traffic {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Self::add)
    }
}
