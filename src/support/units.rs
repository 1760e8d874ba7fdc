//! Counts, sizes and times as people type and read them.

use std::time::Duration;

/// Text that is not a count, size or time.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` {problem}; write {examples}")]
pub(crate) struct UnitError {
    text: String,
    problem: &'static str,
    examples: &'static str,
}

const COUNTS: &[(&str, u64)] =
    &[("", 1), ("k", 1000), ("m", 1_000_000), ("g", 1_000_000_000), ("t", 1_000_000_000_000)];
const SIZES: &[(&str, u64)] = &[
    ("", 1),
    ("b", 1),
    ("kb", 1000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
    ("pib", 1 << 50),
    ("k", 1000),
    ("m", 1_000_000),
    ("g", 1_000_000_000),
];
/// The mean Gregorian year, of 365.2425 days.
pub(crate) const YEAR_MS: f64 = 31_556_952_000.0;
const SECOND: u64 = 1_000_000_000;
const TIMES: &[(&str, u64)] = &[
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("μs", 1000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("min", 60 * SECOND),
    ("h", 3600 * SECOND),
    ("d", 86_400 * SECOND),
];

/// Reads `30k`, `1.5M`, `2G` or `1_000_000`.
pub(crate) fn parse_count(text: &str) -> Result<u64, UnitError> {
    parse(text, COUNTS, "a whole count such as 500, 30k, 1M or 1_000_000")
}

/// Reads a number that may have a fraction: `3`, `0.2`, `1.5k` or `30%`.
pub(crate) fn parse_number(text: &str) -> Result<f64, UnitError> {
    const PARTS: u64 = 1_000_000_000;
    let units = [("", PARTS), ("k", 1000 * PARTS), ("%", PARTS / 100)];
    // A script may print a third to seventeen digits.
    let plain = text.trim().parse().ok().filter(|number: &f64| number.is_finite() && number.is_sign_positive());
    plain.map_or_else(|| Ok(parse(text, &units, "a number such as 3, 0.2 or 30%")? as f64 / PARTS as f64), Ok)
}

/// Reads bytes: `100`, `8MB`, `64GiB`.
pub(crate) fn parse_size(text: &str) -> Result<u64, UnitError> {
    parse(text, SIZES, "a size such as 100, 512KiB, 8MB or 64GiB")
}

/// Reads a size as `postgresql.conf` spells it, where `1GB` is 2³⁰ bytes.
pub(crate) fn parse_server_size(text: &str) -> Result<u64, UnitError> {
    let binary = |&(name, bytes): &(&'static str, u64)| {
        (name, if bytes % 1000 == 0 { 1024_u64.pow(bytes.ilog(1000)) } else { bytes })
    };
    parse(text, &SIZES.iter().map(binary).collect::<Vec<_>>(), "a size such as 512MB or 16GB")
}

/// Reads `2ms`, `0.5s` or `0`. Any other number needs its unit.
pub(crate) fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    if text.trim() == "0" {
        return Ok(Duration::ZERO);
    }
    parse(text, TIMES, "a time such as 500us, 2ms, 60s or 1h").map(Duration::from_nanos)
}

/// Integer arithmetic throughout, so that `1.1k` is exactly 1,100.
pub(super) fn parse(text: &str, units: &[(&str, u64)], examples: &'static str) -> Result<u64, UnitError> {
    let fail = |problem| UnitError { text: text.escape_debug().take(40).collect(), problem, examples };
    let trimmed = text.trim();
    let trimmed = trimmed.strip_prefix('+').unwrap_or(trimmed);
    if trimmed.starts_with('-') {
        return Err(fail("is negative"));
    }
    if trimmed.contains(',') {
        return Err(fail("has a comma, which could mean thousands or decimals"));
    }
    let number_end = trimmed.find(|c: char| !c.is_ascii_digit() && c != '.' && c != '_').unwrap_or(trimmed.len());
    let (number, unit) = trimmed.split_at(number_end);
    let number = number.replace('_', "");
    let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || fraction.contains('.') {
        return Err(fail("is not a number"));
    }
    let unit = unit.trim().to_lowercase();
    let Some(&(_, factor)) = units.iter().find(|(name, _)| *name == unit) else {
        return Err(fail(if unit.is_empty() { "has no unit" } else { "has an unknown unit" }));
    };
    let scaled = digits.parse::<u128>().ok().and_then(|digits| digits.checked_mul(factor.into()));
    let (Some(scaled), Some(divisor)) = (scaled, 10u128.checked_pow(fraction.len() as u32)) else {
        return Err(fail("is too large"));
    };
    if scaled % divisor != 0 {
        return Err(fail("has a fraction that is too fine"));
    }
    u64::try_from(scaled / divisor).map_err(|_| fail("is too large"))
}

/// `1234567` as `1,234,567`.
pub(crate) fn format_count(count: u64) -> String {
    let digits = count.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1572864` as `1.5 MiB`, rounded for reading.
pub(crate) fn format_size(bytes: u64) -> String {
    let names = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = bytes.max(1).ilog2() / 10;
    let text = format!("{:.1}", bytes as f64 / (1u64 << (10 * power)) as f64);
    format!("{} {}", text.trim_end_matches(".0"), names[power as usize])
}

/// The shortest exact spelling that [`parse_duration`] reads back, such as `2ms`.
pub(crate) fn format_duration(duration: Duration) -> String {
    let nanos = duration.as_nanos();
    let units = [("h", 3600 * SECOND), ("s", SECOND), ("ms", 1_000_000), ("us", 1000)];
    match units.into_iter().find(|&(_, factor)| nanos.is_multiple_of(factor.into())) {
        _ if nanos == 0 => "0ms".to_owned(),
        Some((name, factor)) => format!("{}{name}", nanos / u128::from(factor)),
        None => format!("{nanos}ns"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, count) in
            [("30k", 30_000), ("1M", 1_000_000), ("2G", 2_000_000_000), ("1_000", 1000), ("1.1K", 1100)]
        {
            assert_eq!(parse_count(text).unwrap(), count);
        }
        assert_eq!(parse_size("64GiB").unwrap(), 64 << 30);
        assert_eq!(["4GB", "4096MB", "4GiB"].map(|text| parse_server_size(text).unwrap()), [4 << 30; 3]);
        assert_eq!(parse_size(" 8 MB").unwrap(), 8_000_000);
        assert_eq!(parse_duration("0.5ms").unwrap(), Duration::from_micros(500));
        assert_eq!(parse_duration("0").unwrap(), Duration::ZERO);
    }

    #[test]
    fn names_what_is_wrong() {
        let problem = |text| parse_count(text).unwrap_err().problem;
        assert_eq!(problem("-1"), "is negative");
        assert_eq!(problem("1.5"), "has a fraction that is too fine");
        assert_eq!(problem("99999999999999999999"), "is too large");
        assert_eq!(problem("1.2.3"), "is not a number");
        assert_eq!(problem("3x"), "has an unknown unit");
        assert!(problem("1,000").contains("comma"));
        assert_eq!(parse_duration("2").unwrap_err().problem, "has no unit");
    }

    #[test]
    fn writes_for_people() {
        assert_eq!(format_count(1_234_567), "1,234,567");
        assert_eq!(format_size(1_572_864), "1.5 MiB");
        assert_eq!(format_size(100), "100 B");
        for text in ["2ms", "1500us", "60s", "2h", "7ns", "0ms"] {
            assert_eq!(format_duration(parse_duration(text).unwrap()), text);
        }
    }
}
