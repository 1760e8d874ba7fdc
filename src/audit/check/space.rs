//! When the IDs run out.

use crate::audit::Subject;
use crate::audit::ids::{Form, NO_TIME};
use crate::audit::words::percent;
use crate::id::date::rfc3339;
use crate::results::audit::{Audit, Finding, Space};

const SOON_MS: i64 = 5 * 365 * 86_400_000;

/// What runs out, the share of it that is used, and when it ends.
type Outlook = (&'static str, f64, Option<i64>);

pub(super) fn check(subject: &Subject, audit: &mut Audit) {
    let Some((limit, used_share, end)) = clock(subject, audit).or_else(|| counter(subject, audit)) else { return };
    let runs_out = end.and_then(rfc3339);
    let is_soon = end.map_or(used_share >= 0.5, |end| end < subject.options.now_unix_ms + SOON_MS);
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
    audit.space = Some(Space { limit, used_share, runs_out });
}

fn clock(subject: &Subject, audit: &Audit) -> Option<Outlook> {
    let last = audit.time.as_ref().filter(|time| time.source == "ids")?.last_unix_ms;
    let has = |name| audit.schemes.iter().any(|scheme| scheme.name == name);
    let (limit, start, end) = match &subject.layout {
        Some(layout) if (last..layout.ends_unix_ms()).contains(&layout.signed_until_unix_ms()) => {
            ("the time that fits a signed 64-bit integer", layout.epoch_unix_ms(), layout.signed_until_unix_ms())
        }
        Some(layout) => ("the time field", layout.epoch_unix_ms(), layout.ends_unix_ms()),
        None if has("objectid") => ("the time field", 0, 1000 << 32),
        None if has("ksuid") => ("the time field", 1_400_000_000_000, 1_400_000_000_000 + (1000 << 32)),
        None if has("uuid-v7") || has("ulid") => ("the time field", 0, 1 << 48),
        None => return None,
    };
    Some((limit, (last as f64 - start as f64) / (end as f64 - start as f64), Some(end)))
}

/// The column's type is unknown, so this takes the narrowest usual one that holds the IDs.
fn counter(subject: &Subject, audit: &Audit) -> Option<Outlook> {
    const TYPES: [(&str, u64); 3] = [
        ("a signed 32-bit integer", i32::MAX as u64),
        ("an unsigned 32-bit integer", u32::MAX as u64),
        ("a signed 64-bit integer", i64::MAX as u64),
    ];
    let highest: u64 = audit.gaps.as_ref()?.highest.parse().ok()?;
    let (limit, largest) = TYPES.into_iter().find(|&(_, largest)| highest <= largest)?;
    let (group, _) = subject.group(Form::Integer)?;
    let rows = group.stamps.iter().zip(&group.keys).map(|(&stamp, &key)| (stamp, key as u64));
    let rows = rows.filter(|&(stamp, id)| stamp != NO_TIME && !subject.is_future(stamp) && id <= highest);
    // Tables grow faster as they age, so the rate is that of the later half of the time.
    let end = rows.clone().min().zip(rows.clone().max()).and_then(|(first, last)| {
        let from = rows.filter(|&(stamp, _)| stamp <= first.0.midpoint(last.0)).max()?;
        let per_ms = last.1.checked_sub(from.1)? as f64 / (last.0 - from.0) as f64;
        (per_ms > 0.0).then(|| last.0.saturating_add(((largest - highest) as f64 / per_ms) as i64))
    });
    Some((limit, highest as f64 / largest as f64, end))
}
