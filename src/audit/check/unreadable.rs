//! Rows that hold no ID.

use crate::audit::AuditContext;
use crate::audit::findings::{counted, lines};
use crate::results::audit::{Audit, Finding};
use crate::support::wording::capitalised;

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let bad = &context.ids.bad_rows;
    let Some((commonest, _)) = bad.reasons.iter().max_by_key(|(_, count)| count) else { return };
    audit.unreadable = bad.reasons.iter().map(|(_, count)| count).sum();
    audit.unreadable_rows.clone_from(&bad.listed);

    let places = || bad.listed.iter().map(|row| row.line);
    let message =
        format!("{} cannot be read: {}.", counted(audit.unreadable, "row"), lines(places(), audit.unreadable));
    let reason = commonest.to_string();
    let example = bad.listed.iter().find(|row| row.reason == reason).unwrap_or(&bad.listed[0]);
    // Each reason ends with its remedy.
    let (problem, remedy) = example.reason.split_once("; ").unwrap_or((&example.reason, "correct the rows"));
    let value = if example.text.is_empty() { "an empty value".to_owned() } else { format!("`{}`", example.text) };
    let others = if bad.reasons.len() > 1 { " Other rows have other faults, which --json lists." } else { "" };
    let evidence = format!("On line {}, {value} {problem}.{others}", example.line);
    let remedy = match remedy.strip_prefix("expected ") {
        Some(forms) => format!("Correct or remove these rows. An ID is {forms}."),
        None => format!("{}.", capitalised(remedy)),
    };
    let finding = Finding::damage("unreadable-rows", audit.unreadable, message, remedy);
    audit.findings.push(finding.because(evidence).at(places()));
}
