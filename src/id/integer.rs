//! Whole numbers as IDs, including the spellings that spreadsheets and data frames leave behind.

use super::{AnyId, NotAnId};

/// Below this, a 64-bit float holds every integer.
const EXACT_IN_A_FLOAT: u64 = 1 << 53;

/// Decimal digits, with or without a minus sign.
#[inline]
pub(super) fn parse_plain(text: &[u8]) -> Option<AnyId> {
    match text {
        [b'-', rest @ ..] => signed(true, digits(rest)?),
        _ => digits(text).map(AnyId::Unsigned),
    }
}

/// Reads a number of 1 to 16 hex digits.
pub(super) fn parse_hex(text: &[u8]) -> Option<AnyId> {
    if !(1..=16).contains(&text.len()) {
        return None;
    }
    let push = |number: u64, &byte| Some(number << 4 | u64::from(char::from(byte).to_digit(16)?));
    text.iter().try_fold(0, push).map(AnyId::Unsigned)
}

#[inline]
fn digits(text: &[u8]) -> Option<u64> {
    let digit = |byte: u8| byte.is_ascii_digit().then(|| u64::from(byte - b'0'));
    // Nineteen digits cannot overflow, which leaves one step to check.
    let (safe, last) = text.split_at(text.len().min(19));
    let number = safe.iter().try_fold(0, |number, &byte| Some(number * 10 + digit(byte)?))?;
    match *last {
        [] if !safe.is_empty() => Some(number),
        [byte] => number.checked_mul(10)?.checked_add(digit(byte)?),
        _ => None,
    }
}

fn signed(negative: bool, magnitude: u64) -> Option<AnyId> {
    if negative && magnitude > 0 {
        0i64.checked_sub_unsigned(magnitude).map(AnyId::Negative)
    } else {
        Some(AnyId::Unsigned(magnitude))
    }
}

/// Reads `+7`, `1,234,567`, `42.0` and `1.234e+03`, but only where no digit can have been lost. `None` if the text is
/// not a whole number at all.
pub(super) fn parse_formatted(text: &[u8]) -> Option<Result<AnyId, NotAnId>> {
    let text = str::from_utf8(text).ok()?;
    let (negative, text) = match text.strip_prefix(['-', '\u{2212}']) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    };
    let magnitude = if let Some((mantissa, exponent)) = text.split_once(['e', 'E']) {
        scientific(mantissa, exponent)?
    } else {
        // `1.000` is left out: it is a thousand in much of the world.
        let point =
            text.split_once('.').filter(|(_, zeros)| zeros.len() != 3 && zeros.bytes().all(|byte| byte == b'0'));
        match ungroup(point.map_or(text, |(whole, _)| whole))?.parse::<u64>() {
            Ok(number) if point.is_none() || number < EXACT_IN_A_FLOAT => Ok(number),
            _ if point.is_some() => Err(NotAnId::Float),
            _ => Err(NotAnId::TooLarge),
        }
    };
    Some(magnitude.and_then(|magnitude| signed(negative, magnitude).ok_or(NotAnId::TooLarge)))
}

fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a number that may be grouped in threes.
fn ungroup(text: &str) -> Option<String> {
    let groups: Vec<_> = text.split([',', '_', '\u{a0}', '\u{202f}']).collect();
    let in_threes = groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|group| group.len() == 3));
    (in_threes && groups.iter().all(|group| all_digits(group))).then(|| groups.concat())
}

fn scientific(mantissa: &str, exponent: &str) -> Option<Result<u64, NotAnId>> {
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let written = format!("{whole}{fraction}");
    let exponent = usize::from(exponent.parse::<u8>().ok().filter(|_| whole.len() == 1 && all_digits(&written))?);
    let length = exponent + 1;
    let padded = format!("{written:0<length$}");
    let (units, rest) = padded.split_at(length);
    // Programs that shorten numbers keep six digits or more, so R's `1e+05` is exact.
    let complete = written.len() >= length || length <= 6;
    match units.parse::<u64>() {
        Ok(number) if complete && number < EXACT_IN_A_FLOAT => {
            rest.bytes().all(|byte| byte == b'0').then_some(Ok(number))
        }
        _ => Some(Err(NotAnId::Scientific)),
    }
}
