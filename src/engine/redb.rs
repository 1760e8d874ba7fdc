//! redb: a copy-on-write B+tree in one file.

use std::fs::{self, File};
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::ensure;
use redb::backends::FileBackend;
use redb::{
    BackendError, Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, StorageBackend, TableDefinition,
};

use super::payload::Payloads;
use super::registry::Opener;
use super::store::{AlreadyThere, Visit};
use super::{Count, Counter, Figure, Query, Settings, Shape, Spec, Store, Tree};
use crate::id::KeyWidth;
use crate::support::scratch::ScratchDir;

pub(super) const VERSION: &str = "5.0.1";
const PAGE_BYTES: u64 = 4096;

pub(super) static REDB: Spec = Spec {
    name: "redb",
    title: "redb",
    default_cache_bytes: 1 << 30,
    repeatable: true,
    notes: &[
        "redb starts a fresh leaf only for a key greater than every other, and otherwise splits a full leaf in half. \
         Keys that are nearly in order therefore leave leaves half full.",
        "Leaves and fill come from the table's own statistics. Splits are derived as leaves minus one.",
        "Each commit writes a new copy of every page that it touched. Bytes written and page reads are counted at the \
         file. The file grows in large steps and keeps freed pages, so its size is a coarse figure.",
    ],
    open: Opener::Embedded(open),
};

/// redb's own integer types, as its users would declare the key.
trait KeyColumn: for<'a> redb::Key<SelfType<'a> = Self> + Copy + Into<u128> + 'static {
    fn narrow(key: u128) -> Self;
}

impl KeyColumn for u64 {
    fn narrow(key: u128) -> Self {
        key as Self
    }
}

impl KeyColumn for u128 {
    fn narrow(key: u128) -> Self {
        key
    }
}

/// `()` takes no room in a leaf, whereas even an empty `&[u8]` takes an offset.
trait PayloadColumn: redb::Value + 'static {
    const OFFSET_BYTES: u64;
}

impl PayloadColumn for () {
    const OFFSET_BYTES: u64 = 0;
}

impl PayloadColumn for &'static [u8] {
    const OFFSET_BYTES: u64 = 4;
}

struct Redb<K, V> {
    db: Database,
    traffic: Arc<Traffic>,
    path: PathBuf,
    columns: PhantomData<(K, V)>,
    _folder: ScratchDir,
}

fn open(settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
    match (settings.width, settings.has_payload()) {
        (KeyWidth::Bits64, false) => Redb::<u64, ()>::create(settings),
        (KeyWidth::Bits64, true) => Redb::<u64, &[u8]>::create(settings),
        (KeyWidth::Bits128, false) => Redb::<u128, ()>::create(settings),
        (KeyWidth::Bits128, true) => Redb::<u128, &[u8]>::create(settings),
    }
}

impl<K: KeyColumn, V: PayloadColumn> Redb<K, V> {
    const TABLE: TableDefinition<'static, K, V> = TableDefinition::new("rows");

    fn create(settings: &Settings) -> anyhow::Result<Box<dyn Store>> {
        let folder = ScratchDir::new()?;
        let path = folder.path().join("store.redb");
        let traffic = Arc::new(Traffic::default());
        let file = CountingFile { file: FileBackend::new(File::create_new(&path)?), traffic: Arc::clone(&traffic) };
        let cache_bytes = usize::try_from(settings.cache_bytes).unwrap_or(usize::MAX);
        let db = Database::builder().set_cache_size(cache_bytes).create_with_backend(file)?;
        let transaction = db.begin_write()?;
        transaction.open_table(Self::TABLE)?;
        transaction.commit()?;
        Ok(Box::new(Self { db, traffic, path, columns: PhantomData, _folder: folder }))
    }
}

impl<K: KeyColumn, V: PayloadColumn> Store for Redb<K, V> {
    fn version(&self) -> String {
        VERSION.to_owned()
    }

    fn durability(&self) -> String {
        "A commit writes all its pages to the operating system (Durability::Immediate), with no sync to the device."
            .to_owned()
    }

    fn commit(&mut self, keys: &[u128], payloads: &Payloads) -> anyhow::Result<()> {
        let transaction = self.db.begin_write()?;
        let mut table = transaction.open_table(Self::TABLE)?;
        for (position, &key) in keys.iter().enumerate() {
            let previous = table.insert(K::narrow(key), V::from_bytes(payloads.of(key)))?;
            ensure!(previous.is_none(), AlreadyThere(position));
        }
        drop(table);
        Ok(transaction.commit()?)
    }

    fn read(&mut self, query: Query<'_>, visit: Visit<'_>) -> anyhow::Result<()> {
        let transaction = self.db.begin_read()?;
        let table = transaction.open_table(Self::TABLE)?;
        let mut emit =
            |key: u128, payload: redb::AccessGuard<'_, V>| visit(key, V::as_bytes(&payload.value()).as_ref());
        let row = |row: redb::Result<(redb::AccessGuard<'_, K>, redb::AccessGuard<'_, V>)>| {
            let (key, payload) = row?;
            emit(key.value().into(), payload)
        };
        match query {
            Query::All => table.iter()?.try_for_each(row),
            Query::Last(count) => table.iter()?.rev().take(count as usize).try_for_each(row),
            Query::Keys(keys) => {
                keys.iter().try_for_each(|&key| table.get(K::narrow(key))?.map_or(Ok(()), |payload| emit(key, payload)))
            }
        }
    }

    fn counts(&mut self) -> anyhow::Result<Vec<Count>> {
        Ok(vec![
            Counter::BYTES_WRITTEN.of_store(self.traffic.bytes_written.load(Ordering::Relaxed)),
            Counter::PAGE_READS.of_store(self.traffic.reads.load(Ordering::Relaxed)),
        ])
    }

    fn disk_bytes(&mut self) -> anyhow::Result<Figure<u64>> {
        Ok(Ok(fs::metadata(&self.path)?.len()))
    }

    fn shape(&mut self) -> anyhow::Result<Shape> {
        let transaction = self.db.begin_read()?;
        let table = transaction.open_table(Self::TABLE)?;
        let stats = table.stats()?;
        let bytes = stats.stored_bytes() + stats.metadata_bytes() + stats.fragmented_bytes();
        let table = Tree {
            name: "table",
            leaf_pages: stats.leaf_pages(),
            // A leaf is larger than a page when one row is.
            leaf_room: bytes - stats.branch_pages() * PAGE_BYTES,
            leaf_room_used: stats.stored_bytes() + table.len()? * V::OFFSET_BYTES,
            bytes: Ok(bytes),
        };
        Ok(Shape { trees: vec![table] })
    }
}

#[derive(Debug, Default)]
struct Traffic {
    bytes_written: AtomicU64,
    reads: AtomicU64,
}

/// redb's own file backend, counted, and without its syncs.
#[derive(Debug)]
struct CountingFile {
    file: FileBackend,
    traffic: Arc<Traffic>,
}

impl StorageBackend for CountingFile {
    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.traffic.reads.fetch_add(1, Ordering::Relaxed);
        self.file.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.traffic.bytes_written.fetch_add(data.len() as u64, Ordering::Relaxed);
        self.file.write(offset, data)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }
}
