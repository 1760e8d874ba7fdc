//! When the IDs run out.

use crate::audit::AuditContext;
use crate::audit::findings::percent;
use crate::audit::ids::{Form, NO_TIME};
use crate::audit::stats::{quantile, sample, sorted};
use crate::id::{KSUID_EPOCH_MS, date::rfc3339};
use crate::results::audit::{Audit, Finding, Space};

const SAMPLE: usize = 100_000;
const SOON_MS: i64 = 5 * 365 * 86_400_000;

/// What runs out, the share of it that is used, and when it ends.
type Exhaustion = (&'static str, f64, Option<i64>);

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let Some((limit, used_share, end)) = of_time_field(context, audit).or_else(|| of_counter(context, audit)) else {
        return;
    };
    let runs_out = end.and_then(rfc3339);
    let is_soon = end.map_or(used_share >= 0.5, |end| end < context.options.now_unix_ms + SOON_MS);
    if is_soon {
        let when = runs_out.as_ref().map_or(String::new(), |date| format!(", and reach its end on {}", &date[..10]));
        let message = format!("The IDs have used {} of {limit}{when}.", percent(used_share));
        let remedy = if audit.sequence.is_some() {
            "Plan a layout with more time bits or a longer tick. Moving the epoch would repeat old IDs."
        } else {
            "If the column has that type, widen it and every column that refers to it while there is time."
        };
        audit.findings.push(Finding::advice("running-out", audit.ids, message, remedy));
    }
    audit.space = Some(Space { limit, used_share, runs_out, is_dated: end.is_some() });
}

fn of_time_field(context: &AuditContext, audit: &Audit) -> Option<Exhaustion> {
    let last = audit.time.as_ref().filter(|time| time.source == "ids")?.last_unix_ms;
    let has = |name| audit.schemes.iter().any(|scheme| scheme.name == name);
    let (limit, start, end) = match &context.layout {
        // Where time does not have the top bit, the signed range ends at the epoch, and is no span of time.
        Some(layout)
            if (last.max(layout.epoch_unix_ms() + 1)..layout.ends_unix_ms())
                .contains(&layout.signed_until_unix_ms()) =>
        {
            ("the time that fits a signed 64-bit integer", layout.epoch_unix_ms(), layout.signed_until_unix_ms())
        }
        Some(layout) => ("the time field", layout.epoch_unix_ms(), layout.ends_unix_ms()),
        None if has("objectid") => ("the time field", 0, 1000 << 32),
        None if has("ksuid") => ("the time field", KSUID_EPOCH_MS, KSUID_EPOCH_MS + (1000 << 32)),
        None if has("uuid-v7") || has("ulid") => ("the time field", 0, 1 << 48),
        None => return None,
    };
    Some((limit, (last as f64 - start as f64) / (end as f64 - start as f64), Some(end)))
}

/// The column's type is unknown, so this takes the narrowest usual one that holds the IDs.
fn of_counter(context: &AuditContext, audit: &Audit) -> Option<Exhaustion> {
    const TYPES: [(&str, u64); 3] = [
        ("a signed 32-bit integer", i32::MAX as u64),
        ("an unsigned 32-bit integer", u32::MAX as u64),
        ("a signed 64-bit integer", i64::MAX as u64),
    ];
    let highest: u64 = audit.gaps.as_ref()?.highest.parse().ok()?;
    let (limit, largest) = TYPES.into_iter().find(|&(_, largest)| highest <= largest)?;
    let (group, _) = context.group(Form::Integer)?;
    let rows = sample(group.stamps.len(), SAMPLE).map(|index| (group.stamps[index], group.keys[index] as u64));
    let is_usual = |stamp: i64| stamp != NO_TIME && !context.is_future(stamp) && context.usual_stamps.contains(&stamp);
    let end = growth(rows.filter(|&(stamp, id)| is_usual(stamp) && id <= highest).collect())
        .map(|((stamp, id), per_ms)| stamp.saturating_add(((largest - id) as f64 / per_ms) as i64));
    let is_after_every_row = |&end: &i64| group.stamps.iter().all(|&stamp| stamp <= end || context.is_future(stamp));
    let end = end.filter(is_after_every_row);
    Some((limit, highest as f64 / largest as f64, end))
}

/// A recent timestamp with its ID, and the counter's growth per millisecond. Tables grow faster as they age, so the
/// rate is taken over the later half of the time.
fn growth(mut rows: Vec<(i64, u64)>) -> Option<((i64, u64), f64)> {
    rows.sort_unstable();
    // Each end is the median of some rows, since an old row that was touched again has a new time.
    let some = (rows.len() / 40).min(50) * 2 + 1;
    let around = |end: usize| {
        let rows = &rows[end.saturating_sub(some)..end];
        (quantile(rows, 0.5).0, quantile(&sorted(rows.iter().map(|&(_, id)| id)), 0.5))
    };
    let middle = rows.first()?.0.midpoint(rows.last()?.0);
    let (from, last) = (around(rows.partition_point(|&(stamp, _)| stamp <= middle)), around(rows.len()));
    let per_ms = last.1.checked_sub(from.1)? as f64 / (last.0 - from.0) as f64;
    (per_ms > 0.0 && per_ms.is_finite()).then_some((last, per_ms))
}
