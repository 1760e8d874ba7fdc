//! Records which pages inserts use, so that a projection can put the same inserts through another cache.

use super::{BufferPool, Page, PageId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Hit,
    Miss,
    Change,
    Create,
}

/// The accesses of a table's first trees, with one list for each tree that is traced.
pub(crate) type Traces = Vec<Vec<(Access, PageId)>>;

impl BufferPool {
    #[inline]
    pub(super) fn record(&mut self, access: Access, id: PageId) {
        if let Some(trace) = self.traces.get_mut(self.tree) {
            trace.push((access, id));
        }
    }

    /// Adds a page that is so far only on disk.
    pub(in crate::model) fn add_stored(&mut self) -> PageId {
        self.pages.push(Page::default());
        (self.pages.len() - 1) as PageId
    }

    /// Brings a page into the cache, clean or dirty, and counts no traffic for that.
    pub(in crate::model) fn preload(&mut self, id: PageId, dirty: bool) {
        let traffic = *self.traffic;
        self.visit(id);
        if dirty {
            self.change(id);
        }
        *self.traffic = traffic;
    }

    pub(in crate::model) fn is_full(&self) -> bool {
        self.frames.len().max(self.cached) >= self.capacity
    }
}
