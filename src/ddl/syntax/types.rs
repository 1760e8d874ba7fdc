//! What each engine's type names mean for the room that a value takes.

use anyhow::ensure;
use sqlparser::ast::{DataType, EnumMember};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::Dialect;
use super::cursor::{Cursor, Tokens};
use super::reader::Reader;
use crate::ddl::limits::{NESTING, WIDTH};
use crate::support::wording::{plain, shorten};
use crate::trial::ColumnType;

#[derive(Clone, Debug)]
pub(crate) struct DeclaredType {
    /// As it was written, in lower case.
    pub name: String,
    pub data_type: ColumnType,
    /// The values of an enum, or those that a `CHECK` allows.
    pub labels: Vec<String>,
    /// The size of a type that idbench loads as so many bytes.
    pub bytes: Option<u32>,
    pub is_serial: bool,
    /// False for a type of which nothing is known. It is costed as a document.
    pub is_known: bool,
}

impl DeclaredType {
    fn new(name: &str, data_type: ColumnType) -> Self {
        let name = shorten(&plain(&name.to_lowercase()), 60);
        Self { name, data_type, labels: Vec::new(), bytes: None, is_serial: false, is_known: true }
    }
}

impl Reader<'_> {
    pub(super) fn data_type(&mut self, cursor: &mut Cursor<'_>) -> anyhow::Result<DeclaredType> {
        self.type_within(cursor, 0)
    }

    /// `depth` counts the domains that led here.
    fn type_within(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> anyhow::Result<DeclaredType> {
        const OPTIONS: &[&str] = &[
            "CONSTRAINT",
            "PRIMARY",
            "NOT",
            "NULL",
            "UNIQUE",
            "CHECK",
            "DEFAULT",
            "COLLATE",
            "REFERENCES",
            "GENERATED",
            "AS",
        ];
        if cursor.is_empty() || cursor.sees_any(OPTIONS) {
            // SQLite needs no type.
            return Ok(DeclaredType { is_known: false, ..DeclaredType::new("none", ColumnType::Document) });
        } else if cursor.eat("UNSIGNED BIG INT") {
            return Ok(DeclaredType::new("unsigned big int", ColumnType::BIGINT));
        }
        cursor.eat_any(&["NATIONAL", "NATIVE", "VARYING"]);
        let (line, mut start) = (cursor.line(), *cursor);
        let parsed = cursor.parse(Parser::parse_data_type)?;
        let spelt = parsed.to_string();
        let array = DeclaredType::new(&spelt, ColumnType::Document);
        match parsed {
            _ if cursor.eat("ARRAY") => Ok(array),
            DataType::Array(_) => Ok(array),
            DataType::Enum(members, _) => {
                let label = |(EnumMember::Name(label) | EnumMember::NamedValue(label, _))| label;
                let labels = members.into_iter().map(label).collect();
                Ok(DeclaredType { labels, ..DeclaredType::new("enum", ColumnType::Enum) })
            }
            DataType::Set(members) => {
                let bytes = Some(members.len().div_ceil(8) as u8).filter(|bytes| (1..=4).contains(bytes)).unwrap_or(8);
                Ok(DeclaredType::new("set", ColumnType::Integer { bytes }))
            }
            DataType::Custom(..) => {
                ensure!(depth < NESTING, "line {line}: domains are nested more than {NESTING} deep; use the base type");
                let name = start.qualified_name()?.name.to_lowercase();
                let arguments = spelt.find('(').map_or("", |at| &spelt[at..]);
                let defined = self.defined_type(&name, depth)?;
                Ok(defined.unwrap_or_else(|| built_in(&format!("{name}{arguments}"), cursor.dialect)))
            }
            _ => Ok(built_in(&spelt, cursor.dialect)),
        }
    }

    /// An enum or a domain that the script itself defines.
    fn defined_type(&mut self, name: &str, depth: usize) -> anyhow::Result<Option<DeclaredType>> {
        let (catalog, mut found) = (self.catalog, None);
        for &at in catalog.types.get(name).into_iter().flatten() {
            let tokens = Tokens::of(&catalog.statements[at], catalog.dialect)?;
            let mut cursor = tokens.cursor();
            let is_domain = cursor.sees("CREATE DOMAIN");
            cursor.skip(2);
            cursor.qualified_name()?;
            cursor.eat("AS");
            let label = |item: Cursor<'_>| match item.peek(0) {
                Some(Token::SingleQuotedString(label)) => Some(label.clone()),
                _ => None,
            };
            if is_domain {
                found = Some(self.type_within(&mut cursor, depth + 1)?);
            } else if cursor.eat("ENUM") {
                let labels = cursor.group().into_iter().flat_map(Cursor::list).filter_map(label).collect();
                found = Some(DeclaredType { labels, ..DeclaredType::new(name, ColumnType::Enum) });
            } else if let Some(found) = &mut found
                && cursor.eat_any(&["ADD VALUE IF NOT EXISTS", "ADD VALUE"])
            {
                found.labels.extend(label(cursor));
            }
            self.table.sources.push(at);
            if is_domain {
                // A domain that is defined again and again in terms of itself would otherwise take very long.
                break;
            }
        }
        Ok(found)
    }
}

