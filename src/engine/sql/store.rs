//! The one store for every table on a SQL server.

use std::cell::{RefCell, RefMut};
use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, bail, ensure};

use super::connection::EachRow;
use super::dialect::Inserter;
use super::probes::Probes;
use super::statements::SqlTables;
use super::{Connection, Dialect, Scratch, Server, ServerError, Statement};
use crate::engine::store::{AlreadyThere, Store, Visit};
use crate::id::Key;
use crate::support::interrupt;
use crate::trial::{
    ColumnType, Figures, Observations, Observed, Operation, Row, RowValues, Scan, Schema, TreeKind, Trial, Value,
};

/// A scratch space with one connection, which its tables share.
pub(crate) struct SqlSession {
    connection: RefCell<Connection>,
    probes: Box<dyn Probes>,
    /// Dropped last, when the connection holds no locks.
    pub scratch: Scratch,
}

impl SqlSession {
    pub(crate) fn new(server: &Server) -> anyhow::Result<Rc<Self>> {
        let scratch = Scratch::new(server)?;
        let mut connection = scratch.connect()?;
        connection.execute(server.dialect().facts().session_settings)?;
        let probes = server.dialect().probes(&scratch, &mut connection)?;
        Ok(Rc::new(Self { connection: connection.into(), probes, scratch }))
    }

    pub(crate) fn server(&self) -> &Server {
        self.scratch.server()
    }

    /// Drop this borrow before calling any of the session's stores, since they borrow the connection too.
    pub(crate) fn connection(&self) -> RefMut<'_, Connection> {
        self.connection.borrow_mut()
    }
}

pub(crate) struct SqlStore {
    pub tables: SqlTables,
    dialect: Dialect,
    inserter: Box<dyn Inserter>,
    /// The start of every read.
    select: String,
    lookup: Statement,
    /// The scans that have been prepared, each with zero for its leading value, which is a parameter.
    scans: Vec<(Scan, Statement)>,
    /// Dropped last, since the statements are prepared on its connection.
    session: Rc<SqlSession>,
}

impl SqlStore {
    /// `assignment` follows the key's type where the server is to assign the key.
    pub(crate) fn create(session: &Rc<SqlSession>, trial: &Trial, assignment: Option<&str>) -> anyhow::Result<Self> {
        let dialect = session.server().dialect();
        let mut tables = SqlTables::new(trial, &dialect.facts().table_rules, dialect);
        tables.assignment = assignment.map(str::to_owned);
        for column in &tables.tables[0].columns {
            if let ColumnType::Key { encoding, .. } = column.data_type {
                dialect.check_encoding(session.server(), encoding)?;
            }
        }
        for number in 0..tables.tables.len() {
            dialect.create_table(session, &mut tables).with_context(|| tables.creation_failure(number))?;
        }
        let (select, connection) = (tables.select_keys(), &mut *session.connection());
        Ok(Self {
            inserter: dialect.inserter(connection, &tables)?,
            lookup: connection.prepare(&format!("{select} WHERE {} = {}", Schema::KEY, dialect.placeholder(1)))?,
            tables,
            dialect,
            select,
            scans: Vec::new(),
            session: session.clone(),
        })
    }

    /// An `INSERT` of one row into idbench's own table, for other connections to prepare. A key that the server assigns
    /// has no parameter.
    pub(crate) fn single_insert(&self) -> String {
        let is_assigned = self.tables.assignment.is_some();
        let [default, returning] = self.dialect.facts().assigned_key.map(|sql| is_assigned.then_some(sql));
        let parameters = (1..=self.tables.tables[0].columns.len() - usize::from(is_assigned))
            .map(|number| self.dialect.placeholder(number));
        let values: Vec<String> = default.map(str::to_owned).into_iter().chain(parameters).collect();
        format!("INSERT INTO {} VALUES ({}){}", self.tables.names[0], values.join(", "), returning.unwrap_or_default())
    }

    /// Frees the tables' room in the cache. Their dirty pages are never written, so the next count of writes is low.
    pub(crate) fn drop_tables(&self) -> anyhow::Result<()> {
        let mut children_first = self.tables.names.iter().rev();
        children_first.try_for_each(|name| self.session.connection().execute(&format!("DROP TABLE {name}")))
    }

