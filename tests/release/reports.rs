//! What is drawn from stored results: reports, decision records, comparisons, histories and exports.

use std::collections::BTreeSet;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::common::{idbench, stdout};
use crate::stored::{self, RUNS, measurements};
use crate::transcript::Transcript;

/// The three runs as one. In a single file they would be too large to review, but the first screen of a report chooses
/// among all experiments, and ranks servers before embedded stores.
fn whole() -> Value {
    let mut whole = stored::json("generators.json");
    for run in ["embedded.json", "servers.json"].map(stored::json) {
        for list in ["/warnings", "/engines", "/cases", "/measurements", "/scenario/experiments"] {
            let items = whole.pointer_mut(list).unwrap().as_array_mut().unwrap();
            for item in run.pointer(list).unwrap().as_array().unwrap() {
                if !items.contains(item) {
                    items.push(item.clone());
                }
            }
        }
    }
    whole
}

/// One measurement of each sort, for outputs that have a line or a chart for every measurement.
fn sampled(mut results: Value) -> Value {
    let mut seen = BTreeSet::new();
    let sort = |it: &Value| ["experiment", "unit", "kind", "better", "status"].map(|field| it[field].to_string());
    measurements(&mut results).retain(|it| seen.insert(sort(it)));
    results
}

/// A later run on a newer SQLite, in which measurements have by turns risen, fallen, failed, gone and stayed.
fn later(mut results: Value) -> Value {
    results["started_at"] = json!("2027-02-01T09:30:00Z");
    results["tool"]["commit"] = json!("0123456789abcdef0123456789abcdef01234567");
    for engine in results["engines"].as_array_mut().unwrap().iter_mut().filter(|it| it["name"] == "sqlite") {
        engine["version"] = json!("3.99.0");
    }
    let mut turns = (0..7).cycle();
    measurements(&mut results).retain_mut(|measurement| {
        let turn = turns.next().unwrap();
        match turn {
            _ if measurement["status"] != "ok" => {}
            0 => scale(measurement, 1.5),
            1 => scale(measurement, 0.5),
            2 => scale(measurement, 1.01),
            3 => fail(measurement),
            _ => {}
        }
        turn != 4
    });
    results
}

fn scale(measurement: &mut Value, factor: f64) {
    let samples = (0..measurement["samples"].as_array().map_or(0, Vec::len)).map(|index| format!("/samples/{index}"));
    for field in samples.chain(["/value", "/interval/low", "/interval/high"].map(str::to_owned)) {
        if let Some(number) = measurement.pointer_mut(&field) {
            *number = json!(number.as_f64().unwrap() * factor);
        }
    }
}

fn fail(measurement: &mut Value) {
    let fields = measurement.as_object_mut().unwrap();
    fields.retain(|name, _| !["samples", "interval", "curve"].contains(&name.as_str()));
    measurement["value"] = Value::Null;
    measurement["status"] = json!("failed");
    measurement["reason"] = json!("the disk is full");
}

/// A folder with `base.json` and its later run, `new.json`.
fn two_runs(base: Value) -> Transcript {
    let transcript = Transcript::new();
    transcript.write("base.json", base.to_string());
    transcript.write("new.json", later(base).to_string());
    transcript
}

fn report(results: &str, pages: &[&str]) -> String {
    let mut transcript = Transcript::new();
    transcript.write("results.json", results);
    transcript.run("report results.json --out out");
    for page in pages {
        transcript.show(&format!("out/{page}"));
    }
    transcript.list("out");
    transcript.finish()
}

#[test]
fn the_stored_runs_have_every_experiment_and_engine() {
    let mut whole = whole();
    let mut count = |field| {
        let measured = measurements(&mut whole).iter().filter(|it| it["status"] == "ok");
        measured.filter_map(|it| it.pointer(field)?.as_str()).collect::<BTreeSet<_>>().len()
    };
    assert_eq!((count("/experiment"), count("/labels/engine")), (13, 6));
}

#[test]
fn each_run_gives_its_report() {
    for run in RUNS {
        assert_snapshot!(run, report(&stored::text(&format!("{run}.json")), &["report.md"]));
    }
}

#[test]
fn all_experiments_give_one_report() {
    assert_snapshot!("whole", report(&whole().to_string(), &["decision.md"]));
}

#[test]
fn an_unfinished_run_with_failures_gives_its_report() {
    let mut results = later(whole());
    results["unfinished"] = json!(["maps"]);
    measurements(&mut results).retain(|it| it["experiment"] != "maps");
    assert_snapshot!("failures", report(&results.to_string(), &[]));
}

