//! The model's answer: figures, each with its bounds and its standing.

use super::Table;
use super::outlook::Outlook;
use super::table::VALIDATED_PAYLOAD_BYTES;
use crate::support::units::format_size;

/// Under one page in a million rows is only the tail of a formula.
const LEAST_RATE: f64 = 1e-6;

/// Something that the model predicts.
///
/// Leaves, splits, fill, height and index size cover the trees that hold the key and the row, as `load` counts them.
/// The rest include secondary indexes. Those from `PagesTouched` to `ImagesPerRow` are rates at the final size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    LeafPages,
    LeafSplits,
    LeafFill,
    Height,
    IndexBytes,
    SecondaryBytes,
    /// Every tree, and PostgreSQL's heap.
    TotalBytes,
    /// The log, and pages.
    BytesWritten,
    LogBytes,
    PageReads,
    FullPageImages,
    /// Distinct pages, of any level, in a thousand inserts.
    PagesTouched,
    BytesPerRow,
    ReadsPerRow,
    ImagesPerRow,
    /// The row count at which one insert in a hundred first misses the cache.
    OutgrowsCacheAt,
}

impl Quantity {
    pub(crate) const ALL: [Self; 16] = [
        Self::LeafPages,
        Self::LeafSplits,
        Self::LeafFill,
        Self::Height,
        Self::IndexBytes,
        Self::SecondaryBytes,
        Self::TotalBytes,
        Self::BytesWritten,
        Self::LogBytes,
        Self::PageReads,
        Self::FullPageImages,
        Self::PagesTouched,
        Self::BytesPerRow,
        Self::ReadsPerRow,
        Self::ImagesPerRow,
        Self::OutgrowsCacheAt,
    ];

    fn words(self) -> [&'static str; 3] {
        match self {
            Self::LeafPages => ["leaf_pages", "Leaf pages", "pages"],
            Self::LeafSplits => ["leaf_splits", "Leaf splits", "splits"],
            Self::LeafFill => ["leaf_fill", "Leaf fill", "share"],
            Self::Height => ["height", "Height", "levels"],
            Self::IndexBytes => ["index_bytes", "Index size", "bytes"],
            Self::SecondaryBytes => ["secondary_index_bytes", "Secondary indexes", "bytes"],
            Self::TotalBytes => ["total_bytes", "Table and indexes", "bytes"],
            Self::BytesWritten => ["bytes_written", "Bytes written", "bytes"],
            Self::LogBytes => ["log_bytes", "Log or journal bytes", "bytes"],
            Self::PageReads => ["page_reads", "Cache misses", "pages"],
            Self::FullPageImages => ["full_page_images", "Full-page images", "pages"],
            Self::PagesTouched => ["final_pages_per_1000_rows", "Pages touched per 1,000 rows, at the end", "pages"],
            Self::BytesPerRow => ["final_bytes_per_row", "Bytes written per row, at the end", "bytes"],
            Self::ReadsPerRow => ["final_page_reads_per_row", "Cache misses per row, at the end", "pages"],
            Self::ImagesPerRow => ["final_full_page_images_per_row", "Full-page images per row, at the end", "pages"],
            Self::OutgrowsCacheAt => ["outgrows_cache_at_rows", "Outgrows the cache at row", "rows"],
        }
    }

    /// Its name in JSON.
    pub(crate) fn name(self) -> &'static str {
        self.words()[0]
    }

    pub(crate) fn title(self) -> &'static str {
        self.words()[1]
    }

    pub(crate) fn unit(self) -> &'static str {
        self.words()[2]
    }

    /// Whether its values are whole numbers.
    pub(crate) fn is_count(self) -> bool {
        !matches!(
            self,
            Self::LeafFill | Self::PagesTouched | Self::BytesPerRow | Self::ReadsPerRow | Self::ImagesPerRow
        )
    }

    /// Whether it depends on which pages the cache keeps.
    pub(super) fn follows_cache(self) -> bool {
        matches!(self, Self::PageReads | Self::ReadsPerRow | Self::BytesWritten | Self::BytesPerRow)
    }

    /// Whether `load` measures it, on tables like this one.
    fn is_comparable(self, table: &Table) -> bool {
        let measured = match self {
            Self::LeafPages | Self::LeafSplits | Self::LeafFill | Self::IndexBytes => true,
            Self::Height | Self::PagesTouched | Self::OutgrowsCacheAt => false,
            _ => table.indexes == 0,
        };
        measured && table.payload_bytes <= VALIDATED_PAYLOAD_BYTES
    }
}

