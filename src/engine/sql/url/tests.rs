use super::*;
use crate::engine::mysql::Mysql;
use crate::engine::postgres::Postgres;

fn parse(dialect: Dialect, url: &str) -> anyhow::Result<Target> {
    let variables = [("USER", "me"), ("PGHOST", "elsewhere"), ("PGPASSWORD", "pg"), ("MYSQL_PWD", "my")];
    Target::parse_with(dialect, url, |name| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned()))
}

#[test]
fn reads_the_usual_forms() {
    for (dialect, url, expected) in [
        (&Postgres as Dialect, "postgres://u:p@db.test:6543/app", "u p db.test 6543 app"),
        (&Postgres, "postgresql://db.test", "me pg db.test 5432 "),
        (&Postgres, "postgresql+psycopg2://u:p%40%2F%25@[::1]:7/a%20b", "u p@/% ::1 7 a b"),
        (&Postgres, "postgres://u:a@b:c#d+%@h/app", "u a@b:c#d+% h 5432 app"),
        (&Postgres, "jdbc:postgresql://h/app?user=u&password=p", "u p h 5432 app"),
        (&Postgres, "postgres:///app?host=/run/pg&port=7", "me pg /run/pg 7 app"),
        (&Postgres, "postgres://u@%2Frun%2Fpg/app", "u pg /run/pg 5432 app"),
        (&Postgres, "postgres://u@/app?host=/run/pg/.s.PGSQL.7", "u pg /run/pg 7 app"),
        (&Postgres, r"host=h port = 7 password='it\'s ://' dbname=app", "me it's :// h 7 app"),
        (&Postgres, "hostaddr=::1 dbname=app", "me pg ::1 5432 app"),
        (&Mysql, "mysql://u@h/app?ssl-mode=VERIFY_IDENTITY", "u my h 3306 app"),
        (&Mysql, "mariadb://u:p@localhost/app?socket=/run/my.sock", "u p /run/my.sock 3306 app"),
        (&Mysql, "mysql://u@/?unix_socket=%2Frun%2Fmy.sock&host=localhost", "u my /run/my.sock 3306 "),
    ] {
        let Target { user, password, host, port, database, .. } = parse(dialect, url).unwrap();
        assert_eq!(format!("{user} {} {host} {port} {}", password.unwrap(), database.unwrap_or_default()), expected);
    }
}

#[test]
fn refuses_without_quoting() {
    for (dialect, url, complaint) in [
        (&Postgres as Dialect, "", "no host"),
        (&Postgres, "postgres://u:SECRET@/app", "no host"),
        (&Mysql, "mysql:///app?password=SECRET", "no host"),
        (&Mysql, "postgres://u:SECRET@h", "expected mysql://"),
        (&Mysql, "u:SECRET@tcp(h)/app", "expected mysql://"),
        (&Postgres, "u:SECRET@h", "expected postgres://"),
        (&Postgres, "postgres://u:SECRET", "port"),
        (&Postgres, "postgres://u:12/SECRET@h/app", "%2F"),
        (&Postgres, "postgres://u:x@SECRET?x@h/app", "%3F"),
        (&Postgres, "postgres://h?password=x&SECRET=1", "unknown parameter"),
        (&Postgres, "postgres://h?password=x&SECRET", "%26"),
        (&Postgres, "postgres://u:SECRET%ff@h", "UTF-8"),
        (&Postgres, "postgres://a:1,b:2/app", "several hosts"),
        (&Postgres, "postgres://u%3ASECRET%40h", "not a name"),
        (&Postgres, "postgres://h?sslmode=SECRET", "verify-full"),
        (&Postgres, "host=h password = x SECRET=1", "unknown parameter;"),
        (&Postgres, "postgres://h?oauth_client_secret=x&SECRET=1", "unknown parameter;"),
        (&Postgres, "postgres://u:SECRET@h?ssl_mod=require", "unknown parameter, ssl_mod;"),
        (&Mysql, "mysql://h?gssencmode=disable", "unknown parameter, gssencmode;"),
        (&Postgres, "postgres://h?connect_timeout=SECRET", "whole seconds"),
        (&Postgres, "postgres://h?socket_timeout=0", "whole seconds"),
        (&Postgres, "postgres://h?target_session_attrs=standby", "target_session_attrs cannot"),
        (&Postgres, "postgres://h?target_session_attrs=read-only", "target_session_attrs cannot"),
        (&Postgres, "postgres://h?gssencmode=require", "gssencmode cannot"),
        (&Postgres, "postgres://h?require_auth=md5", "require_auth cannot"),
        (&Postgres, "postgres://h?replication=database", "replication cannot"),
        (&Postgres, "postgres://h?min_protocol_version=3.2", "min_protocol_version cannot"),
        (&Postgres, "postgres://h?scram_client_key=SECRET", "scram_client_key cannot"),
        (&Postgres, "postgres://h?sslcertmode=require", "sslcertmode cannot"),
        (&Postgres, "requirepeer=postgres host=/run/pg", "requirepeer cannot"),
        (&Postgres, "postgres://h?sslnegotiation=direct", "needs sslmode=require"),
        (&Postgres, "postgres://h?ssl_max_protocol_version=TLSv1.1", "at least TLSv1.2"),
        (&Postgres, "postgres://h?hostaddr=SECRET", "IP address"),
        (&Postgres, "service=SECRET", "PGSERVICEFILE"),
        (&Postgres, "host=h password='SECRET", "expected postgres://"),
    ] {
        let message = format!("{:#}", parse(dialect, url).err().expect(url));
        assert!(message.contains(complaint) && !message.contains("SECRET"), "{url}: {message}");
    }
}

