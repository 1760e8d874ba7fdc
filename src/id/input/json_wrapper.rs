//! Finds the rows in a file that is one object around an array, as APIs give them: `{"data": […], "count": 2}`.

use anyhow::{anyhow, bail, ensure};

use super::column::{Column, is_id_like, names_an_id, same_name};
use super::excerpt;
use super::json_syntax::{Scan, members, padding_length, scan};

const DEEPEST: usize = 4;

struct Field {
    /// The field's path from the outermost object, such as `hits.hits`.
    path: String,
    /// Where its value starts.
    at: usize,
    holds_rows: bool,
}

pub(super) struct RowArray {
    /// Where the array starts.
    pub(super) at: usize,
    /// How many objects lie around it.
    pub(super) depth: usize,
    pub(super) path: String,
}

/// An object's fields from `at` on, as far as `text` reaches, and where they end.
fn fields(text: &[u8], mut at: usize, prefix: &str) -> (Vec<Field>, usize) {
    let mut found = Vec::new();
    loop {
        at += padding_length(&text[at..], true);
        let Scan::Value(length) = scan(&text[at..], true) else { return (found, at) };
        let Ok(name) = serde_json::from_slice::<String>(&text[at..at + length]) else { return (found, at) };
        at += length;
        at += text[at..].iter().take_while(|byte| b": \t\r\n".contains(byte)).count();
        found.push(Field { path: format!("{prefix}{name}"), at, holds_rows: holds_rows(&text[at..]) });
        let Scan::Value(length) = scan(&text[at..], true) else { return (found, at) };
        at += length;
    }
}

fn holds_rows(value: &[u8]) -> bool {
    value.strip_prefix(b"[").is_some_and(|rest| !rest.trim_ascii_start().starts_with(b"]"))
}

/// The arrays nearest to the top of the object that `text` starts with, their depth, and the fields passed on the way.
fn nearest_arrays(text: &[u8]) -> (Vec<Field>, usize, Vec<Field>) {
    let inside = |at: usize, prefix: &str| match text.get(at) {
        Some(b'{') => fields(text, at + 1, prefix).0,
        _ => Vec::new(),
    };
    let (mut level, mut passed) = (inside(padding_length(text, true), ""), Vec::new());
    for depth in 1..=DEEPEST {
        let (arrays, others): (Vec<_>, Vec<_>) = level.into_iter().partition(|field| field.holds_rows);
        let deeper = others.iter().filter(|_| arrays.is_empty());
        level = deeper.flat_map(|field| inside(field.at, &format!("{}.", field.path))).collect();
        passed.extend(others);
        if !arrays.is_empty() {
            return (arrays, depth, passed);
        }
    }
    (Vec::new(), 0, passed)
}

fn jq_hint(field: &Field) -> String {
    format!("take the rows out with `jq .{}`", excerpt(field.path.as_bytes()))
}

fn several_arrays(one: &Field) -> anyhow::Error {
    anyhow!("it is one JSON object with several arrays; {}, or whichever has them", jq_hint(one))
}

/// Finds the array of rows in a file that is one object. `None` means that the object is itself the only row.
pub(super) fn find_rows(text: &[u8], column: Option<&str>) -> anyhow::Result<Option<RowArray>> {
    let (arrays, depth, others) = nearest_arrays(text);
    // An ID field next to the array, or next to an object around it, suggests that the object is a single row.
    let is_id_of = |field: &Field, array: &Field| {
        let (parent, name) = field.path.split_at(field.path.rfind('.').map_or(0, |dot| dot + 1));
        array.path.starts_with(parent) && names_an_id(name) && !is_request_id(name)
    };
    match &arrays[..] {
        [] => Ok(None),
        _ if others.iter().any(|field| column.is_some_and(|column| same_name(&field.path, column))) => Ok(None),
        [rows] if column.is_some() || !others.iter().any(|field| is_id_of(field, rows)) => {
            Ok(Some(RowArray { at: rows.at, depth, path: rows.path.clone() }))
        }
        [rows] => bail!(
            "it is one JSON object with both an ID and an array; {}, or choose a field with --column",
            jq_hint(rows)
        ),
        [.., last] => Err(several_arrays(last)),
    }
}

fn is_request_id(name: &str) -> bool {
    ["request id", "trace id"].iter().any(|usual| same_name(name, usual))
}

/// Refuses a row that is likelier to be a page of rows: it has an array of objects or IDs, and no ID of its own.
pub(super) fn refuse_page(row: &[u8], chosen: Option<&Column>) -> anyhow::Result<()> {
    if chosen.is_some_and(|column| column.is_plausible() && !column.name.as_deref().is_some_and(is_request_id)) {
        return Ok(());
    }
    let is_row = |value: &[u8]| value.starts_with(b"{") || is_id_like(value);
    let has_rows =
        |array: &&Field| members(row, array.at..row.len()).next().is_some_and(|(_, first)| is_row(&row[first]));
    match nearest_arrays(row).0.iter().find(has_rows) {
        Some(array) => bail!(
            "each JSON value holds an array, as a page of results does; {}, or choose a field with --column",
            jq_hint(array)
        ),
        None => Ok(()),
    }
}

/// Checks that `text`, which is all that follows the array, closes the objects around it and holds no more rows.
pub(super) fn check_rest(mut text: &[u8], depth: usize) -> anyhow::Result<()> {
    const UNENDED: &str =
        "it does not end with the JSON object that holds its rows; if there are several, take the rows out with `jq`";
    for _ in 0..depth {
        let (fields, end) = fields(text, 0, "");
        if let Some(more) = fields.iter().find(|field| field.holds_rows) {
            return Err(several_arrays(more));
        }
        let Some(rest) = text[end..].strip_prefix(b"}") else { bail!(UNENDED) };
        text = rest;
    }
    ensure!(text.trim_ascii().is_empty(), UNENDED);
    Ok(())
}
