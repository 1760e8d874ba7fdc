//! Constructors for findings, and the phrases that their messages share.

use crate::results::audit::{Finding, Severity};
use crate::support::units::format_count;
use crate::support::wording::{self, list};

const MOST_LINES: usize = 100;
const LINES_IN_A_SENTENCE: usize = 6;

impl Finding {
    pub(super) fn advice(code: &'static str, count: u64, message: String, remedy: impl Into<String>) -> Self {
        let (lines, evidence) = (Vec::new(), String::new());
        Self { code, severity: Severity::Advice, count, lines, message, evidence, remedy: remedy.into() }
    }

    pub(super) fn damage(code: &'static str, count: u64, message: String, remedy: impl Into<String>) -> Self {
        Self { severity: Severity::Damage, ..Self::advice(code, count, message, remedy) }
    }

    pub(super) fn because(self, evidence: impl Into<String>) -> Self {
        Self { evidence: evidence.into(), ..self }
    }

    pub(super) fn at(self, lines: impl IntoIterator<Item = u64>) -> Self {
        Self { lines: lines.into_iter().take(MOST_LINES).collect(), ..self }
    }
}

/// [`wording::counted`] for the `u64` counts that findings hold.
pub(super) fn counted(count: u64, noun: &str) -> String {
    wording::counted(count as usize, noun)
}

/// A share as a percentage. Only exactly none is shown as 0%, and only exactly all as 100%.
pub(super) fn percent(share: f64) -> String {
    match share * 100.0 {
        part if part > 0.0 && part < 0.1 => "under 0.1%".to_owned(),
        part if part > 99.4 && part < 100.0 => "over 99%".to_owned(),
        part if part > 0.0 && part < 10.0 => format!("{part:.1}%"),
        part => format!("{part:.0}%"),
    }
}

/// "line 3", "lines 3, 8 and 9", or the first few of `total`.
pub(super) fn lines(first: impl IntoIterator<Item = u64>, total: u64) -> String {
    let mut shown: Vec<_> = first.into_iter().take(LINES_IN_A_SENTENCE).map(|line| line.to_string()).collect();
    if total > shown.len() as u64 {
        shown.push(format!("{} more", format_count(total - shown.len() as u64)));
    }
    format!("{} {}", if shown.len() > 1 { "lines" } else { "line" }, list(shown))
}

pub(super) fn date(unix_ms: i64) -> String {
    crate::id::date::rfc3339(unix_ms).unwrap_or_else(|| "after the year 9999".to_owned())
}
