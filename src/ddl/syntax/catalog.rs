//! A script's statements, filed under the table or type that each is about.

use std::collections::HashMap;

use anyhow::ensure;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::cursor::{Cursor, Name, Tokens};
use super::script::{self, Statement, mentions};

pub(crate) type TableId = usize;

/// Statements are given by their positions in the script.
pub(crate) struct Catalog {
    pub dialect: Dialect,
    pub(super) statements: Vec<Statement>,
    pub(super) tables: Vec<Entry>,
    /// By their present and former names, in lower case.
    by_name: HashMap<String, Vec<TableId>>,
    /// Those that define or extend each enum and domain, by its name in lower case.
    pub(super) types: HashMap<String, Vec<usize>>,
    /// Those that drop or alter an index. They need not name its table.
    pub(super) index_changes: Vec<usize>,
    /// Each `USE` and `SET search_path`, with the schema that unqualified names then have.
    scopes: Vec<(usize, String)>,
    /// Those that seem to be about a table or an index, but whose opening words cannot be read.
    pub(super) garbled: Vec<usize>,
}

pub(super) struct Entry {
    pub name: Name,
    /// More than one is an error, if the table matters.
    pub creations: Vec<usize>,
    pub changes: Vec<usize>,
    /// The table of which it is a partition, and the statement that says so.
    pub partition_of: Option<(TableId, usize)>,
    is_dropped: bool,
}

/// A schema's name, with every engine's default as the empty one.
pub(super) fn schema_key(schema: Option<&str>) -> String {
    schema.map(str::to_lowercase).filter(|schema| schema != "public" && schema != "main").unwrap_or_default()
}

/// Moves past `CREATE ... INDEX ... ON` to the table's name, and gives the index's name if it has one.
pub(super) fn open_index(cursor: &mut Cursor<'_>) -> anyhow::Result<Option<String>> {
    cursor.eat("CONCURRENTLY");
    cursor.eat("IF NOT EXISTS");
    let name = if cursor.sees("ON") { None } else { Some(cursor.qualified_name()?.name) };
    if cursor.eat("USING") {
        cursor.skip(1);
    }
    if !cursor.eat("ON") {
        return Err(cursor.unexpected("ON"));
    }
    cursor.eat("ONLY");
    Ok(name)
}

/// Moves past `CREATE` or `ALTER` and the words that say nothing about the thing itself.
pub(super) fn open_statement(cursor: &mut Cursor<'_>) {
    cursor.skip(1);
    while cursor.eat_any(&["OR REPLACE", "UNLOGGED", "ONLINE", "IGNORE"]) {}
}

/// The name after `TABLE`.
pub(super) fn open_table(cursor: &mut Cursor<'_>) -> anyhow::Result<Name> {
    while cursor.eat_any(&["IF NOT EXISTS", "IF EXISTS", "ONLY"]) {}
    cursor.qualified_name()
}

/// Whether a definition comes after something that is not SQL, such as a line number, a heading or a colour code.
fn hides_a_definition(text: &str) -> bool {
    let start = text.chars().take(200).take_while(|c| !"'$(".contains(*c)).collect::<String>().to_ascii_uppercase();
    let start = start.split_whitespace().collect::<Vec<_>>().join(" ").replace("SHOW CREATE", "");
    ["CREATE TABLE", "CREATE INDEX", "CREATE UNIQUE INDEX", "ALTER TABLE"].iter().any(|words| start.contains(words))
}

