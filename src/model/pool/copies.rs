//! What copying on write adds to a cache's work.
//!
//! A changed page's old version stays cached until the commit. The commit then goes through every changed page to
//! give it a checksum, and so reads and writes again each one that the cache had to let go.

use super::{BufferPool, Page, PageId};

#[derive(Default)]
pub(super) struct Copies {
    /// For each tree, the pages that have changed since the last commit.
    changed: Vec<Vec<PageId>>,
    /// Pages that stand for old versions, of which the first `live` are in use.
    old_versions: Vec<PageId>,
    live: usize,
}

impl BufferPool {
    pub(super) fn note_changed(&mut self, id: PageId) {
        if let Some(copies) = &mut self.copies {
            copies.changed.resize_with(copies.changed.len().max(self.tree + 1), Vec::new);
            copies.changed[self.tree].push(id);
        }
    }

    pub(super) fn keep_old_version(&mut self) {
        let Some(copies) = &mut self.copies else { return };
        if copies.live == copies.old_versions.len() {
            copies.old_versions.push(self.pages.len() as PageId);
            self.pages.push(Page::default());
        }
        let id = copies.old_versions[copies.live];
        copies.live += 1;
        self.admit(id, true);
    }

    /// Gives the current tree's changed pages their checksums.
    pub(in crate::model) fn finish_copies(&mut self) {
        let Some(changed) = self.copies.as_mut().and_then(|copies| copies.changed.get_mut(self.tree)) else { return };
        let mut changed = std::mem::take(changed);
        // The engine goes in key order, which likewise has nothing to do with when a page was last used.
        changed.sort_unstable();
        for id in changed {
            if !self.holds(id) {
                self.traffic.reads += 1.0;
                self.admit(id, true);
            }
            self.dirty(id);
        }
    }

    pub(super) fn free_old_versions(&mut self) {
        let Some(mut copies) = self.copies.take() else { return };
        for &id in &copies.old_versions[..std::mem::take(&mut copies.live)] {
            if self.holds(id) {
                self.unlink(id);
                self.pages[id as usize].cached = false;
                self.cached -= 1;
            }
        }
        self.copies = Some(copies);
    }
}
