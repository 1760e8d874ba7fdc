//! Integers that JavaScript cannot be trusted with.

use crate::audit::AuditContext;
use crate::audit::findings::{counted, percent};
use crate::audit::ids::Form;
use crate::results::audit::{Audit, Finding};

/// `Number.MAX_SAFE_INTEGER`.
const LARGEST_SAFE: u64 = (1 << 53) - 1;

pub(super) fn check(context: &AuditContext, audit: &mut Audit) {
    let Some((group, _)) = context.group(Form::Integer) else { return };
    let too_large = || group.keys.iter().map(|&key| group.magnitude(key)).filter(|&id| id > LARGEST_SAFE);
    let count = too_large().count() as u64;
    if count == 0 {
        return;
    }
    let changed = too_large().filter(|&id| !super::rounding::is_exact_float(id)).count();
    let message = format!("The file has {} above JavaScript's largest safe integer.", counted(count, "ID"));
    let evidence = format!(
        "That limit is `2^53 - 1`. Read as JSON numbers, {} of them would change value, and more would be printed with \
         other last digits.",
        percent(changed as f64 / count as f64)
    );
    let remedy = "Send IDs as strings in JSON, and import them as text in spreadsheets and data frames.";
    audit.findings.push(Finding::advice("js-unsafe", count, message, remedy).because(evidence));
}