fn built_in(spelt: &str, dialect: Dialect) -> DeclaredType {
    let lower = spelt.to_lowercase();
    let inside = lower.split(['(', ')']).nth(1).unwrap_or_default();
    let mut numbers = inside.split(',').map(|number| number.split_whitespace().next()?.parse::<u64>().ok());
    let (first, second) = (numbers.next().flatten(), numbers.next().flatten());
    let word = lower.split([' ', '(']).next().unwrap_or_default();
    let (is_varying, is_mysql) = (lower.contains("var"), dialect == Dialect::Mysql);
    let limit = first.map(|limit| limit.clamp(1, WIDTH.into()) as u32);
    let integer = |bytes: u8| ColumnType::Integer { bytes: if dialect == Dialect::Sqlite { 8 } else { bytes } };
    let text = |limit, is_padded| ColumnType::Text { limit, is_padded, is_single_byte: false };
    let (mut bytes, mut is_known) = (None, true);
    let mut opaque = |size: u32| {
        bytes = Some(size.min(WIDTH));
        ColumnType::Document
    };
    let data_type = match word {
        "bool" | "boolean" => ColumnType::Boolean,
        "tinyint" if first == Some(1) => ColumnType::Boolean,
        "bit" if !is_varying && first.is_none_or(|bits| bits == 1) => ColumnType::Boolean,
        "tinyint" | "int1" | "year" => integer(1),
        "smallint" | "int2" | "smallserial" | "serial2" => integer(2),
        "mediumint" | "int3" => integer(3),
        "serial" if is_mysql => integer(8),
        "int" | "integer" | "int4" | "serial" | "serial4" | "oid" | "regclass" => integer(4),
        "bigint" | "int8" | "bigserial" | "serial8" | "money" | "xid8" | "pg_lsn" => integer(8),
        "real" | "float4" if dialect == Dialect::Postgres => ColumnType::Float { bytes: 4 },
        "float" if dialect != Dialect::Sqlite && first.map_or(is_mysql, |bits| bits <= 24) => {
            ColumnType::Float { bytes: 4 }
        }
        "real" | "float" | "float4" | "float8" | "double" => ColumnType::Float { bytes: 8 },
        "numeric" | "decimal" | "dec" | "fixed" => {
            // Without a precision, MySQL's is 10. The others store only the digits that a value has.
            let precision = first.unwrap_or(if is_mysql { 10 } else { 18 }).clamp(1, 65);
            let scale = second.unwrap_or(if first.is_some() || is_mysql { 0 } else { 2 }).min(precision.min(30));
            ColumnType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        "date" => ColumnType::Date,
        "timetz" => opaque(12),
        "time" if lower.contains("with time zone") => opaque(12),
        "time" => ColumnType::Time,
        "timestamp" | "timestamptz" | "datetime" => {
            let usual = if dialect == Dialect::Postgres && word != "datetime" { 6 } else { 0 };
            ColumnType::Timestamp {
                digits: first.unwrap_or(usual).min(6) as u8,
                is_short: is_mysql && word == "timestamp",
            }
        }
        "uuid" | "uniqueidentifier" => ColumnType::Uuid,
        "char" | "character" | "nchar" | "bpchar" if !is_varying && dialect != Dialect::Sqlite => {
            text(limit.or(Some(1)), true)
        }
        "char" | "character" | "nchar" | "bpchar" | "varchar" | "nvarchar" | "varchar2" | "string" => {
            text(limit, false)
        }
        "tinytext" => text(Some(255), false),
        "text" | "mediumtext" | "longtext" | "clob" | "citext" | "name" | "ltree" => text(None, false),
        "binary" => ColumnType::Binary { limit: limit.or(Some(1)), is_padded: true },
        "varbinary" | "blob" => ColumnType::Binary { limit, is_padded: false },
        "tinyblob" => ColumnType::Binary { limit: Some(255), is_padded: false },
        "bytea" | "mediumblob" | "longblob" => ColumnType::Binary { limit: None, is_padded: false },
        "bit" | "varbit" => opaque(limit.unwrap_or(64).div_ceil(8)),
        "inet4" => opaque(4),
        "inet" | "cidr" | "macaddr" => opaque(6),
        "macaddr8" => opaque(8),
        "interval" | "inet6" => opaque(16),
        "point" => opaque(if is_mysql { 25 } else { 16 }),
        "int4range" | "daterange" => opaque(13),
        "int8range" | "tsrange" | "tstzrange" => opaque(21),
        "vector" if first.is_some() => opaque(4 * limit.unwrap_or(1) + 4),
        "json" | "jsonb" | "hstore" | "xml" | "tsvector" => ColumnType::Document,
        _ => {
            is_known = false;
            ColumnType::Document
        }
    };
    DeclaredType {
        bytes,
        is_known,
        is_serial: is_known && word.contains("serial"),
        ..DeclaredType::new(spelt, data_type)
    }
}
