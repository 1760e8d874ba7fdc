use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::index::scatter;
use super::pool::{Eviction, Pool};
use super::*;
use crate::id::KeyWidth;

fn table(engine: &str, width: KeyWidth) -> Table {
    Table::new(engine.parse().unwrap(), width)
}

fn filled(table: &Table, keys: impl IntoIterator<Item = u128>) -> Simulation {
    let mut simulation = Simulation::new(table);
    simulation.extend(keys.into_iter().map(anyhow::Ok)).unwrap();
    simulation
}

fn leaf_sizes(simulation: &Simulation) -> Vec<usize> {
    simulation.members[0].index.leaves().iter().map(Vec::len).collect()
}

fn random_keys() -> impl Iterator<Item = u128> {
    (0..).map(|number| u128::from(scatter(number)) << 64)
}

#[test]
fn ascending_keys_leave_each_engine_its_known_leaves() {
    let (narrow, wide) = (KeyWidth::Bits64, KeyWidth::Bits128);
    for (engine, width, sizes) in [
        ("postgres", narrow, [366, 366]),
        ("postgres", wide, [261, 261]),
        ("mysql", narrow, [287, 574]),
        ("redb", narrow, [511, 511]),
        ("sled", wide, [9, 9]),
    ] {
        assert_eq!(leaf_sizes(&filled(&table(engine, width), 1..2000))[..2], sizes, "{engine}");
    }
}

#[test]
fn a_full_cache_evicts_by_its_rule() {
    // Pages 0 and 1 are old, 0 is dirty and 1 was used after it. Then a third page needs room.
    for (eviction, survivor) in [(Eviction::LeastRecent, 1), (Eviction::CleanFirst { dirty_share: 1.0 }, 0)] {
        let mut pool = Pool::new(eviction, 2);
        let pages = [pool.create(), pool.create()];
        pool.next_row();
        pool.flush();
        pool.visit(pages[0]);
        pool.change(pages[0]);
        pool.visit(pages[1]);
        pool.next_row();
        pool.create();
        pool.visit(pages[survivor]);
        assert!(pool.traffic.reads < 1.0, "{eviction:?}");
        pool.visit(pages[1 - survivor]);
        assert!(pool.traffic.reads > 0.0, "{eviction:?}");
    }
}

#[test]
fn random_keys_outgrow_the_cache_when_the_index_does() {
    let small = Table { cache_bytes: 2 << 20, ..table("postgres", KeyWidth::Bits128) };
    let prediction = filled(&small, random_keys().take(80_000)).prediction();
    let outgrown_at = prediction.value(Quantity::OutgrowsCacheAt).unwrap();
    let size = filled(&small, random_keys().take(outgrown_at as usize)).prediction().value(Quantity::IndexBytes);
    assert!((0.75..1.1).contains(&(size.unwrap() / small.cache_bytes as f64)), "{size:?}");
    assert_eq!(filled(&small, 1..80_000).prediction().value(Quantity::OutgrowsCacheAt), None);
}

#[test]
fn thinning_keeps_whole_leaves_and_their_order() {
    let simulation = filled(&table("mysql", KeyWidth::Bits128), random_keys().take(30_000));
    let index = &simulation.members[0].index;
    let (half, span) = index.thinned(u128::MAX, 1, &mut Pool::boundless());
    let (all, kept) = (index.leaves(), half.leaves());
    assert!(kept.len().abs_diff(all.len() / 2) <= 1);
    assert!(kept.iter().zip(all.chunks(2)).all(|(leaf, pair)| pair.iter().any(|other| other.len() == leaf.len())));
    assert!(kept.concat().is_sorted() && kept.concat().last() < Some(&span));
    assert_eq!(half.rows() as usize, kept.concat().len());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn trees_keep_every_key_in_order_and_find_a_repeat(
        engine in prop::sample::select(Engine::ALL),
        payload_bytes in prop::sample::select(&[0, 300, 990, 5000, 20_000][..]),

        lateness in prop::sample::select(&[1_u64, 5, 300, 1 << 40][..]),
        descending: bool,
        repeat in 0_usize..3000,
    ) {
        let table = Table { payload_bytes, ..Table::new(engine, KeyWidth::Bits64) };
        let key = |row: u64| u128::from((row + scatter(row) % lateness) << 12 | row);
        let keys: Vec<_> = (0..3000).map(|row| key(if descending { 2999 - row } else { row })).collect();
        let mut simulation = filled(&table, keys.clone());
        let leaves = simulation.members[0].index.leaves();
        let separators = if engine.name() == "sqlite" { leaves.len() - 1 } else { 0 };
        prop_assert!(leaves.iter().all(|leaf| !leaf.is_empty()) && leaves.concat().is_sorted());
        prop_assert_eq!(leaves.concat().len() + separators, keys.len());
        prop_assert_eq!(simulation.repeated_key(), None);

        simulation.insert(keys[repeat]);
        prop_assert_eq!(simulation.repeated_key(), Some(keys[repeat]));
    }
}
