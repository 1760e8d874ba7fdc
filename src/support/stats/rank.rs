//! Two-sided rank tests for a shift, with the Hodges-Lehmann estimate and its interval.
//!
//! Both tests reduce to one list: the differences between samples (Mann-Whitney), or the averages of pairs of
//! differences (Wilcoxon). The statistic is how many of that list are positive, and the estimate is its median.

use super::{Interval, median, sorted};

/// Above this many samples in all, the exact distribution is slow and the normal one is close.
const MOST_FOR_EXACT: usize = 60;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shift {
    pub estimate: f64,
    /// The estimate's interval at 95% confidence or more, or the whole range if the samples are too few for that.
    pub interval: Interval,
    pub p: f64,
    /// The p-value of perfectly separated samples of this size.
    pub least_p: f64,
}

/// Mann-Whitney: how far `new` lies above `base`, for independent samples.
pub(crate) fn rank_sum(base: &[f64], new: &[f64]) -> Option<Shift> {
    let differences: Vec<f64> = new.iter().flat_map(|new| base.iter().map(move |base| new - base)).collect();
    shift(&differences, &NullDistribution::of_rank_sum(base.len(), new.len()))
}

/// Wilcoxon: how far the differences within pairs lie above zero.
pub(crate) fn signed_rank(differences: &[f64]) -> Option<Shift> {
    let averages =
        |(index, &first): (usize, &f64)| differences[index..].iter().map(move |&second| f64::midpoint(first, second));
    shift(
        &differences.iter().enumerate().flat_map(averages).collect::<Vec<_>>(),
        &NullDistribution::of_signed_rank(differences.len()),
    )
}

fn shift(list: &[f64], null: &NullDistribution) -> Option<Shift> {
    let estimate = median(list)?;
    let list = sorted(list);
    // Ties count against a shift, which can only raise p.
    let against =
        list.iter().filter(|&&item| item <= 0.0).count().min(list.iter().filter(|&&item| item >= 0.0).count());
    let two_sided = |count| (2.0 * null.at_most(count)).min(1.0);
    let trimmed = null.critical().unwrap_or(0);
    let interval =
        Interval { low: list[trimmed], high: list[list.len() - 1 - trimmed], confidence: 1.0 - two_sided(trimmed) };
    Some(Shift { estimate, interval, p: two_sided(against), least_p: two_sided(0) })
}

/// The statistic's distribution when there is no shift.
enum NullDistribution {
    /// How many arrangements give each value.
    Exact(Vec<f64>),
    Normal {
        mean: f64,
        variance: f64,
    },
}

impl NullDistribution {
    fn of_rank_sum(m: usize, n: usize) -> Self {
        if m + n > MOST_FOR_EXACT {
            return Self::Normal { mean: (m * n) as f64 / 2.0, variance: (m * n * (m + n + 1)) as f64 / 12.0 };
        }
        // The coefficients of the Gaussian binomial: the product over i of (1 - q^(n+i)) / (1 - q^i).
        let mut ways = vec![0_i128; m * n + 1];
        ways[0] = 1;
        for i in 1..=m {
            for value in (n + i..ways.len()).rev() {
                ways[value] -= ways[value - n - i];
            }
            for value in i..ways.len() {
                ways[value] += ways[value - i];
            }
        }
        Self::Exact(ways.into_iter().map(|ways| ways as f64).collect())
    }

    fn of_signed_rank(n: usize) -> Self {
        let greatest = n * (n + 1) / 2;
        if n > MOST_FOR_EXACT {
            return Self::Normal { mean: greatest as f64 / 2.0, variance: (greatest * (2 * n + 1)) as f64 / 12.0 };
        }
        let mut ways = vec![0.0; greatest + 1];
        ways[0] = 1.0;
        for rank in 1..=n {
            for value in (rank..=greatest).rev() {
                ways[value] += ways[value - rank];
            }
        }
        Self::Exact(ways)
    }

    fn at_most(&self, value: usize) -> f64 {
        match self {
            Self::Exact(ways) => ways.iter().take(value + 1).sum::<f64>() / ways.iter().sum::<f64>(),
            Self::Normal { mean, variance } => libm::erfc((mean - value as f64 - 0.5) / (2.0 * variance).sqrt()) / 2.0,
        }
    }

    /// The greatest value that is significant at 5%, two-sided.
    fn critical(&self) -> Option<usize> {
        let middle = match self {
            Self::Exact(ways) => ways.len() / 2,
            Self::Normal { mean, .. } => *mean as usize,
        };
        (0..middle).take_while(|&value| self.at_most(value) <= 0.025).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: f64, expected: f64) {
        assert!((found - expected).abs() < 5e-5, "{found} is not {expected}");
    }

    #[test]
    fn two_separated_samples_of_five() {
        let shift = rank_sum(&[1.0, 2.0, 3.0, 4.0, 5.0], &[11.0, 12.0, 13.0, 14.0, 15.0]).unwrap();
        assert_near(shift.p, 0.0079);
        assert_eq!([shift.interval.low, shift.estimate, shift.interval.high].map(|x| x as i32), [7, 10, 13]);
    }

    /// The standard tables of critical values, two-sided at 5%.
    #[test]
    fn critical_values_match_the_tables() {
        for (m, n, critical) in
            [(4, 4, 0), (5, 5, 2), (3, 7, 1), (5, 10, 8), (8, 8, 13), (10, 10, 23), (12, 15, 49), (20, 20, 127)]
        {
            assert_eq!(NullDistribution::of_rank_sum(m, n).critical(), Some(critical), "{m} and {n}");
            assert_eq!(NullDistribution::of_rank_sum(n, m).critical(), Some(critical), "{n} and {m}");
        }
        assert_eq!(NullDistribution::of_rank_sum(3, 4).critical(), None);
        for (n, critical) in [(6, 0), (8, 3), (10, 8), (15, 25), (20, 52), (25, 89), (30, 137), (50, 434)] {
            assert_eq!(NullDistribution::of_signed_rank(n).critical(), Some(critical), "{n}");
        }
        assert_eq!(NullDistribution::of_signed_rank(5).critical(), None);
    }

    #[test]
    fn large_samples_come_within_one_of_the_tables() {
        assert!(NullDistribution::of_signed_rank(100).critical().unwrap().abs_diff(1955) <= 1);
        assert!(NullDistribution::of_rank_sum(40, 40).critical().unwrap().abs_diff(596) <= 1);
    }

    /// Hollander and Wolfe's depression scale example, for which R's `wilcox.test` gives V = 40 and 0.01953 one-sided.
    #[test]
    #[allow(clippy::approx_constant)]
    fn a_published_paired_example() {
        let before = [1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30];
        let after = [0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29];
        let differences: Vec<f64> = before.iter().zip(after).map(|(before, after)| before - after).collect();
        let shift = signed_rank(&differences).unwrap();
        assert_near(shift.p, 2.0 * 0.019_53);
        assert_near(shift.estimate, 0.46);
    }

    #[test]
    fn equal_samples_show_no_shift() {
        assert_near(rank_sum(&[7.0; 9], &[7.0; 9]).unwrap().p, 1.0);
        assert_near(signed_rank(&[0.0; 9]).unwrap().p, 1.0);
        assert!(rank_sum(&[], &[1.0]).is_none());
    }
}