/// A value, and the range in which simulating every key would put it. The model's own error comes on top.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Figure {
    /// Or why the model has none.
    pub estimate: Result<Estimate, &'static str>,
    /// Whether this figure has been held to the real engine, on tables like this one.
    pub validated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Prediction {
    pub table: Table,
    pub rows: u64,
    /// How many of the rows were inserted one by one.
    pub simulated_rows: u64,
    /// Sentences that a reader needs beside the figures.
    pub notes: Vec<String>,
    /// Whether cache misses are so far from the real engine's that schemes must not be ranked by them.
    pub misses_mislead: bool,
    figures: [Figure; Quantity::ALL.len()],
}

impl Prediction {
    /// The first outlook is the likeliest, and any others bound it.
    pub(super) fn new(table: &Table, simulated_rows: u64, outlooks: &[Outlook]) -> Self {
        let spills = outlooks.iter().any(|outlook| outlook.outgrown_at.is_some());
        let weakness = |quantity| (table.engine.spec().weakness)(table, quantity, spills);
        let figure = |quantity: Quantity| {
            let round = |value: f64| match value {
                _ if quantity.is_count() => value.round(),
                ..LEAST_RATE => 0.0,
                _ => value,
            };
            let values = outlooks.iter().filter_map(|outlook| outlook.value(table, quantity).ok()).map(round);
            let estimate = outlooks[0].value(table, quantity).map(round).map(|value| Estimate {
                value,
                low: values.clone().fold(value, f64::min),
                high: values.fold(value, f64::max),
            });
            Figure { estimate, validated: quantity.is_comparable(table) && weakness(quantity).is_none() }
        };
        let rows = outlooks[0].rows.round() as u64;
        let mut notes = notes(table);
        notes.extend(Quantity::ALL.into_iter().filter_map(weakness).map(|weakness| weakness.note.to_owned()));
        notes.dedup();
        let misses_mislead = weakness(Quantity::ReadsPerRow).is_some_and(|weakness| weakness.misleads);
        Self { table: *table, rows, simulated_rows, notes, misses_mislead, figures: Quantity::ALL.map(figure) }
    }

    /// Takes away every figure that depends on the cache or on checkpoints.
    pub(super) fn withhold_traffic(&mut self, reason: &'static str) {
        for figure in &mut self.figures[Quantity::BytesWritten as usize..] {
            figure.estimate = figure.estimate.and(Err(reason));
        }
        self.figures[Quantity::OutgrowsCacheAt as usize].estimate = Err(reason);
    }

    pub(crate) fn figure(&self, quantity: Quantity) -> &Figure {
        &self.figures[quantity as usize]
    }

    pub(crate) fn value(&self, quantity: Quantity) -> Option<f64> {
        self.figure(quantity).estimate.ok().map(|estimate| estimate.value)
    }

    /// Otherwise every row was simulated, and each figure's bounds equal its value.
    pub(crate) fn is_projected(&self) -> bool {
        self.simulated_rows < self.rows
    }
}

fn notes(table: &Table) -> Vec<String> {
    let mut notes = Vec::new();
    if table.payload_bytes > VALIDATED_PAYLOAD_BYTES {
        let limit = format_size(VALIDATED_PAYLOAD_BYTES);
        notes.push(format!("No figure has been validated for payloads above {limit}; check with `idbench load`."));
    }
    if table.indexes > 0 {
        notes
            .push("Each secondary index is taken to be on an 8-byte column of the payload, with random values.".into());
    }
    notes
}
