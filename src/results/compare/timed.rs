//! Verdicts on timings, from their samples.

use serde::Serialize;

use super::{Row, Verdict};
use crate::support::stats::{self, Interval, Shift};

const ALPHA: f64 = 0.05;
/// The most samples to test. No run takes more, and the rank tests need memory for every pair of samples.
const MOST_SAMPLES: usize = 1000;

/// How the samples were taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Design {
    /// Two runs, whose samples do not show the noise between runs. Timings only warn.
    Separate,
    /// Two binaries taking turns, a process for each sample. Timings gate.
    Paired,
}

/// The fewest pairs with which one of `tests` timings can still be significant after Holm's correction.
pub(crate) fn pairs_needed(tests: usize) -> usize {
    (2.0 * tests.max(1) as f64 / ALPHA).log2().ceil() as usize
}

/// Judges the rows named in `timings`, each given with its base and new samples. Gives a warning if there are too few.
pub(super) fn judge(rows: &mut [Row], timings: &[(usize, &[f64], &[f64])], design: Design) -> Option<String> {
    let mut tested = Vec::new();
    for &(index, base, new) in timings {
        // The same samples on both sides are one run, compared with itself.
        match shift_of_logarithms(base, new, design).filter(|_| base != new) {
            Some(shift) => tested.push((index, shift)),
            None if rows[index].within_tolerance() => rows[index].verdict = Verdict::Unchanged,
            None => inconclusive(&mut rows[index], "too few usable samples to tell"),
        }
    }

    // Separate runs only warn, so they skip Holm's correction, which a run's few rounds could never pass.
    let p_values: Vec<f64> = tested.iter().map(|(_, shift)| shift.p).collect();
    let (p_values, family) = match design {
        Design::Paired => (stats::holm(&p_values), tested.len()),
        Design::Separate => (p_values, 1),
    };
    let mut too_few = 0;
    for (&(index, shift), p) in tested.iter().zip(p_values) {
        let row = &mut rows[index];
        let [low, high] = [shift.interval.low, shift.interval.high].map(f64::exp_m1);
        (row.change, row.p) = (Some(shift.estimate.exp_m1()), Some(p));
        row.interval = Some(Interval { low, high, ..shift.interval });
        let can_tell = shift.least_p * family as f64 <= ALPHA;
        too_few += usize::from(!can_tell);
        if p <= ALPHA && (low > row.tolerance || high < -row.tolerance) {
            row.verdict = Verdict::of_change(row.better, low > 0.0);
            row.fails_gate = design == Design::Paired && row.verdict == Verdict::Regressed;
        } else if can_tell && -row.tolerance <= low && high <= row.tolerance {
            row.verdict = Verdict::Unchanged;
        } else {
            inconclusive(row, if can_tell { "too noisy to tell" } else { "too few samples to tell" });
        }
    }
    (too_few > 0).then(|| match design {
        Design::Paired => format!("There are too few samples to tell. Use --samples {} or more.", pairs_needed(family)),
        Design::Separate => format!("{too_few} timings have too few samples to tell. That takes 4 rounds or more."),
    })
}

fn inconclusive(row: &mut Row, why: &str) {
    row.verdict = Verdict::Inconclusive;
    row.notes.push(why.to_owned());
}

/// Timing noise multiplies, so the shift is taken between logarithms and is a ratio.
fn shift_of_logarithms(base: &[f64], new: &[f64], design: Design) -> Option<Shift> {
    if base.len().max(new.len()) > MOST_SAMPLES {
        return None;
    }
    // A sample of zero has no logarithm. It is dropped alone, so that it cannot switch the test off.
    let usable = |logarithms: Vec<f64>| logarithms.into_iter().filter(|x| x.is_finite()).collect::<Vec<_>>();
    let logarithms = |samples: &[f64]| usable(samples.iter().map(|x| x.ln()).collect());
    match design {
        Design::Separate => stats::rank_sum(&logarithms(base), &logarithms(new)),
        Design::Paired => {
            stats::signed_rank(&usable(base.iter().zip(new).map(|(base, new)| (new / base).ln()).collect()))
        }
    }
}
