//! Each engine's split rules, and the model's cache, without the engine itself.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Engine;
use crate::generator::Scheme;
use crate::id::{Key, Layout};
use crate::model::index::scatter;
use crate::model::pool::{BufferPool, Eviction};
use crate::model::{self, SampleSize, Simulation};
use crate::trial::{KeyDesign, Metric, Operation, Schema, Trial};

fn table(engine: &str, key_bytes: usize) -> (Engine, Trial) {
    let engine: Engine = engine.parse().unwrap();
    (engine, Trial::of_file(Schema::with_payload(0), key_bytes, engine.default_settings()))
}

fn filled((engine, trial): &(Engine, Trial), keys: impl IntoIterator<Item = u128>) -> Simulation {
    let mut simulation = Simulation::new(engine.model().unwrap(), trial).unwrap();
    let insert = |key| Ok(Operation::Insert(Key::from_number(key, trial.design.key_bytes).into()));
    simulation.run(keys.into_iter().map(insert)).unwrap();
    simulation
}

fn leaf_sizes(simulation: &Simulation) -> Vec<usize> {
    simulation.trees[0].index.leaves().iter().map(Vec::len).collect()
}

fn random_keys() -> impl Iterator<Item = u128> {
    (0..).map(|number| u128::from(scatter(number)) << 64)
}

#[test]
fn ascending_keys_leave_each_engine_its_known_leaves() {
    let (narrow, wide) = (8, 16);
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
        let mut pool = BufferPool::new(eviction, 2);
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
    let mut small = table("postgres", 16);
    small.1.settings.cache_bytes = 2 << 20;
    let prediction = filled(&small, random_keys().take(80_000)).prediction();
    let outgrown_at = prediction.value(Metric::OutgrowsCacheAt).unwrap();
    let size = filled(&small, random_keys().take(outgrown_at as usize)).prediction().value(Metric::IndexBytes);
    assert!((0.75..1.1).contains(&(size.unwrap() / small.1.settings.cache_bytes as f64)), "{size:?}");
    assert_eq!(filled(&small, 1..80_000).prediction().value(Metric::OutgrowsCacheAt), None);
}

#[test]
fn thinning_keeps_whole_leaves_and_their_order() {
    let simulation = filled(&table("mysql", 16), random_keys().take(30_000));
    let index = &simulation.trees[0].index;
    let (half, span) = index.thinned(u128::MAX, 1, &mut BufferPool::unbounded());
    let (all, kept) = (index.leaves(), half.leaves());
    assert!(kept.len().abs_diff(all.len() / 2) <= 1);
    assert!(kept.iter().zip(all.chunks(2)).all(|(leaf, pair)| pair.iter().any(|other| other.len() == leaf.len())));
    assert!(kept.concat().is_sorted() && kept.concat().last() < Some(&span));
    assert_eq!(half.rows() as usize, kept.concat().len());
}

#[test]
fn random_keys_of_64_bits_are_projected_as_random() {
    struct Own(crate::generator::Writer);
    impl crate::generator::CustomGenerator for Own {
        const NAME: &str = "own";
        const BITS: u32 = 64;

        fn new(writer: crate::generator::Writer) -> Result<Self, crate::generator::BuildError> {
            Ok(Self(writer))
        }

        fn generate(&self) -> Result<u128, crate::generator::GenerateError> {
            Ok((self.0.entropy.next_u64()? >> 1).into())
        }
    }
    let (engine, mut trial) = table("postgres", 8);
    (trial.design, trial.rows) = (KeyDesign::new(Scheme::custom::<Own>(), &Layout::default()), 400_000);
    trial.settings.cache_bytes = 2 << 20;
    let [projected, exact] = [SampleSize::exactly(40_000), SampleSize::EVERY_ROW]
        .map(|size| model::predict(engine.model().unwrap(), &trial, size, |_| ()).unwrap());
    // The sample fits in the cache, so only a projection that knows the keys for random has any misses.
    for metric in [Metric::LeafPages, Metric::PageReads] {
        let (bounds, exact) = (projected.figure(metric).estimate.clone().unwrap(), exact.value(metric).unwrap());
        assert!(
            (bounds.low..=bounds.high).contains(&exact) && bounds.high < 1.3 * exact,
            "{metric}: {exact} in {bounds:?}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn trees_keep_every_key_in_order_and_find_a_repeat(
        engine in prop::sample::select(Engine::matching(Engine::is_modelled)),
        payload_bytes in prop::sample::select(&[0, 300, 990, 5000, 20_000][..]),
        lateness in prop::sample::select(&[1_u64, 5, 300, 1 << 40][..]),
        descending: bool,
        repeat in 0_usize..3000,
    ) {
        let mut table = table(engine.name(), 8);
        table.1.schema = Schema::with_payload(payload_bytes);
        let key = |row: u64| u128::from((row + scatter(row) % lateness) << 12 | row);
        let keys: Vec<_> = (0..3000).map(|row| key(if descending { 2999 - row } else { row })).collect();
        let mut simulation = filled(&table, keys.clone());
        let leaves = simulation.trees[0].index.leaves();
        let separators = if engine.name() == "sqlite" { leaves.len() - 1 } else { 0 };
        prop_assert!(leaves.iter().all(|leaf| !leaf.is_empty()) && leaves.concat().is_sorted());
        prop_assert_eq!(leaves.concat().len() + separators, keys.len());
        prop_assert_eq!(simulation.repeated_key(), None);

        simulation.insert(keys[repeat]);
        prop_assert_eq!(simulation.repeated_key(), Some(Key::from_number(keys[repeat], 8)));
    }
}
