//! What every engine in the registry must do, and the split rules that the notes state.

use super::payload::{Payloads, scramble};
use super::replay::{DuplicateKey, replay_into};
use super::store::Visit;
use super::*;
use crate::engine::sql::{Family, Servers};
use crate::id::KeyWidth;

const ROWS: u64 = 3000;

fn plan(engine: Engine, width: KeyWidth) -> Plan {
    let (cache_bytes, walk) = (64 << 20, Walk::AtEveryPoint);
    Plan {
        engine,
        width,
        cache_bytes,
        payload_bytes: 0,
        batch_rows: 400,
        seed: 1,
        stretch_rows: 1000,
        checkpoint_rows: 0,
        walk,
    }
}

fn named(name: &str, width: KeyWidth) -> Plan {
    plan(name.parse().unwrap(), width)
}

fn scattered(width: KeyWidth) -> Vec<u128> {
    let widen = |word: u128| if width == KeyWidth::Bits128 { word << 65 | word } else { word };
    (0..ROWS).map(|row| widen((scramble(row.into()) >> 1).into())).collect()
}

fn load(plan: &Plan, keys: impl IntoIterator<Item = u128>) -> anyhow::Result<Loaded> {
    load_on(&Servers::default(), plan, keys)
}

fn load_on(servers: &Servers, plan: &Plan, keys: impl IntoIterator<Item = u128>) -> anyhow::Result<Loaded> {
    replay(plan, servers, keys.into_iter().map(Ok), |_| ())
}

fn shape(plan: &Plan, keys: impl IntoIterator<Item = u128>) -> Shape {
    load(plan, keys).unwrap().outcome.end().shape().unwrap().clone()
}

fn read(loaded: &mut Loaded, query: Query<'_>) -> Vec<u128> {
    let mut keys = Vec::new();
    loaded.read(query, |key| keys.push(key)).unwrap();
    keys
}

fn every_table(engines: &[Engine]) -> impl Iterator<Item = Plan> {
    let widths = [KeyWidth::Bits64, KeyWidth::Bits128];
    let plans = engines.iter().flat_map(move |&engine| widths.map(|width| plan(engine, width)));
    plans.flat_map(|plan| [0, 60].map(|payload_bytes| Plan { payload_bytes, ..plan }))
}

#[test]
fn every_engine_returns_its_rows_and_describes_itself() {
    returns_its_rows_and_describes_itself(&Servers::default(), Engine::ALL);
}

fn returns_its_rows_and_describes_itself(servers: &Servers, engines: &[Engine]) {
    for plan in every_table(engines) {
        let mut keys = scattered(plan.width);
        let mut loaded = load_on(servers, &plan, keys.clone()).unwrap();
        assert_eq!(read(&mut loaded, Query::Keys(&[keys[7], 5, keys[2]])), [keys[7], keys[2]], "{plan:?}");
        keys.sort_unstable_by(|left, right| right.cmp(left));
        assert_eq!(read(&mut loaded, Query::Last(50)), keys[..50], "{plan:?}");

        let points = loaded.outcome.points();
        assert_eq!(points.iter().map(|point| point.rows).collect::<Vec<_>>(), [1200, 2000, ROWS]);
        let shapes: Vec<&Shape> = points.iter().map(|point| point.shape().unwrap()).collect();
        assert!(shapes[0].leaf_pages() < shapes[2].leaf_pages(), "{plan:?}");
        assert!((0.45..=1.0).contains(&shapes[2].leaf_fill()), "{plan:?}");
        let end = loaded.outcome.end();
        let data_bytes = ROWS * (plan.width.bytes() as u64 + plan.payload_bytes);
        // In PostgreSQL the rows are in a heap, and not in the tree.
        let rows = end.extent.as_ref().map_or_else(|| shapes[2].bytes(), |extent| Ok(extent.table_bytes));
        for bytes in [rows, end.disk_bytes.clone(), Counter::BYTES_WRITTEN.find(&end.counts)] {
            assert!(bytes.as_ref().map_or(true, |&bytes| bytes >= data_bytes), "{plan:?}: {bytes:?}");
        }
        for counter in [Counter::BYTES_WRITTEN, Counter::PAGE_READS] {
            assert!(end.counts.iter().any(|count| count.counter == counter), "{plan:?}");
        }
    }
}

#[test]
fn every_engine_names_a_duplicate() {
    names_a_duplicate(&Servers::default(), Engine::ALL);
}

