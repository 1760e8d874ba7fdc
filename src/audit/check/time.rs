//! When the IDs were made, how fast, and whether any claim to be from the future.

use crate::audit::AuditContext;
use crate::audit::findings::{counted, date, lines};
use crate::audit::ids::NO_TIME;
use crate::results::audit::{Audit, Finding, Time};

const PERIODS: u64 = 100;

#[derive(Clone, Copy)]
struct TimeSource<'a> {
    context: &'a AuditContext<'a>,
    column: bool,
}

impl TimeSource<'_> {
    #[inline]
    fn each(self, mut visit: impl FnMut(i64)) {
        for group in &self.context.ids.groups {
            if self.column {
                group.stamps.iter().copied().filter(|&stamp| stamp != NO_TIME).for_each(&mut visit);
            } else {
                group.keys.iter().filter_map(|&key| self.context.unix_ms(group.form, key)).for_each(&mut visit);
            }
        }
    }

    fn is_usual(self, unix_ms: i64) -> bool {
        if self.column { &self.context.usual_stamps } else { &self.context.usual_times }.contains(&unix_ms)
    }

    /// The spans of three kinds of time: those in the future, the outliers, and the rest.
    fn spans(self) -> [TimeSpan; 3] {
        let [mut future, mut stray, mut usual] = [TimeSpan { count: 0, first: i64::MAX, last: i64::MIN }; 3];
        self.each(|unix_ms| match unix_ms {
            _ if self.context.is_future(unix_ms) => future.add(unix_ms),
            _ if self.is_usual(unix_ms) => usual.add(unix_ms),
            _ => stray.add(unix_ms),
        });
        [future, stray, usual]
    }

    /// The lines of the times that pass `test`.
    fn lines(self, test: impl Fn(i64) -> bool + Copy) -> impl Iterator<Item = u64> {
        self.context.ids.groups.iter().flat_map(move |group| {
            let time = move |index: usize| match group.stamps.get(index) {
                Some(&stamp) if self.column => Some(stamp).filter(|&stamp| stamp != NO_TIME),
                _ => self.context.unix_ms(group.form, group.keys[index]),
            };
            (0..group.keys.len()).filter(move |&index| time(index).is_some_and(test)).map(|index| group.lines.of(index))
        })
    }
}

#[derive(Clone, Copy)]
struct TimeSpan {
    count: u64,
    first: i64,
    last: i64,
}

impl TimeSpan {
    #[inline]
    fn add(&mut self, unix_ms: i64) {
        *self = Self { count: self.count + 1, first: self.first.min(unix_ms), last: self.last.max(unix_ms) };
    }
}

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let mut source = TimeSource { context, column: false };
    let [future, mut stray, mut past] = source.spans();
    if future.count > 0 {
        audit.findings.push(from_the_future(source, future, past.count));
    }
    // A timestamp column dates every row, while a table that changed scheme has times in only some of its IDs.
    if future.count <= past.count && (past.count + stray.count + future.count) * 10 < audit.ids * 9 {
        let column = TimeSource { context, column: true };
        let [_, column_stray, column_past] = column.spans();
        if column_past.count > past.count {
            (source, stray, past) = (column, column_stray, column_past);
        }
    }
    if stray.count > 0 {
        audit.findings.push(far_from_the_rest(source, stray));
    }
    // A few IDs from a wrong clock would stretch the range and thin the rate, so they are left out of both.
    let range = if past.count >= future.count { past } else { future };
    if range.count == 0 || crate::id::date::rfc3339(range.last).is_none() {
        return;
    }
    let span_ms = range.last.abs_diff(range.first);
    let period_ms = (span_ms + 1).div_ceil(PERIODS);
    let mut counts = vec![0; (span_ms / period_ms + 1) as usize];
    let mut seconds = BusiestSecond::new(range);
    // Neighbouring rows mostly fall in the same period, so remembering its bounds saves a division.
    let (mut period, mut bounds) = (0, 0..0);
    source.each(|unix_ms| {
        if (range.first..=range.last).contains(&unix_ms) {
            let elapsed = unix_ms.abs_diff(range.first);
            if !bounds.contains(&elapsed) {
                period = elapsed / period_ms;
                bounds = period * period_ms..(period + 1) * period_ms;
            }
            counts[period as usize] += 1;
            seconds.add(unix_ms);
        }
    });
    let (peak_second, peak_per_second) = seconds.peak();
    let has_seconds = !source.column || context.stamp_resolution_ms <= 1000;
    audit.time = Some(Time {
        ids: range.count,
        source: if source.column { "column" } else { "ids" },
        first: date(range.first),
        last: date(range.last),
        first_unix_ms: range.first,
        last_unix_ms: range.last,
        mean_per_second: (span_ms > 0).then(|| (range.count - 1) as f64 * 1000.0 / span_ms as f64),
        peak_per_second: has_seconds.then_some(peak_per_second),
        peak_at: has_seconds.then(|| date(peak_second * 1000)),
        future: future.count,
        counts,
        period_ms,
    });
}

