//! Seeded tables whose projections are put to the test.

/// `SplitMix64`, so that a seed gives the same case for good.
struct Draws(u64);

impl Draws {
    /// From 0 up to 1.
    fn share(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.share() * choices.len() as f64) as usize]
    }

    /// Each doubling between the two is as likely as any other.
    fn between(&mut self, least: u64, most: u64) -> u64 {
        (least as f64 * (most as f64 / least as f64).powf(self.share())).round() as u64
    }
}

/// The flags of `predict` for one table, which has 4 to 16 times the rows of `sample`.
///
/// Most caches hold only a few pages for each writer, so that the pages being written outgrow them after the sample.
pub fn case(seed: u64, sample: u64) -> String {
    let mut draws = Draws(seed);
    let paged = [("postgres", 8), ("mysql", 16), ("sqlite", 4), ("sqlite-rowid", 4), ("redb", 4)];
    let (engine, page_kib) = if draws.share() < 0.04 { ("sled", 4) } else { draws.pick(&paged) };
    let rows = draws.between(4 * sample, 16 * sample);
    let most_writers = (sample / 200).min(1000);
    let writers = if draws.share() < 0.2 { draws.between(1, 10) } else { draws.between(10, most_writers) };
    let rate = draws.between(3000, 300_000);

    // A bucket of time above the machine field lasts from a small part of the sample to more than the whole run.
    let bucket_bits = (draws.between(sample / 16, 16 * sample) * 1000 / rate).max(2).ilog2();
    let bucket = format!("snowflake --layout time:{},machine:10,time:{bucket_bits},sequence:12", 41 - bucket_bits);
    let machine_first = "snowflake --layout machine:10,time:41,sequence:12";
    let sequence_first = "snowflake --layout sequence:12,time:41,machine:10";
    let by_layout = draws.pick(&[machine_first, machine_first, machine_first, &bucket, &bucket, sequence_first]);
    let plain = draws.pick(&["snowflake", "uuid-v7", "ulid", "uuid-v4", "auto-increment"]);
    let scheme = if draws.share() < 0.7 { by_layout } else { plain };

    let mut lateness = |most_rows| draws.pick(&[0, 1]) * draws.between(10, most_rows) * 1_000_000 / rate;
    let (skew, delay) = (lateness(sample / 2), lateness(sample / 16));
    let buffers = if draws.share() < 0.75 { draws.between(writers, 10 * writers) } else { draws.between(100, 30_000) };
    let cache = buffers.max(32) * page_kib;
    let (payload, indexes) = (draws.pick(&[0, 0, 16, 60, 200, 700, 1500]), draws.pick(&[0, 0, 0, 1, 1, 2]));
    let batch = draws.pick(&[10, 1000, 1000, 10_000, 10_000]);
    let checkpoint = draws.pick(&[0, sample / 8, sample, 3 * sample]);
    format!(
        "--engine {engine} --scheme {scheme} --rows {rows} --writers {writers} --rate {rate} --skew {skew}us \
         --delay {delay}us --cache {cache}KiB --payload {payload} --indexes {indexes} --batch {batch} \
         --checkpoint {checkpoint} --seed {seed}"
    )
}
