//! `ALTER TABLE`, as dumps and migrations use it.

use sqlparser::tokenizer::Token;

use super::constraint::starts_constraint;
use super::cursor::Cursor;
use super::definition::same;
use super::reader::Reader;
use super::{ColumnDefault, Dialect};
use crate::trial::Table;

/// The first words of the actions that at most set a table's options.
const OPTIONS: &str = "SET RESET OWNER ENABLE DISABLE FORCE NO NOT OF INHERIT CLUSTER REPLICA VALIDATE ENGINE CONVERT \
    DEFAULT CHARACTER CHARSET COLLATE COMMENT AUTO_INCREMENT ROW_FORMAT KEY_BLOCK_SIZE ALGORITHM LOCK ORDER PARTITION \
    COMPRESSION PAGE_COMPRESSED REMOVE REORGANIZE TRUNCATE STATS_PERSISTENT STATS_AUTO_RECALC STATS_SAMPLE_PAGES";

impl Reader<'_> {
    /// Reads on from the table's name.
    pub(super) fn alter_table(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        cursor.eat_token(&Token::Mul);
        cursor.list().into_iter().try_for_each(|action| self.action(action))
    }

    fn action(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        const IDLE: &[&str] = &[
            "ADD PARTITION",
            "DROP PARTITION",
            "DROP CHECK",
            "ALTER CONSTRAINT",
            "ALTER CHECK",
            "ALTER INDEX",
            "RENAME TO",
            "RENAME AS",
        ];
        let line = cursor.line();
        if cursor.sees_any(IDLE) {
            Ok(())
        } else if cursor.eat("ADD") {
            self.add(cursor)
        } else if cursor.eat("DROP") {
            self.drop(cursor)
        } else if cursor.eat_any(&["ALTER COLUMN", "ALTER"]) {
            self.alter_column(cursor)
        } else if cursor.sees_any(&["MODIFY", "CHANGE"]) {
            self.redefine(cursor)
        } else if cursor.eat_any(&["RENAME INDEX", "RENAME KEY", "RENAME CONSTRAINT"]) {
            let (old, new) = renaming(cursor)?;
            let indexes = self.table.indexes.iter_mut().map(|index| &mut index.name);
            let names = indexes.chain(self.table.references.iter_mut().map(|reference| &mut reference.name));
            names.filter(|name| same(name, &old)).for_each(|name| name.clone_from(&new));
            Ok(())
        } else if cursor.eat_any(&["RENAME COLUMN", "RENAME"]) {
            let (old, new) = renaming(cursor)?;
            self.table.find(&old, line).map(|column| self.table.rename_column(column, &new))
        } else if OPTIONS.split_whitespace().any(|word| cursor.sees(word)) {
            self.table_options(cursor)
        } else {
            Err(cursor.unexpected("an action such as ADD, ALTER or DROP"))
        }
    }

    fn add(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        cursor.eat("COLUMN");
        let yields = cursor.eat("IF NOT EXISTS");
        if let Some(group) = cursor.group() {
            return group.list().into_iter().try_for_each(|element| self.element(element));
        }
        let (mut name, count) = (cursor, self.table.columns.len());
        if yields && !starts_constraint(cursor) && self.table.position(&name.name()?).is_some() {
            return Ok(());
        }
        self.element(cursor)?;
        if self.table.columns.len() > count { self.place(count, name) } else { Ok(()) }
    }

    /// Moves a column to where its definition's `FIRST` or `AFTER` says.
    fn place(&mut self, column: usize, mut definition: Cursor<'_>) -> anyhow::Result<()> {
        definition.skip(1);
        let (mut first, line) = (definition, definition.line());
        let place = if definition.seek("AFTER") {
            let before = self.table.find(&definition.name()?, line)?;
            before + usize::from(before < column)
        } else if first.seek("FIRST") {
            0
        } else {
            column
        };
        let moved = self.table.columns.remove(column);
        self.table.columns.insert(place, moved);
        Ok(())
    }

    fn drop(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let line = cursor.line();
        let [is_index, is_reference] = [cursor.sees_any(&["INDEX", "KEY"]), cursor.sees("FOREIGN KEY")];
        if cursor.eat("PRIMARY KEY") {
            self.table.indexes.retain(|index| !index.is_primary);
        } else if cursor.peek(1).is_some() && cursor.eat_any(&["CONSTRAINT", "FOREIGN KEY", "INDEX", "KEY"]) {
            cursor.eat("IF EXISTS");
            let name = cursor.name()?;
            // PostgreSQL names a primary key that was declared without a name.
            let is_primary = name.ends_with("_pkey");
            self.table
                .indexes
                .retain(|it| is_reference || !(same(&it.name, &name) || (is_primary && it.name == Table::PRIMARY)));
            self.table.references.retain(|reference| is_index || !same(&reference.name, &name));
        } else {
            cursor.eat("COLUMN");
            let (may_be_gone, name) = (cursor.eat("IF EXISTS"), cursor.name()?);
            if !may_be_gone || self.table.position(&name).is_some() {
                self.table.drop_column(self.table.find(&name, line)?, cursor.dialect == Dialect::Mysql);
            }
        }
        cursor.eat_any(&["CASCADE", "RESTRICT"]);
        cursor.finish()
    }

    fn alter_column(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let (line, name) = (cursor.line(), cursor.name()?);
        if self.table.columns.is_empty() {
            // A partition's columns are its table's.
            return Ok(());
        }
        let at = self.table.find(&name, line)?;
        if cursor.eat_any(&["SET DATA TYPE", "TYPE"]) {
            self.table.columns[at].declared = self.data_type(&mut cursor)?;
            return Ok(());
        }
        let column = &mut self.table.columns[at];
        if cursor.sees_any(&["SET NOT NULL", "DROP NOT NULL"]) {
            column.is_nullable = cursor.sees("DROP");
        } else if cursor.sees("SET DEFAULT") {
            cursor.skip(1);
            column.read_default(&mut cursor)?;
            cursor.finish()?;
        } else if cursor.sees_any(&["DROP DEFAULT", "DROP IDENTITY"]) {
            column.default = ColumnDefault::None;
        } else if cursor.sees("ADD GENERATED") {
            column.default = ColumnDefault::Counter;
        } else if !cursor.sees_any(&["SET", "RESET", "DROP", "RESTART", "OPTIONS"]) {
            return Err(cursor.unexpected("SET, DROP or TYPE"));
        }
        Ok(())
    }

    /// MySQL's `MODIFY` and `CHANGE`, which give a column's whole definition again.
    fn redefine(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        let (line, renames) = (cursor.line(), cursor.sees("CHANGE"));
        cursor.skip(1);
        while cursor.eat_any(&["COLUMN", "IF EXISTS"]) {}
        let mut after_name = cursor;
        let at = self.table.find(&after_name.name()?, line)?;
        let definition = if renames { after_name } else { cursor };
        let mut column = self.column(definition)?;
        self.table.rename_column(at, &column.name);
        column.former_names = std::mem::take(&mut self.table.columns[at].former_names);
        self.table.columns[at] = column;
        self.place(at, definition)
    }
}

/// `old TO new`.
fn renaming(mut cursor: Cursor<'_>) -> anyhow::Result<(String, String)> {
    let old = cursor.name()?;
    if cursor.eat("TO") { Ok((old, cursor.name()?)) } else { Err(cursor.unexpected("TO")) }
}
