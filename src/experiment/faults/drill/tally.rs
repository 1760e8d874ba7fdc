//! What a drill's calls add up to.

use std::time::Duration;

/// One call to a generator. Times are true, and count from the start of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) asked_at_ns: u64,
    pub(super) answered_at_ns: u64,
    /// None if it was refused.
    pub(super) key: Option<u128>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tally {
    /// Keys that had been issued before.
    pub(crate) duplicates: u64,
    pub(crate) refusals: u64,
    /// From a request to its answer, with the time spent behind the writer's earlier requests.
    pub(crate) longest_stall: Duration,
    /// The most by which a key was made later than one that sorts after it.
    pub(crate) ordering_error: Duration,
}

impl Tally {
    pub(super) fn of(calls: &[Call]) -> Self {
        let mut keys: Vec<_> = calls.iter().filter_map(|call| Some((call.key?, call.answered_at_ns))).collect();
        keys.sort_unstable();
        let (mut latest_ns, mut error_ns) = (0, 0);
        for &(_, made_at_ns) in &keys {
            latest_ns = made_at_ns.max(latest_ns);
            error_ns = error_ns.max(latest_ns - made_at_ns);
        }
        let stalls = calls.iter().map(|call| call.answered_at_ns - call.asked_at_ns);
        Self {
            duplicates: keys.windows(2).filter(|pair| pair[0].0 == pair[1].0).count() as u64,
            refusals: (calls.len() - keys.len()) as u64,
            longest_stall: Duration::from_nanos(stalls.max().unwrap_or(0)),
            ordering_error: Duration::from_nanos(error_ns),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_a_run_that_is_small_enough_to_check_by_eye() {
        let calls = [(0, 0, Some(5)), (10, 12, Some(9)), (20, 27, None), (30, 30, Some(5)), (31, 31, Some(5))];
        let calls = calls.map(|(asked_at_ns, answered_at_ns, key)| Call { asked_at_ns, answered_at_ns, key });
        let (longest_stall, ordering_error) = (Duration::from_nanos(7), Duration::from_nanos(19));
        assert_eq!(Tally::of(&calls), Tally { duplicates: 2, refusals: 1, longest_stall, ordering_error });
    }
}