    /// Runs inserts, or one read. `is_alone` says that no transaction is open.
    fn run(
        &mut self,
        operations: &[Operation],
        is_alone: bool,
        values: &RowValues,
        visit: Visit<'_>,
    ) -> anyhow::Result<()> {
        let (encoding, mut buffer) = (self.tables.encoding, Vec::new());
        let (statement, parameter) = match operations[0] {
            Operation::Update { .. }
            | Operation::Read { .. }
            | Operation::Delete(_)
            | Operation::DropPartition(_)
            | Operation::Clean { .. } => anyhow::bail!("this engine takes only inserts and reads by key"),
            Operation::Insert(_) => {
                let rows: Vec<&Row> = operations.iter().filter_map(Operation::inserted).collect();
                return self.inserter.insert(&mut self.session.connection(), &self.tables, &rows, values, is_alone);
            }
            Operation::Get(ref key) => (self.lookup.clone(), Some(values.key(key, &mut buffer))),
            Operation::Scan(Scan::LastInIndex { index, leading: Some(value), rows }) => {
                (self.prepare(Scan::LastInIndex { index, leading: Some(0), rows })?, Some(Value::Int(value.into())))
            }
            Operation::Scan(scan) => (self.prepare(scan)?, None),
        };
        let each_row = |row: &[Value<'_>]| visit(encoding.decode(row.first())?, &row[1..]);
        self.session.connection().run(&statement, parameter.as_slice(), each_row)
    }

    /// The first time, it checks that a backward scan's plan follows the index and does not sort.
    fn prepare(&mut self, scan: Scan) -> anyhow::Result<Statement> {
        if let Some((_, statement)) = self.scans.iter().find(|(known, _)| *known == scan) {
            return Ok(statement.clone());
        }
        let (sql, index) = self.scan_sql(scan, &self.dialect.placeholder(1))?;
        let mut connection = self.session.connection();
        if let Some(index) = index {
            let plan = connection.rows(&format!("EXPLAIN {}", self.scan_sql(scan, "0")?.0))?.concat().join(" ");
            let sorts = plan.contains("Sort") || plan.contains("filesort");
            ensure!(plan.contains(&index) && !sorts, "the server would not read the newest rows along the index");
        }
        let statement = connection.prepare(&sql)?;
        self.scans.push((scan, statement.clone()));
        Ok(statement)
    }

    /// The query, and the index that it must follow. `value` stands for the scan's leading value.
    fn scan_sql(&self, scan: Scan, value: &str) -> anyhow::Result<(String, Option<String>)> {
        let (tree, leading, last, rows) = match scan {
            Scan::All => return Ok((format!("{} ORDER BY {}", self.select, Schema::KEY), None)),
            Scan::Last(rows) => (TreeKind::Primary, None, Schema::KEY.to_owned(), rows),
            Scan::LastInIndex { index, leading, rows } => {
                let parts = &self.tables.tables[0].indexes.get(index).context("the table has no such index")?.columns;
                let [first, last] = [0, parts.len() - 1].map(|part| self.tables.column_name(0, parts[part].column));
                (TreeKind::Secondary(index), leading.map(|_| first), last, rows)
            }
        };
        let index = self.dialect.index_name(&self.tables.names[0], tree);
        let order = self.dialect.backward_scan(&index, leading.as_deref().map(|column| (column, value)), &last);
        Ok((format!("{} {order} LIMIT {rows}", self.select), Some(index)))
    }

    fn transact(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let runs: Vec<&[Operation]> = operations.chunk_by(|a, b| a.inserted().and(b.inserted()).is_some()).collect();
        let outcome = if let [only] = runs[..] {
            self.run(only, true, values, visit)
        } else {
            self.session.connection().execute("BEGIN")?;
            let outcome = runs.into_iter().try_for_each(|run| {
                interrupt::check()?;
                self.run(run, false, values, visit)
            });
            outcome.and_then(|()| self.session.connection().execute("COMMIT"))
        };
        if outcome.as_ref().is_err_and(|error| ServerError::refusal(error).is_some()) {
            self.session.connection().execute("ROLLBACK")?;
        }
        outcome
    }

    /// A server refuses a whole batch, and says which key it was only in prose.
    fn find_duplicate(&mut self, operations: &[Operation], values: &RowValues) -> anyhow::Result<Option<usize>> {
        let lookups: Vec<_> =
            operations.iter().filter_map(Operation::inserted).map(|row| Operation::Get(row.key.clone())).collect();
        let mut seen: HashSet<Key> = HashSet::new();
        self.transact(&lookups, values, &mut |key, _| {
            seen.insert(key);
            Ok(())
        })?;
        Ok(operations.iter().position(|it| it.inserted().is_some_and(|row| !seen.insert(row.key.clone()))))
    }
}

impl Store for SqlStore {
    fn version(&self) -> String {
        self.session.server().engine_version()
    }

    fn durability(&self) -> String {
        self.session.server().durability(": its cache was not set, and server-wide counts include its other work")
    }

    fn execute(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let outcome = self.transact(operations, values, visit);
        if !outcome.as_ref().is_err_and(ServerError::is_duplicate_key) {
            return outcome;
        }
        if self.tables.is_declared {
            return outcome.with_context(|| self.tables.repeated_value(0..self.tables.tables.len()));
        }
        self.find_duplicate(operations, values)?.map_or(outcome, |position| bail!(AlreadyThere(position)))
    }

    fn read_table(&mut self, table: usize, each: EachRow<'_>) -> anyhow::Result<()> {
        let mut connection = self.session.connection();
        let statement = connection.prepare(&self.tables.select_all(table))?;
        connection.run(&statement, &[], each)
    }

    fn counters(&mut self) -> anyhow::Result<Figures> {
        self.session.probes.counters(&mut self.session.connection(), &self.tables)
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Observed<u64>> {
        self.session.probes.disk_bytes(&mut self.session.connection(), &self.tables)
    }

    fn walk(&mut self, rows: u64) -> anyhow::Result<Observations> {
        self.session.probes.walk(&mut self.session.connection(), &self.tables, rows)
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        self.session.server().explain(error)
    }

    fn checkpoint(&mut self) -> anyhow::Result<()> {
        self.session.probes.checkpoint(&mut self.session.connection())
    }
}
