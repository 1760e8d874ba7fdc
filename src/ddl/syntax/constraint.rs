//! Keys, indexes, foreign keys and checks, wherever they are declared.

use anyhow::{bail, ensure};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::create::fill_factor;
use super::cursor::Cursor;
use super::definition::{IndexPart, same};
use super::reader::Reader;
use super::{Dialect, IndexDefinition, Reference, TermTest, expression};
use crate::ddl::limits::INDEX_COLUMNS;
use crate::support::wording::shorten;
use crate::trial::Table;

/// Words after a constraint or an index that change nothing that is costed.
const IDLE_WORDS: &[&str] = &[
    "NOT DEFERRABLE",
    "DEFERRABLE",
    "INITIALLY DEFERRED",
    "INITIALLY IMMEDIATE",
    "NOT VALID",
    "NOT ENFORCED",
    "ENFORCED",
    "NO INHERIT",
    "NULLS NOT DISTINCT",
    "NULLS DISTINCT",
    "VISIBLE",
    "INVISIBLE",
    "NOT IGNORED",
    "IGNORED",
];
/// The same, each with a value after it.
const IDLE_SETTINGS: &[&str] = &[
    "USING INDEX TABLESPACE",
    "TABLESPACE",
    "ON CONFLICT",
    "WITH PARSER",
    "COMMENT",
    "MATCH",
    "KEY_BLOCK_SIZE",
    "ALGORITHM",
    "LOCK",
];
const INDEX_WORDS: &[&str] = &["KEY", "INDEX"];
const SPECIAL_INDEXES: &[&str] = &["FULLTEXT", "SPATIAL", "VECTOR"];

