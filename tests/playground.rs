//! `idbench playground`. What the page does in a browser is tested in `tests/browser`.
#![cfg(feature = "suite")]

mod common;

use std::fs;

use common::{assert_refused, idbench, json, stdout};
use serde_json::Value;

fn page() -> String {
    stdout(&mut idbench("playground --out -"))
}

#[test]
fn writes_one_file_where_it_is_told() {
    let (dir, page) = (tempfile::tempdir().unwrap(), page());
    for (args, file) in [
        ("", "playground.html"),
        ("--out a/b.html", "a/b.html"),
        ("--out a", "a/playground.html"),
        ("--out new/", "new/playground.html"),
    ] {
        let said = stdout(idbench(&format!("playground {args}")).current_dir(&dir));
        assert_eq!(said, format!("Playground: {file}\n"));
        assert_eq!(fs::read_to_string(dir.path().join(file)).unwrap(), page);
    }
    assert_refused(idbench("playground --out a/b.html/c.html").current_dir(&dir), &["cannot write a/b.html/c.html"]);
}

#[test]
fn the_page_is_whole_and_refers_to_nothing_else() {
    let page = page();
    assert!(page.contains("content=\"default-src 'none';"));
    for unwanted in [" src=", "url(", "https:", "\nimport ", "\nexport ", "{{style}}", "{{data}}", "{{script}}", "<!--"]
    {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
    assert_eq!(page.matches("</script").count(), 2, "a module would end its own script element");
}

#[test]
fn the_page_has_the_layouts_that_the_binary_has() {
    let page = page();
    let data = page.split_once("application/json\">").unwrap().1.split_once("</script>").unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    let presets = data["presets"].as_array().unwrap();
    assert_eq!(presets[0]["name"], json(&mut idbench("layout --json"))["name"]);
    for name in ["twitter", "discord", "instagram", "sonyflake-v1"] {
        let preset = presets.iter().find(|preset| preset["name"] == name).unwrap();
        let layout = json(&mut idbench(&format!("layout --json --layout {name}")));
        let places = |of: &Value| -> Vec<_> {
            of["fields"]
                .as_array()
                .unwrap()
                .iter()
                .map(|field| ["name", "bits", "shift"].map(|key| field[key].clone()))
                .collect()
        };
        assert_eq!((places(preset), &preset["epochMs"]), (places(&layout), &layout["epoch_unix_ms"]));
    }
}