impl Catalog {
    pub(crate) fn new(sql: &str, dialect: Dialect) -> anyhow::Result<Self> {
        let statements = script::split(sql, dialect)?;
        let (by_name, types) = (HashMap::new(), HashMap::new());
        let (tables, index_changes, scopes, garbled) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut catalog = Self { dialect, statements, tables, by_name, types, index_changes, scopes, garbled };
        for at in 0..catalog.statements.len() {
            let text = &catalog.statements[at].text;
            let starts = |start: &&str| text.get(..2).is_some_and(|it| it.eq_ignore_ascii_case(&start[..2]));
            // Two letters are enough to pass over rows of data quickly, and still to notice a misspelt verb.
            if ["CREATE", "ALTER", "DROP", "RENAME", "USE", "SET"].iter().any(starts) {
                let tokens = Tokens::opening(text, dialect);
                if catalog.file(at, tokens.cursor()).is_err() {
                    catalog.garbled.push(at);
                }
            } else if hides_a_definition(text) {
                catalog.garbled.push(at);
            }
        }
        Ok(catalog)
    }

    fn file(&mut self, at: usize, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let opening = cursor;
        let (creates, alters) = (cursor.sees("CREATE"), cursor.sees("ALTER"));
        if cursor.eat_any(&["USE", "SET search_path"]) {
            _ = cursor.eat("TO") || cursor.eat_token(&Token::Eq);
            let first = cursor.list().into_iter().filter_map(|mut it| it.name().ok()).find(|name| name != "$user");
            self.scopes.push((at, first.unwrap_or_default()));
        } else if cursor.eat("DROP TABLE") {
            for mut item in cursor.list() {
                if let Some(table) = self.find(&open_table(&mut item)?, at) {
                    self.tables[table].is_dropped = true;
                }
            }
        } else if cursor.eat("RENAME TABLE") {
            for mut item in cursor.list() {
                let table = self.change(&item.qualified_name()?, at);
                item.eat("TO");
                self.rename(table, item.qualified_name()?);
            }
        } else if cursor.sees_any(&["DROP INDEX", "ALTER INDEX"]) {
            self.index_changes.push(at);
        } else if !cursor.sees_any(&["DROP", "RENAME", "SET", "REINDEX", "REPAIR", "SELECT"]) {
            open_statement(&mut cursor);
            if creates && cursor.eat("TABLE") {
                self.create(at, cursor, opening.sees("CREATE OR REPLACE"))?;
            } else if alters && cursor.eat("TABLE") {
                self.alter(at, cursor)?;
            } else if creates
                && cursor.eat_any(&["INDEX", "UNIQUE INDEX", "FULLTEXT INDEX", "SPATIAL INDEX", "VECTOR INDEX"])
            {
                open_index(&mut cursor)?;
                self.change(&cursor.qualified_name()?, at);
            } else if cursor.eat_any(&["TYPE", "DOMAIN"]) {
                let name = cursor.qualified_name()?.name.to_lowercase();
                if creates || cursor.sees("ADD VALUE") {
                    self.types.entry(name).or_default().push(at);
                }
            } else if !cursor.sees_any(&["VIRTUAL", "FOREIGN", "TEMP", "TEMPORARY"]) {
                let is_misspelt = |cursor: Cursor<'_>| cursor.sees_any(&["TABLE", "INDEX", "UNIQUE"]);
                let first = cursor;
                cursor.skip(1);
                ensure!(!is_misspelt(first) && !is_misspelt(cursor));
            }
        }
        Ok(())
    }

    fn create(&mut self, at: usize, mut cursor: Cursor<'_>, replaces: bool) -> anyhow::Result<()> {
        let yields = cursor.sees("IF NOT EXISTS");
        let name = open_table(&mut cursor)?;
        let is_same = |entry: &Entry| {
            let is_folded = self.dialect != Dialect::Postgres && entry.name.name.eq_ignore_ascii_case(&name.name);
            (entry.name.name == name.name || is_folded) && self.is_in_schema(entry, &name, at)
        };
        let table = self.find(&name, at).filter(|&table| is_same(&self.tables[table]));
        let table = table.unwrap_or_else(|| self.add(&name, at));
        let entry = &mut self.tables[table];
        if entry.creations.is_empty() || replaces {
            // A dump may open by dropping what it is about to create.
            entry.changes.retain(|&it| !replaces && !mentions(&self.statements[it].text, "drop"));
            entry.creations = vec![at];
        } else if !yields {
            entry.creations.push(at);
        }
        if cursor.eat("PARTITION OF") {
            self.tables[table].partition_of = self.find(&cursor.qualified_name()?, at).map(|whole| (whole, at));
        }
        Ok(())
    }

