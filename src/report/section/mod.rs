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

use super::document::{Block, Document, Finding, Section};
use crate::results::Results;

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

pub(crate) fn findings(results: &Results) -> Vec<Finding> {
    SECTIONS.iter().flat_map(|topic| (topic.findings)(results)).collect()
}

pub(crate) fn document(results: &Results) -> Document {
    let section = |title: &str, blocks| Section { title: title.to_owned(), blocks };
    let mut sections = vec![section("Findings", findings(results).into_iter().map(Block::Finding).collect())];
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