/// Whether a constraint or an index comes next, and not a column. Outside MySQL, a column may be called `key`.
pub(super) fn starts_constraint(mut cursor: Cursor<'_>) -> bool {
    const CERTAIN: &[&str] =
        &["CONSTRAINT", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK", "EXCLUDE USING", "PERIOD FOR", "NOT NULL"];
    if cursor.sees_any(CERTAIN) {
        return true;
    }
    if !(cursor.eat_any(SPECIAL_INDEXES) | cursor.eat_any(INDEX_WORDS) | cursor.eat("EXCLUDE")) {
        return false;
    }
    cursor.eat("IF NOT EXISTS");
    if !cursor.sees("USING") {
        _ = cursor.name();
    }
    let lists_columns =
        |group: Cursor<'_>| !matches!(group.peek(0), Some(Token::Number(..) | Token::SingleQuotedString(_)));
    cursor.sees("USING") || cursor.group().is_some_and(lists_columns)
}

fn skip_idle(cursor: &mut Cursor<'_>) -> bool {
    let has_value = cursor.eat_any(IDLE_SETTINGS);
    if has_value {
        cursor.eat_token(&Token::Eq);
        cursor.skip(1);
    }
    has_value || cursor.eat_any(IDLE_WORDS)
}

impl Reader<'_> {
    pub(super) fn constraint(&mut self, cursor: &mut Cursor<'_>) -> anyhow::Result<()> {
        let mut index = IndexDefinition { line: cursor.line(), ..IndexDefinition::default() };
        if cursor.eat("CONSTRAINT") && !cursor.sees_any(&["PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK"]) {
            index.name = cursor.name()?;
        }
        if cursor.eat("FOREIGN KEY") {
            cursor.eat("IF NOT EXISTS");
            let name = cursor.name().unwrap_or_default();
            let columns = cursor.names()?;
            return self.reference(cursor, if index.name.is_empty() { name } else { index.name }, columns);
        } else if cursor.eat("CHECK") {
            return self.check(cursor);
        } else if cursor.eat("NOT NULL") {
            let column = self.table.find(&cursor.name()?, index.line)?;
            self.table.columns[column].is_nullable = false;
            while skip_idle(cursor) {}
            return Ok(());
        } else if cursor.sees_any(&["EXCLUDE", "PERIOD FOR"]) {
            index.obstacle = Some("it is an exclusion constraint".to_owned());
            let is_index = cursor.sees("EXCLUDE");
            cursor.skip(usize::MAX);
            return if is_index { self.add_index(index) } else { Ok(()) };
        }
        index.is_primary = cursor.eat("PRIMARY KEY");
        index.is_unique = index.is_primary || cursor.eat("UNIQUE");
        if cursor.sees_any(SPECIAL_INDEXES) {
            index.set_method(&cursor.name()?, cursor.dialect);
        } else if !index.is_unique && !cursor.sees_any(INDEX_WORDS) {
            return Err(cursor.unexpected("PRIMARY KEY, UNIQUE, FOREIGN KEY or CHECK"));
        }
        while cursor.eat_any(&["KEY", "INDEX", "IF NOT EXISTS", "NULLS NOT DISTINCT", "NULLS DISTINCT"]) {}
        if cursor.eat("USING INDEX") {
            return self.promote(cursor, index);
        } else if !cursor.sees("USING") {
            index.name = cursor.name().unwrap_or(index.name);
        }
        self.index_body(cursor, index)
    }

    /// Makes an index that exists into a constraint.
    fn promote(&mut self, cursor: &mut Cursor<'_>, constraint: IndexDefinition) -> anyhow::Result<()> {
        let name = cursor.name()?;
        let Some(at) = self.table.indexes.iter().position(|index| same(&index.name, &name)) else {
            bail!("line {}: there is no index `{name}`; create it first", constraint.line);
        };
        while skip_idle(cursor) {}
        let name = if constraint.name.is_empty() { name } else { constraint.name };
        let index = IndexDefinition { name, is_primary: constraint.is_primary, ..self.table.indexes.remove(at) };
        self.add_index(index)
    }

    /// Reads an index's method, columns and options, and adds it.
    pub(super) fn index_body(&mut self, cursor: &mut Cursor<'_>, mut index: IndexDefinition) -> anyhow::Result<()> {
        if cursor.eat("USING") {
            index.set_method(&cursor.name()?, cursor.dialect);
        }
        for part in cursor.group().ok_or_else(|| cursor.unexpected("columns in brackets"))?.list() {
            if index.obstacle.is_none() {
                index.read_part(part)?;
            }
        }
        index.read_options(cursor)?;
        self.add_index(index)
    }

    pub(super) fn add_index(&mut self, mut index: IndexDefinition) -> anyhow::Result<()> {
        let (line, indexes) = (index.line, &mut self.table.indexes);
        ensure!(
            index.parts.len() + index.included.len() <= INDEX_COLUMNS,
            "line {line}: an index has more than {INDEX_COLUMNS} columns; remove some"
        );
        if let Some(first) = indexes.iter().find(|other| other.is_primary && index.is_primary) {
            ensure!(first.parts == index.parts, "line {line}: line {} gave another primary key; keep one", first.line);
            return Ok(());
        }
        let is_taken = |name: &str| indexes.iter().any(|other| same(&other.name, name));
        if index.name.is_empty() {
            // Each engine's own choice of name, by which a later statement may drop the index.
            let columns: Vec<&str> = index.parts.iter().map(|part| part.column.as_str()).collect();
            let stem = match (self.catalog.dialect, columns.first()) {
                _ if index.is_primary => Table::PRIMARY.to_owned(),
                (Dialect::Mysql, Some(&first)) => first.to_owned(),
                _ => [&[self.present_name.as_str()], &columns[..], &[if index.is_unique { "key" } else { "idx" }]]
                    .concat()
                    .join("_"),
            };
            let mut names = [stem.clone()].into_iter().chain((2..indexes.len() + 3).map(|it| format!("{stem}_{it}")));
            index.name = names.find(|name| !is_taken(name)).unwrap_or_default();
        } else if let Some(first) = indexes.iter().find(|other| same(&other.name, &index.name)) {
            // The engine keeps the first, whether or not the statement says `IF NOT EXISTS`.
            if (&first.parts, &first.included, &first.filter) == (&index.parts, &index.included, &index.filter) {
                return Ok(());
            }
            index.obstacle = Some(format!("line {line} gives it the name of another, from line {}", first.line));
        }
        indexes.push(index);
        Ok(())
    }

    /// Reads on from `REFERENCES`.
    pub(super) fn reference(
        &mut self,
        cursor: &mut Cursor<'_>,
        name: String,
        columns: Vec<String>,
    ) -> anyhow::Result<()> {
        let line = cursor.line();
        if !cursor.eat("REFERENCES") {
            return Err(cursor.unexpected("REFERENCES"));
        }
        let table = cursor.qualified_name()?;
        let referenced = if cursor.peek(0) == Some(&Token::LParen) { cursor.names()? } else { Vec::new() };
        loop {
            if cursor.eat_any(&["ON DELETE", "ON UPDATE"]) {
                if !cursor.eat_any(&["CASCADE", "RESTRICT", "NO ACTION", "SET NULL", "SET DEFAULT"]) {
                    return Err(cursor.unexpected("an action such as CASCADE"));
                }
                cursor.group();
            } else if !skip_idle(cursor) {
                break;
            }
        }
        let name = if name.is_empty() { format!("{}_{}_fkey", self.present_name, columns.join("_")) } else { name };
        self.table.references.push(Reference { name, line, columns, table, statement: self.at, referenced });
        Ok(())
    }

    /// A check matters only where it lists a column's values, so one that cannot be parsed is passed over.
    pub(super) fn check(&mut self, cursor: &mut Cursor<'_>) -> anyhow::Result<()> {
        let mut condition = cursor.group().ok_or_else(|| cursor.unexpected("a condition in brackets"))?;
        for term in condition.parse(Parser::parse_expr).iter().flat_map(expression::terms) {
            if let TermTest::Among { values, is_negated: false, .. } = term.test {
                self.allowed.push((term.column, values));
            }
        }
        while skip_idle(cursor) {}
        Ok(())
    }
}

