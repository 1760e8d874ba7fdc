//! Finds the rows in a file that is one object around an array, as APIs give them: `{"data": […], "count": 2}`.

use anyhow::{bail, ensure};

use super::column::{names_an_id, same_name};
use super::excerpt;
use super::json_syntax::{Scan, gap, scan};

struct Field {
    name: String,
    /// Where its value starts.
    at: usize,
    holds_rows: bool,
}

/// An object's fields from `at` on, as far as `text` reaches, and where they end.
fn fields(text: &[u8], mut at: usize) -> (Vec<Field>, usize) {
    let mut found = Vec::new();
    loop {
        at += gap(&text[at..], true);
        let Scan::Value(length) = scan(&text[at..], true) else { return (found, at) };
        let Ok(name) = serde_json::from_slice(&text[at..at + length]) else { return (found, at) };
        at += length;
        at += text[at..].iter().take_while(|byte| b": \t\r\n".contains(byte)).count();
        let holds_rows = text[at..].strip_prefix(b"[").is_some_and(|rest| !rest.trim_ascii_start().starts_with(b"]"));
        found.push(Field { name, at, holds_rows });
        let Scan::Value(length) = scan(&text[at..], true) else { return (found, at) };
        at += length;
    }
}

fn take_out(field: &Field) -> String {
    format!("take the rows out with `jq .{}`", excerpt(field.name.as_bytes()))
}

/// Where the array of rows starts, given the start of a file's only object. `None` if the object is itself the row.
pub(super) fn find_rows(text: &[u8], column: Option<&str>) -> anyhow::Result<Option<usize>> {
    let start = gap(text, true);
    if text.get(start) != Some(&b'{') {
        return Ok(None);
    }
    let (arrays, others): (Vec<_>, Vec<_>) = fields(text, start + 1).0.into_iter().partition(|field| field.holds_rows);
    let is_asked_for =
        |field: &Field| column.is_some_and(|path| same_name(&field.name, path.split('.').next().unwrap_or(path)));
    match &arrays[..] {
        [] => Ok(None),
        _ if others.iter().any(is_asked_for) => Ok(None),
        [rows] if column.is_some() || !others.iter().any(|field| names_an_id(&field.name)) => Ok(Some(rows.at)),
        [rows] => bail!(
            "it is one JSON object with both an ID and an array; {}, or choose a field with --column",
            take_out(rows)
        ),
        [.., last] => bail!("it is one JSON object with several arrays; {}, or whichever has them", take_out(last)),
    }
}

/// Checks that `text`, which is all that follows the array, closes the object and holds no more rows.
pub(super) fn check_rest(text: &[u8]) -> anyhow::Result<()> {
    let (fields, end) = fields(text, 0);
    if let Some(more) = fields.iter().find(|field| field.holds_rows) {
        bail!("it is one JSON object with several arrays; {}, or whichever has them", take_out(more));
    }
    ensure!(
        text[end..].trim_ascii() == b"}",
        "it does not end with the JSON object that holds its rows; if there are several, take the rows out with `jq`"
    );
    Ok(())
}
