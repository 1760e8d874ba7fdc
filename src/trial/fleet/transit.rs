//! Rows that have been made and have not yet arrived.

use super::Arrival;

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
