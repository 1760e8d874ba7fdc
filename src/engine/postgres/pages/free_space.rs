//! A heap's free space map. See `freespace.c` and `fsmpage.c` in PostgreSQL's source.

/// How many heap pages one page of the map describes.
pub(super) const MAP_SLOTS: usize = 4069;
/// It counts a page's room in steps of this.
const STEP: u64 = 32;

#[derive(Default)]
pub(super) struct FreeSpaceMap {
    /// Each heap page's room, as it was last recorded.
    steps: Vec<u8>,
    /// The most room in each page of the map, as its upper level has it. Only a vacuum raises that.
    published: Vec<u8>,
    /// A search goes on from where the last one ended.
    next: usize,
}

impl FreeSpaceMap {
    pub(super) fn record(&mut self, page: usize, free_bytes: u64) {
        self.steps.resize(self.steps.len().max(page + 1), 0);
        self.steps[page] = (free_bytes / STEP) as u8;
    }

    /// After a vacuum, which has left the heap with this many `pages`.
    pub(super) fn publish(&mut self, pages: usize) {
        self.steps.truncate(pages);
        self.published = self.steps.chunks(MAP_SLOTS).map(|steps| steps.iter().copied().max().unwrap_or(0)).collect();
        self.next = 0;
    }

    /// A page with this much room. It looks first in the page of the map that has `near`.
    pub(super) fn search(&mut self, near: usize, bytes: u64) -> Option<usize> {
        let (needed, mut map_page) = (bytes.div_ceil(STEP) as u8, near / MAP_SLOTS);
        loop {
            let (first, end) = (map_page * MAP_SLOTS, self.steps.len().min((map_page + 1) * MAP_SLOTS));
            let start = if (first..end).contains(&self.next) { self.next } else { first };
            let has_room = |page: &usize| self.steps[*page] >= needed;
            // The greatest is quicker to find than the first, and most searches find nothing.
            let most = || self.steps[first..end].iter().copied().max().unwrap_or(0);
            if (start < end && has_room(&start)) || most() >= needed {
                return (start..end).chain(first..start).find(has_room).inspect(|page| self.next = page + 1);
            }
            if let Some(published) = self.published.get_mut(map_page) {
                *published = (*published).min(needed - 1);
            }
            map_page = self.published.iter().position(|&most| most >= needed)?;
        }
    }
}