impl IndexDefinition {
    /// InnoDB makes a B-tree even where a hash is asked for.
    pub(super) fn set_method(&mut self, method: &str, dialect: Dialect) {
        if !(same(method, "btree") || (dialect == Dialect::Mysql && same(method, "hash"))) {
            self.obstacle = Some(format!("it is a {} index, and only B-trees are costed", method.to_uppercase()));
        }
    }

    pub(super) fn read_options(&mut self, cursor: &mut Cursor<'_>) -> anyhow::Result<()> {
        loop {
            if skip_idle(cursor) {
            } else if cursor.eat("INCLUDE") {
                self.included = cursor.names()?;
            } else if cursor.eat("USING") {
                self.set_method(&cursor.name()?, cursor.dialect);
            } else if cursor.eat("WITH") {
                let mut parameters = *cursor;
                self.keeps_duplicates = parameters.group().into_iter().flat_map(Cursor::list).any(|it| {
                    it.sees("deduplicate_items")
                        && ["off", "false"].iter().any(|no| it.text().to_lowercase().contains(no))
                });
                self.fill_factor = fill_factor(cursor)?;
            } else if cursor.eat("WHERE") {
                self.filter = expression::terms(&cursor.parse(Parser::parse_expr)?);
            } else {
                return Ok(());
            }
        }
    }

    fn read_part(&mut self, mut cursor: Cursor<'_>) -> anyhow::Result<()> {
        const OPERATORS: &[&str] = &["IS", "IN", "NOT", "LIKE", "AND", "OR", "BETWEEN", "WHEN", "AT"];
        let (whole, mut after_name) = (cursor, cursor);
        let name = after_name.name().ok();
        let mut after_prefix = after_name;
        let prefix = after_prefix.group().and_then(|mut group| group.number().filter(|_| group.is_empty()));
        let is_bare = matches!(after_name.peek(0), None | Some(Token::Word(_))) && !after_name.sees_any(OPERATORS);
        let column = if name.is_some() && (is_bare || prefix.is_some()) {
            cursor = after_prefix;
            name
        } else {
            match cursor.parse(Parser::parse_expr) {
                Ok(parsed) => expression::column(&parsed),
                // What is in brackets is an expression, whether or not the parser knows its kind.
                Err(_) if after_name.peek(0) == Some(&Token::LParen) => None,
                Err(error) => return Err(error),
            }
        };
        let Some(column) = column else {
            self.obstacle = Some(format!("the values of `{}` are not known", shorten(&whole.text(), 80)));
            return Ok(());
        };
        let mut part = IndexPart { column, is_descending: false, prefix: prefix.map(|it| it.clamp(1, 1 << 20) as u32) };
        while !cursor.is_empty() {
            let before = cursor;
            if cursor.eat("DESC") {
                part.is_descending = true;
            } else if cursor.eat("WITHOUT OVERLAPS") {
                self.set_method("gist", cursor.dialect);
            } else if cursor.eat("COLLATE") {
                cursor.qualified_name()?;
            } else if !cursor.eat_any(&["ASC", "NULLS FIRST", "NULLS LAST", "AUTOINCREMENT"])
                && !cursor.qualified_name().is_ok_and(|class| class.name.ends_with("_ops"))
            {
                return Err(before.unexpected("a comma, ASC or DESC"));
            }
        }
        self.parts.push(part);
        Ok(())
    }
}
