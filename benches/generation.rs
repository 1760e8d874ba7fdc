//! What one ID costs on one thread. Each name gives the scheme, then the implementation and its random source.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use idbench::clock::{Clock, SystemClock};
use idbench::generator::{MonotonicUlid, Snowflake, UuidV4, UuidV7, UuidV7SubMs};
use idbench::id::Layout;

/// Half of a tick's sequence in the default layout.
const BURST: u64 = 2048;

fn bench<T>(group: &mut BenchmarkGroup<'_, WallTime>, name: &str, generate: impl Fn() -> T) {
    group.bench_function(name, |bencher| bencher.iter(&generate));
}

/// Each burst has a new generator, which cannot use up a tick's sequence. So this is CPU cost, with no waiting.
fn time_snowflake_bursts(calls: u64) -> Duration {
    let (layout, mut elapsed) = (Layout::default(), Duration::ZERO);
    for done in (0..calls).step_by(BURST as usize) {
        let ids = black_box(Snowflake::new(&layout, 1).unwrap());
        let start = Instant::now();
        for _ in 0..BURST.min(calls - done) {
            black_box(ids.generate().unwrap());
        }
        elapsed += start.elapsed();
    }
    elapsed
}

fn generation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("generation");
    group.throughput(Throughput::Elements(1)).sampling_mode(SamplingMode::Flat);

    bench(&mut group, "floor/clock-read", || SystemClock.unix_ns());

    group.bench_function("snowflake/in-bursts", |bencher| bencher.iter_custom(time_snowflake_bursts));
    let snowflake = Snowflake::new(&Layout::default(), 1).unwrap();
    bench(&mut group, "snowflake/at-its-ceiling", || snowflake.generate().unwrap());

    let (v7, subms, v4, ulid) = (UuidV7::new(), UuidV7SubMs::new(), UuidV4::new(), MonotonicUlid::new());
    bench(&mut group, "uuid-v7/idbench-aes", || v7.generate().unwrap());
    bench(&mut group, "uuid-v7-subms/idbench-aes", || subms.generate().unwrap());
    bench(&mut group, "uuid-v4/idbench-aes", || v4.generate().unwrap());
    bench(&mut group, "ulid/idbench-aes", || ulid.generate().unwrap());

    // By default the `uuid` crate asks the operating system for each ID's random bits.
    bench(&mut group, "uuid-v7/uuid-crate-os", uuid::Uuid::now_v7);
    bench(&mut group, "uuid-v4/uuid-crate-os", uuid::Uuid::new_v4);
    group.finish();
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .sample_size(40)
        .nresamples(10_000);
    targets = generation
}
criterion_main!(benches);
