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

/// The median and the spread of the epochs that the rows give.
fn fit(rows: &[(u64, i64)], elapsed_ms: impl Fn(u64) -> i64) -> (i64, u64) {
    let mut epochs: Vec<_> = rows.iter().map(|&(id, stamp)| stamp.saturating_sub(elapsed_ms(id))).collect();
    epochs.sort_unstable();
    (quantile(&epochs, 0.5), quantile(&epochs, 0.9).abs_diff(quantile(&epochs, 0.1)))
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
    let grain = grain_ms(&rows.iter().map(|&(_, stamp)| stamp).collect::<Vec<_>>());
    let epoch = |(unix_ms, spread_ms): (i64, u64), tick_ms, bits_below_time| {
        // Timestamps that were cut are half their unit early on average. Rows made on a timer only look cut.
        let cut = if spread_ms > grain as u64 / 2 { grain } else { grain.min(1000) } / 2;
        let unix_ms = unix_ms.saturating_add(if spread_ms > tick_ms { cut } else { 0 });
        Epoch { unix_ms, date: date(unix_ms), spread_ms, tick_ms, bits_below_time, preset: None }
    };
    let under = |layout: &Layout| {
        let time = layout.fields().iter().rfind(|field| field.role == Role::Time).map_or(0, |field| field.shift);
        let fit = fit(&rows, |id| layout.decode(id).unix_ms.saturating_sub(layout.epoch_unix_ms()));
        let epoch = epoch(fit, layout.tick().as_millis() as u64, time);
        Epoch { preset: layout.name().filter(|_| agrees(&epoch, layout.epoch_unix_ms())), ..epoch }
    };
    let span_ms = fit(&rows, |_| 0).1;
    let keeps_step = |epoch: &Epoch| {
        epoch.spread_ms <= SLACK_MS.max(span_ms / 100).max(grain as u64)
            && crate::id::date::WRITABLE_MS.contains(&epoch.unix_ms)
    };
    if let Some(layout) = given {
        return Some(under(layout)).filter(keeps_step);
    }
    let mut presets = Layout::presets().iter().map(|(_, layout)| under(layout));
    presets.find(|epoch| epoch.preset.is_some() && keeps_step(epoch)).or_else(|| {
        let shapes = [1, 10, 100, 1000].into_iter().flat_map(|tick| (4..=40).map(move |shift| (tick, shift)));
        let fits = shapes.map(|(tick, shift)| {
            epoch(fit(&rows, |id| ((id >> shift) as i64).saturating_mul(tick as i64)), tick, shift)
        });
        // Over a short span every slope fits.
        fits.min_by_key(|epoch| epoch.spread_ms).filter(|epoch| keeps_step(epoch) && epoch.spread_ms * 100 < span_ms)
    })
}
