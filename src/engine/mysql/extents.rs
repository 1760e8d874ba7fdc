//! The pages that InnoDB reserves for a tree and has not yet used. See `fseg_alloc_free_page_low` in `fsp0fsp.cc`.
//!
//! A split asks for the page that follows its own in the file. If that one is taken, InnoDB reserves a whole new extent,
//! unless an eighth of what it has reserved is still free. So keys that ascend waste at most one extent, and keys that
//! split pages anywhere keep an eighth of the file empty. This is MySQL's rule. MariaDB also stops at four free extents.

use crate::model::index::{EXTENT_PAGES, TreeSize};

/// A segment's first pages are taken one at a time.
const SINGLE_PAGES: f64 = 32.0;
const MOST_FREE_SHARE: f64 = 1.0 / 8.0;

/// What a leaf knows of the pages that follow it in its extent.
#[derive(Clone, Copy, Default)]
pub(super) struct ExtentPlace {
    /// How many they are, if they are all still free.
    free_after: u8,
    /// Whether it was the last to take a page of its extent.
    is_newest: bool,
}

impl ExtentPlace {
    pub(super) fn free_after(self) -> f64 {
        self.free_after.into()
    }

    /// The place of the page that this leaf's split takes. An extent that is reserved out of turn adds to `reserved`.
    pub(super) fn take_next(&mut self, reserved: &mut f64) -> Self {
        let Self { free_after, is_newest } = std::mem::take(self);
        let free_after = free_after.checked_sub(1).unwrap_or(EXTENT_PAGES - 1);
        if !is_newest {
            *reserved += f64::from(free_after);
        }
        Self { free_after, is_newest: true }
    }
}

/// Leaves with their overflow pages are one segment of the file, and branches are another.
pub(super) fn allocated_pages(tree: &TreeSize) -> f64 {
    // The root is always in the segment of the branches.
    let leaves = tree.leaves() + tree.overflow_pages - f64::from(tree.levels.len() == 1);
    let branches = tree.pages() - leaves;
    segment_pages(leaves, tree.reserved_pages) + segment_pages(branches, tree.reserved_pages * branches / tree.pages())
}

fn segment_pages(used: f64, wanted_free: f64) -> f64 {
    if used <= SINGLE_PAGES {
        return used;
    }
    let extent = f64::from(EXTENT_PAGES);
    // Rounding up to whole extents already gives the newest extent its free pages.
    let pages = (used + (wanted_free - extent).max(0.0)).min(used / (1.0 - MOST_FREE_SHARE));
    SINGLE_PAGES + ((pages - SINGLE_PAGES) / extent).ceil() * extent
}
