//! An engine for tests alone, which shows that a store and one line in the registry are enough. It has no model.

use std::collections::BTreeMap;

use anyhow::{bail, ensure};

use super::store::{AlreadyThere, NoPartitions, NoSecondaryIndex, Visit, ensure_payload, visit_pair};
use super::{EngineFacts, Opener, Store};
use crate::id::Key;
use crate::trial::{Figures, Metric, Observations, Observed, Operation, RowValues, Scan, TreeKind, TreeShape};

const PAGE_BYTES: u64 = 4096;

pub(super) static FACTS: EngineFacts =
    EngineFacts::new("stand-in", "Stand-in engine", Opener::Embedded(|_| Ok(Box::new(InMemory::new(|_| ())))));

pub(super) type Rows = Vec<(Key, Vec<u8>)>;

/// Its leaves are always packed full.
pub(super) struct InMemory {
    rows: BTreeMap<Key, Vec<u8>>,
    bytes: u64,
    /// Changes what a scan gives, for tests of the read-back check.
    damage: fn(&mut Rows),
}

impl InMemory {
    pub(super) fn new(damage: fn(&mut Rows)) -> Self {
        Self { rows: BTreeMap::new(), bytes: 0, damage }
    }
}

impl Store for InMemory {
    fn version(&self) -> String {
        "1".to_owned()
    }

    fn durability(&self) -> String {
        "Nothing is stored.".to_owned()
    }

    fn execute(&mut self, operations: &[Operation], values: &RowValues, visit: Visit<'_>) -> anyhow::Result<()> {
        let copy = |(key, payload): (&Key, &Vec<u8>)| (key.clone(), payload.clone());
        for (position, operation) in operations.iter().enumerate() {
            let mut found: Rows = match operation {
                Operation::Update { before: row, .. } | Operation::Read { row, .. } | Operation::Delete(row) => {
                    let held = match operation {
                        Operation::Update { after, .. } => {
                            self.rows.insert(row.key.clone(), values.payload_of(after).to_vec())
                        }
                        Operation::Delete(_) => self.rows.remove(&row.key),
                        _ => self.rows.get(&row.key).cloned(),
                    };
                    ensure_payload(values, row, held.as_deref())?;
                    continue;
                }
                Operation::DropPartition(_) => bail!(NoPartitions),
                Operation::Clean { .. } => continue,
                Operation::Insert(row) => {
                    let payload = values.payload(&row.key);
                    self.bytes += (row.key.width() + payload.len()) as u64;
                    ensure!(self.rows.insert(row.key.clone(), payload.to_vec()).is_none(), AlreadyThere(position));
                    continue;
                }
                Operation::Get(key) => self.rows.get_key_value(key).map(copy).into_iter().collect(),
                Operation::Scan(Scan::All) => self.rows.iter().map(copy).collect(),
                Operation::Scan(Scan::Last(rows)) => self.rows.iter().rev().take(*rows as usize).map(copy).collect(),
                Operation::Scan(Scan::LastInIndex { .. }) => bail!(NoSecondaryIndex),
            };
            (self.damage)(&mut found);
            found.into_iter().try_for_each(|(key, payload)| visit_pair(visit, key, &payload))?;
        }
        Ok(())
    }

    fn counters(&mut self) -> anyhow::Result<Figures> {
        let no_cache = Figures::default().get(Metric::PageReads).clone();
        let mut counters = Figures::of_counts([(Metric::BytesWritten, self.bytes)]);
        counters.set(Metric::PageReads, no_cache);
        Ok(counters)
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Observed<u64>> {
        Ok(Ok(self.bytes))
    }

    fn walk(&mut self, rows: u64) -> anyhow::Result<Observations> {
        let leaf_room = self.bytes.next_multiple_of(PAGE_BYTES);
        let fill = self.bytes as f64 / leaf_room as f64;
        let shape = TreeShape { leaf_pages: leaf_room / PAGE_BYTES, leaf_room, fill, bytes: Ok(leaf_room) };
        Ok(Observations::of_trees(rows, &[(TreeKind::Primary, Ok(shape))]))
    }
}
