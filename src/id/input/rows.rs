//! Every row of a file, with its ID or the reason that it has none.

use std::ops::Range;
use std::path::Path;

use anyhow::Context;

use super::excerpt;
use super::json::{Json, is_json};
use super::source::{self, ByteStream, ReadProgress};
use super::table::Table;
use super::window::Window;
use crate::id::{AnyId, NotAnId, strip_quoting};

/// Which columns to read, each by name or by position from 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Columns<'a> {
    /// The column of IDs. With `None`, the reader takes the only column that looks like IDs.
    pub(crate) id: Option<&'a str>,
    /// A second column to give as text, such as timestamps.
    pub(crate) extra: Option<&'a str>,
}

/// Why a row has no ID. Each message follows the row's text, and ends with a remedy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error(transparent)]
    Value(#[from] NotAnId),
    #[error("does not have the table's columns; quote any cell that holds a separator, or export only the IDs")]
    Ragged,
    #[error("is not valid JSON; look for NaN, a comma before `}}`, or an export that was cut short")]
    Json,
}

pub(super) fn parse(text: &[u8], among_tsids: bool) -> Result<AnyId, Unreadable> {
    Ok(if among_tsids { AnyId::parse_among_tsids(text) } else { AnyId::parse(text) }?)
}

/// A row as the table or JSON parser returns it. Its ranges are positions in the [`Window`].
pub(super) struct RawRow {
    pub(super) line: u64,
    pub(super) id: Result<AnyId, Unreadable>,
    pub(super) text: Range<usize>,
    pub(super) extra: Option<Range<usize>>,
}

pub(crate) struct Row<'a> {
    /// The line on which the row starts, from 1, unless [`RowReader::counts_elements`].
    pub(crate) line: u64,
    is_element: bool,
    pub(crate) id: Result<AnyId, Unreadable>,
    text: &'a [u8],
    extra: Option<&'a [u8]>,
}

impl Row<'_> {
    /// The ID's text without padding or quotes, or the whole row if it could not be split into cells.
    pub(crate) fn text(&self) -> &[u8] {
        strip_quoting(self.text)
    }

    /// The second column, without padding or quotes, if one was asked for and the row has it.
    pub(crate) fn extra(&self) -> Option<&[u8]> {
        self.extra.map(strip_quoting)
    }

    /// The start of an error message about this row: its line number and its text.
    pub(crate) fn locate(&self) -> String {
        let unit = if self.is_element { "element" } else { "line" };
        match self.text() {
            b"" => format!("{unit} {}: an empty value", self.line),
            text => format!("{unit} {}: `{}`", self.line, excerpt(text)),
        }
    }
}

enum Format {
    Table(Table),
    Json(Json),
}

/// Streams rows. Only headings, empty rows and a table's frame are passed over.
pub(crate) struct RowReader {
    /// The path, or `standard input`.
    pub(crate) name: String,
    window: Window,
    format: Format,
    progress: ReadProgress,
    /// Guesses about the file's shape that the user should hear of.
    pub(crate) notes: Vec<String>,
}

impl RowReader {
    /// `-` is standard input. Refuses a file that is empty, binary, or unclear about its ID column.
    pub(crate) fn open(path: &Path, columns: Columns) -> anyhow::Result<Self> {
        let name = if source::is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() };
        let opened = source::open(path).and_then(|(bytes, progress)| Self::new(&name, bytes, progress, columns));
        opened.context(name)
    }

    pub(super) fn new(name: &str, bytes: ByteStream, progress: ReadProgress, columns: Columns) -> anyhow::Result<Self> {
        let mut window = Window::new(source::text(bytes)?)?;
        let mut notes = Vec::new();
        let format = if is_json(window.unread()) {
            Format::Json(Json::open(&mut window, columns, &mut notes)?)
        } else {
            Format::Table(Table::open(&mut window, columns, &mut notes)?)
        };
        Ok(Self { name: name.to_owned(), window, format, progress, notes })
    }

    /// The next row, without allocating. An error means that the rest of the file cannot be read.
    #[inline]
    pub(crate) fn next_row(&mut self) -> anyhow::Result<Option<Row<'_>>> {
        let found = if let Format::Table(table) = &self.format
            && let Some(found) = table.next_bare(&mut self.window)
        {
            found
        } else if let Some(found) = self.find_row()? {
            found
        } else {
            return Ok(None);
        };
        let RawRow { line, id, text, extra } = found;
        let (text, extra) = (self.window.text(text), extra.map(|extra| self.window.text(extra)));
        Ok(Some(Row { line, is_element: self.counts_elements(), id, text, extra }))
    }

    /// Whether [`Row::line`] counts array elements and not lines, as it does for a JSON array on one line.
    #[inline]
    pub(crate) fn counts_elements(&self) -> bool {
        matches!(&self.format, Format::Json(json) if json.element.is_some())
    }

    /// The name or number of the column that is read, where there are several.
    pub(crate) fn column(&self) -> Option<&str> {
        match &self.format {
            Format::Table(table) => table.shape.column.as_deref(),
            Format::Json(json) => json.column.as_deref(),
        }
    }

    fn find_row(&mut self) -> anyhow::Result<Option<RawRow>> {
        match &mut self.format {
            Format::Table(table) => table.next(&mut self.window),
            Format::Json(json) => json.next(&mut self.window),
        }
        .with_context(|| self.name.clone())
    }

    /// Warnings for the user that are known only once every row has been read.
    pub(crate) fn closing_notes(&self) -> Vec<String> {
        match &self.format {
            Format::Table(table) => table.warnings.notes(),
            Format::Json(_) => Vec::new(),
        }
    }

    /// Bytes read so far and, for a file, in all. Both count the file as it is stored, before unpacking.
    pub(crate) fn progress(&self) -> (u64, Option<u64>) {
        (self.progress.read(), self.progress.total)
    }
}
