//! Takes out of an output what differs between days, machines and versions.

use jiff::{SignedDuration, Timestamp};

/// The mean Gregorian year, in which `--years` counts.
const YEAR: SignedDuration = SignedDuration::from_secs(31_556_952);

/// Names the day of `now` and the day a year on. Every test that depends on the date asks for a life of one year,
/// so the same layouts are long enough until 2057.
pub fn days(text: &str, now: Timestamp) -> String {
    let day = |time: Timestamp| time.strftime("%F").to_string();
    text.replace(&day(now), "[today]").replace(&day(now + YEAR), "[in a year]")
}

/// Hides the day on which a design outgrows the memory, which counts from the present moment. Its rows are still shown.
pub fn cliffs(text: &str) -> String {
    let is_day = |word: &str| word.len() == 10 && word.parse::<jiff::civil::Date>().is_ok();
    let hide = |part: &str, most: usize| {
        let days = (0..part.len()).filter_map(|at| part.get(at..at + 10)).filter(|word| is_day(word)).take(most);
        days.fold(part.to_owned(), |part, day| part.replacen(day, "[some day]", 1))
    };
    let lines = text.split_inclusive('\n').map(|line| {
        if line.contains("Hot pages outgrow") {
            return hide(line, usize::MAX);
        }
        let field = "\"outgrows_memory_on\":\"";
        line.split(field).enumerate().map(|(number, part)| hide(part, number.min(1))).collect::<Vec<_>>().join(field)
    });
    lines.collect()
}

pub fn version(text: &str) -> String {
    text.replace(concat!("idbench ", env!("CARGO_PKG_VERSION")), "idbench [version]")
}

/// Cuts long fractions to nine digits, since logarithms and powers can differ in the last bit between platforms.
pub fn fractions(text: &str) -> String {
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let pieces = text.split_inclusive(|it| !is_numeric(it)).map(|piece| {
        let (number, rest) = piece.split_at(piece.find(|it| !is_numeric(it)).unwrap_or(piece.len()));
        match (number.find('.'), number.parse::<f64>()) {
            (Some(point), Ok(value)) if number.len() > 14 && point + 1 < number.len() => {
                let rounded: f64 = format!("{value:.8e}").parse().unwrap();
                format!("{rounded}{rest}")
            }
            _ => piece.to_owned(),
        }
    });
    pieces.collect()
}

#[test]
fn only_long_fractions_are_cut() {
    let exact = "1050118621198921729. 2018-10-10T20:19:24.211Z 1.0 0.8564453125 127.0.0.1";
    assert_eq!(fractions(exact), exact);
    assert_eq!(fractions("[0.5315379163713678,0.30000000000000004]"), "[0.531537916,0.3]");
}
