//! ZooKeeper 3.5 and later. A marker is an ephemeral node, and the TTL is the session's timeout.

use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use async_io::Timer;
use futures_lite::future;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection};
use zookeeper_client::{Acl, Acls, Client, CreateMode, Error, SessionState, TlsOptions};

use super::address::{Address, Endpoint, Login};
use super::tls::{self, Tls};
use super::{MARKER_PREFIX, Marker, MarkerOp, Service, Stored, Version, Write, timed_out};
use crate::lease::error::{LeaseError, LeaseErrorKind, Result, unavailable};

pub(super) struct ZooKeeper {
    pool: String,
    login: Option<Login>,
    /// The TLS settings twice over: for the ZooKeeper client, and for the probe that explains a failed connection.
    tls: Option<(TlsOptions, Arc<ClientConfig>)>,
    asked_ttl: Duration,
    timeout: Duration,
    session: Option<Session>,
}

#[derive(Clone)]
struct Session {
    client: Client,
    /// The ACL of the pool's node, which is copied to each new node.
    acl: Vec<Acl>,
}

impl ZooKeeper {
    pub(super) fn new(address: &Address, tls: Option<Tls>, asked_ttl: Duration, timeout: Duration) -> Result<Self> {
        let tls = match tls {
            Some(tls) => Some((tls_options(&tls)?, Arc::new(tls.client_config()?))),
            None => None,
        };
        // The client allows itself only two fifths of the TTL to connect, so the TTL is at least a second.
        let asked_ttl = asked_ttl.max(Duration::from_secs(1));
        Ok(Self { pool: address.pool.clone(), login: address.login.clone(), tls, asked_ttl, timeout, session: None })
    }

    fn connect(&self, endpoint: &Endpoint) -> Result<Session> {
        // The session is detached, so that a marker outlasts a dropped connection until the next session takes it.
        let mut connector =
            Client::connector().with_session_timeout(self.asked_ttl).with_fail_eagerly().with_detached();
        if let Some(Login { user, password }) = &self.login {
            connector = connector.with_auth("digest", format!("{user}:{password}").as_bytes());
        }
        let mut protocol = "tcp";
        if let Some((options, _)) = &self.tls {
            (protocol, connector) = ("tcp+tls", connector.with_tls(options.clone()));
        }
        let client = match self.block_on(connector.connect(&format!("{protocol}://{endpoint}"))) {
            Err(Error::NoHosts) => return Err(self.diagnose(endpoint)),
            other => other.map_err(|error| self.explain(error))?,
        };
        let acl = self.block_on(self.pool_acl(&client)).map_err(|error| self.explain(error))?;
        Ok(Session { client, acl })
    }

    /// Makes the pool's node if there is none. With a login, that user alone may use it.
    async fn pool_acl(&self, client: &Client) -> Result<Vec<Acl>, Error> {
        let own = if self.login.is_some() { Acls::creator_all() } else { Acls::anyone_all() };
        if client.check_stat(&self.pool).await?.is_none() {
            if let Some((parent, _)) = self.pool.rsplit_once('/').filter(|(parent, _)| !parent.is_empty())
                && client.check_stat(parent).await?.is_none()
            {
                client.mkdir(parent, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?;
            }
            client.mkdir(&self.pool, &CreateMode::Persistent.with_acls(own)).await?;
        }
        let (acl, _) = client.get_acl(&self.pool).await?;
        // Digests are masked for a user who may not administer the node, and then cannot be copied.
        let masked = acl.iter().any(|entry| entry.scheme() == "digest" && entry.id().ends_with(":x"));
        Ok(if masked { own.to_vec() } else { acl })
    }

    /// The client says only that it found no host, so connect once more to learn why.
    fn diagnose(&self, endpoint: &Endpoint) -> LeaseError {
        let probe = || -> io::Result<()> {
            let Some(address) = (&*endpoint.host, endpoint.port).to_socket_addrs()?.next() else { return Ok(()) };
            let mut socket = TcpStream::connect_timeout(&address, self.timeout)?;
            socket.set_read_timeout(Some(self.timeout))?;
            if let Some((_, config)) = &self.tls {
                let name = ServerName::try_from(endpoint.host.clone()).map_err(io::Error::other)?;
                ClientConnection::new(Arc::clone(config), name).map_err(io::Error::other)?.complete_io(&mut socket)?;
            }
            Ok(())
        };
        match probe() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => timed_out(self.timeout),
            Err(error) => tls::connection_error(&error),
            Ok(()) if self.tls.is_some() => unavailable("it gave no session, and may want a client certificate"),
            Ok(()) => unavailable("it gave no session"),
        }
    }

    /// A failure ends the session, so that the next call can move to another endpoint.
    fn call<T>(&mut self, work: impl AsyncFnOnce(&Session) -> Result<T, Error>) -> Result<T> {
        let session = self.session.take().ok_or_else(|| unavailable("there is no session"))?;
        let answer = self.block_on(work(&session)).map_err(|error| self.explain(error))?;
        self.session = Some(session);
        Ok(answer)
    }

