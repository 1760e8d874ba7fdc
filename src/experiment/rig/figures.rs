//! What a load cost and what its table takes up, as measurements.

use anyhow::ensure;

use super::{Rig, Specimen};
use crate::engine::Scope;
use crate::engine::sql::{Family, Probed, Reads, Table, Writes};
use crate::results::{Better, Measurement, Metric, Place};

pub(crate) const LEAF_PAGES: Metric = Metric::exact("leaf_pages", "pages", Better::Lower);
pub(crate) const LEAF_FILL: Metric = Metric::exact("leaf_fill", "share", Better::Higher);
pub(crate) const ALLOCATED_BYTES: Metric = Metric::exact("allocated_bytes", "bytes", Better::Lower);
pub(crate) const LOG_BYTES: Metric = Metric::timed("log_bytes_per_row", "bytes", Better::Lower);
const WRITTEN_BYTES: Metric = Metric::timed("bytes_per_row", "bytes", Better::Lower);
const PAGE_READS: Metric = Metric::timed("page_reads_per_row", "pages", Better::Lower);

/// Counts for each row of one load.
pub(crate) struct Work {
    log_bytes: Probed<f64>,
    page_bytes: Probed<f64>,
    page_reads: Probed<f64>,
    reads_are_server_wide: bool,
}

impl Work {
    pub(super) fn between((writes, reads): (Writes, Reads), after: (Writes, Reads), rows: usize) -> Self {
        let per_row = |before: Probed<u64>, after: Probed<u64>| {
            Ok(after?.checked_sub(before?).ok_or("the counter went backwards")? as f64 / rows as f64)
        };
        Self {
            log_bytes: per_row(writes.log_bytes, after.0.log_bytes),
            page_bytes: per_row(writes.page_bytes, after.0.page_bytes),
            page_reads: per_row(reads.index_pages, after.1.index_pages),
            reads_are_server_wide: reads.is_server_wide,
        }
    }

    pub(crate) fn log(&self, place: &Place) -> Measurement {
        counted(place, LOG_BYTES, self.log_bytes.clone(), true)
    }

    /// For a small cache. In a large one, pages stay dirty and are never missed.
    pub(crate) fn all(&self, place: &Place) -> [Measurement; 3] {
        let written = self.log_bytes.clone().and_then(|log| Ok(log + self.page_bytes.clone()?));
        [
            self.log(place),
            counted(place, WRITTEN_BYTES, written, true),
            counted(place, PAGE_READS, self.page_reads.clone(), self.reads_are_server_wide),
        ]
    }
}

fn counted(place: &Place, metric: Metric, figure: Probed<f64>, is_server_wide: bool) -> Measurement {
    let applies = is_server_wide && figure.is_ok();
    place.figure(metric, figure).flagged(Scope::Server.caveat().unwrap_or_default(), applies)
}

impl Rig {
    /// Dirty pages count as written where that can be had, so that no load pays for the one before it.
    pub(super) fn counters(&mut self, table: &Table) -> anyhow::Result<(Writes, Reads)> {
        self.probes.checkpoint(&mut self.connection)?;
        self.probes.publish(&mut self.connection, table)?;
        let mut writes = self.probes.writes(&mut self.connection)?;
        if self.family() == Family::Mysql
            && let Ok(bytes) = &mut writes.page_bytes
        {
            let [_, dirty] = self.connection.row("SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_pages_dirty'")?;
            *bytes += dirty.parse::<u64>()? * self.server().page_bytes();
        }
        Ok((writes, self.probes.reads(&mut self.connection, table)?))
    }

    /// The primary key's leaves, and their fill.
    pub(crate) fn leaves(&mut self, specimen: &Specimen) -> anyhow::Result<(Probed<f64>, Probed<f64>)> {
        let shape = self.probes.index(&mut self.connection, &specimen.table, None)?;
        let (rows, record_bytes) = (specimen.keys.len() as u64, specimen.design.record_bytes());
        let fill = shape.clone().map(|shape| shape.fill_of(rows, record_bytes));
        ensure!(!fill.as_ref().is_ok_and(|&fill| fill > 1.0), "the server's count of leaves cannot hold the rows");
        Ok((shape.map(|shape| shape.leaf_pages as f64), fill))
    }

    /// InnoDB reserves a megabyte or more at a time, so schemes are compared by the pages in use.
    pub(crate) fn sizes(&mut self, specimen: &Specimen, place: &Place) -> anyhow::Result<Vec<Measurement>> {
        let (leaves, _) = self.leaves(specimen)?;
        let mut secondary: Probed<f64> = Ok(0.0);
        for position in 0..specimen.design.indexes.len() {
            let name = self.index_name(specimen, position);
            let shape = self.probes.index(&mut self.connection, &specimen.table, Some(&name))?;
            secondary = secondary.and_then(|sum| Ok(sum + shape?.leaf_pages as f64));
        }
        let sizes = self.probes.sizes(&mut self.connection, &specimen.table)?;
        let heap_bytes = self.family().pick(sizes.table_bytes, 0);
        let (page, rows) = (self.server().page_bytes() as f64, specimen.keys.len() as f64);
        let used = leaves.clone().and_then(|leaves| Ok((leaves + secondary.clone()?) * page + heap_bytes as f64));

        // MySQL's change buffer merges secondary entries when it sees fit. MariaDB's is off or gone.
        let has_indexes = !specimen.design.indexes.is_empty();
        let repeats = !has_indexes || self.family() == Family::Postgres || self.server().is_mariadb();
        let metric = |name| Metric::exact_if(repeats, name, "bytes", Better::Lower);
        let allocated = heap_bytes + sizes.primary_key_bytes + sizes.secondary_bytes;
        let mut found = vec![
            place.figure(LEAF_PAGES, leaves),
            place.figure(metric("used_bytes_per_row"), used.map(|bytes| bytes / rows)),
            place.value(metric(ALLOCATED_BYTES.name), allocated as f64),
        ];
        if has_indexes {
            found.push(place.figure(metric("secondary_bytes_per_row"), secondary.map(|leaves| leaves * page / rows)));
        }
        Ok(found)
    }
}
