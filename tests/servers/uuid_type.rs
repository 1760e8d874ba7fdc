//! What the decision record says of MariaDB's `UUID` type, held to MariaDB.

use std::fs;
use std::os::unix::fs::FileExt;

use crate::common::{idbench, json, stdout};
use crate::harness::Hosted;

/// Keys from one writer, in ascending order and in hexadecimal. No two share a millisecond.
fn keys(scheme: &str) -> Vec<String> {
    let text = stdout(&mut idbench(&format!("simulate {scheme} -n 2000 --rate 1")));
    let hex = |key: &str| {
        key.parse::<idbench::id::Ulid>().map_or(key.replace('-', ""), |it| format!("{:032x}", u128::from(it)))
    };
    text.lines().map(hex).collect()
}

/// Fills a new table, whose definition says that the release `created_by` made it. Gives the keys in the table's order.
fn store(server: &Hosted, keys: &[String], created_by: u32) -> Vec<String> {
    server.sql("CREATE OR REPLACE TABLE k (id UUID, UNIQUE (id)); FLUSH TABLES");
    let definition = fs::File::options().write(true).open(server.file("data/shop/k.frm")).unwrap();
    definition.write_all_at(&created_by.to_le_bytes(), 51).unwrap();
    // `IGNORE` turns a value that is refused into `NULL`.
    server.sql(&format!("INSERT IGNORE INTO k VALUES ('{}')", keys.join("'), ('")));
    let stored = server.sql("SELECT id FROM k FORCE INDEX (id) WHERE id IS NOT NULL ORDER BY id");
    stored.lines().map(|key| key.replace('-', "")).collect()
}

/// The share of `stored` that is outside its longest rising subsequence.
fn out_of_order(stored: &[String]) -> f64 {
    let mut least_ends: Vec<&String> = Vec::new();
    for key in stored {
        let length = least_ends.partition_point(|end| *end < key);
        if length == least_ends.len() { least_ends.push(key) } else { least_ends[length] = key }
    }
    1.0 - least_ends.len() as f64 / stored.len() as f64
}

/// The caution on MariaDB that the advice gives for each scheme, or an empty one.
fn cautions(engine: &str, schemes: [&str; 3]) -> [String; 3] {
    let out = tempfile::tempdir().unwrap();
    let words = format!("advise --engine {engine} --scheme {} --rows 1k --json --out", schemes.join(","));
    let advice = json(idbench(&words).arg(out.path()));
    schemes.map(|scheme| {
        let option = advice["options"].as_array().unwrap().iter().find(|option| option["scheme"] == scheme).unwrap();
        let cautions = option["cautions"].as_array().unwrap().iter().map(|caution| caution.as_str().unwrap());
        assert_eq!(cautions.clone().any(|caution| caution.contains("in a uuid or")), engine != "mysql");
        cautions.filter(|caution| caution.contains("MariaDB")).collect()
    })
}

#[test]
#[ignore = "starts a MariaDB server"]
fn the_records_cautions_are_true() {
    let schemes = ["ulid", "uuid-v7", "uuid-v4"];
    assert_eq!(cautions("postgres", schemes), ["", "", ""]);
    let [of_ulids, of_version_7, of_version_4] = cautions("mysql", schemes);
    let server = Hosted::start("mysql");

    assert!(of_ulids.contains("refuses a quarter") && of_ulids.contains("nearly a fifth out of order"), "{of_ulids}");
    let stored = store(&server, &keys("ulid"), 101_105);
    let refused = 1.0 - stored.len() as f64 / 2000.0;
    let misplaced = out_of_order(&stored) * (1.0 - refused);
    assert!((0.22..0.28).contains(&refused) && (0.16..0.21).contains(&misplaced), "{refused} and {misplaced}");

    assert_eq!((&*of_version_4, store(&server, &keys("uuid-v4"), 101_105).len()), ("", 2000));

    // Each release that is named keeps the order, and the one before it does not.
    let version_7 = &keys("uuid-v7")[..300];
    let number = |word: &str| word.split('.').try_fold(0, |all, part| Some(all * 100 + part.parse::<u32>().ok()?));
    let releases: Vec<u32> = of_version_7.split([' ', ',']).filter_map(number).collect();
    assert_eq!(releases.len(), 6, "{of_version_7}");
    for release in releases {
        assert_eq!(store(&server, version_7, release), version_7, "{release}");
        let older = store(&server, version_7, release - 1);
        assert!(
            older.len() == 300 && older.is_sorted_by_key(|key| &key[20..]) && out_of_order(&older) > 0.8,
            "{release}"
        );
    }
}