#[test]
fn a_stored_decision_gives_its_record() {
    // This is the one page and chart that are kept in full, so that a change to all digests can be read here.
    let pages = ["decision.md", "decision.html", "decision-costs-1.svg"];
    assert_snapshot!("decision", report(&stored::text("decision.json"), &pages));
}

#[test]
fn results_from_before_the_release_give_their_reports() {
    for name in ["results-v1", "results-v1-advice"] {
        assert_snapshot!(name, report(&stored::text(&format!("../{name}.json")), &[]));
    }
}

#[test]
fn every_stored_measurement_is_read() {
    for name in RUNS.into_iter().chain(["decision", "../results-v1", "../results-v1-advice"]) {
        let export = stdout(&mut idbench(&format!("report {}/{name}.json --format csv", stored::FOLDER)));
        let rows: Vec<_> = csv::Reader::from_reader(export.as_bytes()).into_records().map(Result::unwrap).collect();
        let mut results = stored::json(&format!("{name}.json"));
        assert_eq!(rows.len(), measurements(&mut results).len(), "{name}");
        for (row, it) in rows.iter().zip(measurements(&mut results)) {
            let number = |column: usize| row[column].parse::<f64>().ok();
            let read = json!([row[0], number(1), row[6], number(7), number(8), number(9)]);
            let (interval, samples) = (&it["interval"], it["samples"].as_array().map_or(0, Vec::len) as f64);
            assert_eq!(read, json!([it["id"], it["value"], it["status"], interval["low"], interval["high"], samples]));
        }
    }
}

#[test]
fn exports() {
    let mut transcript = two_runs(sampled(whole()));
    transcript.write("whole.json", whole().to_string());
    for format in ["csv", "bencher", "github-action", "github-action --better higher"] {
        transcript.run(&format!("report new.json --format {format}"));
        transcript.run_digested(&format!("report whole.json --format {format}"));
    }
    transcript.run_digested("report base.json new.json --format csv");
    assert_snapshot!("exports", transcript.finish());
}

#[test]
fn comparisons() {
    let mut transcript = two_runs(sampled(whole()));
    for flags in ["", " --all", " --markdown", " --json", " --tolerance writes/*=60% --ignore faults/* --threshold 1%"]
    {
        transcript.run(&format!("compare base.json new.json{flags}"));
    }
    transcript.run("compare base.json base.json");
    transcript.run("compare base.json base.json --markdown");
    assert_snapshot!("compare", transcript.finish());
}

#[test]
fn comparisons_of_every_measurement() {
    let mut transcript = two_runs(whole());
    for flags in ["", " --all", " --markdown", " --json"] {
        transcript.run_digested(&format!("compare base.json new.json{flags}"));
    }
    // Three rounds cannot show that a timing moved. The older fixture has timings of five.
    let mut older = stored::json("../results-v1.json");
    measurements(&mut older).retain(|it| it["samples"].as_array().is_some_and(|samples| samples.len() == 5));
    measurements(&mut older).truncate(20);
    let mut exact = stored::json("../results-v1.json");
    measurements(&mut older).extend(measurements(&mut exact).drain(..).filter(|it| it["kind"] == "exact").take(1));
    transcript.write("older.json", older.to_string());
    transcript.write("older-new.json", later(older).to_string());
    transcript.run_both("compare older.json older-new.json --all");
    assert_snapshot!("compare-whole", transcript.finish());
}

#[test]
fn history() {
    let mut transcript = two_runs(sampled(whole()));
    let mut elsewhere = sampled(whole());
    elsewhere["started_at"] = json!("2027-03-01T18:00:00Z");
    elsewhere["host"]["cpu"] = json!("Another processor");
    transcript.write("elsewhere.json", elsewhere.to_string());
    transcript.run("report new.json elsewhere.json base.json --out out");
    transcript.show("out/report.md");
    transcript.list("out");

    // A sample has one line to a chart. These have one for each scheme.
    let mut writes = whole();
    measurements(&mut writes).retain(|it| it["experiment"] == "writes" && it["metric"] == "leaf_pages");
    transcript.write("base.json", writes.to_string());
    transcript.write("new.json", later(writes).to_string());
    transcript.run("report base.json new.json --out schemes");
    transcript.list("schemes");
    assert_snapshot!("history", transcript.finish());
}
