//! What renewals add to etcd's history.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use idbench::clock::{Clock, ManualClock};
use idbench::id::Layout;
use idbench::lease::{Lease, LeasedSnowflake};
use serde_json::{Value, json};

use crate::pool::{acquire, acquire_at, now_ms, stamp};
use crate::servers::{Cluster, Service, call_etcd};

const TTL_MS: i64 = 10_000;
const MINUTE_MS: i64 = 60_000;
/// Just past the TTL, so that each ID needs a renewal.
const STEP: Duration = Duration::from_millis(TTL_MS as u64 + 1);

/// The holder of machine 0 in a pool of its own.
struct Holder {
    ids: LeasedSnowflake<Arc<ManualClock>>,
    clock: Arc<ManualClock>,
    pool: &'static str,
    port: u16,
}

impl Holder {
    fn start(cluster: &Cluster, pool: &'static str, machines: u64) -> Self {
        let clock = Arc::new(ManualClock::at_unix_ms(now_ms()));
        let lease = Lease::pool(&cluster.url(&format!("{pool}?machines={machines}"))).unwrap();
        let ids = lease.clock(Arc::clone(&clock)).acquire(&Layout::default()).unwrap();
        Self { ids, clock, pool, port: cluster.nodes[0].port }
    }

    fn call(&self, method: &str, name: &str) -> Value {
        call_etcd(self.port, method, &json!({ "key": BASE64_STANDARD.encode(format!("/{}/{name}", self.pool)) }))
    }

    fn writes(&self, name: &str) -> u64 {
        self.call("kv/range", name)["kvs"][0]["version"].as_str().map_or(0, |count| count.parse().unwrap())
    }

    fn bound(&self) -> i64 {
        let bytes = BASE64_STANDARD.decode(self.call("kv/range", "bound-0")["kvs"][0]["value"].as_str().unwrap());
        serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap()["bound_unix_ms"].as_i64().unwrap()
    }

    /// Forces renewals, and gives the furthest that the stored bound was ahead of an ID.
    fn renew(&self, times: usize) -> i64 {
        let lead = |_| {
            self.clock.wait(STEP);
            let made = stamp(&self.ids);
            let lead = self.bound() - made;
            assert!(lead >= TTL_MS, "only {lead} ms were reserved");
            lead
        };
        (0..times).map(lead).max().unwrap()
    }
}

#[test]
#[ignore = "starts etcd"]
fn renewals_write_little_and_the_stored_bound_covers_every_id() {
    let cluster = Cluster::start(Service::Etcd, 1, None);
    with_numbers_to_spare_a_holder_writes_once_a_minute(&cluster);
    without_them_it_reserves_one_ttl(&cluster);
    // The first revision can be read only if nothing has been compacted.
    call_etcd(cluster.nodes[0].port, "kv/range", &json!({ "key": "AA==", "revision": "1" }));
}

fn with_numbers_to_spare_a_holder_writes_once_a_minute(cluster: &Cluster) {
    let holder = Holder::start(cluster, "spare", 1024);
    assert_eq!(holder.renew(1), TTL_MS + STEP.as_millis() as i64, "a young holder takes no more than its age");
    holder.renew(6);
    let before = holder.writes("bound-0");
    assert_eq!(holder.renew(60), TTL_MS + MINUTE_MS);
    assert_eq!((holder.writes("bound-0") - before, holder.writes("holder-0")), (10, 1));

    // Without its marker the number looks as it does after a crash, and a newcomer must not wait for it.
    let reserved = holder.bound();
    holder.call("kv/deleterange", "holder-0");
    assert_eq!(acquire_at(&cluster.url("spare"), holder.clock.unix_ns() / 1_000_000).unwrap().machine(), 1);
    holder.renew(1);
    assert!(holder.writes("holder-0") == 1 && holder.bound() >= reserved);

    let last = stamp(&holder.ids);
    holder.ids.release().unwrap();
    assert_eq!(holder.bound(), last);
}

fn without_them_it_reserves_one_ttl(cluster: &Cluster) {
    let (small, crowded) = (Holder::start(cluster, "small", 63), Holder::start(cluster, "crowded", 64));
    let mut others: Vec<_> = (0..16).map(|_| acquire(&cluster.url("crowded")).unwrap()).collect();
    for holder in [&small, &crowded] {
        assert_eq!((holder.renew(8), holder.writes("bound-0"), holder.writes("holder-0")), (TTL_MS, 9, 1));
    }
    others.pop();
    assert_eq!(crowded.renew(8), TTL_MS + MINUTE_MS);
}
