//! Long times as people type and read them: the age of a row, and how long it is kept.

use std::time::Duration;

use super::units::{self, UnitError, YEAR_MS, format_duration};
use super::wording::{Unit, counted};

const SECOND: u64 = 1_000_000_000;
pub(crate) const DAY_SECONDS: u64 = 86_400;
pub(crate) const YEAR_SECONDS: u64 = YEAR_MS as u64 / 1000;
/// Each unit's symbol, its word and its seconds, longest first. A month is a twelfth of the mean year.
const UNITS: [(&str, &str, u64); 6] = [
    ("y", "year", YEAR_SECONDS),
    ("mo", "month", YEAR_SECONDS / 12),
    ("d", "day", DAY_SECONDS),
    ("h", "hour", 3600),
    ("min", "minute", 60),
    ("s", "second", 1),
];
const WEEK: (&str, &str, u64) = ("w", "week", 7 * DAY_SECONDS);

/// Reads `90d`, `18mo`, `2 years` or any shorter time. As in other times, `m` is minutes.
pub(crate) fn parse_period(text: &str) -> Result<Duration, UnitError> {
    units::parse_duration(text).or_else(|_| {
        let spelt = UNITS.into_iter().chain([WEEK]).flat_map(|(symbol, word, seconds)| {
            [symbol.to_owned(), word.to_owned(), format!("{word}s")].map(|name| (name, seconds * SECOND))
        });
        let spelt: Vec<(String, u64)> = spelt.collect();
        let names: Vec<(&str, u64)> = spelt.iter().map(|(name, nanos)| (name.as_str(), *nanos)).collect();
        units::parse(text, &names, "a time such as 30min, 12h, 90d, 18mo or 2y").map(Duration::from_nanos)
    })
}

/// The longest unit that divides the time, and how many of it there are.
fn whole_units(time: Duration) -> Option<(&'static str, &'static str, u64)> {
    let seconds = Some(time.as_secs()).filter(|&seconds| seconds > 0 && time.subsec_nanos() == 0)?;
    UNITS
        .into_iter()
        .find(|unit| seconds.is_multiple_of(unit.2))
        .map(|(symbol, word, each)| (symbol, word, seconds / each))
}

/// An exact spelling that [`parse_period`] reads back, such as `90d`.
pub(crate) fn format_period(time: Duration) -> String {
    whole_units(time).map_or_else(|| format_duration(time), |(symbol, _, count)| format!("{count}{symbol}"))
}

/// "90 days" for a time that a person would have typed so, and otherwise as [`about`] has it.
pub(crate) fn in_words(time: Duration) -> String {
    match whole_units(time) {
        Some((_, word, count)) if count < 1000 => counted(count as usize, word),
        _ => about(time.as_secs_f64()),
    }
}

/// "56 minutes" or "7.7 days".
pub(crate) fn about(seconds: f64) -> String {
    let (_, word, each) = UNITS.into_iter().find(|unit| seconds >= 2.0 * unit.2 as f64).unwrap_or(UNITS[5]);
    let count = seconds / each as f64;
    let step = if count >= 10.0 { 1.0 } else { 0.1 };
    let count = if count < 1.0 { Unit::Number.short(count) } else { Unit::Number.full((count / step).round() * step) };
    format!("{count} {word}{}", if count == "1" { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_days_months_and_years() {
        let seconds = |text| parse_period(text).unwrap().as_secs();
        assert_eq!(["90d", "90 days", "2160h"].map(seconds), [7_776_000; 3]);
        assert_eq!(["1.5y", "18mo", "18 Months"].map(seconds), [47_335_428; 3]);
        assert_eq!(["2w", "5m", "1 minute"].map(seconds), [1_209_600, 300, 60]);
        assert!(parse_period("90").unwrap_err().to_string().contains("has no unit; write a time such as 30min"));
    }

    #[test]
    fn writes_what_it_reads() {
        for text in ["2y", "18mo", "90d", "36h", "5min", "100s", "1500ms"] {
            assert_eq!(format_period(parse_period(text).unwrap()), text);
        }
        assert_eq!(["1h", "90d"].map(|text| in_words(parse_period(text).unwrap())), ["1 hour", "90 days"]);
        assert_eq!([3333.0, 666_667.0, 0.25].map(about), ["56 minutes", "7.7 days", "0.25 seconds"]);
    }
}
