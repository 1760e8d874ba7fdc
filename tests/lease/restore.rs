//! What a holder says after the service's data is wiped or restored.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use idbench::clock::{Clock, ManualClock};
use idbench::id::Layout;
use idbench::lease::{Lease, LeaseErrorKind};
use serde_json::json;

use crate::pool::{HOUR_MS, acquire, acquire_at, now_ms, stamp};
use crate::servers::{Cluster, Service, TTL, call_etcd, signal};

crate::with_each_service!(a_holder_says_that_its_record_went_back, a_holder_says_that_its_record_vanished);

const WARNING: &str = "IDs may have been repeated";

/// A holder that is stopped, so that it sees nothing until the test is ready.
struct Paused(Child);

impl Paused {
    fn start(url: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_idbench"));
        command.args(["generate", "snowflake", "-n", "10M", "--lease", url]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap() > 0);
        signal(&child, "STOP");
        Self(child)
    }

    fn last_words(mut self) -> String {
        signal(&self.0, "CONT");
        io::copy(self.0.stdout.as_mut().unwrap(), &mut io::sink()).unwrap();
        let mut message = String::new();
        self.0.stderr.as_mut().unwrap().read_to_string(&mut message).unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(2), "{message}");
        message
    }

    fn assert_warns(self, how: &str) {
        let message = self.last_words();
        assert!(message.contains(how) && message.matches(WARNING).count() == 1, "{message}");
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn url(cluster: &Cluster, pool: &str) -> String {
    cluster.url(&format!("{pool}?machines=1&ttl=2s&timeout=30s"))
}

/// Later holders, which leave the record with more writes and a higher bound than the paused one last saw.
fn pass_on(url: &str) {
    for _ in 0..10 {
        acquire_at(url, now_ms() + HOUR_MS).unwrap().generate().unwrap();
    }
}

fn a_holder_says_that_its_record_went_back(service: Service) {
    let mut cluster = Cluster::start(service, 1, None);
    let [own, earlier, passed_on] = ["own", "earlier", "passed-on"].map(|pool| url(&cluster, pool));
    let clock = Arc::new(ManualClock::at_unix_ms(now_ms()));
    let ids = Lease::pool(&own).unwrap().clock(Arc::clone(&clock)).acquire(&Layout::default()).unwrap();
    drop((acquire(&earlier).unwrap(), acquire(&passed_on).unwrap()));
    cluster.back_up();
    clock.wait(Duration::from_secs(20));
    let newest = stamp(&ids);
    let paused = [&earlier, &passed_on].map(|url| Paused::start(url));
    cluster.replace_data();

    clock.wait(TTL * 2);
    let error = ids.generate().unwrap_err();
    assert_eq!(error.kind(), LeaseErrorKind::Lost);
    assert!(error.to_string().contains("went back") && error.to_string().contains(WARNING), "{error}");
    ids.release().unwrap();
    // The restored bound was below the newest ID, and the holder has put it right.
    assert!(stamp(&acquire_at(&own, newest - 10_000).unwrap()) > newest);

    // ZooKeeper has no history in which to see a restore that later writes have covered.
    if service == Service::Etcd {
        pass_on(&passed_on);
    }
    for holder in paused {
        holder.assert_warns("went back");
    }
}

fn a_holder_says_that_its_record_vanished(service: Service) {
    let mut cluster = Cluster::start(service, 1, None);
    let [remade, gone, idle, ordinary] = ["remade", "gone", "idle", "ordinary"].map(|pool| url(&cluster, pool));
    let paused = [&remade, &gone].map(|url| Paused::start(url));
    let idle = acquire(&idle).unwrap();
    cluster.replace_data();
    // As the first pool both times, this one gets the same revisions from etcd as before.
    pass_on(&remade);
    for holder in paused {
        holder.assert_warns("vanished");
    }

    // A number that passes on in the usual way is no cause for alarm, even once etcd's history is gone.
    let [first, second] = [&ordinary, &url(&cluster, "compacted")].map(|url| (Paused::start(url), url.clone()));
    for (compact, (holder, url)) in [(false, first), (service == Service::Etcd, second)] {
        pass_on(&url);
        if compact {
            let port = cluster.nodes[0].port;
            let revision = &call_etcd(port, "kv/range", &json!({ "key": "AA==" }))["header"]["revision"];
            call_etcd(port, "kv/compaction", &json!({ "revision": revision }));
        }
        let message = holder.last_words();
        assert!(message.contains("ran out and was lost") && !message.contains(WARNING), "{message}");
    }

    // This holder has made no call since the wipe, so its release must tell.
    sleep(TTL / 2);
    let error = idle.release().unwrap_err();
    assert!(error.kind() == LeaseErrorKind::Lost && error.to_string().contains(WARNING), "{error}");
}

#[test]
#[ignore = "starts etcd"]
fn a_successor_that_rounds_the_bound_down_to_its_tick_is_no_sign_of_a_restore() {
    let cluster = Cluster::start(Service::Etcd, 1, None);
    let layout = Layout::default().with_tick(Duration::from_secs(1)).unwrap();
    let lease = Lease::pool(&cluster.url("ticks?machines=1&ttl=60s")).unwrap();
    let mid_tick = now_ms() / 1000 * 1000 + 500;
    let clock = Arc::new(ManualClock::at_unix_ms(mid_tick));
    let ids = lease.clone().clock(Arc::clone(&clock)).acquire(&layout).unwrap();
    let marker = json!({ "key": BASE64_STANDARD.encode("/ticks/holder-0") });
    call_etcd(cluster.nodes[0].port, "kv/deleterange", &marker);
    lease.clock(ManualClock::at_unix_ms(mid_tick + 60_000)).acquire(&layout).unwrap().release().unwrap();
    clock.wait(Duration::from_secs(62));
    let error = ids.generate().unwrap_err();
    assert!(error.to_string().contains("ran out and was lost"), "{error}");
}
