//! Throwaway servers on loopback, from Debian's `etcd-server` and `zookeeper`.

use std::fmt::Write;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use idbench::id::Layout;
use idbench::lease::Lease;
use tempfile::TempDir;

/// The shortest lease that these servers grant.
pub const TTL: Duration = Duration::from_secs(2);

/// With a part of Netty that TLS needs and Debian's jar leaves out, and a logger so that a failed start is explained.
const JARS: &str = "/usr/share/java/zookeeper.jar:/usr/share/java/netty-codec.jar:/usr/share/java/slf4j-simple.jar";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Etcd,
    ZooKeeper,
}

pub struct Cluster {
    pub service: Service,
    pub nodes: Vec<Node>,
    /// `USER:PASSWORD@`, once the servers ask for it.
    pub login: String,
    folder: TempDir,
}

pub struct Node {
    pub port: u16,
    /// Open only if the cluster was given certificates. It demands one of its clients.
    pub tls_port: u16,
    peer_ports: [u16; 2],
    process: Option<(Command, Child)>,
}

impl Service {
    pub fn scheme(self) -> &'static str {
        if self == Self::Etcd { "etcd" } else { "zk" }
    }
}

impl Cluster {
    /// `certificates` is a folder with `ca.pem`, `server.pem`, `server.key` and the last two joined in `server.both`.
    pub fn start(service: Service, size: usize, certificates: Option<&Path>) -> Self {
        let node = |_| Node {
            port: free_port(),
            tls_port: free_port(),
            peer_ports: [free_port(), free_port()],
            process: None,
        };
        let mut cluster = Self {
            service,
            nodes: (0..size).map(node).collect(),
            login: String::new(),
            folder: TempDir::new().unwrap(),
        };
        for index in 0..size {
            let home = cluster.home(index);
            fs::create_dir(&home).unwrap();
            let mut command = match service {
                Service::Etcd => cluster.etcd(index, certificates),
                Service::ZooKeeper => cluster.zookeeper(index, certificates),
            };
            let log = File::create(home.join("log")).unwrap();
            command.current_dir(home).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
            let child = command.spawn().expect("the server should start; install etcd-server and zookeeper");
            cluster.nodes[index].process = Some((command, child));
        }
        (0..size).for_each(|index| cluster.await_ready(index));
        cluster
    }

    /// `tail` is the pool and its parameters.
    pub fn url(&self, tail: &str) -> String {
        let hosts: Vec<_> = self.nodes.iter().map(|node| format!("127.0.0.1:{}", node.port)).collect();
        format!("{}://{}/{tail}", self.service.scheme(), hosts.join(","))
    }

