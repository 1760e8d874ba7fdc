//! Finds values in JSON text without converting them, so that large integers stay exact.

use std::ops::Range;

use serde::de::IgnoredAny;

pub(super) enum Scan {
    /// A valid value of this length.
    Value(usize),
    /// The text ends before the value is known to be complete.
    Unfinished,
    Invalid,
}

/// Measures the value that `text` starts with. `ended` says that no more text will follow.
pub(super) fn scan(text: &[u8], ended: bool) -> Scan {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) if ended || values.byte_offset() < text.len() => Scan::Value(values.byte_offset()),
        // `1.` and `-` are errors until their next byte arrives.
        Some(Err(error)) if ended || !(error.is_eof() || is_at_end(text, &error)) => Scan::Invalid,
        _ => Scan::Unfinished,
    }
}

fn is_at_end(text: &[u8], error: &serde_json::Error) -> bool {
    let mut lines = text.split(|&byte| byte == b'\n').skip(error.line().saturating_sub(1));
    lines.next().is_none_or(|line| error.column() >= line.len()) && lines.next().is_none()
}

/// The length of the spaces, commas, `//` comments and code fences that `text` starts with. A comment or a fence whose
/// line is not yet complete is not counted.
pub(super) fn padding_length(text: &[u8], ended: bool) -> usize {
    let mut at = 0;
    loop {
        at += match text[at..] {
            [byte, ..] if byte == b',' || byte.is_ascii_whitespace() => 1,
            [b'/', b'/', ..] | [b'`', b'`', b'`', ..] => match memchr::memchr2(b'\n', b'\r', &text[at..]) {
                Some(length) => length,
                None => return if ended { text.len() } else { at },
            },
            _ => return at,
        };
    }
}

/// One step into an object or an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step<Key> {
    /// An object's key as it is written, with its quotes and escapes.
    Key(Key),
    Index(usize),
}

/// The members of the valid value at `value`, which has none unless it is an object or an array.
pub(super) fn members(text: &[u8], value: Range<usize>) -> impl Iterator<Item = (Step<&[u8]>, Range<usize>)> {
    let opening = text[value.start];
    let mut at = value.start + 1;
    let mut next = move || {
        at += text.get(at..value.end)?.iter().position(|byte| !b",: \t\r\n".contains(byte))?;
        if !b"{[".contains(&opening) || at + 1 == value.end {
            return None;
        }
        let Scan::Value(length) = scan(&text[at..value.end], true) else { return None };
        at += length;
        Some(at - length..at)
    };
    (0..).map_while(move |index| {
        let step = if opening == b'{' { Step::Key(&text[next()?]) } else { Step::Index(index) };
        Some((step, next()?))
    })
}

/// `mongoexport` wraps a value to give its type, as in `{"$oid": "…"}`.
pub(super) fn unwrap_typed(text: &[u8], value: Range<usize>) -> Range<usize> {
    match members(text, value.clone()).next() {
        Some((Step::Key(key), inner)) if key.starts_with(b"\"$") => inner,
        _ => value,
    }
}
