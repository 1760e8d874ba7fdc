//! A scratch space that many connections share, against real servers.

use super::*;
use crate::engine::{Engine, LoadedTable};
use crate::id::Key;
use crate::trial::{Column, ColumnType, Metric, Schema, Trial, Value, Values};

fn exercise(name: &str) {
    let engine: Engine = name.parse().unwrap();
    let server = Server::start(engine.dialect().unwrap(), 8_u64 << 20).unwrap();
    assert_eq!(server.facts().cache_bytes, 8 << 20);
    let session = SqlSession::new(&server).unwrap();
    let owner = Column::new("owner", ColumnType::INTEGER, Values::Owner { distinct: 7 });
    let schema = Schema::plain(vec![owner], &[&["owner", Schema::KEY]]);
    let trial = Trial::of_file(schema, 8, engine.default_settings());
    let mut table = LoadedTable::new(engine, Box::new(SqlStore::create(&session, &trial, None).unwrap()), &trial);
    let log_before = table.counters().unwrap().value(Metric::LogBytes).unwrap();

    let (scratch, sql) = (&session.scratch, &table.store.single_insert());
    std::thread::scope(|scope| {
        for writer in 0..3 {
            scope.spawn(move || {
                let mut connection = scratch.connect().unwrap();
                let insert = connection.prepare(sql).unwrap();
                for row in 0..700 {
                    connection.run(&insert, &[Value::Int(row * 3 + writer), Value::Int(row % 7)], |_| Ok(())).unwrap();
                }
                let again = connection.run(&insert, &[Value::Int(writer), Value::Int(0)], |_| Ok(()));
                assert!(ServerError::is_duplicate_key(&again.unwrap_err()));
            });
        }
    });

    table.expect(&(0..2100_u64).map(Key::from).collect::<Vec<_>>());
    table.verify().unwrap();
    let counters = table.counters().unwrap();
    assert!(counters.value(Metric::LogBytes).unwrap() - log_before > 2100.0 * 12.0);
    counters.value(Metric::PageReads).unwrap();
    let walked = table.walk().unwrap();
    for (tree, total) in
        walked.trees.iter().map(|tree| &tree.figures).zip([Metric::IndexBytes, Metric::SecondaryIndexBytes])
    {
        assert!(tree.value(Metric::LeafPages).unwrap() > 1.0, "{tree:?}");
        assert!((0.3..1.0).contains(&tree.value(Metric::LeafFill).unwrap()), "{tree:?}");
        assert_eq!(tree.value(Metric::IndexBytes), walked.total.value(total));
    }
    let disk_bytes = crate::engine::Store::disk_bytes(table.store.as_mut()).unwrap().unwrap();
    assert!(disk_bytes as f64 >= walked.total.value(Metric::TotalBytes).unwrap());

    let mut connection = scratch.connect().unwrap();
    let select = format!("SELECT * FROM {}", sql.split(' ').nth(2).unwrap());
    connection.execute(&select).unwrap();
    drop((table, session));
    assert!(connection.execute(&select).is_err());
}

#[test]
#[ignore = "starts a PostgreSQL server"]
fn many_connections_share_a_postgres_scratch_space() {
    exercise("postgres");
}

#[test]
#[ignore = "starts a MySQL or MariaDB server"]
fn many_connections_share_a_mysql_scratch_space() {
    exercise("mysql");
}
