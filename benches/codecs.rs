//! Criterion benches of writing IDs as text and reading them back.

// `criterion_group!` makes a public function with no documentation.
#![allow(missing_docs)]

use std::fmt::{Debug, Display, Write};
use std::hint::black_box;
use std::str::FromStr;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use idbench::id::{Layout, Ulid};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use uuid::Builder;

/// Many different values, so that the branch predictor cannot learn the digits of one.
fn random_bits() -> Vec<u128> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    (0..4096).map(|_| u128::from(random.next_u64()) << 64 | u128::from(random.next_u64())).collect()
}

fn text<Id>(criterion: &mut Criterion, name: &str, make: fn(u128) -> Id)
where
    Id: Display + FromStr<Err: Debug> + PartialEq + Debug,
{
    let ids: Vec<_> = random_bits().into_iter().map(make).collect();
    let texts: Vec<_> = ids.iter().map(Id::to_string).collect();
    assert_eq!(texts.iter().map(|text| text.parse().unwrap()).collect::<Vec<Id>>(), ids);

    let (mut ids, mut texts, mut buffer) = (ids.iter().cycle(), texts.iter().cycle(), String::new());
    criterion.bench_function(&format!("format/{name}"), |bencher| {
        bencher.iter(|| {
            buffer.clear();
            write!(buffer, "{}", ids.next().unwrap()).unwrap();
            black_box(&buffer);
        });
    });
    criterion.bench_function(&format!("parse/{name}"), |bencher| bencher.iter(|| texts.next().unwrap().parse::<Id>()));
}

fn codecs(criterion: &mut Criterion) {
    text(criterion, "snowflake", |bits| bits as u64 >> 1);
    text(criterion, "uuid", |bits| Builder::from_random_bytes(bits.to_be_bytes()).into_uuid());
    text(criterion, "ulid", Ulid::from);

    let (layout, bits) = (black_box(Layout::twitter()), random_bits());
    let mut bits = bits.iter().cycle();
    criterion
        .bench_function("decode/snowflake", |bencher| bencher.iter(|| layout.decode(*bits.next().unwrap() as u64)));
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(150))
        .measurement_time(Duration::from_millis(500))
        .sample_size(30)
        .nresamples(10_000);
    targets = codecs
}
criterion_main!(benches);
