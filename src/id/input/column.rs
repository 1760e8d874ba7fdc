//! Decides which column holds the IDs, from the names and a sample of the values.

use anyhow::bail;

use super::excerpt;
use crate::id::{AnyId, NotAnId, strip_quoting};

const ID_WORDS: &[&str] = &[
    "id",
    "ids",
    "uuid",
    "uuids",
    "guid",
    "ulid",
    "tsid",
    "ksuid",
    "oid",
    "objectid",
    "rowid",
    "snowflake",
    "key",
    "pk",
];
/// Ordinary words that end in "id". Any other such name, like `orderid`, may name an ID.
const ENDINGS_OF_OTHER_WORDS: &[&str] = &["paid", "valid", "grid", "bid", "void", "android", "covid"];
/// Last words that can make a column a key, as in `order_number`.
const NUMBER_WORDS: &[&str] = &["number", "num", "no", "nr"];
/// First words that make a numbered column a mere row count, as in `row_number` and `S.No`.
const ROW_WORDS: &[&str] = &["row", "line", "s", "sl", "sr"];
const TIME_WORDS: &[&str] = &["at", "time", "timestamp", "ts", "date", "created", "updated", "ms", "ns", "epoch"];
/// Counts, prices, phone numbers and Unix milliseconds stay below this; Snowflake IDs pass it within days.
const LARGE: u64 = 100_000_000_000_000;

pub(super) struct Column<'a> {
    /// `None` where there is no header.
    pub(super) name: Option<String>,
    /// The column's number, counted from 1 as `--column` takes it.
    pub(super) position: usize,
    /// Whether the column is inside a nested JSON object, where an ID probably belongs to another entity.
    pub(super) nested: bool,
    pub(super) values: Vec<&'a [u8]>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likelihood {
    None,
    /// Whole numbers, with nothing else to say that they are IDs.
    Possible,
    Plausible,
}

/// Whether `text` is an ID, or plainly was one before it was damaged.
pub(super) fn is_id_like(text: &[u8]) -> bool {
    !matches!(AnyId::parse(text), Err(NotAnId::Missing | NotAnId::Unknown))
}

pub(super) fn is_small_number(id: AnyId) -> bool {
    match id {
        AnyId::Unsigned(number) => number < LARGE,
        AnyId::Negative(number) => number.unsigned_abs() < LARGE,
        _ => false,
    }
}

/// `userID`, `User Id` and `user_id` are all `user` and `id`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for character in name.chars() {
        if after_lowercase && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

pub(super) fn names_an_id(name: &str) -> bool {
    let words = words(name);
    words.len() <= 4 && words.iter().any(|word| ID_WORDS.contains(&word.as_str()))
}

/// Whether two names differ only in case, spacing and punctuation.
pub(super) fn same_name(one: &str, other: &str) -> bool {
    let letters = words(one).concat();
    one == other || (!letters.is_empty() && letters == words(other).concat())
}

impl Column<'_> {
    pub(super) fn label(&self) -> String {
        match self.name.as_deref() {
            None | Some("") => self.position.to_string(),
            Some(name) => format!("`{}`", excerpt(name.as_bytes())),
        }
    }

    fn example(&self) -> String {
        match self.values.iter().map(|value| strip_quoting(value)).find(|value| !value.is_empty()) {
            Some(value) => format!("{} ({})", self.label(), excerpt(value)),
            None => self.label(),
        }
    }

    fn likelihood(&self) -> Likelihood {
        let parsed: Vec<_> =
            self.values.iter().map(|value| AnyId::parse(value)).filter(|id| *id != Err(NotAnId::Missing)).collect();
        let at_least_half = |test: fn(&Result<AnyId, NotAnId>) -> bool| {
            !parsed.is_empty() && parsed.iter().filter(|id| test(id)).count() * 2 >= parsed.len()
        };
        let name = self.name.as_deref().unwrap_or_default();
        // A column called `id` is chosen even if its values are unreadable, so that no other takes its place.
        if same_name(name, "id") {
            return Likelihood::Plausible;
        }
        if !at_least_half(|id| *id != Err(NotAnId::Unknown)) {
            return Likelihood::None;
        }
        let large = at_least_half(|id| !id.is_ok_and(is_small_number));
        let rising =
            || parsed.is_sorted_by(|a, b| matches!((a, b), (Ok(AnyId::Unsigned(a)), Ok(AnyId::Unsigned(b))) if a < b));
        let is_time = words(name).iter().any(|word| TIME_WORDS.contains(&word.as_str()));
        if self.nested {
            Likelihood::Possible
        } else if names_an_id(name) || (large && !is_time) || (self.name.is_none() && rising()) {
            Likelihood::Plausible
        } else {
            Likelihood::Possible
        }
    }

    /// Whether this first column may be the table's key, although `chosen` looks more like IDs. Small numbers in a
    /// later column are as likely to be foreign keys or times.
    fn competes_with(&self, chosen: &Self) -> bool {
        let is_small = |value: &&[u8]| matches!(AnyId::parse(value), Ok(AnyId::Unsigned(..LARGE)));
        let has_numbers = self.likelihood() > Likelihood::None;
        let is_key = match self.name.as_deref().map(words).as_deref() {
            None => has_numbers,
            // A name that ends in `id` counts even if its values, such as `ORD-123`, are unreadable.
            Some([.., last]) if last == "id" => true,
            Some([what, last]) if NUMBER_WORDS.contains(&last.as_str()) => {
                has_numbers && !ROW_WORDS.contains(&what.as_str())
            }
            Some([word]) => {
                has_numbers && word.ends_with("id") && !ENDINGS_OF_OTHER_WORDS.iter().any(|end| word.ends_with(end))
            }
            Some(_) => false,
        };
        is_key
            && !chosen.name.as_deref().is_some_and(|name| same_name(name, "id"))
            && chosen.values.iter().any(is_small)
    }

    pub(super) fn is_plausible(&self) -> bool {
        self.likelihood() == Likelihood::Plausible
    }

    /// Whether most values are TSIDs, in which case a value of 13 digits is read as a TSID too.
    pub(super) fn holds_tsids(&self) -> bool {
        self.values.iter().filter(|value| matches!(AnyId::parse(value), Ok(AnyId::Tsid(_)))).count() * 2
            > self.values.len()
    }
}

