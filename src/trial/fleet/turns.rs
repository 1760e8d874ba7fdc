//! Which writer calls its generator next.

/// A tournament tree over each writer's next turn. Ties go to the lower index.
///
/// Unlike a heap, it is updated along a fixed path with no branch to mispredict.
pub(super) struct Turns {
    /// Node `n` is the lesser of nodes `2n` and `2n + 1`, and the second half holds the writers.
    /// Each has a time in its high 64 bits, and a writer's index in the rest.
    nodes: Vec<u128>,
}

impl Turns {
    /// Every writer needs a call to [`set`](Self::set) before the first to [`first`](Self::first).
    pub(super) fn new(writers: usize) -> Self {
        Self { nodes: vec![u128::MAX; 2 * writers.next_power_of_two()] }
    }

    /// The earliest turn: its time and its writer.
    pub(super) fn first(&self) -> (u64, usize) {
        ((self.nodes[1] >> 64) as u64, self.nodes[1] as u32 as usize)
    }

    pub(super) fn set(&mut self, writer: usize, at_ns: u64) {
        let mut node = self.nodes.len() / 2 + writer;
        let mut least = u128::from(at_ns) << 64 | writer as u128;
        while node > 1 {
            self.nodes[node] = least;
            let sibling = self.nodes[node ^ 1];
            least = std::hint::select_unpredictable(sibling < least, sibling, least);
            node /= 2;
        }
        self.nodes[1] = least;
    }
}
