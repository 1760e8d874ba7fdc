//! etcd 3.4 and later, through its JSON gateway. There, bytes are base64, 64-bit integers are strings, and fields that
//! are zero, false or empty are left out.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustls::pki_types::CertificateDer;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::address::{Address, Endpoint, Login};
use super::tls::{self, Tls};
use super::{MARKER_PREFIX, Marker, MarkerOp, Service, Stored, Version, Write, timed_out};
use crate::lease::error::{LeaseError, LeaseErrorKind, Result, unavailable};

// gRPC's status codes.
const INVALID_ARGUMENT: i64 = 3;
const PERMISSION_DENIED: i64 = 7;
const UNAUTHENTICATED: i64 = 16;

const NOT_FOUND: &str = "HTTP 404, so etcd's JSON gateway is off, or this is not the client port of etcd 3.4 or later";
/// A part of a failure's message, and what to do about it.
const REMEDIES: [(&str, &str); 2] = [
    (
        NOT_FOUND,
        "set `enable-grpc-gateway: true` in etcd's configuration file, with which 3.4 has it off by default, or start \
         etcd with --enable-grpc-gateway=true",
    ),
    (
        "database space exceeded",
        "etcd has reached its quota, and refuses every client's writes until its operator runs `etcdctl compact \
         REVISION`, `etcdctl defrag --cluster` and `etcdctl alarm disarm`; start etcd with \
         --auto-compaction-mode=periodic --auto-compaction-retention=1h so that old renewals do not fill it again",
    ),
];

pub(super) struct Etcd {
    agent: Agent,
    scheme: &'static str,
    /// The present endpoint's URL.
    base: String,
    pool: String,
    login: Option<Login>,
    token: Option<String>,
    asked_ttl: Duration,
    timeout: Duration,
    lease: Option<i64>,
}

/// An error that etcd itself gave.
struct EtcdError {
    code: i64,
    message: String,
}

impl Etcd {
    pub(super) fn new(address: &Address, tls: Option<Tls>, asked_ttl: Duration, timeout: Duration) -> Result<Self> {
        // Credentials go to the URL's hosts and to no other.
        let config = Agent::config_builder().proxy(None).max_redirects(0);
        let config = config.http_status_as_error(false).timeout_global(Some(timeout));
        let (scheme, config) = match tls {
            Some(tls) => ("https", config.tls_config(tls_config(&tls)?)),
            None => ("http", config),
        };
        Ok(Self {
            agent: config.build().new_agent(),
            scheme,
            base: String::new(),
            pool: address.pool.clone(),
            login: address.login.clone(),
            token: None,
            asked_ttl,
            timeout,
            lease: None,
        })
    }

    fn key(&self, name: &str) -> String {
        BASE64_STANDARD.encode(format!("{}/{name}", self.pool))
    }

    fn call(&mut self, method: &str, request: &Value) -> Result<Value> {
        let mut answer = self.post(method, request)?;
        if answer.as_ref().is_err_and(EtcdError::wants_login)
            && let Some(Login { user, password }) = self.login.clone()
        {
            self.token = None;
            let session = self.post("auth/authenticate", &json!({ "name": user, "password": password }))?;
            let hide = |error: EtcdError| EtcdError { message: error.message.replace(&password, "…"), ..error };
            self.token = session.map_err(hide)?["token"].as_str().map(str::to_owned);
            answer = self.post(method, request)?;
        }
        Ok(answer?)
    }

    fn post(&self, method: &str, request: &Value) -> Result<Result<Value, EtcdError>> {
        let mut post = self.agent.post(format!("{}/v3/{method}", self.base)).content_type("application/json");
        if let Some(token) = &self.token {
            post = post.header("Authorization", token);
        }
        let mut response = post.send(request.to_string()).map_err(|error| self.transport_error(error))?;
        let body = response.body_mut().read_to_vec().map_err(|error| self.transport_error(error))?;
        let mut answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        // A streaming method wraps each answer, and each error.
        for wrapper in ["result", "error"] {
            if answer[wrapper].is_object() {
                answer = answer[wrapper].take();
            }
        }
        if let Some(message) = answer["message"].as_str() {
            let code = integer(&answer["code"]).max(integer(&answer["grpc_code"]));
            return Ok(Err(EtcdError { code, message: message.escape_debug().to_string() }));
        }
        if response.status().is_success() && answer["header"].is_object() {
            return Ok(Ok(answer));
        }
        if body.starts_with(b"CommonName") {
            let message = "with authentication on, etcd's gateway takes only client certificates with no common name";
            return Err(LeaseError::new(LeaseErrorKind::Denied, message));
        }
        if response.status() == 404 {
            return Err(unavailable(NOT_FOUND));
        }
        Err(unavailable(format_args!("HTTP {}, and not from etcd's JSON gateway", response.status().as_u16())))
    }

    fn transport_error(&self, error: ureq::Error) -> LeaseError {
        match error {
            ureq::Error::Timeout(_) => timed_out(self.timeout),
            ureq::Error::Io(error) => tls::connection_error(&error),
            ureq::Error::Rustls(error) => tls::refused(&error),
            other => unavailable(other),
        }
    }
}

impl Service for Etcd {
    fn keep_alive(&mut self, endpoint: &Endpoint) -> Result<Duration> {
        self.base = format!("{}://{endpoint}", self.scheme);
        let mut seconds = 0;
        if let Some(lease) = self.lease {
            seconds = integer(&self.call("lease/keepalive", &json!({ "ID": lease.to_string() }))?["TTL"]);
        }
        if seconds <= 0 {
            let asked = self.asked_ttl.as_millis().div_ceil(1000).to_string();
            let granted = self.call("lease/grant", &json!({ "TTL": asked }))?;
            (self.lease, seconds) = (Some(integer(&granted["ID"])), integer(&granted["TTL"]));
        }
        if seconds > 0 { Ok(Duration::from_secs(seconds as u64)) } else { Err(unavailable("no lease was granted")) }
    }

