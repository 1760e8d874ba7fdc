//! `idbench layout --plpgsql`, and its function in a real PostgreSQL.

#![cfg(feature = "suite")]
#![cfg(unix)]

mod common;
#[path = "servers/harness.rs"]
mod harness;

use common::{assert_refused, idbench, stdout};
use harness::Hosted;
use idbench::id::Layout;

fn script(flags: &str) -> String {
    stdout(&mut idbench(&format!("layout --plpgsql {flags}")))
}

#[test]
fn refuses_what_cannot_be_a_function() {
    for (flags, words) in [
        ("--layout instagram", "--machine"),
        ("--layout instagram --machine 8192", "0 to 8191"),
        ("--layout mastodon", "decoding only"),
        ("--layout machine:10,time:42,sequence:12 --machine 512", "negative"),
        ("--layout sequence:12,time:42,machine:10 --machine 1", "negative"),
        ("--layout time:30,sequence:12 --epoch 2020-01-01", "stopped fitting"),
        ("--machine 1 --json", "--json"),
    ] {
        assert_refused(&mut idbench(&format!("layout --plpgsql {flags}")), &[words]);
    }
    for name in ["", "a.b.c", "two words", "it's", "a$$b", "Upper", &"x".repeat(60)] {
        assert_refused(idbench("layout --plpgsql --machine 1 --function").arg(name), &["cannot name the function"]);
    }
    assert_refused(&mut idbench("layout --machine 1"), &["--plpgsql"]);
}

#[test]
fn prints_instagrams_shifts() {
    let script = script("--layout instagram --machine 5");
    for part in ["(ticks << 23) | (machine << 10) | counter", "& 1023", "1314220021721", "2046-06-27"] {
        assert!(script.contains(part), "no `{part}` in {script}");
    }
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn the_library_decodes_its_ids_and_a_full_tick_repeats_one() {
    let server = Hosted::start("postgres");
    let now_ms = || jiff::Timestamp::now().as_millisecond();
    for (name, spec, machine) in [
        ("next_id", "instagram", 8191),
        ("select", "sonyflake-v2", 40_000),
        ("split", "time:27,region:3,time:14,worker:7,sequence:12", 691),
        ("first", "machine:10,time:42,sequence:12", 511),
    ] {
        server.sql(&script(&format!("--layout {spec} --machine {machine} --function {name}")));
        server.sql(&format!(r#"CREATE TABLE of_{name} (id bigint PRIMARY KEY DEFAULT "{name}"())"#));
        let (layout, before) = (spec.parse::<Layout>().unwrap(), now_ms());
        let ids = server.sql(&format!("INSERT INTO of_{name} SELECT FROM generate_series(1, 200) RETURNING id"));
        let window = before - layout.tick().as_millis() as i64..=now_ms();
        assert_eq!(ids.lines().count(), 200);
        for (call, id) in (1..).zip(ids.lines()) {
            let parts = layout.decode(id.parse().unwrap());
            assert_eq!((parts.machine, parts.sequence), (machine, call), "{spec}");
            assert!(window.contains(&parts.unix_ms), "{spec}: {parts:?} is outside {window:?}");
        }
    }

    let refusal =
        |sql: &str| String::from_utf8(server.client("shop").args(["-c", sql]).output().unwrap().stderr).unwrap();
    // A day-long tick that has only just begun holds every call, however slow the machine.
    server.sql(&script(&format!("--layout instagram --tick 86400s --epoch {} --machine 5 --function slow", now_ms())));
    server.sql("CREATE TABLE full_tick (id bigint PRIMARY KEY DEFAULT slow())");
    server.sql("INSERT INTO full_tick SELECT FROM generate_series(1, 1024)");
    assert!(refusal("INSERT INTO full_tick DEFAULT VALUES").contains("duplicate key"));

    server.sql(&script("--epoch 2200-01-01 --machine 1 --function early"));
    assert!(refusal("SELECT early()").contains("the clock is outside"));
}
