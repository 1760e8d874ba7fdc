//! The state file and the pool that the release left behind can be taken over.

use std::fs;
use std::time::Duration;

use idbench::clock::ManualClock;
use idbench::id::Layout;
use idbench::lease::{Lease, LeaseErrorKind};
use serde_json::Value;

use crate::stored;

/// No part of it is a default, so a field that was not read would not match.
fn layout() -> Layout {
    let fields: Layout = "time:39,sequence:8,machine:16".parse().unwrap();
    fields.with_epoch_unix_ms(1_735_689_600_000).unwrap().with_tick(Duration::from_millis(10)).unwrap()
}

/// Takes over from the holder that wrote `record`, and gives the bound that is left after one ID.
fn take_over(lease: &Lease, record: &Value) -> i64 {
    let bound = record["bound_unix_ms"].as_i64().unwrap();
    let at = |unix_ms| lease.clone().clock(ManualClock::at_unix_ms(unix_ms));
    assert_eq!(at(bound - 3_600_000).acquire(&layout()).unwrap_err().kind(), LeaseErrorKind::ClockBehind);
    assert_eq!(at(bound).acquire(&Layout::default()).unwrap_err().kind(), LeaseErrorKind::Mismatch);

    let ids = at(bound - 100).acquire(&layout()).unwrap();
    let id = layout().decode(ids.generate().unwrap());
    assert_eq!((id.unix_ms, id.machine), (bound + 10, record["machine"].as_u64().unwrap()));
    ids.release().unwrap();
    id.unix_ms
}

/// The release must be able to read what is written now, since a fleet is upgraded one host at a time.
fn assert_written_alike(released: &Value, today: &str, bound: i64) {
    let mut expected = released.clone();
    expected["bound_unix_ms"] = bound.into();
    expected["holder"] = serde_json::from_str::<Value>(today).unwrap()["holder"].take();
    assert_ne!(expected["holder"], released["holder"]);
    expected["checksum"] = checksum(&expected).into();
    assert_eq!(checksum(released), released["checksum"]);
    assert_eq!(today, format!("{expected}\n"));
}

/// As docs/leases.md defines it.
fn checksum(record: &Value) -> String {
    let mut fields = record.as_object().unwrap().clone();
    fields.retain(|name, _| name != "format_version" && name != "checksum");
    format!("{:016x}", crate::transcript::fnv_1a(&Value::Object(fields).to_string()))
}

#[test]
fn a_state_file_is_taken_over() {
    let folder = tempfile::tempdir().unwrap();
    let (file, released) = (folder.path().join("state.json"), stored::json("state.json"));
    fs::write(&file, stored::text("state.json")).unwrap();
    let bound = take_over(&Lease::state_file(&file, 300), &released);
    assert_written_alike(&released, &fs::read_to_string(&file).unwrap(), bound);
}

// The lease tests use the rest of it.
#[cfg(unix)]
#[allow(dead_code)]
#[path = "../lease/servers.rs"]
mod servers;

#[cfg(unix)]
#[test]
#[ignore = "starts etcd"]
fn a_pool_is_taken_over() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde_json::json;
    use servers::{Cluster, Service, call_etcd};

    let cluster = Cluster::start(Service::Etcd, 1, None);
    let port = cluster.nodes[0].port;
    let get = |key: &str| {
        let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
        let request = json!({ "key": BASE64_STANDARD.encode(key) }).to_string();
        let reply = agent.post(format!("http://127.0.0.1:{port}/v3/kv/range")).send(request).unwrap();
        let reply: Value = serde_json::from_reader(reply.into_body().into_reader()).unwrap();
        String::from_utf8(BASE64_STANDARD.decode(reply["kvs"][0]["value"].as_str().unwrap()).unwrap()).unwrap()
    };
    for (key, file) in [("/orders/pool", "pool.json"), ("/orders/bound-512", "reservation.json")] {
        let [key, value] = [key, &stored::text(file)].map(|text| BASE64_STANDARD.encode(text));
        call_etcd(port, "kv/put", &json!({ "key": key, "value": value }));
    }

    // The URL gives no range. The pool's has two numbers, and with 513 held, only the one with a record is left.
    let (lease, released) = (Lease::pool(&cluster.url("orders")).unwrap(), stored::json("reservation.json"));
    let behind = ManualClock::at_unix_ms(released["bound_unix_ms"].as_i64().unwrap() - 3_600_000);
    let other = lease.clone().clock(behind).acquire(&layout()).unwrap();
    assert_eq!(other.machine(), 513);
    let bound = take_over(&Lease::pool(&cluster.url("orders?timeout=2s")).unwrap(), &released);
    assert_written_alike(&released, &get("/orders/bound-512"), bound);

    Lease::pool(&cluster.url("new?machines=512-513")).unwrap().acquire(&layout()).unwrap().release().unwrap();
    assert_eq!([get("/orders/pool"), get("/new/pool")], ["pool.json"; 2].map(stored::text));
}
