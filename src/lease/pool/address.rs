//! A pool's URL. In a malformed one any part may be a piece of the password, so no error here quotes one.

use std::net::Ipv6Addr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use percent_encoding::percent_decode_str;

use super::tls::TlsFiles;
use crate::lease::error::{LeaseError, LeaseErrorKind, Result};
use crate::support::units::parse_duration;

const EXPECTED: &str = "expected etcd://HOST:PORT/POOL or zk://HOST:PORT/POOL";
const ENCODE: &str = "in a password or parameter write @ as %40, / as %2F, ? as %3F, & as %26 and % as %25";
const PARAMETERS: &str = "machines, ttl, timeout, tls, cacert, cert, key and password_file";
const DEFAULT_POOL: &str = "/idbench";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Etcd,
    ZooKeeper,
}

#[derive(Clone, Debug)]
pub(in crate::lease) struct Address {
    pub(super) kind: Kind,
    pub(super) endpoints: Vec<Endpoint>,
    /// The pool's path, which starts with a slash and does not end with one.
    pub(super) pool: String,
    pub(super) login: Option<Login>,
    pub(super) tls: Option<TlsFiles>,
    pub(super) machines: Option<RangeInclusive<u64>>,
    pub ttl: Option<Duration>,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Endpoint {
    pub host: String,
    pub port: u16,
}

#[derive(Clone)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Address {
    pub(in crate::lease) fn parse(url: &str) -> Result<Self> {
        Self::read(url.trim())
            .map_err(|problem| LeaseError::new(LeaseErrorKind::Settings, problem).within("cannot use the lease URL"))
    }

    fn read(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").ok_or(EXPECTED)?;
        let (kind, port) = match scheme.to_ascii_lowercase().as_str() {
            "etcd" => (Kind::Etcd, 2379),
            "zk" | "zookeeper" => (Kind::ZooKeeper, 2181),
            _ => return Err(format!("{EXPECTED}, with ?tls=true for TLS")),
        };
        let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        // Such a URL is ambiguous, and a wrong guess could connect to a piece of the password as a host.
        if tail.contains('@') {
            return Err(format!("it has an @ after the host; {ENCODE}"));
        }
        let (login, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (path, query) = tail.split_once('?').unwrap_or((tail, ""));
        let mut address = Self {
            kind,
            endpoints: hosts.split(',').map(|text| Endpoint::read(text.trim(), port)).collect::<Result<_, _>>()?,
            pool: pool_path(path)?,
            login: (!login.is_empty()).then_some(Login { user: decode(user)?, password: decode(password)? }),
            tls: None,
            machines: None,
            ttl: None,
            timeout: None,
        };
        address.apply(query)?;
        if address.login.as_ref().is_some_and(|login| login.user.is_empty() || login.password.is_empty()) {
            return Err("a user and a password go together; write USER:PASSWORD@, or USER@ and password_file".into());
        }
        Ok(address)
    }

    fn apply(&mut self, query: &str) -> Result<(), String> {
        let (mut files, mut tls) = (TlsFiles::default(), None);
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (key, value) = parameter.split_once('=').ok_or(format!("a parameter has no value; {ENCODE}"))?;
            let value = decode(value)?;
            let time = || parse_duration(&value).map_err(|_| format!("{key} needs a time, such as 10s"));
            match key {
                "machines" => self.machines = Some(machines(&value).ok_or("write machines=8 or machines=512-1023")?),
                "ttl" => self.ttl = Some(time()?),
                "timeout" => self.timeout = Some(time()?),
                "tls" => tls = Some(value.parse::<bool>().map_err(|_| "write tls=true or tls=false")?),
                "cacert" => files.roots = Some(PathBuf::from(value)),
                "cert" => files.certificate = Some(PathBuf::from(value)),
                "key" => files.key = Some(PathBuf::from(value)),
                "password_file" => {
                    let login = self.login.as_mut().ok_or("password_file needs USER@ before the host")?;
                    let text = fs::read_to_string(value).map_err(|error| format!("bad password_file: {error}"))?;
                    text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).clone_into(&mut login.password);
                }
                _ => return Err(format!("it has an unknown parameter; the known ones are {PARAMETERS}")),
            }
        }
        if files.certificate.is_some() != files.key.is_some() {
            return Err("cert and key go together".into());
        }
        let has_files = files.roots.is_some() || files.key.is_some();
        if has_files && tls == Some(false) {
            return Err("cacert, cert and key need TLS; leave out tls=false".into());
        }
        self.tls = tls.unwrap_or(has_files).then_some(files);
        Ok(())
    }
}

