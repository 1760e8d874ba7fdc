//! The one store for every table on a SQL server.

use std::cell::{RefCell, RefMut};
use std::collections::HashSet;
use std::rc::Rc;

use anyhow::{Context, bail, ensure};

use super::dialect::BulkInsert;
use super::probes::{Probes, SqlTable};
use super::{Connection, Dialect, Scratch, Server, ServerError, Statement};
use crate::engine::store::{AlreadyThere, Store, Visit};
use crate::id::Key;
use crate::support::interrupt;
use crate::trial::{
    Figures, Index, Observations, Observed, Operation, Row, RowValues, Scan, Schema, TreeKind, Trial, Value, Values,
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
        if let Some(settings) = server.dialect().facts().session_settings {
            connection.execute(settings)?;
        }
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
    pub table: SqlTable,
    dialect: Dialect,
    bulk_insert: Box<dyn BulkInsert>,
    /// The start of every read.
    select: String,
    lookup: Statement,
    /// The scans that have been prepared, each with zero for its leading value, which is a parameter.
    scans: Vec<(Scan, Statement)>,
    is_key_assigned: bool,
    /// Dropped last, since the statements are prepared on its connection.
    session: Rc<SqlSession>,
}

impl SqlStore {
    /// `assignment` follows the key's type where the server is to assign the key.
    pub(crate) fn create(session: &Rc<SqlSession>, trial: &Trial, assignment: Option<&str>) -> anyhow::Result<Self> {
        let (Trial { schema, design, .. }, dialect) = (trial, session.server().dialect());
        let encoding = design.encoding_or(dialect.facts().uuid_encodings[0]);
        let (key, key_type) = (Schema::KEY, dialect.key_type(session.server(), encoding)?);
        let mut columns = vec![format!("{key} {key_type} NOT NULL {} PRIMARY KEY", assignment.unwrap_or_default())];
        for column in schema.other_columns() {
            columns.push(format!("{} {} NOT NULL", column.name, dialect.column_type(column.data_type)));
        }
        let indexes: Vec<String> =
            schema.root().indexes.iter().map(|index| column_names(schema, index).join(", ")).collect();

        let name = dialect.create_table(session, &columns.join(", "), &indexes)?;
        let checked =
            schema.other_columns().filter(|column| column.values == Values::HashOfKey).map(|column| &*column.name);
        let select = format!("SELECT {} FROM {name}", [key].into_iter().chain(checked).collect::<Vec<_>>().join(", "));
        let table = SqlTable { name, schema: schema.clone(), encoding, dirty_as_written: false };
        let connection = &mut *session.connection();
        Ok(Self {
            bulk_insert: dialect.bulk_insert(connection, &table)?,
            lookup: connection.prepare(&format!("{select} WHERE {key} = {}", dialect.placeholder(1)))?,
            table,
            dialect,
            select,
            scans: Vec::new(),
            is_key_assigned: assignment.is_some(),
            session: session.clone(),
        })
    }

    /// An `INSERT` of one row, for other connections to prepare. A key that the server assigns has no parameter.
    pub(crate) fn single_insert(&self) -> String {
        let [default, returning] = self.dialect.facts().assigned_key.map(|sql| self.is_key_assigned.then_some(sql));
        let parameters = (1..=self.table.schema.other_columns().count() + usize::from(!self.is_key_assigned))
            .map(|number| self.dialect.placeholder(number));
        let values: Vec<String> = default.map(str::to_owned).into_iter().chain(parameters).collect();
        format!("INSERT INTO {} VALUES ({}){}", self.table.name, values.join(", "), returning.unwrap_or_default())
    }

    /// Frees the table's room in the cache. Its dirty pages are never written, so the next count of writes is low.
    pub(crate) fn drop_table(&self) -> anyhow::Result<()> {
        self.session.connection().execute(&format!("DROP TABLE {}", self.table.name))
    }

    /// Runs one statement: inserts, or one read.
    fn run(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let encoding = self.table.encoding;
        let stored;
        let (statement, parameter) = match operations[0] {
            Operation::Insert(_) => {
                let rows: Vec<&Row> = operations.iter().filter_map(Operation::inserted).collect();
                return self.bulk_insert.insert(&mut self.session.connection(), &rows, values);
            }
            Operation::Get(ref key) => {
                stored = encoding.encode(key);
                (self.lookup.clone(), Some(Value::of_key(&stored)))
            }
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
            Scan::Last(rows) => (TreeKind::Primary, None, Schema::KEY, rows),
            Scan::LastInIndex { index, leading, rows } => {
                let schema = &self.table.schema;
                let columns =
                    column_names(schema, schema.root().indexes.get(index).context("the table has no such index")?);
                (TreeKind::Secondary(index), leading.map(|_| (columns[0], value)), columns[columns.len() - 1], rows)
            }
        };
        let index = self.dialect.index_name(&self.table.name, tree);
        Ok((format!("{} {} LIMIT {rows}", self.select, self.dialect.backward_scan(&index, leading, last)), Some(index)))
    }

    /// Several statements go between `BEGIN` and `COMMIT`. One commits by itself.
    fn transact(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let most_rows = self.bulk_insert.most_rows(self.table.schema.row_bytes());
        let runs = operations.chunk_by(|a, b| a.inserted().and(b.inserted()).is_some());
        let statements: Vec<&[Operation]> = runs.flat_map(|run| run.chunks(most_rows)).collect();
        if let [only] = statements[..] {
            return self.run(only, values, visit);
        }
        self.session.connection().execute("BEGIN")?;
        let outcome = statements.into_iter().try_for_each(|statement| {
            interrupt::check()?;
            self.run(statement, values, visit)
        });
        match &outcome {
            Ok(()) => self.session.connection().execute("COMMIT")?,
            Err(error) if ServerError::refusal(error).is_some() => self.session.connection().execute("ROLLBACK")?,
            Err(_) => {}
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

fn column_names<'a>(schema: &'a Schema, index: &Index) -> Vec<&'a str> {
    index.positions().map(|column| &*schema.root().columns[column].name).collect()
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
        if outcome.as_ref().is_err_and(ServerError::is_duplicate_key)
            && let Some(position) = self.find_duplicate(operations, values)?
        {
            bail!(AlreadyThere(position));
        }
        outcome
    }

    fn counters(&mut self) -> anyhow::Result<Figures> {
        self.session.probes.counters(&mut self.session.connection(), &self.table)
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Observed<u64>> {
        self.session.probes.disk_bytes(&mut self.session.connection(), &self.table.name)
    }

    fn walk(&mut self, rows: u64) -> anyhow::Result<Observations> {
        self.session.probes.walk(&mut self.session.connection(), &self.table, rows)
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        self.session.server().explain(error)
    }

    fn checkpoint(&mut self) -> anyhow::Result<()> {
        self.session.probes.checkpoint(&mut self.session.connection())
    }
}