#[test]
fn takes_libpqs_parameters() {
    let url = "host=h hostaddr=127.0.0.1 passfile=unused channel_binding=prefer client_encoding=UTF8 options='' \
        application_name=a fallback_application_name=b keepalives=0 keepalives_idle=1 keepalives_interval=1 \
        keepalives_count=1 tcp_user_timeout=0 sslnegotiation=postgres sslcompression=0 sslcert=unused sslkey=unused \
        sslcertmode=disable sslpassword=x sslcrl='' sslcrldir='' sslsni=1 requirepeer=postgres require_auth='' \
        min_protocol_version=3.0 max_protocol_version=latest ssl_min_protocol_version=TLSv1 \
        ssl_max_protocol_version=TLSv1.3 gssencmode=prefer krbsrvname=postgres gsslib=gssapi gssdelegation=0 \
        replication=false target_session_attrs=primary load_balance_hosts=random oauth_issuer=i oauth_client_id=c \
        oauth_client_secret=s oauth_scope=s sslkeylogfile=f requiressl=0";
    assert!(parse(&Postgres, url).unwrap().tls.certificate.is_none());

    let mode = |query: &str| parse(&Postgres, &format!("postgres://h?{query}")).unwrap().tls.mode();
    assert_eq!([mode("ssl=true"), mode("sslmode=verify-full&requiressl=1")], [TlsMode::Require, TlsMode::VerifyFull]);
    for (given, connecting, cleaning_up) in
        [("0", NO_TIMEOUT, 10), ("-1", NO_TIMEOUT, 10), ("90", Duration::from_secs(90), 90)]
    {
        let target = parse(&Postgres, &format!("postgres://h?connect_timeout={given}")).unwrap();
        assert_eq!(
            (target.connect_timeout, target.with_some_timeout().connect_timeout.as_secs()),
            (connecting, cleaning_up)
        );
    }
}

#[test]
fn a_service_comes_between_the_url_and_the_environment() {
    let home = tempfile::tempdir().unwrap();
    let passwords = home.path().join("passwords");
    std::fs::write(&passwords, "# h:7:app:u:no\nh:7\nh:8:*:*:no\n*:7:app:u:a\\:b\\\\\n*:*:*:*:no").unwrap();
    let services = "[other]\nhost=no\n\n[shop]\r\n# note\r\nhost=h\r\nport=7\r\ndbname=no\r\n[last]\nhost=no";
    std::fs::write(home.path().join(".pg_service.conf"), services).unwrap();
    let variables = [("HOME", home.path().to_str().unwrap()), ("PGPORT", "9"), ("PGUSER", "u")];
    let variable = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
    let url = format!("postgres:///app?service=shop&passfile={}", passwords.display());
    let Target { host, port, database, password, .. } = Target::parse_with(&Postgres, &url, variable).unwrap();
    assert_eq!(format!("{host} {port} {} {}", database.unwrap(), password.unwrap()), r"h 7 app a:b\");
}

#[test]
fn hides_arguments_that_hold_a_password() {
    let arguments = ["run", "a@b.toml", "mysql://u:p'w@h", "--seed=host=h password=pw"].map(String::from);
    let message = r"run a@b.toml: mysql://u:p'w@h, mysql://u:p\'w@h or host=h password=pw";
    assert_eq!(hide(message, arguments.into_iter()), "run a@b.toml: <URL>, <URL> or <URL>");
}
