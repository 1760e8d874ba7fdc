//! `idbench decode`, against published IDs.
#![cfg(feature = "suite")]

mod common;

use common::{assert_refused, idbench, json, stdout};
use serde_json::Value;

#[test]
fn reads_published_ids_as_their_makers_do() {
    for row in include_str!("../datasets/vectors.tsv").lines().skip(1) {
        let [id, flags, scheme, unix_ms, others, _] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let decoded = json(&mut idbench(&format!("decode {id} {flags} --json")));
        let others = others.split(' ').map(|pair| pair.split_once('=').unwrap());
        for (field, expected) in [("id", id), ("scheme", scheme), ("unix_ms", unix_ms)].into_iter().chain(others) {
            assert_eq!(decoded.get(field).unwrap().to_string().trim_matches('"'), expected, "{field} of {id}");
        }
    }
}

#[test]
fn an_unknown_layout_gives_readings_and_no_facts() {
    let decoded = json(&mut idbench("decode 175928847299117063 --json"));
    for field in ["scheme", "unix_ms", "machine", "sequence"] {
        assert_eq!(decoded.get(field), Some(&Value::Null));
    }
    let readings = decoded["readings"].as_array().unwrap();
    assert!(readings.iter().any(|one| one["layout"] == "discord" && one["unix_ms"] == 1_462_015_105_796_i64));
    assert!(readings.iter().any(|one| one["layout"] == "twitter"));

    let small = json(&mut idbench("decode 42 --json"));
    assert_eq!(small["readings"].as_array().unwrap().len(), 1);
    assert_eq!(small["readings"][0]["scheme"], "auto-increment");
}

#[test]
fn reads_every_spelling_of_a_uuid() {
    let (hyphenated, plain) = ("017f22e2-79b0-7cc3-98c4-dc0c0c07398f", "017F22E279B07CC398C4DC0C0C07398F");
    let spellings =
        format!(r#"{plain} {{{hyphenated}}} URN:UUID:{hyphenated} 0x{plain} \x{plain} '{plain} ="{plain}""#);
    assert_eq!(stdout(&mut idbench(&format!("decode {spellings}"))).matches("2022-02-22T19:22:22.000Z").count(), 7);
}

#[test]
fn a_negative_id_is_its_twos_complement() {
    let decoded = json(&mut idbench("decode -9223372036854775807 --layout instagram --json"));
    assert!(decoded["time"].as_str().unwrap().starts_with("2046-06-27"));
    assert_eq!(decoded["sequence"], 1);
}

#[test]
fn explains_what_it_cannot_read() {
    for (args, word) in [
        ("1.22065E+18", "scientific notation"),
        ("1220650000000000000.0", "float"),
        ("80000000000000000000000000", "at most 7"),
        ("18446744073709551616", "64 bits"),
        ("017f22e2-79b0-7cc3-98c4-dc0c0c07398", "8-4-4-4-12"),
        ("aWgEPTl1tmebfsQzFP4bxwgy80W", "not an ID"),
        ("-1 --layout twitter", "the layout has 63"),
    ] {
        assert_refused(&mut idbench(&format!("decode {args}")), &[word]);
    }
}