impl Endpoint {
    fn read(text: &str, default_port: u16) -> Result<Self, &'static str> {
        let (host, port) = match text.strip_prefix('[').and_then(|text| text.split_once(']')) {
            Some((host, port)) if host.parse::<Ipv6Addr>().is_ok() => (host, port.strip_prefix(':').unwrap_or(port)),
            _ => text.split_once(':').unwrap_or((text, "")),
        };
        if host.is_empty() {
            return Err("a host is missing, and none is assumed");
        }
        // The ZooKeeper client panics on any other name.
        if rustls::pki_types::ServerName::try_from(host).is_err() {
            return Err("a host is not a name or an address");
        }
        let port = if port.is_empty() { Some(default_port) } else { port.parse().ok().filter(|&port| port > 0) };
        Ok(Self { host: host.to_owned(), port: port.ok_or("a port is not a number from 1 to 65535")? })
    }
}

/// Normalises a pool's path. Two spellings of it would be two pools, which would hand out the same numbers.
fn pool_path(path: &str) -> Result<String, &'static str> {
    let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
    let plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if !names.iter().all(|name| name.chars().all(plain) && !matches!(*name, "." | "..")) {
        return Err("the pool's path takes names of letters, digits, -, _ and ., with / between them");
    }
    Ok(if names.is_empty() { DEFAULT_POOL.to_owned() } else { format!("/{}", names.join("/")) })
}

fn machines(text: &str) -> Option<RangeInclusive<u64>> {
    let range = match text.split_once('-') {
        Some((first, last)) => first.parse().ok()?..=last.parse().ok()?,
        None => 0..=text.parse::<u64>().ok()?.checked_sub(1)?,
    };
    (!range.is_empty()).then_some(range)
}

fn decode(text: &str) -> Result<String, String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| format!("it is not UTF-8; {ENCODE}"))?.into_owned())
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} pool {}", if self.kind == Kind::Etcd { "etcd" } else { "ZooKeeper" }, self.pool)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("user", &self.user).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_part() {
        let url = "ZK://app:p%2Fw@d@a,b:1,[::1]:2//x/y/?machines=4-7&ttl=2s&timeout=500ms&cacert=ca%20.pem";
        let address = Address::parse(url).unwrap();
        let endpoints: Vec<_> = address.endpoints.iter().map(Endpoint::to_string).collect();
        assert_eq!(endpoints, ["a:2181", "b:1", "[::1]:2"]);
        assert!(!format!("{address:?}").contains("p/w"));
        assert_eq!((&*address.pool, address.machines), ("/x/y", Some(4..=7)));
        assert_eq!((address.ttl, address.timeout), (Some(Duration::from_secs(2)), Some(Duration::from_millis(500))));
        assert_eq!(address.login.unwrap().password, "p/w@d");
        assert_eq!(address.tls.unwrap().roots, Some("ca .pem".into()));

        let plain = Address::parse("etcd://a?machines=8").unwrap();
        assert_eq!((plain.endpoints[0].port, &*plain.pool, plain.machines), (2379, "/idbench", Some(0..=7)));
        assert!(plain.tls.is_none() && plain.login.is_none());
    }

    #[test]
    fn a_malformed_url_is_explained_and_never_quoted() {
        for (url, word) in [
            ("u:secret@a", "expected etcd://"),
            ("https://u:secret@a", "tls=true"),
            ("etcd://u:secret", "port"),
            ("etcd://u:secret@", "host is missing"),
            ("etcd://u:secret@a,", "host is missing"),
            ("etcd://u:secret@a b", "not a name"),
            ("etcd://u:1/secret@a", "%2F"),
            ("etcd://secret@a", "go together"),
            ("etcd://u:secret%ff@a", "UTF-8"),
            ("etcd://a/../secret", "path"),
            ("etcd://a?password=secret", "password_file"),
            ("etcd://a?ttl=secret", "such as 10s"),
            ("etcd://a?machines=0", "machines=8"),
            ("etcd://a?machines=3-2", "machines=8"),
            ("etcd://a?key=secret", "go together"),
            ("etcd://a?cacert=secret&tls=false", "need TLS"),
        ] {
            let message = Address::parse(url).unwrap_err().to_string();
            assert!(message.contains(word) && !message.contains("secret"), "{url}: {message}");
        }
    }
}
