//! What an engine can say about itself.

use std::borrow::Cow;

/// Why an engine cannot give a figure here.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(Cow<'static, str>);

impl Unavailable {
    pub(super) fn because(reason: impl Into<Cow<'static, str>>) -> Self {
        Self(reason.into())
    }
}

/// A figure, or the reason why there is none. Never a zero in its place.
pub(crate) type Figure<T> = Result<T, Unavailable>;

/// Something that an engine counts as it works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Counter {
    /// The name of the total in JSON.
    pub name: &'static str,
    /// The name of the metric that divides it by rows.
    pub per_row: &'static str,
    pub title: &'static str,
    pub unit: &'static str,
}

impl Counter {
    pub(crate) const BYTES_WRITTEN: Self =
        Self { name: "bytes_written", per_row: "bytes_per_row", title: "Bytes written", unit: "bytes" };
    /// The part of [`Self::BYTES_WRITTEN`] that went to a journal or log beside the data.
    pub(crate) const LOG_BYTES: Self =
        Self { name: "log_bytes", per_row: "log_bytes_per_row", title: "Log or journal bytes", unit: "bytes" };
    /// Misses in the engine's own cache.
    pub(crate) const PAGE_READS: Self =
        Self { name: "page_reads", per_row: "page_reads_per_row", title: "Page reads", unit: "pages" };

    pub(crate) const HEAP_PAGE_READS: Self =
        Self { name: "heap_page_reads", per_row: "heap_page_reads_per_row", title: "Heap page reads", unit: "pages" };
    /// Whole pages copied into the log.
    pub(crate) const FULL_PAGE_IMAGES: Self = Self {
        name: "full_page_images",
        per_row: "full_page_images_per_row",
        title: "Full-page images",
        unit: "pages",
    };

    pub(super) fn of_store(self, value: u64) -> Count {
        Count { counter: self, scope: Scope::Store, value: Ok(value) }
    }

    pub(crate) fn find(self, counts: &[Count]) -> Figure<u64> {
        let count = counts.iter().find(|count| count.counter == self);
        count.map_or(Err(Unavailable::because("the engine does not count this")), |count| count.value.clone())
    }
}

/// Whose work a counter sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Store,
    Process,
    Server,
}

impl Scope {
    /// A label for a count that could include other work.
    pub(crate) fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Store => None,
            Self::Process => Some("process-wide"),
            Self::Server => Some("server-wide"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Count {
    pub counter: Counter,
    pub scope: Scope,
    pub value: Figure<u64>,
}

impl Count {
    /// Applies `operation` to the two values, if there are two.
    pub(super) fn combine(&self, other: &Self, operation: fn(u64, u64) -> Option<u64>) -> Self {
        let value = self.value.clone().and_then(|value| {
            operation(value, other.value.clone()?).ok_or(Unavailable::because("the counter went backwards"))
        });
        Self { value, ..*self }
    }
}

/// What a server tells beside the shape of its tree. The sizes need no privileges.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Extent {
    pub index_bytes: u64,
    /// PostgreSQL's heap. In InnoDB the table is the index.
    pub table_bytes: u64,
    /// The share of leaves whose right neighbour lies earlier in the file.
    pub fragmentation: Figure<f64>,
}

/// One B-tree.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    /// `table`, `key_index` for a unique index beside it, or `primary_key` for the index over a heap.
    pub name: &'static str,
    pub leaf_pages: u64,
    /// The room in all the leaves, and how much of it is taken: bytes, or entries where the engine counts in those.
    pub leaf_room: u64,
    pub leaf_room_used: u64,
    /// Leaf, interior and overflow pages.
    pub bytes: Figure<u64>,
}

impl Tree {
    /// Derived: with inserts alone, each split adds one leaf to the first.
    pub(crate) fn leaf_splits(&self) -> u64 {
        self.leaf_pages.saturating_sub(1)
    }

    pub(crate) fn leaf_fill(&self) -> f64 {
        self.leaf_room_used as f64 / self.leaf_room as f64
    }
}

/// Every tree that an insert has to update. Its figures cover them together, since a key costs them all.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shape {
    pub trees: Vec<Tree>,
}

impl Shape {
    pub(crate) fn leaf_pages(&self) -> u64 {
        self.sum(|tree| tree.leaf_pages)
    }

    pub(crate) fn leaf_splits(&self) -> u64 {
        self.sum(Tree::leaf_splits)
    }

    pub(crate) fn leaf_fill(&self) -> f64 {
        self.sum(|tree| tree.leaf_room_used) as f64 / self.sum(|tree| tree.leaf_room) as f64
    }

    pub(crate) fn bytes(&self) -> Figure<u64> {
        self.trees.iter().map(|tree| tree.bytes.clone()).sum()
    }

    fn sum(&self, figure: impl Fn(&Tree) -> u64) -> u64 {
        self.trees.iter().map(figure).sum()
    }
}
