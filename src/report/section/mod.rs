//! The report's sections. A new one is a file here and a line in [`SECTIONS`].

pub(crate) mod advice;
mod calibration;
mod contention;
mod faults;
mod generation;
mod key_costs;
mod live;
mod locality;
mod maps;
mod migration;
mod newest;
mod overview;
mod reads;
mod remainder;
mod run;
mod write_findings;
mod writes;

use super::document::{Block, Document, Finding, Section, Tone};
use crate::results::Results;
use crate::support::wording::capitalised;

pub(crate) use overview::alerts;
pub(crate) use writes::headline_table;

/// One part of the report. It is left out when it has no blocks.
pub(crate) struct Topic {
    pub title: &'static str,
    /// Its sentences for the first screen.
    pub findings: fn(&Results) -> Vec<Finding>,
    pub blocks: fn(&Results) -> Vec<Block>,
}

/// In the order of the page, and of the findings.
const SECTIONS: &[Topic] = &[
    overview::SCHEMES, //
    advice::TOPIC,
    writes::TOPIC,
    locality::TOPIC,
    reads::TOPIC,
    live::TOPIC,
    key_costs::TOPIC,
    newest::TOPIC,
    migration::TOPIC,
    maps::TOPIC,
    calibration::TOPIC,
    generation::TOPIC,
    contention::TOPIC,
    faults::TOPIC,
];

/// The first screen. The conditions that most findings share are said once.
pub(crate) fn findings(results: &Results) -> Vec<Block> {
    let mut findings: Vec<Finding> = SECTIONS.iter().flat_map(|topic| (topic.findings)(results)).collect();
    let sharing =
        |conditions: &str| findings.iter().filter(|finding| finding.conditions.starts_with(conditions)).count();
    let candidates = findings.iter().map(|finding| finding.conditions.trim_end_matches('.'));
    let usual =
        candidates.filter(|it| !it.is_empty() && sharing(it) > 1).max_by_key(|it| sharing(it)).map(str::to_owned);
    for finding in &mut findings {
        if let Some(rest) = usual.as_deref().and_then(|usual| finding.conditions.strip_prefix(usual)) {
            finding.conditions = capitalised(rest.trim_start_matches(['.', ';', ' ']));
        }
    }
    let note = usual.map(|usual| Block::Note(Tone::Remark, format!("Unless stated: {usual}.")));
    findings.into_iter().map(Block::Finding).chain(note).collect()
}

/// Folds away the later findings, so that the table of schemes stays in sight.
fn first_screen(blocks: Vec<Block>) -> Vec<Block> {
    const SHOWN: usize = 6;
    let (mut shown, notes): (Vec<Block>, Vec<Block>) =
        blocks.into_iter().partition(|block| matches!(block, Block::Finding(_)));
    let rest = shown.split_off(SHOWN.min(shown.len()));
    let more = Block::details(format!("More findings ({})", rest.len()), rest);
    shown.into_iter().chain(notes).chain(more).collect()
}

pub(crate) fn document(results: &Results) -> Document {
    let section = |title: &str, blocks| Section { title: title.to_owned(), blocks };
    let mut sections = vec![section("Findings", first_screen(findings(results)))];
    sections.extend(SECTIONS.iter().map(|topic| section(topic.title, (topic.blocks)(results))));
    sections.push(section("Other measurements", remainder::blocks(results, &sections)));
    sections.push(section("This run", run::blocks(results)));
    sections.retain(|section| !section.blocks.is_empty());
    Document {
        title: overview::title(results),
        subtitle: overview::subtitle(results),
        alerts: alerts(results),
        sections,
    }
}
