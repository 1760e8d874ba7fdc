//! What comes next: which writer calls its generator, and which rows arrive.

use super::Arrival;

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

/// Rows that have been made and have not yet arrived.
#[derive(Default)]
pub(super) struct Transit {
    /// Each row with its time of arrival, in order of making.
    rows: Vec<(u64, Arrival)>,
    /// Scratch space: each word has a time of arrival in its high bits, and an index into `rows` in the rest.
    order: Vec<u64>,
}

impl Transit {
    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub(super) fn push(&mut self, arrives_at_ns: u64, row: Arrival) {
        self.rows.push((arrives_at_ns, row));
    }

    /// Appends the rows that have arrived by `horizon_ns` to `arrived`, by time of arrival and then of making.
    pub(super) fn deliver(&mut self, horizon_ns: u64, arrived: &mut Vec<Arrival>) {
        let due = || self.rows.iter().zip(0..).map(|(row, index)| (row.0, index)).filter(|due| due.0 <= horizon_ns);
        let earliest_ns = self.rows.iter().map(|row| row.0).min().unwrap_or(0);
        let index_bits = self.rows.len().next_power_of_two().trailing_zeros();
        if horizon_ns.saturating_sub(earliest_ns).leading_zeros() >= index_bits {
            // Single words sort several times faster than rows.
            self.order.clear();
            self.order.extend(due().map(|(at_ns, index)| (at_ns - earliest_ns) << index_bits | index));
            self.order.sort_unstable();
            let index_mask = (1 << index_bits) - 1;
            arrived.extend(self.order.iter().map(|word| self.rows[(word & index_mask) as usize].1.clone()));
        } else {
            let mut order: Vec<(u64, u64)> = due().collect();
            order.sort_unstable();
            arrived.extend(order.iter().map(|due| self.rows[due.1 as usize].1.clone()));
        }
        self.rows.retain(|row| row.0 > horizon_ns);
    }
}
