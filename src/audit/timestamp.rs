//! Reads a timestamp column.

use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use crate::id::date;

/// Unix milliseconds from an ISO date, Twitter's date, or Unix time in seconds to nanoseconds. No offset means UTC.
pub(super) fn parse(text: &[u8]) -> Option<i64> {
    let text = str::from_utf8(text).ok()?;
    let unix_ms = if let Ok(number) = text.parse::<f64>() {
        // The size of the number tells its unit: for the years 1973 to 5138, the four units' ranges do not overlap.
        let units = [(1e17, 1e-6), (1e14, 1e-3), (1e11, 1.0), (1e8, 1e3)];
        units.iter().find(|(least, _)| number >= *least).map(|(_, to_ms)| (number * to_ms).round() as i64)
    } else {
        let text = text.strip_suffix(" UTC").unwrap_or(text);
        date::parse_date(text).or_else(|| {
            let with_offset = |format| strtime::parse(format, text).ok()?.to_timestamp().ok();
            let in_utc =
                || TimeZone::UTC.to_timestamp(strtime::parse("%Y/%m/%d %T%.f", text).ok()?.to_datetime().ok()?).ok();
            ["%a %b %d %T %z %Y", "%F %T%.f %z", "%F %T%.f %:z"]
                .into_iter()
                .find_map(with_offset)
                .or_else(in_utc)
                .map(jiff::Timestamp::as_millisecond)
        })
    };
    unix_ms.filter(|unix_ms| date::WRITABLE_MS.contains(unix_ms))
}

#[test]
fn reads_the_usual_spellings_of_one_instant() {
    for text in [
        "2024-05-17T09:30:00Z",
        "2024-05-17 09:30:00",
        "2024/05/17 09:30:00",
        "2024-05-17 11:30:00.000+02",
        "2024-05-17 11:30:00 +0200",
        "2024-05-17 09:30:00 UTC",
        "Fri May 17 09:30:00 +0000 2024",
        "1715938200",
        "1715938200000",
        "1715938200000000000",
    ] {
        assert_eq!(parse(text.as_bytes()), Some(1_715_938_200_000), "{text}");
    }
    assert_eq!(["05/06/2024", "20240517", "inf"].map(|text| parse(text.as_bytes())), [None; 3]);
}
