//! An audit as terminal text, and as a page with charts.

mod charts;
mod facts;

use super::document::{Block, Document, Finding, Section, Tone};
use super::render;
use super::wording::counted;
use crate::results::audit::{Audit, Severity};
use crate::units::format_count;

pub(crate) fn terminal(audit: &Audit) -> String {
    let mut blocks = vec![Block::paragraph(format!("{}: {}", audit.file, verdict(audit)))];
    blocks.extend(findings(audit));
    blocks.push(Block::Table(facts::summary(audit)));
    blocks.extend(facts::plausible_layouts(audit));
    blocks.extend(facts::cost(audit));
    render::terminal(&blocks)
}

pub(crate) fn html(audit: &Audit) -> String {
    let mut alerts = vec![Block::Note(if audit.is_damaged() { Tone::Warning } else { Tone::Remark }, verdict(audit))];
    alerts.extend(audit.notes.iter().map(|note| Block::Note(Tone::Remark, format!("Note: {note}."))));
    let summary = std::iter::once(Block::Table(facts::summary(audit))).chain(facts::plausible_layouts(audit));
    let sections = [
        ("Findings", findings(audit).collect()),
        ("What the IDs are", summary.collect()),
        ("Charts", charts::all(audit)),
        ("Cost", facts::cost(audit)),
        ("Rows to look at", facts::rows(audit)),
    ];
    let sections = sections.into_iter().filter(|(_, blocks): &(_, Vec<_>)| !blocks.is_empty());
    render::html(&Document {
        title: format!("Audit of {}", audit.file),
        subtitle: format!("idbench {}. Times are in UTC.", env!("CARGO_PKG_VERSION")),
        alerts,
        sections: sections.map(|(title, blocks)| Section { title: title.to_owned(), blocks }).collect(),
    })
}

fn verdict(audit: &Audit) -> String {
    format!(
        "{} {}, {}, {} unreadable.",
        if audit.is_damaged() { "Damaged." } else { "No damage found." },
        counted(audit.ids as usize, "ID"),
        counted(audit.duplicates as usize, "duplicate"),
        format_count(audit.unreadable)
    )
}

fn findings(audit: &Audit) -> impl Iterator<Item = Block> {
    audit.findings.iter().map(|finding| {
        let severity = if finding.severity == Severity::Damage { "Damage" } else { "Advice" };
        Block::Finding(Finding {
            claim: format!("{severity} ({}): {}", finding.code, finding.message),
            evidence: finding.evidence.clone(),
            conditions: format!("Remedy: {}", finding.remedy),
        })
    })
}
