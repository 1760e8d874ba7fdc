//! A table's columns and indexes, and the rows that go in it.

use std::fmt::Write;

use anyhow::Context as _;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::form::{Form, hex_marks};
use crate::engine::sql::Family;
use crate::experiment::scenario::Scenario;
use crate::generator::{PRESENT_UNIX_MS, Scheme};
use crate::id::Layout;
use crate::support::interrupt;
use crate::support::units::format_size;
use crate::trial::fleet::{Fleet, FleetSpec};

/// Longer rows would leave the page, for PostgreSQL's TOAST table, and the figures here cover pages alone.
const LONGEST_PAYLOAD: u64 = 1900;
const LONGEST_FIXED_PAYLOAD: u64 = 255;
/// Payloads are windows onto one random pool, at this many offsets.
const OFFSETS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub key: u128,
    pub owner: u64,
    /// When the key was really made, from the start of the run.
    pub created_us: u64,
}

impl Row {
    /// A fleet's rows in arrival order. Row for row, every scheme gets the same owner.
    pub(crate) fn from_fleet(
        scenario: &Scenario,
        (scheme, layout): (Scheme, &Layout),
        spec: &FleetSpec,
        count: u64,
    ) -> anyhow::Result<Vec<Self>> {
        let mut rows = Vec::new();
        rows.try_reserve_exact(count as usize).context("the keys do not fit in memory; lower `rows`")?;
        let mut owners = ChaCha8Rng::seed_from_u64(scenario.seed);
        for arrival in Fleet::new(scheme, layout, spec, count)? {
            interrupt::check()?;
            let (arrival, owner) = (arrival?, owners.random_range(0..scenario.live.owners));
            rows.push(Self { key: arrival.key, owner, created_us: arrival.made_at_ns / 1000 });
        }
        Ok(rows)
    }
}

/// The column that no index holds, so that a read has to fetch its row, and can be checked.
pub(super) fn amount(key: u128) -> i128 {
    (key % 1_000_003) as i128
}

#[derive(Clone)]
pub(crate) struct Design {
    pub form: Form,
    /// What follows the key's type where the database assigns it.
    pub assignment: Option<String>,
    /// Whether there are `owner`, `created_at` and `amount` columns.
    pub has_details: bool,
    /// The columns of each secondary index.
    pub indexes: &'static [&'static str],
    pub(super) payload: u64,
}

impl Design {
    pub(crate) fn new(form: Form, payload: u64) -> Self {
        Self { form, assignment: None, has_details: false, indexes: &[], payload: payload.min(LONGEST_PAYLOAD) }
    }

    pub(crate) fn with_details(self, indexes: &'static [&'static str]) -> Self {
        Self { has_details: true, indexes, ..self }
    }

    pub(crate) fn payload_bytes(&self) -> u64 {
        self.payload
    }

    pub(crate) fn describe(&self) -> String {
        let payload = format!("{} of payload", format_size(self.payload));
        match (self.has_details, self.payload) {
            (false, 0) => "keys only".to_owned(),
            (false, _) => payload,
            (true, 0) => "16 B of other columns".to_owned(),
            (true, _) => format!("16 B of other columns and {payload}"),
        }
    }

    pub(super) fn columns(&self, family: Family) -> String {
        let assignment = self.assignment.as_deref().unwrap_or_default();
        let mut columns = vec![format!("id {} NOT NULL {assignment} PRIMARY KEY", self.form.column_type(family))];
        if self.has_details {
            let time = family.pick("timestamptz", "DATETIME(6)");
            columns.push(format!("created_at {time} NOT NULL, owner integer NOT NULL, amount integer NOT NULL"));
        }
        columns.extend(match (family, self.payload) {
            (_, 0) => None,
            (Family::Postgres, _) => Some("payload bytea NOT NULL".to_owned()),
            (Family::Mysql, bytes @ ..=LONGEST_FIXED_PAYLOAD) => Some(format!("payload BINARY({bytes}) NOT NULL")),
            (Family::Mysql, bytes) => Some(format!("payload VARBINARY({bytes}) NOT NULL")),
        });
        columns.join(", ")
    }

    /// An InnoDB record, with its header and transaction fields.
    pub(super) fn record_bytes(&self) -> u64 {
        let length_bytes = if self.payload > LONGEST_FIXED_PAYLOAD { 2 } else { 0 };
        18 + self.form.record_bytes() + if self.has_details { 16 } else { 0 } + self.payload + length_bytes
    }

    /// Lines for PostgreSQL's text `COPY`, or what follows MySQL's `VALUES`.
    pub(super) fn encode(&self, family: Family, rows: &[Row], pool: &Pool) -> anyhow::Result<String> {
        let (open, between, close) = family.pick(("", '\t', "\n"), ("(", ',', "),"));
        let (quote, (open_hex, close_hex)) = (family.pick("", "'"), hex_marks(family));
        let mut out = String::new();
        for row in rows {
            out.push_str(open);
            self.form.push(family, row.key, &mut out)?;
            if self.has_details {
                let created = jiff::Timestamp::from_microsecond(PRESENT_UNIX_MS * 1000 + row.created_us as i64)?;
                let (created, zone) = (jiff::tz::Offset::UTC.to_datetime(created), family.pick("Z", ""));
                write!(
                    out,
                    "{between}{quote}{created}{zone}{quote}{between}{}{between}{}",
                    row.owner,
                    amount(row.key)
                )?;
            }
            if self.payload > 0 {
                write!(out, "{between}{open_hex}{}{close_hex}", pool.hex(row.key, self.payload))?;
            }
            out.push_str(close);
        }
        out.truncate(out.trim_end_matches(',').len());
        Ok(out)
    }
}

/// Random hexadecimal digits.
pub(crate) struct Pool(String);

impl Pool {
    pub(super) fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let digit = |_| char::from(b"0123456789abcdef"[random.random_range(0..16)]);
        Self((0..OFFSETS + 2 * LONGEST_PAYLOAD as usize).map(digit).collect())
    }

    pub(crate) fn hex(&self, key: u128, bytes: u64) -> &str {
        let offset = ((key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize % OFFSETS;
        &self.0[offset..][..2 * bytes as usize]
    }
}
