//! TLS, client certificates and passwords.

use std::fs;
use std::path::Path;
use std::process::Command;

use idbench::lease::LeaseErrorKind;
use serde_json::json;

use crate::common::{idbench, stdout};
use crate::pool::acquire;
use crate::servers::{Cluster, Service, TTL, call_etcd};

crate::with_each_service!(tls_and_passwords);

const PASSWORD: &str = "s3cret/p@ss";
const IN_URL: &str = "s3cret%2Fp%40ss";

fn tls_and_passwords(service: Service) {
    let folder = tempfile::tempdir().unwrap();
    make_certificates(folder.path());
    let mut cluster = Cluster::start(service, 1, Some(folder.path()));
    let (scheme, port, tls_port) = (service.scheme(), cluster.nodes[0].port, cluster.nodes[0].tls_port);
    let run = |url: &str| {
        let mut command = idbench("generate snowflake --lease");
        command.arg(url).current_dir(&folder);
        command
    };
    let refused = |url: &str, word: &str| {
        let output = run(url).assert().code(2).get_output().clone();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.stdout.is_empty() && message.contains(word) && !message.contains("s3cret"), "{url}: {message}");
    };

    let secure = format!("{scheme}://127.0.0.1:{tls_port}/secure");
    let identity = "cert=client.pem&key=client.key";
    assert_eq!(stdout(&mut run(&format!("{secure}?cacert=ca.pem&{identity}"))).lines().count(), 1);
    stdout(run(&format!("{secure}?{identity}")).env("SSL_CERT_FILE", "ca.pem"));
    refused(&format!("{secure}?cacert=other-ca.pem&{identity}"), "UnknownIssuer");
    refused(&format!("{scheme}://localhost:{tls_port}/secure?cacert=ca.pem&{identity}"), "not valid for name");
    refused(&format!("{secure}?cacert=ca.pem&timeout=1s"), "TLS");
    refused(&format!("{secure}?timeout=1s"), "TLS settings");
    refused(&format!("{secure}?cacert=ca.pem&cert=client.pem&key=server.key"), "bad cert or key");
    refused(&format!("{secure}?cacert=missing.pem"), "bad cacert");

    if service == Service::Etcd {
        turn_on_authentication(port);
    }
    let private = |login: &str| format!("{scheme}://{login}127.0.0.1:{port}/ready/private?ttl=2s&timeout=30s");
    let held = acquire(&private(&format!("app:{IN_URL}@"))).unwrap();
    assert_eq!(acquire(&private("app:wrong@")).unwrap_err().kind(), LeaseErrorKind::Denied);
    refused(&private("app:s3cret-not@"), "password");
    refused(&private(""), "password");
    fs::write(folder.path().join("password"), format!("{PASSWORD}\r\n")).unwrap();
    stdout(&mut run(&format!(
        "{scheme}://app@127.0.0.1:{tls_port}/ready/private?password_file=password&cacert=ca.pem&{identity}"
    )));

    // A restart forgets every login.
    cluster.login = format!("app:{IN_URL}@");
    cluster.kill(0);
    cluster.revive(0);
    std::thread::sleep(TTL);
    held.generate().unwrap();
}

fn make_certificates(folder: &Path) {
    let make = |name: &str, more: &str| {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /O={name} \
             -keyout {name}.key -out {name}.pem {more}"
        );
        let output = Command::new("openssl").args(args.split_whitespace()).current_dir(folder).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    for (name, more) in [("ca", ""), ("other-ca", ""), ("server", signed), ("client", signed)] {
        make(name, more);
    }
    let both = ["server.key", "server.pem"].map(|name| fs::read(folder.join(name)).unwrap()).concat();
    fs::write(folder.join("server.both"), both).unwrap();
}

/// The user `app` may use the keys under `/ready/` and no others.
fn turn_on_authentication(port: u16) {
    let keys = json!({ "permType": "READWRITE", "key": "L3JlYWR5Lw==", "range_end": "L3JlYWR5MA==" });
    for (method, request) in [
        ("user/add", json!({ "name": "root", "password": "root" })),
        ("role/add", json!({ "name": "root" })),
        ("user/grant", json!({ "user": "root", "role": "root" })),
        ("user/add", json!({ "name": "app", "password": PASSWORD })),
        ("role/add", json!({ "name": "ids" })),
        ("role/grant", json!({ "name": "ids", "perm": keys })),
        ("user/grant", json!({ "user": "app", "role": "ids" })),
        ("enable", json!({})),
    ] {
        call_etcd(port, &format!("auth/{method}"), &request);
    }
}
