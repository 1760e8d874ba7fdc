//! Streams the rows of a list or a delimited table.

use std::ops::Range;

use anyhow::bail;

use super::cells::{is_footer, is_rule};
use super::doubts::Doubts;
use super::rows::{Found, Unreadable, parse};
use super::shape::Shape;
use super::window::Window;
use super::{Columns, SAMPLE_ROWS};
use crate::id::{AnyId, NotAnId, undress};

pub(super) struct Table {
    shape: Shape,
    cells: Vec<Range<usize>>,
    /// In a list, the length of the last ID. The next is nearly always as long, which saves looking for the line end.
    stride: Option<usize>,
    /// `psql` marks a cell that goes on in the next line with a `+`.
    continued: bool,
    /// Whether a row count has closed the table, and no rule has opened another.
    closed: bool,
    pub(super) doubts: Doubts,
    after_header: bool,
}

impl Table {
    pub(super) fn open(window: &mut Window, columns: Columns, notes: &mut Vec<String>) -> anyhow::Result<Self> {
        window.extend_to_lines(SAMPLE_ROWS)?;
        loop {
            match Shape::detect(window.unread(), window.ended, columns, notes)? {
                Some(shape) => {
                    window.skip(shape.preamble);
                    let cells = Vec::new();
                    return Ok(Self {
                        shape,
                        cells,
                        stride: None,
                        continued: false,
                        closed: false,
                        doubts: Doubts::default(),
                        after_header: false,
                    });
                }
                None if window.ended => bail!("it is empty; check the command or export that made it"),
                None => window.extend()?,
            }
        }
    }

    /// The next row, if it is a bare ID as long as the last one.
    #[inline]
    pub(super) fn next_bare(&self, window: &mut Window) -> Option<Found> {
        let length = self.stride?;
        let (text, rest) = window.unread().split_at_checked(length)?;
        let line_end = match rest {
            [b'\n', ..] => 1,
            [b'\r', b'\n', ..] => 2,
            _ => return None,
        };
        let id = AnyId::parse_bare(text).filter(|id| !self.shape.tsids || matches!(id, AnyId::Tsid(_)))?;
        let line = window.line;
        let start = window.advance(length + line_end, 1);
        Some(Found { line, id: Ok(id), text: start..start + length, extra: None })
    }

    pub(super) fn next(&mut self, window: &mut Window) -> anyhow::Result<Option<Found>> {
        loop {
            let Some(length) = self.shape.dialect.split(window.unread(), window.ended, &mut self.cells) else {
                if window.ended {
                    return Ok(None);
                }
                window.extend()?;
                continue;
            };
            let line = window.line;
            let start = window.skip(length);
            let row = window.text(start..start + length);
            let Some(id) = self.read(row) else {
                let is_empty = |cell: &Range<usize>| undress(&row[cell.clone()]).is_empty();
                if self.cells.len() == self.shape.width && !self.closed && self.cells.iter().all(is_empty) {
                    self.doubts.saw_empty_row(line);
                }
                continue;
            };
            self.doubts.saw_row(self.shape.dialect, row, &self.cells, line..window.line);
            let cell = |index: usize| self.cells.get(index).map(|cell| start + cell.start..start + cell.end);
            let text = cell(self.shape.id).filter(|_| id != Err(Unreadable::Ragged)).unwrap_or(start..start + length);
            self.stride = (self.shape.dialect.is_list() && self.shape.extra.is_none()).then_some(text.len());
            return Ok(Some(Found { line, id, text, extra: self.shape.extra.and_then(cell) }));
        }
    }

    pub(super) fn column(&self) -> Option<&str> {
        self.shape.column.as_deref()
    }

    /// The ID in the row that was just split, or `None` if the row is not data.
    fn read(&mut self, row: &[u8]) -> Option<Result<AnyId, Unreadable>> {
        let Shape { dialect, id, width, tsids, .. } = self.shape;
        let text = |cell: &Range<usize>| &row[cell.clone()];
        let framed = dialect.separator == b'|' && !dialect.quoting;
        let marked = framed && self.goes_on(row);
        let continued = std::mem::replace(&mut self.continued, marked);
        // A stray separator shifts the cells after it, so only a first column is safe from one.
        let is_first = id == 0 || (id == 1 && framed && undress(text(&self.cells[0])).is_empty());
        let shifted = !is_first && self.cells.iter().skip(width).any(|cell| !undress(text(cell)).is_empty() || framed);
        let read = match self.cells.get(id) {
            Some(cell) if !shifted => parse(text(cell), tsids),
            _ => Err(Unreadable::Ragged),
        };
        let is_header = read.is_err() && self.shape.header.as_deref() == Some(undress(row));
        // Two hyphens are a spreadsheet's placeholder, unless they underline a header.
        let is_placeholder = !std::mem::replace(&mut self.after_header, is_header) && row.trim_ascii() == b"--";
        let is_data = read.is_ok()
            || is_placeholder
            || !(self.is_filler(row) || is_header || (continued && read == Err(NotAnId::Missing.into())));
        is_data.then_some(read)
    }

    /// Whether a cell has a `+` in its right margin, which a value such as `C++` does not reach.
    fn goes_on(&self, row: &[u8]) -> bool {
        let Some((last, others)) = self.cells.split_last() else { return false };
        let last = row[last.clone()].trim_ascii_end();
        // Wide characters start at U+1100. Counting all from there as wide errs towards a mark.
        let width = || String::from_utf8_lossy(last).chars().map(|it| 1 + usize::from(it >= '\u{1100}')).sum::<usize>();
        others.iter().any(|cell| row[cell.clone()].ends_with(b"+"))
            || (last.ends_with(b"+") && self.shape.psql_last_width.is_none_or(|full| width() >= full))
    }

    /// In a `psql` table, a row of nothing but padding is a row of NULLs, and so is data.
    fn is_filler(&mut self, row: &[u8]) -> bool {
        if self.shape.psql_last_width.is_some() {
            self.closed = is_footer(row.trim_ascii()) || (self.closed && !is_rule(row));
            if !self.closed && row.starts_with(b" ") && row.iter().all(|byte| b" |\r\n".contains(byte)) {
                return false;
            }
        }
        self.shape.dialect.is_filler(row)
    }
}
