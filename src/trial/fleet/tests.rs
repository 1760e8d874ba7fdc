use std::collections::{BTreeMap, HashSet};

use super::*;
use crate::generator::PRESENT_UNIX_MS;

const BUSY: FleetSpec =
    FleetSpec { writers: 40, rate: 30_000, skew: Duration::from_millis(2), delay: Duration::from_millis(5), seed: 1 };

fn fleet(scheme: &str, layout: &str, spec: FleetSpec, rows: u64) -> Result<Fleet, FleetError> {
    let layout = if layout.is_empty() { Layout::default() } else { layout.parse().unwrap() };
    Fleet::new(scheme.parse().unwrap(), &layout, &spec, rows)
}

fn run(scheme: &str, spec: FleetSpec, rows: u64) -> Vec<Arrival> {
    fleet(scheme, "", spec, rows).unwrap().map(Result::unwrap).collect()
}

fn traffic(rows: &[Arrival]) -> Vec<(u64, u32)> {
    rows.iter().map(|row| (row.made_at_ns, row.writer)).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() < share, "{found} is not near {expected}");
}

#[test]
fn every_scheme_gives_unique_keys_on_the_same_traffic() {
    let delayed = traffic(&run("uuid-v4", BUSY, 5000));
    let mut prompt = delayed.clone();
    prompt.sort_unstable();
    assert_ne!(delayed, prompt);
    for &scheme in Scheme::ALL {
        let rows = run(scheme.name(), BUSY, 5000);
        assert_eq!(rows.iter().map(|row| row.key.position()).collect::<HashSet<_>>().len(), 5000, "{scheme}");
        assert_eq!(rows, run(scheme.name(), BUSY, 5000), "{scheme}");
        assert_ne!(rows, run(scheme.name(), FleetSpec { seed: 2, ..BUSY }, 5000), "{scheme}");
        if scheme.assigned_by_database() {
            assert_eq!(traffic(&rows), prompt, "{scheme}");
            assert!(rows.windows(2).all(|pair| pair[1].key.position() == pair[0].key.position() + 1), "{scheme}");
        } else {
            assert_eq!(traffic(&rows), delayed, "{scheme}");
        }
    }
}

#[test]
fn arrivals_are_poisson_and_shared_evenly() {
    let rows = run("auto-increment", BUSY, 100_000);
    let mean_gap = 1e9 / 30_000.0;
    assert_near(rows[99_999].made_at_ns as f64, 100_000.0 * mean_gap, 0.01);
    let long_gaps = rows.windows(2).filter(|pair| (pair[1].made_at_ns - pair[0].made_at_ns) as f64 > mean_gap);
    assert_near(long_gaps.count() as f64, 100_000.0 / std::f64::consts::E, 0.02);
    let same_writer_twice = rows.windows(2).filter(|pair| pair[0].writer == pair[1].writer);
    assert_near(same_writer_twice.count() as f64, 2500.0, 0.1);
    for writer in 0..40 {
        assert_near(rows.iter().filter(|row| row.writer == writer).count() as f64, 2500.0, 0.1);
    }
}

#[test]
fn the_highest_rate_is_not_distorted_by_rounding() {
    let rows = run("uuid-v4", FleetSpec { rate: 1_000_000_000, ..FleetSpec::default() }, 100_000);
    assert_near(rows[99_999].made_at_ns as f64, 100_000.0, 0.01);
}

#[test]
fn clocks_are_evenly_spread_over_the_skew_and_shuffled() {
    let (layout, mut offsets) = (Layout::default(), BTreeMap::new());
    for row in run("snowflake", FleetSpec { writers: 11, skew: Duration::from_millis(100), ..BUSY }, 2000) {
        let id = layout.decode(row.key.position() as u64);
        assert_eq!(id.machine, u64::from(row.writer));
        let offset = (id.unix_ms - PRESENT_UNIX_MS) as u64 - row.made_at_ns / 1_000_000;
        assert_eq!(*offsets.entry(row.writer).or_insert(offset), offset);
    }
    let mut offsets: Vec<_> = offsets.into_values().collect();
    assert!(!offsets.is_sorted());
    offsets.sort_unstable();
    assert_eq!(offsets, [0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100]);
}