    pub fn kill(&mut self, index: usize) {
        if let Some((_, child)) = &mut self.nodes[index].process {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn revive(&mut self, index: usize) {
        let (command, child) = self.nodes[index].process.as_mut().unwrap();
        *child = command.spawn().unwrap();
        self.await_ready(index);
    }

    /// Starts a server again with one more flag, and does not wait for it.
    pub fn restart_with(&mut self, index: usize, flag: &str) {
        self.kill(index);
        let (command, child) = self.nodes[index].process.as_mut().unwrap();
        *child = command.arg(flag).spawn().unwrap();
    }

    /// Copies a lone server's data, as a snapshot of its disk would.
    pub fn back_up(&self) {
        self.signal(0, "STOP");
        let copied = Command::new("cp").arg("-R").arg(self.data()).arg(self.home(0).join("backup")).status();
        self.signal(0, "CONT");
        assert!(copied.unwrap().success());
    }

    /// Starts a lone server again from its backup, which is used up. With none, it starts empty.
    pub fn replace_data(&mut self) {
        self.kill(0);
        fs::remove_dir_all(self.data()).unwrap();
        let backup = self.home(0).join("backup");
        if backup.exists() {
            fs::rename(backup, self.data()).unwrap();
        }
        self.revive(0);
    }

    fn data(&self) -> PathBuf {
        self.home(0).join(if self.service == Service::Etcd { "data" } else { "version-2" })
    }

    pub fn signal(&self, index: usize, name: &str) {
        signal(&self.nodes[index].process.as_ref().unwrap().1, name);
    }

    fn home(&self, index: usize) -> PathBuf {
        self.folder.path().join(index.to_string())
    }

    fn await_ready(&self, index: usize) {
        let url =
            format!("{}://{}127.0.0.1:{}/ready?timeout=60s", self.service.scheme(), self.login, self.nodes[index].port);
        if let Err(error) = Lease::pool(&url).unwrap().acquire(&Layout::default()) {
            panic!("{error}\n{}", fs::read_to_string(self.home(index).join("log")).unwrap());
        }
    }

    fn etcd(&self, index: usize, certificates: Option<&Path>) -> Command {
        let peer = |node: &Node| format!("http://127.0.0.1:{}", node.peer_ports[0]);
        let peers: Vec<_> = self.nodes.iter().enumerate().map(|(n, node)| format!("n{n}={}", peer(node))).collect();
        let node = &self.nodes[index];
        let mut clients = format!("http://127.0.0.1:{}", node.port);
        let mut command = Command::new("etcd");
        if let Some(folder) = certificates {
            write!(clients, ",https://127.0.0.1:{}", node.tls_port).unwrap();
            command.arg("--client-cert-auth").arg("--trusted-ca-file").arg(folder.join("ca.pem"));
            command.arg("--cert-file").arg(folder.join("server.pem")).arg("--key-file").arg(folder.join("server.key"));
        }
        command.args(["--name", &format!("n{index}"), "--data-dir", "data", "--initial-cluster", &peers.join(",")]);
        command.args(["--listen-peer-urls", &peer(node), "--initial-advertise-peer-urls", &peer(node)]);
        command.args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients, "--bcrypt-cost", "4"]);
        command
    }

    fn zookeeper(&self, index: usize, certificates: Option<&Path>) -> Command {
        let (home, node) = (self.home(index), &self.nodes[index]);
        let mut settings = format!(
            "dataDir={}\ntickTime=500\ninitLimit=40\nsyncLimit=10\nminSessionTimeout={}\nmaxClientCnxns=0\n\
             admin.enableServer=false\nclientPortAddress=127.0.0.1\nclientPort={}\n",
            home.display(),
            TTL.as_millis(),
            node.port
        );
        if self.nodes.len() > 1 {
            fs::write(home.join("myid"), (index + 1).to_string()).unwrap();
            for (n, Node { peer_ports: [quorum, election], .. }) in self.nodes.iter().enumerate() {
                writeln!(settings, "server.{}=127.0.0.1:{quorum}:{election}", n + 1).unwrap();
            }
        }
        if let Some(folder) = certificates.map(Path::display) {
            writeln!(
                settings,
                "secureClientPortAddress=127.0.0.1\nsecureClientPort={}\n\
                 serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
                 ssl.keyStore.location={folder}/server.both\nssl.keyStore.type=PEM\n\
                 ssl.trustStore.location={folder}/ca.pem\nssl.hostnameVerification=false",
                node.tls_port
            )
            .unwrap();
        }
        fs::write(home.join("zoo.cfg"), settings).unwrap();
        let mut command = Command::new("java");
        command.args(["-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]);
        command.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=error");
        command.args(["-Dzookeeper.preAllocSize=1024", "-cp", JARS]);
        command.args(["org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg"]);
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        (0..self.nodes.len()).for_each(|index| self.kill(index));
    }
}

/// One call to the JSON gateway of the etcd on `port`.
pub fn call_etcd(port: u16, method: &str, request: &serde_json::Value) -> serde_json::Value {
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let reply = agent.post(format!("http://127.0.0.1:{port}/v3/{method}")).send(request.to_string()).unwrap();
    serde_json::from_reader(reply.into_body().into_reader()).unwrap()
}

pub fn signal(child: &Child, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

/// From below the range that the system hands out, so that nothing takes it while its server is down.
pub fn free_port() -> u16 {
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let next = || 12_000 + ((std::process::id() % 200 * 100 + TRIED.fetch_add(1, Ordering::Relaxed)) % 20_000) as u16;
    std::iter::repeat_with(next).take(20_000).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}
