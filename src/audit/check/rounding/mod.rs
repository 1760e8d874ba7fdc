//! IDs that lost their last digits to a float or a spreadsheet.
//!
//! One ID proves nothing: most healthy Snowflakes end in twelve zero bits, and so are exact as floats. The tests here
//! weigh the whole file against what a healthy generator would give.

mod binary;
mod decimal;

use crate::audit::Subject;
use crate::audit::ids::{Form, Group};
use crate::audit::words::{counted, percent};
use crate::results::audit::{Audit, Finding};

pub(super) const DAMAGE: &str = "float-rounding";
pub(super) const UNCLEAR: &str = "rounding-unclear";
/// Up to here, a 64-bit float holds every integer.
const EXACT: u64 = 1 << 53;
const EXPORT_AGAIN: &str = "The lost digits cannot be recovered. Export the IDs again as text, and keep them out of \
                            JSON numbers, float columns and spreadsheet number cells.";
const COMPARE: &str = "Look a few of these IDs up in the database. If they are there, nothing is wrong.";

/// What a test found.
struct Sign {
    is_certain: bool,
    /// What happened to the IDs, after "were".
    harm: &'static str,
    evidence: String,
    /// Whether the ID at a position bears the mark.
    marks: Box<dyn Fn(usize, u64) -> bool>,
}

/// How many low bits a float drops from `id`.
fn lost_bits(id: u64) -> u32 {
    11u32.saturating_sub(id.leading_zeros())
}

pub(super) fn is_exact_float(id: u64) -> bool {
    id.trailing_zeros() >= lost_bits(id)
}

/// Whether rounding could have given `id`.
pub(super) fn looks_rounded(id: u64) -> bool {
    (id >= EXACT && is_exact_float(id)) || (id >= decimal::LEAST && id.is_multiple_of(10))
}

pub(super) fn check(subject: &Subject, audit: &mut Audit) {
    let sign = subject.group(Form::Integer).and_then(|(group, repeats)| {
        let signs = [decimal::test(subject, group, repeats), binary::test(subject, group, repeats, audit)];
        Some((group, signs.into_iter().flatten().min_by_key(|sign| !sign.is_certain)?))
    });
    let written_as_floats = subject.ids.bad_rows.through_a_float();
    // A few such rows are the business of `unreadable-rows` alone.
    if written_as_floats > audit.ids {
        let message =
            format!("IDs were written as floats, and have lost digits: {}.", counted(written_as_floats, "row"));
        audit.findings.push(Finding::damage(DAMAGE, written_as_floats, message, EXPORT_AGAIN));
    } else if let Some((group, sign)) = sign {
        if sign.is_certain && subject.layout.is_some() {
            audit.notes.push("rounding changes low bits, so machines, sequences and shards may be wrong".to_owned());
        }
        audit.findings.push(describe(group, &sign));
    }
}

fn describe(group: &Group, sign: &Sign) -> Finding {
    let marked = || (0..group.keys.len()).filter(|&index| (sign.marks)(index, group.magnitude(group.keys[index])));
    let count = marked().count() as u64;
    let share = percent(count as f64 / group.keys.len() as f64);
    let finding = if sign.is_certain {
        let message = format!("IDs were {}. It shows in {}, {share} of the file.", sign.harm, counted(count, "row"));
        Finding::damage(DAMAGE, count, message, EXPORT_AGAIN)
    } else {
        let message = format!("The data cannot tell whether {} ({share}) were {}.", counted(count, "ID"), sign.harm);
        Finding::advice(UNCLEAR, count, message, COMPARE)
    };
    finding.because(&sign.evidence).at(marked().map(|index| group.lines.of(index)))
}
