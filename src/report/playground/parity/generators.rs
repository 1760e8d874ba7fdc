//! Snowflake under each clock policy, alone and in the timeline's scenes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::{ask, big, list, pick, seeded};
use crate::clock::{Clock, ManualClock, NANOS_PER_MS};
use crate::generator::{HazardousPolicy, KeySource, OnRollback, PRESENT_UNIX_MS, Scheme, Setup, SystemEntropy};
use crate::id::Layout;

const POLICIES: [&str; 3] = ["trust", "wait", "refuse"];
const JUMP_AT_NS: i64 = 5 * NANOS_PER_MS;

fn snowflake(layout: &Layout, machine: &Value, policy: &Value, clock: Arc<dyn Clock + Send + Sync>) -> KeySource {
    let on_rollback = if policy == "refuse" { OnRollback::Refuse } else { OnRollback::default() };
    let (machine, entropy) = (machine.as_u64().unwrap(), Arc::new(SystemEntropy));
    let setup = Setup { clock, entropy, layout, machine, on_rollback, start_on_next_tick: false };

    if policy == "trust" { HazardousPolicy::Trust.build(setup) } else { Scheme::SNOWFLAKE.build(setup) }.unwrap()
}

#[test]
#[ignore = "needs Node"]
fn snowflakes_wait_refuse_and_repeat_alike_in_any_layout() {
    let random = &mut seeded();
    let case = |_| {
        let mut items = ["time:25", "time:16", "worker:3", "node:4", pick(random, &["sequence:1", "sequence:3"])];
        items.shuffle(random);
        let steps = (0..200).map(|_| match random.random_range(0..100) {
            0 => -2_000_000_000,
            1..5 => 2_000_000_000,
            5..15 => -random.random_range(0..30_000_000),
            15..40 => random.random_range(0..20_000_000),
            _ => 0,
        });
        json!({
            "stepsNs": steps.collect::<Vec<i64>>(),
            "startNs": (PRESENT_UNIX_MS * NANOS_PER_MS).to_string(),
            "layout": items.join(","),
            "epoch": "2024-01-01",
            "tick": pick(random, &["1ms", "10ms"]),
            "machine": random.random_range(0..128),
            "policy": pick(random, &POLICIES),
        })
    };
    let cases: Vec<_> = (0..150).map(case).collect();
    for (case, answer) in cases.iter().zip(ask("snowflake", &cases)) {
        let tick = crate::support::units::parse_duration(case["tick"].as_str().unwrap()).ok();
        let layout = Layout::resolve(case["layout"].as_str(), case["epoch"].as_str(), tick).unwrap();
        let clock = Arc::new(ManualClock::at_unix_ms(PRESENT_UNIX_MS));
        let generate = snowflake(&layout, &case["machine"], &case["policy"], clock.clone());
        for (call, step) in list(&case["stepsNs"]).iter().enumerate() {
            clock.set_unix_ns(clock.unix_ns() + step.as_i64().unwrap());
            let id = generate().ok().map(|id| id.to_string());
            assert_eq!(answer[call], json!([id, clock.unix_ns().to_string()]), "call {call} of {case}");
        }
    }
}

/// A machine's clock in a scene.
struct Faulty {
    true_time: ManualClock,
    skew_ms: i64,
    jump_ms: i64,
}

impl Clock for Faulty {
    fn unix_ns(&self) -> i64 {
        let now = self.true_time.unix_ns();
        now + (PRESENT_UNIX_MS + self.skew_ms - if now >= JUMP_AT_NS { self.jump_ms } else { 0 }) * NANOS_PER_MS
    }

    fn wait(&self, duration: Duration) {
        self.true_time.wait(duration);
    }
}

#[test]
#[ignore = "needs Node"]
fn the_timeline_shows_what_the_real_generator_would_do() {
    let random = &mut seeded();
    let case = |_| {
        json!({
            "machines": random.random_range(2..=6),
            "rate": random.random_range(1..=12),
            "burst": pick(random, &[0, 0, 0, 0, 0, 4096, 10_000]),
            "skew": random.random_range(0..=5),
            "jump": random.random_range(0..=5),
            "twins": random.random_range(0..=1),
            "policy": pick(random, &POLICIES),
        })
    };
    let cases: Vec<_> = (0..60).map(case).collect();
    for (case, answer) in cases.iter().zip(ask("scene", &cases)) {
        let mut ids = Vec::new();
        for lane in list(&answer["lanes"]) {
            let [skew_ms, jump_ms] = ["skew", "jump"].map(|key| lane[key].as_i64().unwrap());
            let clock = Arc::new(Faulty { true_time: ManualClock::at_unix_ms(0), skew_ms, jump_ms });
            let generate = snowflake(&Layout::default(), &lane["number"], &case["policy"], clock.clone());
            for call in list(&lane["calls"]) {
                clock.true_time.set_unix_ns(clock.true_time.unix_ns().max(call[0].as_i64().unwrap()));
                let id = generate().ok().map(|key| key.position());
                let answered = (call[1].as_i64(), call[2].is_string().then(|| big(&call[2])));
                assert_eq!(answered, (Some(clock.true_time.unix_ns()), id), "{call} of {case}");
                ids.extend(id);
            }
        }
        assert!(ids.len() >= 10, "{case}");
        assert_eq!(answer["repeated"], ids.len() - ids.iter().collect::<HashSet<_>>().len(), "{case}");
    }
}