fn names_a_duplicate(servers: &Servers, engines: &[Engine]) {
    for plan in every_table(engines) {
        let error = load_on(servers, &plan, (1..=450).chain([255])).err().unwrap();
        let key = if plan.width == KeyWidth::Bits64 { "255" } else { "00000000-0000-0000-0000-0000000000ff" };
        assert!(error.to_string().starts_with(&format!("row 451 repeats the key {key};")), "{plan:?}: {error}");
    }
}

#[test]
fn the_cache_changes_the_counts_but_not_the_tree() {
    for &engine in Engine::ALL {
        let large = Plan { payload_bytes: 100, ..plan(engine, KeyWidth::Bits128) };
        let small = Plan { cache_bytes: 64 << 10, walk: Walk::AtEnd, ..large };
        let end = |plan: Plan| load(&plan, scattered(plan.width)).unwrap().outcome.end().clone();
        let (roomy, tight) = (end(large), end(small));
        assert_eq!(roomy.shape, tight.shape, "{engine}");
        if let (Ok(few), Ok(many)) = (Counter::PAGE_READS.find(&roomy.counts), Counter::PAGE_READS.find(&tight.counts))
        {
            // The fewest are in `sqlite-rowid`, where only the key's index is scattered and it nearly fits.
            assert!(many > 300 && few < many / 4, "{engine}: {few} and {many}");
        }
        if engine.is_repeatable() {
            let again = end(small);
            assert_eq!((again.counts, again.disk_bytes), (tight.counts, tight.disk_bytes), "{engine}");
            assert_eq!(end(Plan { walk: Walk::Never, ..large }).counts, roomy.counts, "{engine}: walks were counted");
        }
    }
}

