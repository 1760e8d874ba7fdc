//! Works out when a 64-bit layout's time starts, from IDs and the timestamps beside them.

use super::chance::{quantile, sample};
use super::ids::{Group, NO_TIME};
use super::times::grain_ms;
use super::words::date;
use crate::id::{Layout, Role};
use crate::results::audit::Epoch;

const SAMPLE: usize = 5000;
/// A timestamp may be cut to the second, and taken a little after its ID.
const SLACK_MS: u64 = 2000;
/// Presets are not told by timestamps that leave more doubt than this.
const PRESET_DOUBT_MS: u64 = 3_600_000;

/// The epoch that each row gives, in order.
struct Fit(Vec<i64>);

impl Fit {
    fn of(rows: &[(u64, i64)], elapsed_ms: impl Fn(u64) -> i64) -> Self {
        let mut epochs: Vec<_> = rows.iter().map(|&(id, stamp)| stamp.saturating_sub(elapsed_ms(id))).collect();
        epochs.sort_unstable();
        Self(epochs)
    }

    fn spread_ms(&self) -> u64 {
        quantile(&self.0, 0.9).abs_diff(quantile(&self.0, 0.1))
    }

    /// The epoch and the doubt about it, if the IDs keep step with timestamps that cover `span_ms`.
    fn settle(&self, tick_ms: u64, grain_ms: i64, span_ms: u64) -> Option<(i64, u64)> {
        // A timestamp that was cut to a minute or a day says only that the epoch lies within so long after its own.
        let (from, until) = (quantile(&self.0, 0.995), quantile(&self.0, 0.005).saturating_add(grain_ms));
        if grain_ms > 1000 && from <= until.saturating_add_unsigned(SLACK_MS) {
            return Some((from.midpoint(until), from.abs_diff(until)));
        }
        let spread_ms = self.spread_ms();
        let cut = if spread_ms > tick_ms { grain_ms / 2 } else { 0 };
        (spread_ms <= SLACK_MS.max(span_ms / 100)).then(|| (quantile(&self.0, 0.5).saturating_add(cut), spread_ms))
    }
}

pub(super) fn agrees(epoch: &Epoch, unix_ms: i64) -> bool {
    epoch.unix_ms.abs_diff(unix_ms) <= epoch.spread_ms + SLACK_MS
}

/// `None` if no reading of the IDs from `least` up keeps step with the timestamps.
pub(super) fn infer(group: &Group, least: u64, given: Option<&Layout>) -> Option<Epoch> {
    let all = sample(group.stamps.len(), SAMPLE).map(|index| (group.keys[index] as u64, group.stamps[index]));
    let rows: Vec<_> = all.filter(|&(id, stamp)| id >= least && stamp != NO_TIME).collect();
    if rows.is_empty() {
        return None;
    }
    let stamps = Fit::of(&rows, |_| 0);
    let (grain_ms, span_ms) = (grain_ms(&stamps.0), stamps.spread_ms());
    let epoch = |fit: &Fit, tick_ms, bits_below_time| {
        let (unix_ms, spread_ms) = fit.settle(tick_ms, grain_ms, span_ms)?;
        let epoch = Epoch { unix_ms, date: date(unix_ms), spread_ms, tick_ms, bits_below_time, preset: None };
        crate::id::date::WRITABLE_MS.contains(&unix_ms).then_some(epoch)
    };
    let under = |layout: &Layout| {
        let time = layout.fields().iter().rfind(|field| field.role == Role::Time).map_or(0, |field| field.shift);
        let fit = Fit::of(&rows, |id| layout.decode(id).unix_ms.saturating_sub(layout.epoch_unix_ms()));
        let epoch = epoch(&fit, layout.tick().as_millis() as u64, time)?;
        Some(Epoch { preset: layout.name().filter(|_| agrees(&epoch, layout.epoch_unix_ms())), ..epoch })
    };
    if let Some(layout) = given {
        return under(layout);
    }
    let mut presets = Layout::presets().iter().filter_map(|(_, layout)| under(layout));
    presets.find(|epoch| epoch.preset.is_some() && (grain_ms <= 1000 || epoch.spread_ms <= PRESET_DOUBT_MS)).or_else(
        || {
            let shapes = [1, 10, 100, 1000].into_iter().flat_map(|tick| (4..=40).map(move |shift| (tick, shift)));
            let fits = shapes.map(|(tick, shift)| {
                (Fit::of(&rows, |id| ((id >> shift) as i64).saturating_mul(tick as i64)), tick, shift)
            });
            let (fit, tick, shift) = fits.min_by_key(|(fit, ..)| fit.spread_ms())?;
            // Over a short span every slope fits.
            epoch(&fit, tick, shift).filter(|_| fit.spread_ms().saturating_mul(100) < span_ms)
        },
    )
}
