//! Tells a pattern from luck.

use crate::support::stats::shards::mix;

/// A [`surprise`] that luck gives once in a million files, and once in a thousand.
pub(super) const CERTAIN: f64 = 13.8;
pub(super) const SUSPECT: f64 = 6.9;

/// Trials that each succeed by luck with a known chance.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) trials: u64,
    pub(super) hits: u64,
    pub(super) expected: f64,
}

impl Tally {
    pub(super) fn add(&mut self, hit: bool, chance: f64) {
        self.trials += 1;
        self.hits += u64::from(hit);
        self.expected += chance;
    }

    /// Zero unless the hits are three times what luck gives, since in a long file the slightest bias is surprising.
    pub(super) fn surprise(&self) -> f64 {
        let is_large = self.hits as f64 >= 3.0 * self.expected;
        if is_large { surprise(self.hits, self.trials, self.expected / self.trials as f64) } else { 0.0 }
    }
}

/// Luck gives this many hits with a probability of at most `exp(-surprise)`: the Chernoff-Hoeffding bound.
pub(super) fn surprise(hits: u64, trials: u64, chance: f64) -> f64 {
    let share = hits as f64 / trials as f64;
    if hits == 0 || share <= chance {
        return 0.0;
    }
    let term = |seen: f64, expected: f64| if seen > 0.0 { seen * (seen / expected).ln() } else { 0.0 };
    trials as f64 * (term(share, chance) + term(1.0 - share, 1.0 - chance))
}

/// Up to `most` rising positions below `length`: one from each stretch, at a place that no period in the data follows.
pub(super) fn sample(length: usize, most: usize) -> impl Iterator<Item = usize> + Clone {
    let stride = length.div_ceil(most).max(1);
    (0..length).step_by(stride).map(move |start| start + mix(start as u64) as usize % stride.min(length - start))
}

/// The value below which `share` of a sorted, non-empty slice lies.
pub(super) fn quantile<T: Copy>(sorted: &[T], share: f64) -> T {
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