    fn block_on<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let _spawner = spawns_core::enter(&OwnThread);
        async_io::block_on(future::or(work, async {
            Timer::after(self.timeout).await;
            Err(Error::Timeout)
        }))
    }

    fn explain(&self, error: Error) -> LeaseError {
        match error {
            Error::Timeout => timed_out(self.timeout),
            Error::NoAuth | Error::AuthFailed | Error::InvalidAcl => {
                let message = format!("{error}; check the user and password, and the ACL of the pool's node");
                LeaseError::new(LeaseErrorKind::Denied, message)
            }
            other => unavailable(other),
        }
    }
}

impl Service for ZooKeeper {
    fn keep_alive(&mut self, endpoint: &Endpoint) -> Result<Duration> {
        // The client keeps a session alive by itself.
        let live = self.session.take().filter(|session| session.client.state() == SessionState::SyncConnected);
        let session = live.map_or_else(|| self.connect(endpoint), Ok)?;
        Ok(self.session.insert(session).client.session_timeout())
    }

    fn read(&mut self, name: &str) -> Result<Option<Stored>> {
        let path = format!("{}/{name}", self.pool);
        self.call(async |Session { client, .. }| {
            client.sync(&path).await?;
            match client.get_data(&path).await {
                Ok((bytes, stat)) => {
                    Ok(Some(Stored { bytes, version: Version { number: stat.version.into(), created: stat.ctime } }))
                }
                Err(Error::NoNode) => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    fn markers(&mut self) -> Result<Vec<String>> {
        let pool = self.pool.clone();
        self.call(async |session| session.client.list_children(&pool).await)
    }

    fn marker(&mut self, machine: u64) -> Result<Marker> {
        let path = format!("{}/{MARKER_PREFIX}{machine}", self.pool);
        self.call(async |Session { client, .. }| {
            Ok(match client.check_stat(&path).await? {
                None => Marker::Absent,
                Some(stat) if stat.ephemeral_owner == client.session_id().0 => Marker::Own,
                Some(_) => Marker::Other,
            })
        })
    }

    fn write(&mut self, write: &Write) -> Result<Option<Version>> {
        let pool = self.pool.clone();
        self.call(async |Session { client, acl }| {
            let (path, acl) = (format!("{pool}/{}", write.name), Acls::new(acl));
            let mut all = client.new_multi_writer();
            match write.version {
                Some(version) => all.add_set_data(&path, write.bytes, Some(version.number as i32))?,
                None => all.add_create(&path, write.bytes, &CreateMode::Persistent.with_acls(acl))?,
            }
            if let Some((machine, op)) = write.marker {
                let path = format!("{pool}/{MARKER_PREFIX}{machine}");
                let found = if op == MarkerOp::Create { None } else { client.check_stat(&path).await? };
                let kept =
                    op == MarkerOp::Keep && found.is_some_and(|stat| stat.ephemeral_owner == client.session_id().0);
                if found.is_some() && !kept {
                    all.add_delete(&path, None)?;
                }
                if op != MarkerOp::Remove && !kept {
                    all.add_create(&path, &[], &CreateMode::Ephemeral.with_acls(acl))?;
                }
            }
            match (all.commit().await.map_err(Error::from), write.version) {
                (Ok(_), Some(version)) => Ok(Some(Version { number: version.number + 1, ..version })),
                // Not every server gives the stat of a node that a transaction made.
                (Ok(_), None) => {
                    Ok(client.check_stat(&path).await?.map(|stat| Version { number: 0, created: stat.ctime }))
                }
                (Err(Error::BadVersion | Error::NodeExists | Error::NoNode), _) => Ok(None),
                (Err(error), _) => Err(error),
            }
        })
    }

    fn abandon(&mut self) {
        self.session = None;
    }
}

/// Runs the client's one task, which ends with its session, so that no async runtime is needed.
struct OwnThread;

impl spawns_core::Spawn for OwnThread {
    fn spawn(&self, task: spawns_core::Task) {
        let run = move || async_io::block_on(Box::into_pin(task.future));
        // If the thread cannot start, the client's requests fail, and those failures are reported.
        let _ = thread::Builder::new().name("idbench-zookeeper".to_owned()).spawn(run);
    }
}

fn tls_options(tls: &Tls) -> Result<TlsOptions> {
    // The client uses the process's default provider, and cannot choose if two are built in.
    // This fails only if there is a default already.
    let _ = crate::support::tls::provider().install_default();
    let pem = |chain: &[CertificateDer]| chain.iter().map(|der| tls::pem("CERTIFICATE", der)).collect::<String>();
    let options = TlsOptions::new().with_pem_ca(&pem(&tls.roots)).map_err(|error| tls::bad("cacert", error))?;
    let Some((chain, key)) = &tls.identity else { return Ok(options) };
    options.with_pem_identity(&pem(chain), &tls::key_pem(key)).map_err(|error| tls::bad("cert or key", error))
}
