//! Streams the elements of a JSON array, or the values of JSON Lines.

use std::ops::Range;

use anyhow::bail;

use super::column::{self, Column, is_id_like};
use super::json_syntax::{Scan, Step, members, padding_length, scan, unwrap_typed};
use super::json_wrapper;
use super::rows::{RawRow, Unreadable, parse};
use super::window::{LONGEST_ROW, Window};
use super::{Columns, SAMPLE_ROWS, excerpt};
use crate::id::NotAnId;

/// How far into nested objects columns are looked for.
const DEEPEST: usize = 4;
/// An object used as a map can have any number of keys.
const MOST_COLUMNS: usize = 2000;

/// The keys and indexes that lead from a row to one of its values. It is empty if the row is itself the value.
type Path = Vec<Step<Vec<u8>>>;

pub(super) struct Json {
    scanner: RowScanner,
    id: Path,
    extra: Option<Path>,
    tsids: bool,
    /// The name or number of the ID column, if the rows have more than one column.
    pub(super) column: Option<String>,
    /// How many rows have been read, kept only if the rows share one line and so have no useful line number.
    pub(super) element: Option<u64>,
}

/// Splits JSON text into rows, and tracks whether it is inside the array that holds them.
#[derive(Clone, Copy)]
struct RowScanner {
    /// Rows are the elements of top-level arrays, and not the top-level values themselves.
    in_arrays: bool,
    array_is_open: bool,
    /// How many objects enclose the array of rows. Their remaining fields follow the array.
    wrappers: usize,
}

enum Item {
    /// Bytes between rows.
    Padding(usize),
    Row(usize),
    /// The rest of a line that is not JSON.
    Invalid(usize),
    Unfinished,
    /// The rest of the object around the rows.
    Wrapper,
}

impl RowScanner {
    fn next(&mut self, text: &[u8], ended: bool) -> Item {
        match (padding_length(text, ended), text.first()) {
            _ if self.wrappers > 0 && !self.array_is_open => Item::Wrapper,
            (length @ 1.., _) => Item::Padding(length),
            (_, Some(&bracket)) if self.in_arrays && bracket == if self.array_is_open { b']' } else { b'[' } => {
                self.array_is_open = !self.array_is_open;
                Item::Padding(1)
            }
            _ => match scan(text, ended) {
                Scan::Value(length) => Item::Row(length),
                Scan::Unfinished => Item::Unfinished,
                Scan::Invalid => match memchr::memchr2(b'\n', b'\r', text) {
                    None if !ended => Item::Unfinished,
                    line_end => Item::Invalid(line_end.unwrap_or(text.len())),
                },
            },
        }
    }
}

/// Whether `text` starts as JSON does, and not as `{UUID}` or `[title]`.
pub(super) fn is_json(text: &[u8]) -> bool {
    let text = &text[padding_length(text, true)..];
    let next = text.get(1..).map_or(&[][..], |rest| &rest[padding_length(rest, true)..]);
    match (text.first(), next.first()) {
        (Some(b'{'), Some(b'"' | b'}')) | (Some(b'['), None | Some(b'{' | b'[' | b']' | b'"')) => true,
        (Some(b'['), _) => matches!(scan(next, true), Scan::Value(_)),
        _ => false,
    }
}

/// Whether `text` is an array that holds the rows. In a series of arrays of plain values, each array is a row.
fn is_array_of_rows(text: &[u8]) -> bool {
    let text = &text[padding_length(text, true)..];
    let Some(inside) = text.strip_prefix(b"[") else { return false };
    let followed =
        matches!(scan(text, true), Scan::Value(end) if end + padding_length(&text[end..], true) < text.len());
    !followed || inside.trim_ascii_start().starts_with(b"{")
}

