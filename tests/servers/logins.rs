//! libpq's parameters, and MariaDB's authentication plugins.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use crate::common::json;
use crate::harness::{Hosted, PASSWORD, succeed};
use crate::{assert_refused_discreetly, load};

#[test]
#[ignore = "starts a PostgreSQL server"]
fn libpqs_parameters_are_honoured() {
    let server = Hosted::start("postgres");
    let (url, port, roots) = (server.url("app"), server.port, server.file("ca.pem"));
    let with = |parameters: &str| load("postgres", &format!("--url {url}?{parameters}"));
    json(&mut with("target_session_attrs=read-write&gssencmode=disable&keepalives=1&connect_timeout=0&sslsni=0"));

    // The address is connected to, and the name is what the certificate must have.
    let named = format!("{}?hostaddr=127.0.0.1&sslrootcert={roots}", url.replace("127.0.0.1", "db.invalid"));
    json(&mut load("postgres", &format!("--url {named}")));
    assert_refused_discreetly(&mut load("postgres", &format!("--url {named}&sslmode=verify-full")), "db.invalid");

    fs::write(server.file("passwords"), format!("*:{port}:shop:app:{}", PASSWORD.replace(':', r"\:"))).unwrap();
    let service =
        format!("[shop]\nhost=127.0.0.1\nport={port}\nuser=app\ndbname=shop\npassfile={}", server.file("passwords"));
    fs::write(server.file("services"), service).unwrap();
    json(load("postgres", "--url service=shop").env("PGSERVICEFILE", server.file("services")).env_remove("PGPASSWORD"));

    fs::write(
        server.file("ca.cnf"),
        "[ca]\ndefault_ca=own\n[own]\ndatabase=issued\ncrlnumber=number\ndefault_md=sha256",
    )
    .unwrap();
    fs::write(server.file("issued"), "").unwrap();
    fs::write(server.file("number"), "01").unwrap();
    for order in ["-gencrl -crldays 1 -out none.crl", "-revoke server.pem", "-gencrl -crldays 1 -out 0.r0"] {
        let words = format!("ca -config ca.cnf -cert ca.pem -keyfile ca.key {order}");
        succeed(Command::new("openssl").args(words.split(' ')).current_dir(server.file("")));
    }
    json(&mut load("postgres", &format!("--url {named}&sslcrl={}", server.file("none.crl"))));
    for list in [format!("sslcrl={}", server.file("0.r0")), format!("sslcrldir={}", server.file(""))] {
        assert_refused_discreetly(&mut load("postgres", &format!("--url {named}&{list}")), "Revoked");
    }

    let mut direct = with("sslmode=require&sslnegotiation=direct");
    if server.sql("SHOW server_version_num").parse::<u32>().unwrap() >= 170_000 {
        json(&mut direct);
    } else {
        assert_refused_discreetly(&mut direct, "TLS handshake");
    }

    server.sql("ALTER SYSTEM SET ssl_max_protocol_version = 'TLSv1.2'");
    server.sql("ALTER ROLE app SET default_transaction_read_only = on; SELECT pg_reload_conf()");
    assert_refused_discreetly(&mut with("target_session_attrs=read-write"), "read-only");
    assert_refused_discreetly(&mut with("sslmode=require&ssl_min_protocol_version=TLSv1.3"), "TLS handshake");
}

#[track_caller]
fn assert_names_the_plugin(url: &str, plugin: &str) {
    let refusal = load("mysql", &format!("--url {url}")).assert().code(2);
    let message = String::from_utf8_lossy(&refusal.get_output().stderr);
    assert!(message.contains(&format!("plugin {plugin}")) && message.contains("mysql_native_password"), "{message}");
    assert!(message.lines().count() == 1 && !message.contains("s3cret"), "{message}");
}

#[test]
#[ignore = "starts a MariaDB server"]
fn an_ed25519_account_is_told_what_to_use() {
    let server = Hosted::start("mysql");
    server.sql(&format!(
        "INSTALL SONAME 'auth_ed25519'; ALTER USER app IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')"
    ));
    assert_names_the_plugin(&server.url("app"), "ed25519");
    server.sql(&format!("ALTER USER app IDENTIFIED BY '{PASSWORD}'"));
    json(&mut load("mysql", &format!("--url {}", server.url("app"))));
}

/// Sends one packet of MySQL's protocol, and reads the client's answer if there is one.
fn exchange(client: &mut TcpStream, sequence: u8, parts: &[&[u8]]) -> std::io::Result<()> {
    let payload = parts.concat();
    client.write_all(&[&[payload.len() as u8, 0, 0, sequence], &payload[..]].concat())?;
    let mut header = [0; 4];
    client.read_exact(&mut header)?;
    client.read_exact(&mut vec![0; u16::from_le_bytes([header[0], header[1]]).into()])
}

/// Debian's MariaDB is older than `parsec`, so a stand-in asks for it.
#[test]
fn so_is_an_account_with_any_other_plugin() {
    for plugin in ["parsec", "dialog"] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("mysql://u:s3cret@{}/db?ssl-mode=disabled", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let client = &mut listener.accept()?.0;
            // Protocol 4.1 with authentication plugins, and without TLS.
            let (version, capabilities) = (b"\x0a11.8.0-MariaDB\0\x01\0\0\0", b"\0\x08\x82\x2d\x02\0\x08\0\x15");
            exchange(client, 0, &[version, &[1; 8], capabilities, &[0; 10], &[1; 12], b"\0mysql_native_password\0"])?;
            exchange(client, 2, &[b"\xfe", plugin.as_bytes(), b"\0", &[1; 32]])?;
            exchange(client, 4, &[b"\x01P\0", &[1; 18]])
        });
        assert_names_the_plugin(&url, plugin);
    }
}
