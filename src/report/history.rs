//! Several runs of one scenario: each measurement by date and commit.

use std::collections::HashMap;
use std::path::Path;

use super::chart::{Axis, Frame, Lines, Series};
use super::document::{Block, Document, Figure, Panel, Section, Tone};
use super::query::grouped;
use super::table::{Cell, Table};
use super::{folder, palette};
use crate::results::{Kind, Label, Measurement, Results};
use crate::support::wording::{Unit, counted, signed_percent};

/// The same page names as a single run's report, with charts of its own.
const FILES: folder::FileNames = folder::FileNames { chart_prefix: "history", ..super::FILES };
/// A panel has room for this many dates, and a table for this many runs.
const MOST_TICKS: usize = 3;
const MOST_COLUMNS: usize = 8;

/// One measurement, in each run that has it.
struct Track<'a> {
    latest: &'a Measurement,
    runs: Vec<Option<&'a Measurement>>,
}

impl Track<'_> {
    fn values(&self) -> impl Iterator<Item = Option<f64>> {
        self.runs.iter().map(|measurement| measurement.and_then(|measurement| measurement.value))
    }

    /// The scheme or generator, which the lines of one panel differ in.
    fn subject(&self) -> Option<&str> {
        self.latest.label(Label::Scheme).or(self.latest.label(Label::Generator))
    }

    fn panel_title(&self) -> String {
        let place = self.latest.path();
        let place = self.subject().and_then(|subject| place.strip_suffix(subject)).unwrap_or(place);
        format!("{}/{}", place.trim_end_matches('/'), self.latest.metric)
    }
}

/// `runs` are oldest first.
pub(crate) fn write(runs: &[Results], dir: &Path) -> anyhow::Result<()> {
    let Some(latest) = runs.last() else { return Ok(()) };
    let tracks = tracks(runs);
    let moved: Vec<&Track> = (tracks.iter())
        .filter(|track| track.latest.kind == Kind::Exact && track.values().any(|value| value != track.latest.value))
        .collect();
    let moved = figure("Exact measurements that changed", &moved, runs, latest);
    let moved = moved.unwrap_or_else(|| Block::paragraph("No exact measurement changed."));
    let mut sections =
        vec![Section::new("Runs", vec![Block::Table(list_of_runs(runs))]), Section::new("Changes", vec![moved])];
    for (experiment, tracks) in grouped(tracks.iter().map(|track| (&track.latest.experiment, track))) {
        let by_metric = grouped(tracks.into_iter().map(|track| (&track.latest.metric, track))).into_iter();
        let blocks = by_metric.filter_map(|(metric, tracks)| {
            let summary = format!("{metric}: {}", counted(tracks.len(), "measurement"));
            Block::details(summary, figure(metric, &tracks, runs, latest).into_iter().collect())
        });
        sections.push(Section::new(experiment, blocks.collect()));
    }
    let one_machine = runs.iter().all(|run| (&run.host.cpu, run.host.cores) == (&latest.host.cpu, latest.host.cores));
    let warning = "These runs were on different machines, so a step in a timing may not be a change in the code.";
    let document = Document {
        title: format!("idbench history: {}", latest.scenario["name"].as_str().unwrap_or_default()),
        subtitle: format!("{}, seed {}", counted(runs.len(), "run"), latest.seed),
        alerts: (!one_machine).then(|| Block::Note(Tone::Warning, warning.to_owned())).into_iter().collect(),
        sections,
    };
    folder::write(&document, dir, &FILES)
}

fn tracks(runs: &[Results]) -> Vec<Track<'_>> {
    let mut tracks: Vec<Track> = Vec::new();
    let mut positions = HashMap::new();
    for (run, results) in runs.iter().enumerate().rev() {
        for measurement in &results.measurements {
            let position = *positions.entry(&measurement.id).or_insert_with(|| {
                tracks.push(Track { latest: measurement, runs: vec![None; runs.len()] });
                tracks.len() - 1
            });
            tracks[position].runs[run] = Some(measurement);
        }
    }
    tracks
}

fn short_commit(results: &Results) -> String {
    results.tool.commit.as_deref().unwrap_or_default().chars().take(7).collect()
}

/// Such as "12-25 3f9c2ab".
fn run_label(results: &Results) -> String {
    format!("{} {}", results.started_at.get(5..10).unwrap_or_default(), short_commit(results)).trim().to_owned()
}

fn list_of_runs(runs: &[Results]) -> Table {
    let rows = (1..).zip(runs).map(|(number, run): (usize, _)| {
        let engines: Vec<String> =
            run.engines.iter().map(|engine| format!("{} {}", engine.name, engine.version)).collect();
        let machine = format!("{}, {}", run.host.cpu, counted(run.host.cores, "core"));
        [number.to_string(), run.started_at.clone(), short_commit(run), machine, engines.join(", ")]
    });
    Table::of_text(["Run", "Date", "Commit", "Machine", "Engines"], rows)
}

fn figure(title: &str, tracks: &[&Track], runs: &[Results], latest: &Results) -> Option<Block> {
    let first_column = runs.len().saturating_sub(MOST_COLUMNS);
    let header = ["Measurement".to_owned()].into_iter().chain(runs[first_column..].iter().map(run_label)).collect();
    let rows = tracks.iter().map(|track| {
        let unit = Unit::named(&track.latest.unit);
        let cells = track.runs[first_column..]
            .iter()
            .map(|run| run.map_or(Cell::text("–"), |run| Cell::measurement(run, unit)));
        [Cell::text(&track.latest.id)].into_iter().chain(cells).collect()
    });
    let panels = grouped(tracks.iter().map(|&track| (track.panel_title(), track)));
    let panels = panels.into_iter().map(|(title, tracks)| panel(&title, &tracks, runs, latest)).collect();
    let table = Table { header, text_columns: 1, rows: rows.collect(), ..Table::default() };
    let caption = "Runs go from left to right, evenly spaced. The legend gives each line's last value and its change \
        since the first.";
    Figure { panels, table, ..Figure::new("run", title, caption) }.into_block()
}

fn panel(title: &str, tracks: &[&Track], runs: &[Results], latest: &Results) -> Panel {
    let first = tracks[0].latest;
    let unit = Unit::named(&first.unit);
    let series = tracks.iter().map(|track| {
        let points: Vec<[f64; 2]> =
            track.values().enumerate().filter_map(|(run, value)| Some([run as f64, value?])).collect();
        let figure = match points.as_slice() {
            [[_, first], .., [_, last]] if *first > 0.0 => {
                format!("{}, {}", unit.short(*last), signed_percent(last / first - 1.0, 1))
            }
            [.., [_, last]] => unit.short(*last),
            [] => String::new(),
        };
        let label = track.subject().unwrap_or(&track.latest.metric);
        Series { label: label.to_owned(), style: palette::generator(latest, label), points, figure }
    });
    let shown = MOST_TICKS.min(runs.len());
    let ticks = (0..shown).map(|tick| tick * (runs.len() - 1) / (shown - 1).max(1));
    let title = title.strip_prefix(&first.experiment).unwrap_or(title).trim_start_matches('/');
    Lines {
        frame: Frame::new(title, None),
        x: Axis::linear("Date and commit", Unit::Number)
            .with_ticks(ticks.map(|run| (run as f64, run_label(&runs[run]))))
            .including([-0.15, 1.15].map(|edge| edge * (runs.len() - 1) as f64)),
        y: Axis::linear(&first.unit, unit),
        series: series.collect(),
        shade: None,
    }
    .draw()
}
