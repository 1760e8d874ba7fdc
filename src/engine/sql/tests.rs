//! The whole interface, against real servers.

use super::*;

fn exercise(family: Family) {
    let server = Server::start(family, 8 << 20).unwrap();
    assert_eq!(server.cache_bytes(), 8 << 20);
    let scratch = Scratch::new(&server).unwrap();
    let mut connection = scratch.connect().unwrap();
    let probes = Probes::new(&scratch, &mut connection).unwrap();
    let table = scratch.create_table(&mut connection, "t", "id bigint PRIMARY KEY, owner int NOT NULL").unwrap();
    let by_owner = table.index("owner");
    connection.execute(&format!("CREATE INDEX {by_owner} ON {table} (owner, id)")).unwrap();
    let before = probes.writes(&mut connection).unwrap();

    let sql = format!("INSERT INTO {table} VALUES {}", family.pick("($1, $2)", "(?, ?)"));
    std::thread::scope(|scope| {
        for writer in 0..3 {
            let (scratch, probes, table, sql) = (&scratch, &probes, &table, &sql);
            scope.spawn(move || {
                let mut connection = scratch.connect().unwrap();
                let insert = connection.prepare(sql).unwrap();
                for row in 0..700 {
                    connection.run(&insert, &[Value::Int(row * 3 + writer), Value::Int(row % 7)], |_| Ok(())).unwrap();
                }
                let again = connection.run(&insert, &[Value::Int(writer), Value::Int(0)], |_| Ok(()));
                assert!(ServerError::is_duplicate_key(&again.unwrap_err()));
                probes.publish(&mut connection, table).unwrap();
            });
        }
    });

    assert_eq!(connection.row(&format!("SELECT count(*) FROM {table}")).unwrap(), ["2100"]);
    let after = probes.writes(&mut connection).unwrap();
    assert!(after.log_bytes.unwrap() - before.log_bytes.unwrap() > 2100 * 12);
    probes.reads(&mut connection, &table).unwrap().index_pages.unwrap();
    let primary = probes.index(&mut connection, &table, None).unwrap().unwrap();
    let secondary = probes.index(&mut connection, &table, Some(&by_owner)).unwrap().unwrap();
    assert!(primary.leaf_pages > 1 && secondary.leaf_pages > 1, "{primary:?} {secondary:?}");
    assert!((0.3..1.0).contains(&primary.fill_of(2100, 30)), "{primary:?}");
    let sizes = probes.sizes(&mut connection, &table).unwrap();
    assert_eq!((sizes.primary_key_bytes, sizes.secondary_bytes), (primary.bytes, secondary.bytes));
    assert!(sizes.disk_bytes.unwrap() >= primary.bytes + secondary.bytes);

    drop(scratch);
    assert!(connection.execute(&format!("SELECT * FROM {table}")).is_err());
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn many_connections_share_a_postgres_scratch_space() {
    exercise(Family::Postgres);
}

#[test]
#[ignore = "starts a MySQL or MariaDB server"]
fn many_connections_share_a_mysql_scratch_space() {
    exercise(Family::Mysql);
}
