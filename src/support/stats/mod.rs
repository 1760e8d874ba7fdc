//! Statistics that assume nothing about the shape of timing noise.

mod rank;
pub(crate) mod shards;

pub(crate) use rank::{Shift, rank_sum, signed_rank};
use serde::{Deserialize, Serialize};

/// A range that holds the true value with the stated confidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
    pub confidence: f64,
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

pub(crate) fn median(samples: &[f64]) -> Option<f64> {
    let sorted = sorted(samples);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(f64::midpoint(sorted[(sorted.len() - 1) / 2], upper))
}

/// The narrowest pair of order statistics that holds the median with 95% confidence or more.
///
/// Two to five samples cannot reach 95%; they give their whole range, with the confidence that it has.
pub(crate) fn median_interval(samples: &[f64]) -> Option<Interval> {
    let count = samples.len();
    if count < 2 {
        return None;
    }
    let sorted = sorted(samples);
    // The number of samples below the median is binomial(count, 1/2). Logarithms keep long runs from underflowing.
    let mut log_probability = count as f64 * 0.5f64.ln();
    let mut tail = log_probability.exp();
    let mut trimmed = 0;
    loop {
        log_probability += ((count - trimmed) as f64 / (trimmed + 1) as f64).ln();
        let wider_tail = tail + log_probability.exp();
        if wider_tail > 0.025 {
            let (low, high) = (sorted[trimmed], sorted[count - 1 - trimmed]);
            return Some(Interval { low, high, confidence: 1.0 - 2.0 * tail });
        }
        tail = wider_tail;
        trimmed += 1;
    }
}

/// Holm's step-down correction, which bounds the chance of any false alarm among many tests. The order is kept.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest = 0.0_f64;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[index] = highest;
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_of_odd_even_and_no_samples() {
        assert_eq!(median(&[3.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(&[4.0, 1.0, 2.0, 3.0]), Some(2.5));
        assert_eq!(median(&[]), None);
    }

    #[test]
    fn interval_ranks_match_the_sign_test() {
        for (count, low, high, confidence) in
            [(5, 1, 5, 0.9375), (10, 2, 9, 0.9785), (20, 6, 15, 0.9586), (100, 40, 61, 0.9648)]
        {
            let samples: Vec<f64> = (1..=count).map(f64::from).collect();
            let interval = median_interval(&samples).unwrap();
            assert_eq!((interval.low as i32, interval.high as i32), (low, high));
            assert!((interval.confidence - confidence).abs() < 1e-4, "{interval:?}");
        }
        assert_eq!(median_interval(&[1.0]), None);
    }

    #[test]
    fn steps_down_and_never_reorders() {
        let adjusted = holm(&[0.01, 0.04, 0.03, 0.005, 0.9]);
        for (found, expected) in adjusted.into_iter().zip([0.04, 0.09, 0.09, 0.025, 0.9]) {
            assert!((found - expected).abs() < 1e-12, "{found} is not {expected}");
        }
    }
}