/// Gives the leaves of 30,000 ascending 64-bit keys, and loads of random keys into a large and a small cache.
fn conforms_on_a_server(family: Family, small_rows: u64) -> (u64, [Point; 2]) {
    let (engine, mut servers) = (Engine::on(family), Servers::default());
    servers.add_throwaway(family).unwrap();
    returns_its_rows_and_describes_itself(&servers, &[engine]);
    names_a_duplicate(&servers, &[engine]);

    let narrow = Plan { walk: Walk::AtEnd, stretch_rows: u64::MAX, batch_rows: 5000, ..plan(engine, KeyWidth::Bits64) };
    let leaves = |plan, rows| {
        let loaded = load_on(&servers, &plan, 1..=rows).unwrap();
        loaded.outcome.end().shape().map(Shape::leaf_pages)
    };
    // Long rows take a batch past one statement, and in InnoDB out of the leaves.
    assert!(leaves(Plan { payload_bytes: 2000, ..narrow }, 1500).is_ok());
    assert_eq!(leaves(Plan { payload_bytes: 9000, ..narrow }, 9).is_ok(), family == Family::Postgres);
    let repeated = load_on(&servers, &Plan { payload_bytes: 2000, ..narrow }, (1..=1500).chain([9])).err().unwrap();
    assert_eq!(repeated.downcast_ref::<DuplicateKey>().unwrap().row, 1501);

    let large = Plan { payload_bytes: 200, checkpoint_rows: 20_000, ..narrow };
    let [roomy, tight] = [large, Plan { cache_bytes: 64 << 10, ..large }].map(|plan| {
        let keys = (0..small_rows).map(|row| (scramble(row.into()) >> 1).into());
        load_on(&servers, &plan, keys).unwrap().outcome.end().clone()
    });
    assert_eq!(roomy.shape, tight.shape);
    let [few, many] = [&roomy, &tight].map(|end| Counter::PAGE_READS.find(&end.counts).unwrap());
    assert!(many > 1000 && few < many / 4, "{few} and {many}");
    (leaves(narrow, 30_000).unwrap(), [roomy, tight])
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn postgres_conforms() {
    let (leaves, [random, _]) = conforms_on_a_server(Family::Postgres, 60_000);
    assert_eq!(leaves, 30_000_u64.div_ceil(366));
    assert!(random.extent.unwrap().fragmentation.unwrap() > 0.3);
    // Each of the two checkpoints on the way has every leaf so far logged whole. Version 13 does not count them.
    let images = Counter::FULL_PAGE_IMAGES.find(&random.counts);
    assert!(
        images.as_ref().map_or_else(|reason| reason.to_string().contains("14"), |&images| images > 150),
        "{images:?}"
    );
}

#[test]
#[ignore = "starts a MySQL or MariaDB server"]
fn mysql_conforms() {
    let (leaves, _) = conforms_on_a_server(Family::Mysql, 40_000);
    // The first leaf splits in half, and the others keep 574 rows.
    assert_eq!(leaves, 53);
}

#[test]
fn ascending_keys_fill_leaves_as_the_notes_say() {
    // sled leaves 9 keys behind at each split, and redb fits (4,096 - 4) / 8 keys in a page.
    assert_eq!(shape(&named("sled", KeyWidth::Bits64), 1..=9008).leaf_pages(), 1000);
    assert_eq!(shape(&named("redb", KeyWidth::Bits64), 1..=5110).leaf_pages(), 10);
    assert_eq!(shape(&named("redb", KeyWidth::Bits64), 1..=5111).leaf_pages(), 11);
    assert!(shape(&named("sqlite-rowid", KeyWidth::Bits64), 1..=30_000).leaf_fill() > 0.98);
    assert!(shape(&named("sqlite", KeyWidth::Bits64), 1..=30_000).leaf_fill() < 0.9);
}

#[test]
fn a_wide_key_in_a_rowid_table_has_two_trees() {
    let names =
        |name, width| shape(&named(name, width), 1..=999).trees.iter().map(|tree| tree.name).collect::<Vec<_>>();
    assert_eq!(names("sqlite-rowid", KeyWidth::Bits128), ["table", "key_index"]);
    assert_eq!(names("sqlite-rowid", KeyWidth::Bits64), ["table"]);
    assert_eq!(names("sqlite", KeyWidth::Bits128), ["table"]);
}

#[cfg(target_os = "linux")]
#[test]
fn single_threaded_engines_count_what_the_kernel_counts() {
    let kernel = || -> u64 {
        let text = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        text.lines().find_map(|line| line.strip_prefix("wchar: ")).unwrap().parse().unwrap()
    };
    for name in ["redb", "sqlite", "sqlite-rowid"] {
        let settings = Settings { width: KeyWidth::Bits128, payload_bytes: 100, cache_bytes: 64 << 10 };
        let mut store = name.parse::<Engine>().unwrap().open(&Servers::default(), &settings).unwrap();
        let mut gap = |keys: &[u128]| {
            store.commit(keys, &Payloads::new(100, 1)).unwrap();
            kernel().wrapping_sub(Counter::BYTES_WRITTEN.find(&store.counts().unwrap()).unwrap())
        };
        let keys = scattered(KeyWidth::Bits128);
        let gaps = [&keys[..2000], &keys[2000..2001], &keys[2001..]].map(&mut gap);
        assert_eq!(gaps, [gaps[0]; 3], "{name}");
    }
}

#[test]
fn stated_versions_are_the_ones_built() {
    let lock = include_str!("../../Cargo.lock").replace('\r', "");
    for (name, version) in [("sled", sled::VERSION), ("redb", redb::VERSION)] {
        assert!(lock.contains(&format!("name = \"{name}\"\nversion = \"{version}\"")), "{name}");
    }
}

type Row = (u128, Vec<u8>);

/// A store that damages what it is given.
struct Faulty(Vec<Row>, fn(&mut Vec<Row>));

impl Store for Faulty {
    fn version(&self) -> String {
        String::new()
    }

    fn durability(&self) -> String {
        String::new()
    }

    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        self.0.extend(keys.iter().map(|&key| (key, payloads.of(key).to_vec())));
        self.1(&mut self.0);
        Ok(())
    }

    fn read(&mut self, _: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()> {
        self.0.iter().try_for_each(|(key, payload)| visit(*key, payload))
    }

    fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        Ok(Vec::new())
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>> {
        Ok(Ok(0))
    }

    fn shape(&mut self) -> anyhow::Result<Shape> {
        Ok(Shape { trees: Vec::new() })
    }
}

#[test]
fn the_read_back_catches_each_kind_of_damage() {
    let complaint = |payload_bytes, damage| {
        let plan = Plan { payload_bytes, ..named("sled", KeyWidth::Bits64) };
        let loaded = replay_into(Box::new(Faulty(Vec::new(), damage)), &plan, (1..=9).map(Ok), |_| ());
        loaded.err().map(|error| error.root_cause().to_string()).unwrap_or_default()
    };
    assert_eq!(complaint(8, |_| ()), "");
    assert_eq!(complaint(0, |rows| rows.truncate(8)), "9 rows went in and 8 came back");
    assert_eq!(complaint(0, |rows| rows[8].0 = 10), "the checksum of the keys has changed");
    assert_eq!(complaint(0, |rows| rows.swap(3, 4)), "key 4 is out of order");
    assert_eq!(complaint(8, |rows| rows[2].1[0] ^= 1), "key 3 has the wrong payload");
}