impl Json {
    pub(super) fn open(window: &mut Window, wanted: Columns, notes: &mut Vec<String>) -> anyhow::Result<Self> {
        let mut scanner =
            RowScanner { in_arrays: is_array_of_rows(window.unread()), array_is_open: false, wrappers: 0 };
        let mut rows = read_sample(window, scanner)?;
        if rows.len() <= 1
            && !scanner.in_arrays
            && let Some(array) = json_wrapper::find_rows(window.unread(), wanted.id)?
        {
            let is_plain = array.path == "data" || column::names_an_id(&array.path);
            notes.extend((!is_plain).then(|| format!("read the array `{}`", excerpt(array.path.as_bytes()))));
            window.skip(array.at + 1);
            scanner = RowScanner { in_arrays: true, array_is_open: true, wrappers: array.depth };
            rows = read_sample(window, scanner)?;
        }
        let text = window.unread();
        if rows.is_empty() && !window.ended {
            bail!("its first JSON value is too long to be a row; take the array of rows out of it, as with `jq .data`");
        }
        let is_one_line = |from: &Range<usize>, to: &Range<usize>| {
            memchr::memchr2(b'\n', b'\r', &text[from.start..to.start]).is_none()
        };
        let element =
            matches!(&rows[..], [first, .., last] if scanner.in_arrays && is_one_line(first, last)).then_some(0);
        let mut json = Self { scanner, id: Path::new(), extra: None, tsids: false, column: None, element };
        let names = rows.first().and_then(|row| header(text, row.clone()));
        let mut found = Vec::new();
        for row in rows.iter().skip(usize::from(names.is_some())) {
            collect(text, row.clone(), &mut Path::new(), &mut found);
        }
        let (paths, mut columns): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        for (path, column) in paths.iter().zip(&mut columns) {
            if let ([Step::Index(index)], Some(names)) = (&path[..], &names) {
                column.name = names.get(*index).cloned();
            }
        }
        let id = (!columns.is_empty()).then(|| column::choose(&columns, wanted.id, notes));
        if let (None, Some(row)) = (wanted.id, rows.first()) {
            let chosen = id.as_ref().and_then(|id| columns.get(*id.as_ref().ok()?));
            json_wrapper::refuse_page(&text[row.clone()], chosen)?;
        }
        // If no column was found, the first read reports the cause: invalid JSON, or no rows.
        if let Some(id) = id.transpose()? {
            let extra = wanted.extra.map(|name| column::find(&columns, name)).transpose()?;
            (json.id, json.extra) = (paths[id].clone(), extra.map(|index| paths[index].clone()));
            (json.tsids, json.column) = (columns[id].holds_tsids(), column::flag_value(&columns, id));
        }
        if names.is_some() {
            json.next(window)?;
        }
        Ok(json)
    }

    pub(super) fn next(&mut self, window: &mut Window) -> anyhow::Result<Option<RawRow>> {
        loop {
            let line = self.element.map_or(window.line, |element| element + 1);
            match self.scanner.next(window.unread(), window.ended) {
                // A `\r` at the end of the buffer may be half of `\r\n`, so it is counted after the next read.
                Item::Padding(length)
                    if length == window.unread().len() && !window.ended && window.unread().ends_with(b"\r") =>
                {
                    window.skip(length - 1);
                    window.extend()?;
                }
                Item::Padding(length) => _ = window.skip(length),
                Item::Unfinished | Item::Wrapper if !window.ended => window.extend()?,
                Item::Wrapper => {
                    return json_wrapper::check_rest(window.unread(), self.scanner.wrappers).map(|()| None);
                }
                Item::Unfinished if self.scanner.array_is_open => {
                    bail!("its JSON array never closes, so it was cut short; export it again")
                }
                Item::Unfinished => return Ok(None),
                // Inside an array there is no telling where the next row starts.
                Item::Invalid(length) if self.scanner.array_is_open => {
                    let (line, text) = (window.line, excerpt(&window.unread()[..length]));
                    bail!("line {line}: the value at `{text}` {}", Unreadable::Json)
                }
                Item::Invalid(length) => {
                    let start = window.skip(length);
                    let text = start..start + length;
                    return Ok(Some(RawRow { line, id: Err(Unreadable::Json), text, extra: None }));
                }
                Item::Row(length) => {
                    self.element = self.element.and(Some(line));
                    let start = window.skip(length);
                    let row = window.text(start..start + length);
                    let value = value_at(row, &self.id);
                    let id = value.clone().map_or(Err(NotAnId::Missing.into()), |value| parse(&row[value], self.tsids));
                    let place = |range: Range<usize>| start + range.start..start + range.end;
                    let extra = self.extra.as_ref().and_then(|path| value_at(row, path)).map(place);
                    return Ok(Some(RawRow { line, id, text: place(value.unwrap_or(0..0)), extra }));
                }
            }
        }
    }
}

