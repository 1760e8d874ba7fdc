//! The answer of `idbench load`. Its `trial` holds the settings that the engine ran with, not those asked for.

use serde::Serialize;
use serde_json::{Map, Value};

use super::values_and_reasons;
use crate::engine::{Engine, LoadOutcome};
use crate::support::units::{format_count, format_size};
use crate::support::wording::Unit;
use crate::trial::{Metric, Observation, Observations, Scope, TreeFigures, TreeKind, Trial};

/// The figures to print, with their titles. Those that an engine does not have are left out.
const FIGURES: [(Metric, &str); 12] = [
    (Metric::LeafPages, "Leaf pages"),
    (Metric::LeafSplits, "Leaf splits (leaves - 1 a tree)"),
    (Metric::LeafFill, "Leaf fill"),
    (Metric::Fragmentation, "Leaves out of order"),
    (Metric::IndexBytes, "Bytes in the tree"),
    (Metric::TableBytes, "Bytes in the table"),
    (Metric::DiskBytes, "Bytes on disk"),
    (Metric::BytesWritten, "Bytes written"),
    (Metric::LogBytes, "Log or journal bytes"),
    (Metric::FullPageImages, "Full-page images"),
    (Metric::PageReads, "Page reads"),
    (Metric::HeapPageReads, "Heap page reads"),
];

#[derive(Serialize)]
struct Json<'a> {
    engine: &'a str,
    version: &'a str,
    key_bits: usize,
    payload_bytes: u64,
    batch_rows: u64,
    cache_bytes: u64,
    rows: u64,
    #[serde(flatten)]
    values: Map<String, Value>,
    trees: Vec<Tree>,
    insert_seconds: f64,
    commit_p50_seconds: f64,
    commit_p99_seconds: f64,
    #[serde(flatten)]
    server: Option<ServerJson>,
    not_available: Map<String, Value>,
}

#[derive(Serialize)]
struct ServerJson {
    checkpoint_rows: Option<u64>,
    /// The figures that include other clients' work.
    server_wide: Vec<&'static str>,
}

#[derive(Serialize)]
struct Tree {
    name: &'static str,
    leaf_pages: u64,
    leaf_splits: u64,
    leaf_fill: f64,
}

fn figures(end: &Observations) -> impl Iterator<Item = (Metric, &'static str, &Observation)> {
    FIGURES.into_iter().filter_map(|(metric, title)| Some((metric, title, end.total.find(metric)?)))
}

/// The trees for which the engine counted leaves, splits and fill.
fn trees(engine: Engine, end: &Observations) -> Vec<Tree> {
    let trees = end.trees.iter().filter_map(|TreeFigures { kind, figures, .. }| {
        let name = match kind {
            TreeKind::Primary if engine.facts().has_heap => "primary_key",
            TreeKind::Primary if end.tree(TreeKind::Heap).is_some() => "key_index",
            _ => "table",
        };
        let [pages, splits, fill] =
            [Metric::LeafPages, Metric::LeafSplits, Metric::LeafFill].map(|it| figures.value(it).ok());
        Some(Tree { name, leaf_pages: pages? as u64, leaf_splits: splits? as u64, leaf_fill: fill? })
    });
    trees.collect()
}

pub(crate) fn json(engine: Engine, trial: &Trial, outcome: &LoadOutcome) -> serde_json::Result<String> {
    let end = outcome.end();
    let [values, not_available] = values_and_reasons(figures(end).map(|(metric, _, figure)| (metric, figure)));
    let server_wide =
        figures(end).filter(|(.., figure)| figure.scope == Scope::Server).map(|(metric, ..)| metric.name());
    let checkpoint_rows = Some(trial.settings.checkpoint_rows).filter(|&rows| rows > 0);
    serde_json::to_string(&Json {
        engine: engine.name(),
        version: &outcome.version,
        key_bits: 8 * trial.design.key_bytes,
        payload_bytes: trial.schema.payload_bytes(),
        batch_rows: trial.settings.batch_rows,
        cache_bytes: trial.settings.cache_bytes,
        rows: end.rows,
        values,
        trees: trees(engine, end),
        insert_seconds: outcome.timing.elapsed.as_secs_f64(),
        commit_p50_seconds: outcome.timing.commit_p50.as_secs_f64(),
        commit_p99_seconds: outcome.timing.commit_p99.as_secs_f64(),
        server: engine.is_server().then(|| ServerJson { checkpoint_rows, server_wide: server_wide.collect() }),
        not_available,
    })
}

pub(crate) fn text(engine: Engine, trial: &Trial, outcome: &LoadOutcome) -> String {
    let (end, trees) = (outcome.end(), trees(engine, outcome.end()));
    let mut rows = vec![("Rows".to_owned(), format_count(end.rows))];
    for (metric, title, figure) in figures(end) {
        let text = match figure.value() {
            Ok(count) if metric.is_count() => format_count(count as u64),
            Ok(share) => Unit::Share.short(share),
            Err(reason) => format!("not available: {reason}"),
        };
        let scope = match figure.scope {
            Scope::Table => "",
            Scope::Process => " (process-wide)",
            Scope::Server => " (server-wide)",
        };
        rows.push((format!("{title}{scope}"), text));
        if metric == Metric::LeafFill && trees.len() > 1 {
            rows.extend(trees.iter().map(|tree| {
                let figures =
                    format!("{} leaves, {} full", format_count(tree.leaf_pages), Unit::Share.short(tree.leaf_fill));
                (format!("  {}", tree.name.replace('_', " ")), figures)
            }));
        }
    }
    rows.push(("Rows a second (one run)".to_owned(), format_count(outcome.timing.rows_per_second() as u64)));
    let checkpoints = match trial.settings.checkpoint_rows {
        0 => String::new(),
        rows => format!(", a checkpoint every {} rows", format_count(rows)),
    };
    let heading = format!(
        "{} {}: {}-bit keys, {} of payload, {} cache, {} rows a commit{checkpoints}\n",
        engine.title(),
        outcome.version,
        8 * trial.design.key_bytes,
        format_size(trial.schema.payload_bytes()),
        format_size(trial.settings.cache_bytes),
        format_count(trial.settings.batch_rows),
    );
    let width = rows.iter().map(|(title, _)| title.len()).max().unwrap_or(0);
    rows.iter().fold(heading, |text, (title, figure)| format!("{text}\n{title:width$}  {figure}"))
}
