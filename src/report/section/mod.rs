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
mod mixed;
mod newest;
mod overview;
mod reads;
mod remainder;
mod run;
mod trees;
mod write_findings;
mod writes;

use super::document::{Block, Document, Section, Tone};
use crate::results::Results;
use crate::support::wording::capitalised;

pub(crate) use overview::alerts;
pub(crate) use writes::headline_table;

type WriteSection = fn(&Results) -> Vec<Block>;

/// Each section's title and blocks, in the order of the page. A section without blocks is left out.
const SECTIONS: &[(&str, WriteSection)] = &[
    ("The schemes", overview::properties),
    ("Advice", advice::blocks),
    ("Writes", writes::blocks),
    ("Locality", locality::blocks),
    ("Reads", reads::blocks),
    ("A mixed workload", mixed::blocks),
    ("Live writers", live::blocks),
    ("What the key costs elsewhere", key_costs::blocks),
    ("Newest first on a server", newest::blocks),
    ("From UUIDv4 to UUIDv7", migration::blocks),
    ("Maps", maps::blocks),
    ("Calibration", calibration::blocks),
    ("Generation", generation::blocks),
    ("Contention", contention::blocks),
    ("Faults", faults::blocks),
];

/// The conclusions that open the report. The conditions that most of them share are said once.
pub(crate) fn findings(results: &Results) -> Vec<Block> {
    let mut findings = Vec::from_iter(advice::finding(results));
    findings.extend(write_findings::findings(results));
    for finding in [
        reads::finding,
        mixed::finding,
        live::finding,
        key_costs::finding,
        migration::finding,
        generation::finding,
        faults::finding,
    ] {
        findings.extend(finding(results));
    }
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
    let mut sections = vec![Section::new("Findings", first_screen(findings(results)))];
    sections.extend(SECTIONS.iter().map(|(title, blocks)| Section::new(title, blocks(results))));
    sections.push(Section::new("Other measurements", remainder::blocks(results, &sections)));
    sections.push(Section::new("This run", run::blocks(results)));
    sections.retain(|section| !section.blocks.is_empty());
    Document {
        title: overview::title(results),
        subtitle: overview::subtitle(results),
        alerts: alerts(results),
        sections,
    }
}
