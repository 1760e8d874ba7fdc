//! Applies one table's statements in their order, to give its definition.

use std::cell::Cell;

use anyhow::{Context, bail, ensure};

use super::catalog::{open_index, open_statement, open_table, schema_key};
use super::create::fill_factor;
use super::cursor::{Cursor, Name, Tokens};
use super::definition::same;
use super::script::mentions;
use super::{Catalog, IndexDefinition, TableDefinition, TableId};
use crate::ddl::limits;

pub(super) struct Reader<'a> {
    pub catalog: &'a Catalog,
    /// The table's name in the end, and in the statement that is being read.
    pub name: &'a Name,
    pub present_name: String,
    pub table: TableDefinition,
    /// The position of the statement that is being read.
    pub at: usize,
    /// The lists of values that `CHECK` constraints allow, by column.
    pub allowed: Vec<(String, Vec<String>)>,
    /// How many other tables have been read for their columns. A script could have two tables copy each other.
    copies: &'a Cell<usize>,
}

impl Catalog {
    /// A partitioned table also gets what one of its partitions declares, as older schemas index only those.
    pub(crate) fn definition(&self, table: TableId) -> anyhow::Result<TableDefinition> {
        let copies = Cell::new(0);
        let mut definition = self.read(table, &copies)?;
        let weight = |&part: &TableId| {
            let changes = &self.tables[part].changes;
            (changes.iter().any(|&at| mentions(&self.statements[at].text, "references")), changes.len())
        };
        let parts = self.created().filter(|&part| part != table && self.whole(part) == table);
        if let Some(part) = parts.max_by_key(weight).filter(|part| weight(part).1 > 0) {
            let mut own = self.read(part, &copies)?;
            let before = (definition.indexes.len(), definition.references.len());
            for index in own.indexes {
                let is_copy = |it: &IndexDefinition| {
                    (it.is_primary && index.is_primary) || (&it.parts, &it.filter) == (&index.parts, &index.filter)
                };
                if !definition.indexes.iter().any(is_copy) {
                    definition.indexes.push(index);
                }
            }
            own.references.retain(|new| definition.references.iter().all(|old| old.columns != new.columns));
            definition.references.extend(own.references);
            if before != (definition.indexes.len(), definition.references.len()) {
                definition.sample_partition = Some(self.name(part).name.clone());
                definition.sources.extend(own.sources);
                definition.sources.extend(self.tables[part].partition_of.map(|(_, at)| at));
            }
        }
        Ok(definition)
    }

    fn read(&self, table: TableId, copies: &Cell<usize>) -> anyhow::Result<TableDefinition> {
        let entry = &self.tables[table];
        let creation = match entry.creations[..] {
            [only] => only,
            [first, second, ..] => bail!(
                "line {}: the table was already created at line {}; keep one of the two",
                self.statements[second].line,
                self.statements[first].line
            ),
            [] => bail!("there is no CREATE TABLE for {}; add it", entry.name),
        };
        let mut changes = entry.changes.clone();
        changes.extend(self.index_changes.iter().filter(|&&at| at > creation));
        changes.sort_unstable();
        changes.dedup();
        let (table, allowed) = (TableDefinition::default(), Vec::new());
        let mut reader = Reader {
            catalog: self,
            name: &entry.name,
            present_name: String::new(),
            table,
            at: creation,
            allowed,
            copies,
        };
        for at in [creation].into_iter().chain(changes) {
            reader.at = at;
            let is_applied = if self.index_changes.binary_search(&at).is_ok() {
                let tokens = Tokens::of(&self.statements[at], self.dialect);
                tokens.and_then(|tokens| reader.change_index(tokens.cursor())).unwrap_or(false)
            } else {
                reader.apply(Tokens::of(&self.statements[at], self.dialect)?.cursor()).map(|()| true)?
            };
            reader.table.sources.extend(is_applied.then_some(at));
            limits::check_table(reader.table.columns.len(), reader.table.indexes.len(), self.statements[at].line)?;
        }
        let Reader { mut table, allowed, .. } = reader;
        for (column, values) in allowed {
            table.position(&column).into_iter().for_each(|at| table.columns[at].declared.labels.clone_from(&values));
        }
        Ok(table)
    }
}

impl Reader<'_> {
    fn apply(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let (opening, line) = (cursor, cursor.line());
        open_statement(&mut cursor);
        if opening.sees("RENAME") {
            Ok(())
        } else if cursor.eat("TABLE") {
            self.present_name = open_table(&mut cursor)?.name;
            if opening.sees("CREATE UNLOGGED") {
                self.table.uncosted.push("UNLOGGED".to_owned());
            }
            if opening.sees("CREATE") { self.create_table(cursor) } else { self.alter_table(cursor) }
        } else {
            let mut index = IndexDefinition { line, is_unique: cursor.eat("UNIQUE"), ..IndexDefinition::default() };
            if !cursor.sees("INDEX") {
                index.set_method(&cursor.name()?, cursor.dialect);
            }
            cursor.skip(1);
            index.name = open_index(&mut cursor)?.unwrap_or_default();
            self.present_name = cursor.qualified_name()?.name;
            self.index_body(&mut cursor, index)?;
            cursor.finish()
        }
    }

    /// Gives whether the statement was about one of this table's indexes.
    fn change_index(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<bool> {
        let drops = cursor.sees("DROP");
        cursor.skip(2);
        while cursor.eat_any(&["CONCURRENTLY", "IF EXISTS"]) {}
        let mut is_applied = false;
        for mut item in cursor.list() {
            let Name { schema, name } = item.qualified_name()?;
            let is_elsewhere = (item.eat("ON") && !self.is_named(&item.qualified_name()?))
                || schema.is_some_and(|it| schema_key(Some(&it)) != schema_key(self.name.schema.as_deref()));
            match self.table.indexes.iter().position(|index| same(&index.name, &name)).filter(|_| !is_elsewhere) {
                Some(index) if drops => _ = self.table.indexes.remove(index),
                Some(index) if item.eat("RENAME TO") => self.table.indexes[index].name = item.name()?,
                Some(index) if item.eat("SET") => {
                    let index = &mut self.table.indexes[index];
                    index.fill_factor = fill_factor(&mut item)?.or(index.fill_factor);
                }
                _ => continue,
            }
            is_applied = true;
        }
        Ok(is_applied)
    }

    fn is_named(&self, name: &Name) -> bool {
        self.catalog.find(name, self.at).is_some_and(|table| self.catalog.name(table) == self.name)
    }

    /// The definition of the table whose name comes next, for `LIKE` and `INHERITS`.
    pub(super) fn other_table(&mut self, cursor: &mut Cursor<'_>) -> anyhow::Result<TableDefinition> {
        let (line, name) = (cursor.line(), cursor.qualified_name()?);
        let missing = || format!("line {line}: the columns come from {name}, which is not created here; add it");
        let other = self.catalog.find(&name, self.at).with_context(missing)?;
        self.copies.set(self.copies.get() + 1);
        ensure!(
            self.copies.get() <= limits::NESTING,
            "line {line}: the columns come through more than {} other tables; write them out",
            limits::NESTING
        );
        let other = self.catalog.read(other, self.copies)?;
        self.table.sources.extend(&other.sources);
        Ok(other)
    }
}