fn list<'a>(columns: impl IntoIterator<Item = &'a Column<'a>>) -> String {
    const SHOWN: usize = 20;
    let mut examples: Vec<_> = columns.into_iter().take(SHOWN + 1).map(Column::example).collect();
    if let Some(last) = examples.get_mut(SHOWN) {
        "and more".clone_into(last);
    }
    examples.join(", ")
}

/// The name or number that `--column` would take for a column, or `None` if it is the only column.
pub(super) fn flag_value(columns: &[Column], index: usize) -> Option<String> {
    let Column { name, position, .. } = &columns[index];
    (columns.len() > 1).then(|| name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| position.to_string()))
}

/// The index of the column with this name, or else this position.
pub(super) fn find(columns: &[Column], wanted: &str) -> anyhow::Result<usize> {
    let tests: [&dyn Fn(&Column) -> bool; 3] = [
        &|column| column.name.as_deref() == Some(wanted),
        &|column| column.name.as_deref().is_some_and(|name| same_name(name, wanted)),
        &|column| wanted.parse() == Ok(column.position),
    ];
    let wanted = excerpt(wanted.as_bytes());
    for test in tests {
        let found: Vec<_> = (0..columns.len()).filter(|&index| test(&columns[index])).collect();
        match found[..] {
            [] => {}
            [index] => return Ok(index),
            [first, second, ..] => bail!(
                "columns {} and {} are both called `{wanted}`; give --column the number of one",
                columns[first].position,
                columns[second].position
            ),
        }
    }
    bail!("no column is called `{wanted}`; give --column one of {}", list(columns))
}

/// The index of the ID column: the one asked for, or the only plausible one. A weak choice goes into `notes`.
pub(super) fn choose(columns: &[Column], wanted: Option<&str>, notes: &mut Vec<String>) -> anyhow::Result<usize> {
    if let Some(wanted) = wanted {
        return find(columns, wanted);
    }
    if columns.len() == 1 {
        return Ok(0);
    }
    let likelihoods: Vec<_> = columns.iter().map(Column::likelihood).collect();
    let best = likelihoods.iter().copied().max().unwrap_or(Likelihood::None);
    let mut candidates: Vec<_> = (0..columns.len()).filter(|&index| likelihoods[index] == best).collect();
    if matches!(candidates[..], [only] if only > 0 && columns[0].competes_with(&columns[only])) {
        candidates.insert(0, 0);
    }
    match candidates[..] {
        _ if columns.is_empty() => bail!("it has no IDs; check the export"),
        _ if best == Likelihood::None => bail!("no column holds IDs; choose one with --column: {}", list(columns)),
        [index] => {
            if best == Likelihood::Possible {
                let label = columns[index].label();
                notes.push(format!("only column {label} could hold IDs, so it is read; --column chooses another"));
            }
            Ok(index)
        }
        _ => bail!(
            "more than one column could hold the IDs; choose with --column: {}",
            list(candidates.iter().map(|&index| &columns[index]))
        ),
    }
}
