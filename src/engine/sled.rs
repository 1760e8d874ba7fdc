//! sled: a log-structured store whose leaves hold a fixed number of keys.

use std::fmt::{self, Write};

use anyhow::{Context, ensure};

use super::payload::Payloads;
use super::registry::Opener;
use super::store::{AlreadyThere, Visit, key_from_bytes};
use super::{Count, Counter, Figure, Query, Scope, Settings, Shape, Spec, Store, Tree, Unavailable, process_writes};
use crate::support::scratch::ScratchDir;

pub(super) const VERSION: &str = "0.34.7";
/// A leaf that holds this many keys splits on its next visit.
const LEAF_KEYS: u64 = 17;

pub(super) static SLED: Spec = Spec {
    name: "sled",
    title: "sled",
    default_cache_bytes: 1 << 30,
    repeatable: false,
    notes: &[
        "sled splits a leaf 9/8 once it holds 17 keys, whatever their size, and has no special case for appends. \
         Ascending keys therefore leave every leaf half full, and split more often than random keys do.",
        "Leaves are counted in the tree's own dump. Splits are derived as leaves minus one, and fill is keys per leaf \
         over 17.",
        "sled appends changes to a log instead of rewriting pages, so scattered keys cost it little extra writing. \
         Bytes written are the whole process's, as Linux counts them, and vary a little between runs.",
        "sled treats its cache size as a target and evicts late, so it holds more than a small cache allows.",
    ],
    open: Opener::Embedded(open),
};

struct Sled {
    db: sled::Db,
    /// Bytes to drop from the front of a big-endian `u128`.
    padding: usize,
    rows: u64,
    _folder: ScratchDir,
}

fn open(settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
    let folder = ScratchDir::new()?;
    let db = sled::Config::new()
        .path(folder.path().join("sled"))
        .cache_capacity(settings.cache_bytes)
        // A temporary store does not sync its log.
        .temporary(true)
        // The timer would make the work done depend on the speed of the machine.
        .flush_every_ms(None)
        .open()?;
    Ok(Box::new(Sled { db, padding: 16 - settings.width.bytes(), rows: 0, _folder: folder }))
}

impl Store for Sled {
    fn version(&self) -> String {
        VERSION.to_owned()
    }

    fn durability(&self) -> String {
        "A commit is a flush of the log to the operating system, with no sync to the device and no background flusher."
            .to_owned()
    }

    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        // One by one, because `sled::Batch` is a hash map and would lose the order of arrival.
        for (position, &key) in keys.iter().enumerate() {
            let previous = self.db.insert(&key.to_be_bytes()[self.padding..], payloads.of(key))?;
            ensure!(previous.is_none(), AlreadyThere(position));
            self.rows += 1;
        }
        self.db.flush()?;
        Ok(())
    }

    fn read(&mut self, query: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()> {
        let mut row = |row: sled::Result<(sled::IVec, sled::IVec)>| {
            let (key, payload) = row?;
            visit(key_from_bytes(&key), &payload)
        };
        match query {
            Query::All => self.db.iter().try_for_each(row),
            Query::Last(count) => self.db.iter().rev().take(count as usize).try_for_each(&mut row),
            Query::Keys(keys) => keys.iter().try_for_each(|&key| {
                self.db.get(&key.to_be_bytes()[self.padding..])?.map_or(Ok(()), |payload| visit(key, &payload))
            }),
        }
    }

    fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        let misses = Err(Unavailable::because("sled does not count its cache misses"));
        Ok(vec![
            Count { counter: Counter::BYTES_WRITTEN, scope: Scope::Process, value: process_writes::total() },
            Count { counter: Counter::PAGE_READS, scope: Scope::Store, value: misses },
        ])
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>> {
        Ok(Ok(self.db.size_on_disk()?))
    }

    fn shape(&mut self) -> anyhow::Result<Shape> {
        let mut dump = LeafCounter::default();
        let tree: &sled::Tree = &self.db;
        write!(dump, "{tree:?}").context("cannot walk sled's tree")?;
        // The dump stops without an error at a node that it cannot read.
        ensure!(dump.leaves * LEAF_KEYS >= self.rows, "sled's dump has too few leaves for {} rows", self.rows);
        let table = Tree {
            name: "table",
            leaf_pages: dump.leaves,
            leaf_room: dump.leaves * LEAF_KEYS,
            leaf_room_used: self.rows,
            bytes: Err(Unavailable::because("sled's nodes have no fixed size; see the size on disk")),
        };
        Ok(Shape { trees: vec![table] })
    }
}

/// Counts leaves as the tree's `Debug` output streams by, since sled has no statistics.
///
/// A leaf prints as `Leaf(Leaf { keys: …`, with each name as one piece of text, and keys and values as numbers.
#[derive(Default)]
struct LeafCounter {
    leaves: u64,
    after_name: bool,
}

impl Write for LeafCounter {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.leaves += u64::from(self.after_name && piece == "(");
        self.after_name = piece == "Leaf";
        Ok(())
    }
}
