//! Text from a file, a file's name or an argument is only ever shown as text.

use std::fs;

use serde_json::{Value, json};

use crate::common::{FIXTURE, fixture, idbench, stdout};
use crate::{check_charts, report};

const STEERING: &str = "\u{1b}]0;x\u{7}\u{9b}2J\r\u{8}\u{7f}\u{202e}";
const MARKUP: &str = "=1+1 <img src=x> [link](y) *stress* `code` a|b &copy; https://a.test me@a.test @team\n# heading";

#[track_caller]
fn assert_printable(text: &str) {
    let steers = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.replace("\r\n", "\n").contains(steers), "{text:?}");
}

/// Puts `text` before every string, apart from those of the fields in `kept`.
fn taint(value: &mut Value, text: &str, kept: &str) {
    match value {
        Value::String(string) => string.insert_str(0, text),
        Value::Array(items) => items.iter_mut().for_each(|item| taint(item, text, kept)),
        Value::Object(fields) => {
            let free = fields.iter_mut().filter(|(name, _)| !kept.split(' ').any(|kept| kept == *name));
            free.for_each(|(_, field)| taint(field, text, kept));
        }
        _ => {}
    }
}

#[test]
fn no_field_of_a_results_file_is_markup() {
    let enumerations = "better kind source status";
    // With these intact, each section still finds its measurements.
    let names = format!("{enumerations} id labels metric experiment name scheme recommended");
    for (file, kept) in [("generators", &*names), ("embedded", &names), ("servers", &names), ("decision", enumerations)]
    {
        let stored = fs::read(format!("tests/fixtures/release-0.1.0/{file}.json")).unwrap();
        let mut results: Value = serde_json::from_slice(&stored).unwrap();
        taint(&mut results, &format!("{MARKUP}{STEERING}"), kept);
        let (out, summary) = report(&results);
        assert_printable(&summary);
        assert!(check_charts(out.path()) > 0);
        for path in fs::read_dir(out.path()).unwrap().map(|entry| entry.unwrap().path()) {
            let (text, place) = (fs::read_to_string(&path).unwrap(), format!("{file}: {}", path.display()));
            assert_printable(&text);
            if path.extension().unwrap() == "md" {
                // A summary is HTML, and is escaped as that.
                let prose =
                    text.split("\n```").step_by(2).flat_map(str::lines).filter(|it| !it.starts_with("<details>"));
                let prose = prose.collect::<Vec<_>>().join("\n");
                assert!(prose.contains("stress"), "{place}");
                for live in
                    [" <img", "[link]", "*stress*", "`code`", "a|b", " &copy;", "s://a", "@a.", "@team", "\n# heading"]
                {
                    assert!(!prose.contains(live), "{place} has {live}");
                }
            } else {
                assert!(!text.contains("<img src=x") && !text.contains("&copy;"), "{place}");
            }
        }
        let export = stdout(idbench("report - --format csv").write_stdin(results.to_string()));
        assert_printable(&export);
        for row in csv::Reader::from_reader(export.as_bytes()).records() {
            assert!(row.unwrap().iter().all(|cell| !cell.starts_with('=')), "{file}");
        }
    }
}

#[test]
fn json_keeps_its_meaning() {
    let mut results = fixture();
    results["measurements"][0]["flags"] = json!([STEERING]);
    let better = results["measurements"][0]["better"].as_str().unwrap();
    let words = format!("report - --format github-action --better {better}");
    let export = stdout(idbench(&words).write_stdin(results.to_string()));
    assert_printable(&export);
    assert_eq!(serde_json::from_str::<Value>(&export).unwrap()[0]["extra"], STEERING);
}

#[cfg(unix)]
#[test]
fn no_name_or_value_steers_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("a{STEERING}");
    fs::copy(FIXTURE, folder.path().join("results.json")).unwrap();
    fs::write(folder.path().join(format!("{name}.txt")), "1\n2\n2\n").unwrap();
    fs::write(folder.path().join("raw.toml"), format!("name = \"{name}\"")).unwrap();
    fs::write(folder.path().join("key.toml"), "\"a\\u001b[2J\" = 1").unwrap();
    fs::write(folder.path().join("value.toml"), "[[key_file]]\nname = \"k\"\npath = \"a\\u001b[2J\"").unwrap();
    for (words, shows_it) in [
        ("audit NAME.txt --html NAME-audit.html", true),
        ("load NAME --engine redb", true),
        ("report NAME", true),
        ("report results.json --out NAME-report", true),
        ("compare results.json NAME", true),
        ("playground --out NAME.html", true),
        ("advise raw.toml", true),
        ("advise key.toml", true),
        ("run value.toml", true),
        ("generate NAME", false),
        ("NAME", false),
    ] {
        let mut command = idbench("");
        command.args(words.split(' ').map(|word| word.replace("NAME", &name))).current_dir(folder.path());
        // Without this, clap would itself strip escapes from what goes to a pipe.
        let output = command.env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_printable(&text);
        assert!(text.contains(if shows_it { r"a\u001b" } else { "error: " }), "{words}: {text}");
    }
}