#[test]
fn rows_on_their_way_average_rate_times_delay() {
    let mut fleet = fleet("uuid-v7", "", BUSY, u64::from(u32::MAX)).unwrap();
    let mut total = 0;
    for _ in 0..1000 {
        fleet.make_batch().unwrap();
        fleet.arrived.clear();
        total += fleet.transit.len();
    }
    assert_near(total as f64 / 1000.0, 150.0, 0.03);
}

#[test]
fn a_delay_far_longer_than_a_batch_loses_no_row() {
    let mut rows = traffic(&run("uuid-v4", FleetSpec { delay: Duration::from_secs(1), ..BUSY }, 50_000));
    rows.sort_unstable();
    assert_eq!(rows, traffic(&run("auto-increment", BUSY, 50_000)));
}

#[test]
fn writers_over_their_ceiling_fall_behind_without_using_memory() {
    // Each writer can make 4 IDs a millisecond, and is asked for 500.
    let spec = "time:41,machine:10,sequence:2";
    let mut fleet =
        fleet("snowflake", spec, FleetSpec { writers: 2, rate: 1_000_000, ..FleetSpec::default() }, 8000).unwrap();
    let (layout, mut last_ns) = (spec.parse::<Layout>().unwrap(), 0);
    while let Some(row) = fleet.next().transpose().unwrap() {
        assert!(fleet.transit.len() + fleet.arrived.len() <= BATCH + 2);
        assert!(row.made_at_ns >= last_ns);
        assert_eq!(
            (layout.decode(row.key.position() as u64).unix_ms - PRESENT_UNIX_MS) as u64,
            row.made_at_ns / 1_000_000
        );
        last_ns = row.made_at_ns;
    }
    // Twice this would mean that one writer's wait held up the other.
    assert_near(last_ns as f64, 1e9, 0.002);
}

#[test]
fn a_layout_that_misses_the_usual_start_is_run_inside_its_life() {
    let future = Layout::default().with_epoch_unix_ms(1_893_456_000_000).unwrap();
    for layout in [future, "time:20,machine:10,sequence:12".parse().unwrap()] {
        let rows = Fleet::new("snowflake".parse().unwrap(), &layout, &BUSY, 1000).unwrap();
        assert_eq!(rows.map(Result::unwrap).count(), 1000);
    }
}

#[test]
fn impossible_runs_are_refused_at_once() {
    let refusal = |scheme, layout, spec, rows| fleet(scheme, layout, spec, rows).err();
    let crowd = FleetSpec { writers: 1025, ..BUSY };
    assert!(matches!(refusal("snowflake", "", crowd, 1), Some(FleetError::TooManyWriters { .. })));
    assert!(refusal("uuid-v7", "", crowd, 1).is_none());

    let slow = FleetSpec { delay: Duration::from_secs(3600), ..BUSY };
    assert!(matches!(refusal("uuid-v4", "", slow, 1 << 30), Some(FleetError::TooManyInFlight { .. })));
    assert!(refusal("uuid-v4", "", slow, 1000).is_none());
    assert!(refusal("auto-increment", "", slow, 1 << 30).is_none());

    let brief = "time:10,machine:10,sequence:12";
    assert!(matches!(refusal("snowflake", brief, BUSY, 30_000), Some(FleetError::OutlivesLayout { .. })));
    assert!(matches!(refusal("uuid-v7", "", FleetSpec { rate: 1, ..BUSY }, 1 << 40), Some(FleetError::OutlivesClock)));
    assert!(matches!(refusal("ulid", "", FleetSpec { writers: 0, ..BUSY }, 1), Some(FleetError::OutOfRange { .. })));
    assert!(matches!(refusal("snowflake", "mastodon", BUSY, 1), Some(FleetError::Build(_))));
}

#[test]
fn a_fleet_ends_after_its_first_error() {
    let mut fleet = fleet("snowflake", "time:10,machine:10,sequence:12", BUSY, 1).unwrap();
    fleet.left_to_make = u64::MAX;
    assert!(matches!(fleet.find_map(Result::err), Some(FleetError::Writer { .. })));
    assert!(fleet.next().is_none());
}