/// The names in a first row such as `["id", "name"]`.
fn header(text: &[u8], row: Range<usize>) -> Option<Vec<String>> {
    let cells: Vec<_> = members(text, row.clone()).map(|(_, cell)| &text[cell]).collect();
    let names: Vec<_> = cells.iter().map(|cell| super::preview::name(cell)).collect();
    let is_header = text[row.start] == b'[' && !cells.iter().any(|cell| is_id_like(cell));
    (is_header && names.iter().any(|name| column::names_an_id(name))).then_some(names)
}

fn read_sample(window: &mut Window, scanner: RowScanner) -> anyhow::Result<Vec<Range<usize>>> {
    loop {
        let rows = sample(window, scanner);
        if rows.len() >= SAMPLE_ROWS || window.ended || window.unread().len() >= LONGEST_ROW {
            return Ok(rows);
        }
        window.extend()?;
    }
}

fn sample(window: &Window, mut scanner: RowScanner) -> Vec<Range<usize>> {
    let (mut rows, mut at) = (Vec::new(), 0);
    while rows.len() < SAMPLE_ROWS {
        match scanner.next(&window.unread()[at..], window.ended) {
            Item::Row(length) => {
                rows.push(at..at + length);
                at += length;
            }
            Item::Padding(length) => at += length,
            Item::Invalid(length) if !scanner.array_is_open => at += length,
            Item::Invalid(_) | Item::Unfinished | Item::Wrapper => break,
        }
    }
    rows
}

fn name(step: &Step<impl AsRef<[u8]>>) -> String {
    match step {
        Step::Key(key) => serde_json::from_slice(key.as_ref()).unwrap_or_else(|_| excerpt(key.as_ref())),
        Step::Index(index) => (index + 1).to_string(),
    }
}

/// Adds the plain values under `value` to their columns, which are named by path, as in `user.id`.
fn collect<'a>(text: &'a [u8], value: Range<usize>, path: &mut Path, columns: &mut Vec<(Path, Column<'a>)>) {
    let value = unwrap_typed(text, value);
    match text[value.start] {
        b'[' if !path.is_empty() => {}
        b'{' if path.len() == DEEPEST => {}
        b'{' | b'[' => {
            for (step, member) in members(text, value).take(MOST_COLUMNS) {
                path.push(match step {
                    Step::Key(key) => Step::Key(key.to_vec()),
                    Step::Index(index) => Step::Index(index),
                });
                collect(text, member, path, columns);
                path.pop();
            }
        }
        _ => {
            if let Some((_, column)) = columns.iter_mut().find(|(known, _)| known == path) {
                column.values.push(&text[value]);
            } else if columns.len() < MOST_COLUMNS {
                let named = !matches!(path[..], [] | [Step::Index(_)]);
                let name = named.then(|| path.iter().map(name).collect::<Vec<_>>().join("."));
                let column =
                    Column { name, position: columns.len() + 1, nested: path.len() > 1, values: vec![&text[value]] };
                columns.push((path.clone(), column));
            }
        }
    }
}

fn value_at(row: &[u8], path: &Path) -> Option<Range<usize>> {
    let is_step = |found: &Step<&[u8]>, step: &Step<Vec<u8>>| match (found, step) {
        (Step::Key(found), Step::Key(key)) => found == key,
        (Step::Index(found), Step::Index(index)) => found == index,
        _ => false,
    };
    let enter = |value, step| members(row, value).find(|(found, _)| is_step(found, step)).map(|(_, member)| member);
    path.iter().try_fold(0..row.len(), enter).map(|value| unwrap_typed(row, value))
}