    fn alter(&mut self, at: usize, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let name = open_table(&mut cursor)?;
        let attaches = cursor.sees("ATTACH");
        if cursor.eat_any(&["ATTACH PARTITION", "DETACH PARTITION"]) {
            if let (Some(whole), Some(part)) = (self.find(&name, at), self.find(&cursor.qualified_name()?, at)) {
                self.tables[part].partition_of = attaches.then_some((whole, at));
            }
        } else if !cursor.sees("OWNER TO") {
            let table = self.change(&name, at);
            if cursor.eat_any(&["RENAME TO", "RENAME AS"]) {
                self.rename(table, cursor.qualified_name()?);
            } else if cursor.eat("SET SCHEMA") {
                self.tables[table].name.schema = Some(cursor.name()?);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Name, at: usize) -> TableId {
        let schema = name.schema.clone().or_else(|| self.scope(at).map(|(_, schema)| schema.clone()));
        let name = Name { schema: schema.filter(|schema| !schema.is_empty()), name: name.name.clone() };
        self.by_name.entry(name.name.to_lowercase()).or_default().push(self.tables.len());
        let (creations, changes) = (Vec::new(), Vec::new());
        self.tables.push(Entry { name, creations, changes, partition_of: None, is_dropped: false });
        self.tables.len() - 1
    }

    fn change(&mut self, name: &Name, at: usize) -> TableId {
        let table = self.find(name, at).unwrap_or_else(|| self.add(name, at));
        self.tables[table].changes.push(at);
        table
    }

    fn rename(&mut self, table: TableId, Name { schema, name }: Name) {
        self.by_name.entry(name.to_lowercase()).or_default().push(table);
        let old = &mut self.tables[table].name;
        *old = Name { schema: schema.or(old.schema.take()), name };
    }

    pub(super) fn scope(&self, at: usize) -> Option<&(usize, String)> {
        self.scopes[..self.scopes.partition_point(|&(start, _)| start < at)].last()
    }

    fn is_in_schema(&self, entry: &Entry, name: &Name, at: usize) -> bool {
        let schema = name.schema.as_deref().or_else(|| self.scope(at).map(|(_, schema)| schema.as_str()));
        schema_key(entry.name.schema.as_deref()) == schema_key(schema)
    }

    /// The table that the statement at `at` means by `name`. A table still answers to a former name that no other has.
    pub(crate) fn find(&self, name: &Name, at: usize) -> Option<TableId> {
        let likeness = |&table: &TableId| {
            let entry = &self.tables[table];
            let is_in_schema = self.is_in_schema(entry, name, at);
            let may_be = name.schema.is_none() || (self.dialect == Dialect::Mysql && entry.name.schema.is_none());
            let names = (entry.name.name == name.name, entry.name.name.eq_ignore_ascii_case(&name.name));
            (!entry.is_dropped && (is_in_schema || may_be)).then_some(((is_in_schema, names), table))
        };
        self.by_name.get(&name.name.to_lowercase())?.iter().filter_map(likeness).max().map(|(_, table)| table)
    }

    pub(crate) fn created(&self) -> impl Iterator<Item = TableId> {
        (0..self.tables.len()).filter(|&it| !self.tables[it].is_dropped && !self.tables[it].creations.is_empty())
    }

    pub(crate) fn name(&self, table: TableId) -> &Name {
        &self.tables[table].name
    }

    /// The partitioned table that this one is a part of, or else itself.
    pub(crate) fn whole(&self, table: TableId) -> TableId {
        // The count is bounded since a script could attach two tables to each other.
        let wholes = std::iter::successors(Some(table), |&it| self.tables[it].partition_of.map(|(whole, _)| whole));
        wholes.take(16).last().unwrap_or(table)
    }
}