    fn read(&mut self, name: &str) -> Result<Option<Stored>> {
        let answer = self.call("kv/range", &json!({ "key": self.key(name) }))?;
        Ok(answer["kvs"].get(0).map(stored))
    }

    fn markers(&mut self) -> Result<Vec<String>> {
        // In ASCII `:` follows the digits, so this range covers the markers of all machine numbers.
        let (first, end) = (self.key(MARKER_PREFIX), self.key(&format!("{MARKER_PREFIX}:")));
        let answer = self.call("kv/range", &json!({ "key": first, "range_end": end, "keys_only": true }))?;
        let name = |pair: &Value| String::from_utf8(bytes(&pair["key"]).get(self.pool.len() + 1..)?.to_vec()).ok();
        Ok(answer["kvs"].as_array().into_iter().flatten().filter_map(name).collect())
    }

    fn marker(&mut self, machine: u64) -> Result<Marker> {
        let answer = self.call("kv/range", &json!({ "key": self.key(&format!("{MARKER_PREFIX}{machine}")) }))?;
        Ok(match answer["kvs"].get(0) {
            None => Marker::Absent,
            Some(pair) if Some(integer(&pair["lease"])) == self.lease => Marker::Own,
            Some(_) => Marker::Other,
        })
    }

    fn write(&mut self, write: &Write) -> Result<Option<Version>> {
        // A key that does not exist has revision 0.
        let is_at = |key: &str, revision: i64| json!({ "key": key, "target": "MOD", "result": "EQUAL", "mod_revision": revision.to_string() });
        let key = self.key(write.name);
        let mut compare = vec![is_at(&key, write.version.map_or(0, |version| version.number))];
        let mut success = vec![json!({ "request_put": { "key": key, "value": BASE64_STANDARD.encode(write.bytes) } })];
        if let Some((machine, op)) = write.marker {
            let key = self.key(&format!("{MARKER_PREFIX}{machine}"));
            let lease = self.lease.ok_or_else(|| unavailable("there is no session"))?;
            if op == MarkerOp::Create {
                compare.push(is_at(&key, 0));
            }
            success.push(match op {
                MarkerOp::Remove => json!({ "request_delete_range": { "key": key } }),
                MarkerOp::Create | MarkerOp::Keep => {
                    json!({ "request_put": { "key": key, "lease": lease.to_string() } })
                }
            });
        }
        let answer = self.call("kv/txn", &json!({ "compare": compare, "success": success }))?;
        let number = integer(&answer["header"]["revision"]);
        let created = write.version.map_or(number, |version| version.created);
        Ok((answer["succeeded"] == true).then_some(Version { number, created }))
    }

    fn has_forgotten(&mut self, name: &str, earlier: &Stored) -> Result<bool> {
        let request = json!({ "key": self.key(name), "revision": earlier.version.number.to_string() });
        match self.call("kv/range", &request) {
            Ok(answer) => Ok(answer["kvs"].get(0).map(stored).as_ref() != Some(earlier)),
            Err(error) if error.to_string().contains("has been compacted") => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn remedy(&self, failure: &LeaseError) -> Option<&'static str> {
        let message = failure.to_string();
        REMEDIES.into_iter().find_map(|(sign, remedy)| message.contains(sign).then_some(remedy))
    }

    fn abandon(&mut self) {
        self.lease = None;
    }
}

impl EtcdError {
    /// Whether a login is needed: there is no token yet, it has expired, or users or roles have changed since.
    fn wants_login(&self) -> bool {
        self.code == UNAUTHENTICATED
            || ["user name is empty", "revision of auth store is old"].iter().any(|text| self.message.contains(text))
    }
}

impl From<EtcdError> for LeaseError {
    fn from(error: EtcdError) -> Self {
        let EtcdError { code, message } = &error;
        let wrong_password = *code == INVALID_ARGUMENT && message.contains("authentication failed");
        if *code == PERMISSION_DENIED || wrong_password || message.contains("user name is empty") {
            let remedy = "check the user and password, and that the user may read and write the pool's keys";
            return Self::new(LeaseErrorKind::Denied, format_args!("{message}; {remedy}"));
        }
        unavailable(message)
    }
}

fn stored(pair: &Value) -> Stored {
    let version = Version { number: integer(&pair["mod_revision"]), created: integer(&pair["create_revision"]) };
    Stored { bytes: bytes(&pair["value"]), version }
}

fn integer(value: &Value) -> i64 {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0)
}

fn bytes(value: &Value) -> Vec<u8> {
    value.as_str().and_then(|text| BASE64_STANDARD.decode(text).ok()).unwrap_or_default()
}

fn tls_config(tls: &Tls) -> Result<TlsConfig> {
    let owned = |chain: &[CertificateDer]| -> Vec<_> {
        chain.iter().map(|certificate| Certificate::from_der(certificate).to_owned()).collect()
    };
    let identity = match &tls.identity {
        Some((chain, key)) => {
            let key = PrivateKey::from_pem(tls::key_pem(key).as_bytes()).map_err(|error| tls::bad("key", error))?;
            Some(ClientCert::new_with_certs(&owned(chain), key))
        }
        None => None,
    };
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(crate::support::tls::provider()))
        .root_certs(RootCerts::new_with_certs(&owned(&tls.roots)))
        .client_cert(identity)
        .build())
}
