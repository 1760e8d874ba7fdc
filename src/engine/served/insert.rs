//! Sends a batch the quickest way that each server has, in order and as one transaction.

use anyhow::ensure;

use crate::engine::payload::Payloads;
use crate::engine::sql::{Connection, Family, ServerError, Statement, Table};
use crate::id::KeyWidth;

/// The signature of binary `COPY`, then no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_TRAILER: &[u8] = &[0xff, 0xff];
const COPY_CHUNK_BYTES: usize = 64 << 10;
const LONGEST_INSERT_BYTES: usize = 4 << 20;

pub(super) struct Inserter {
    width: KeyWidth,
    method: Method,
}

enum Method {
    Copy(Statement),
    Insert { opening: String, longest: usize },
}

impl Inserter {
    pub(super) fn new(connection: &mut Connection, table: &Table, width: KeyWidth) -> anyhow::Result<Self> {
        let method = match connection.family() {
            Family::Postgres => Method::Copy(connection.prepare(&format!("COPY {table} FROM STDIN (FORMAT binary)"))?),
            Family::Mysql => {
                let [packet] = connection.row("SELECT @@max_allowed_packet")?;
                let longest = LONGEST_INSERT_BYTES.min(packet.parse::<usize>()? / 2);
                Method::Insert { opening: format!("INSERT INTO {table} VALUES "), longest }
            }
        };
        Ok(Self { width, method })
    }

    pub(super) fn commit(&self, connection: &mut Connection, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        match &self.method {
            Method::Copy(statement) => self.copy(connection, statement, keys, payloads),
            Method::Insert { opening, longest } => self.insert(connection, opening, *longest, keys, payloads),
        }
    }

    fn copy(
        &self,
        connection: &mut Connection,
        copy: &Statement,
        keys: &[u128],
        payloads: &Payloads,
    ) -> anyhow::Result<()> {
        let key_bytes = self.width.bytes();
        if self.width == KeyWidth::Bits64 {
            for key in keys {
                ensure!(key >> 63 == 0, "key {key} is too large for PostgreSQL's signed bigint");
            }
        }
        let row_bytes = 10 + key_bytes + keys.first().map_or(0, |&key| payloads.of(key).len());
        let chunks = keys.chunks(COPY_CHUNK_BYTES.div_ceil(row_bytes));
        let last = chunks.len().saturating_sub(1);
        let encoded = chunks.enumerate().map(|(position, keys)| {
            let mut chunk = Vec::with_capacity(keys.len() * row_bytes + COPY_HEADER.len());
            if position == 0 {
                chunk.extend(COPY_HEADER);
            }
            for &key in keys {
                let fields = [&key.to_be_bytes()[16 - key_bytes..], payloads.of(key)];
                let fields = &fields[..if fields[1].is_empty() { 1 } else { 2 }];
                chunk.extend((fields.len() as u16).to_be_bytes());
                for &field in fields {
                    chunk.extend((field.len() as u32).to_be_bytes());
                    chunk.extend(field);
                }
            }
            if position == last {
                chunk.extend(COPY_TRAILER);
            }
            chunk
        });
        connection.copy_in(copy, encoded)
    }

    /// A batch too long for one statement becomes several, between `BEGIN` and `COMMIT`.
    fn insert(
        &self,
        connection: &mut Connection,
        opening: &str,
        longest: usize,
        keys: &[u128],
        payloads: &Payloads,
    ) -> anyhow::Result<()> {
        let row_bytes = 44 + 2 * keys.first().map_or(0, |&key| payloads.of(key).len());
        let mut statements = keys.chunks((longest / row_bytes).max(1)).map(|keys| self.values(opening, keys, payloads));
        if statements.len() == 1 {
            return statements.try_for_each(|sql| connection.execute(&sql));
        }
        connection.execute("BEGIN")?;
        let inserted = statements.try_for_each(|sql| connection.execute(&sql));
        match &inserted {
            Ok(()) => connection.execute("COMMIT")?,
            Err(error) if ServerError::refusal(error).is_some() => connection.execute("ROLLBACK")?,
            Err(_) => {}
        }
        inserted
    }

    fn values(&self, opening: &str, keys: &[u128], payloads: &Payloads) -> String {
        let mut sql = opening.to_owned();
        for &key in keys {
            sql.push('(');
            match self.width {
                KeyWidth::Bits64 => sql.push_str(itoa::Buffer::new().format(key as u64)),
                KeyWidth::Bits128 => push_hex(&mut sql, &key.to_be_bytes()),
            }
            let payload = payloads.of(key);
            if !payload.is_empty() {
                sql.push(',');
                push_hex(&mut sql, payload);
            }
            sql.push_str("),");
        }
        sql.pop();
        sql
    }
}

fn push_hex(sql: &mut String, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    sql.push_str("x'");
    sql.extend(
        bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| char::from(DIGITS[usize::from(digit)])),
    );
    sql.push('\'');
}