/// Finds the busiest second. It keeps a count for each second or a second for each ID, whichever is smaller.
struct BusiestSecond {
    first: i64,
    is_counts: bool,
    values: Vec<u32>,
}

impl BusiestSecond {
    fn new(range: TimeSpan) -> Self {
        // 32 bits hold 136 years, and anything older than that is no real time.
        let last = range.last.div_euclid(1000);
        let first = range.first.div_euclid(1000).max(last - i64::from(u32::MAX));
        let is_counts = last.abs_diff(first) < range.count;
        Self { first, is_counts, values: if is_counts { vec![0; (last - first) as usize + 1] } else { Vec::new() } }
    }

    #[inline]
    fn add(&mut self, unix_ms: i64) {
        match u32::try_from(unix_ms.div_euclid(1000) - self.first) {
            Ok(second) if self.is_counts => self.values[second as usize] += 1,
            Ok(second) => self.values.push(second),
            Err(_) => {}
        }
    }

    fn peak(mut self) -> (i64, u64) {
        let peak = if self.is_counts {
            self.values.iter().zip(0..).map(|(&count, second)| (u64::from(count), second)).max()
        } else {
            self.values.sort_unstable();
            self.values.chunk_by(u32::eq).map(|run| (run.len() as u64, i64::from(run[0]))).max()
        };
        peak.map_or((self.first, 0), |(count, second)| (self.first + second, count))
    }
}

fn from_the_future(source: TimeSource, future: TimeSpan, others: u64) -> Finding {
    let places = source.lines(|unix_ms| source.context.is_future(unix_ms));
    let remedy = if others < future.count {
        "Check this machine's clock and, for 64-bit IDs, the layout, the epoch and the tick."
    } else {
        "Find the writer whose clock was ahead. When real time catches up, it may make the same IDs again."
    };
    let message = format!("The file has {} from the future, up to {}.", counted(future.count, "ID"), date(future.last));
    let finding = Finding::advice("future-ids", future.count, message, remedy).at(places);
    let evidence = format!("See {}.", lines(finding.lines.iter().copied(), future.count));
    finding.because(evidence)
}

fn far_from_the_rest(source: TimeSource, stray: TimeSpan) -> Finding {
    let places = source.lines(|unix_ms| !source.context.is_future(unix_ms) && !source.is_usual(unix_ms));
    let when = if stray.first == stray.last {
        date(stray.first)
    } else {
        format!("{} to {}", date(stray.first), date(stray.last))
    };
    let what = counted(stray.count, if source.column { "timestamp" } else { "ID" });
    let message = format!("The file has {what} from far outside the time of the rest: {when}.");
    let remedy = "Look for a default date or a wrong clock. Rows that are only much older than the rest are no fault.";
    let finding = Finding::advice("stray-times", stray.count, message, remedy).at(places);
    let places = lines(finding.lines.iter().copied(), stray.count);
    finding.because(format!("See {places}. They are left out of the time range, the rate and the order."))
}
