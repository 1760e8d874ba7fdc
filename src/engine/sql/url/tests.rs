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
        (&Postgres, "postgres://h?connect_timeout=0", "whole seconds"),
        (&Postgres, "host=h password='SECRET", "expected postgres://"),
    ] {
        let message = format!("{:#}", parse(dialect, url).err().expect(url));
        assert!(message.contains(complaint) && !message.contains("SECRET"), "{url}: {message}");
    }
}

#[test]
fn hides_arguments_that_hold_a_password() {
    let arguments = ["run", "a@b.toml", "mysql://u:p'w@h", "--seed=host=h password=pw"].map(String::from);
    let message = r"run a@b.toml: mysql://u:p'w@h, mysql://u:p\'w@h or host=h password=pw";
    assert_eq!(hide(message, arguments.into_iter()), "run a@b.toml: <URL>, <URL> or <URL>");
}
