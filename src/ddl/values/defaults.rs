//! Guesses at a column's values, from its type and its name.

use crate::ddl::syntax::{ColumnDefault, ColumnDefinition};
use crate::trial::{Column, ColumnType, Distribution, Values};

const TENANTS: &str =
    "tenant org organization organisation account company workspace team shop store merchant site entity";
const OWNERS: &str = "user customer owner author client member creator";
const CATEGORIES: &str = "status state type kind category role source level priority method mode reason channel plan \
    tier gender unit version visibility format provider action platform stage term";
const REGIONS: &str = "currency country locale language lang timezone region";
/// Before `id`, these name something that another system made once.
pub(super) const ONE_OFF: &str =
    "external public request transaction trace correlation provider event session message stripe";
const TOKENS: &str = "token hash digest secret signature checksum fingerprint password salt nonce";
const PROSE: &str = "description note notes body comment comments message content text summary details bio error";
const CREATION: &str = "created create creation inserted updated update modified timestamp";
/// What happens to few rows.
const MISHAPS: &str = "deleted discarded removed archived voided cancelled canceled revoked failed refunded locked \
    banned suspended disabled rejected lost";

/// What a column seems to be for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Tenant,
    /// The key of a row in some other table.
    Reference,
    /// A token, or an ID that comes once.
    Identifier,
    Flag,
    /// One of a few values, such as a status.
    Category,
    Time,
    /// A number that is counted out, such as an invoice's.
    Serial,
    Other,
}

/// What the rest of the table says about a column.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    pub is_foreign_key: bool,
    /// Whether a partial index compares it with a value.
    pub is_compared: bool,
    /// False in a table that never says `NOT NULL`, where being nullable means little.
    pub nullable_means_optional: bool,
}

/// The words of a name in lower case, whether it is `snake_case` or `camelCase`.
pub(super) struct Words(Vec<String>);

impl Words {
    pub(super) fn of(name: &str) -> Self {
        let (mut spaced, mut follows_lower) = (String::new(), false);
        for c in name.chars() {
            spaced.extend((follows_lower && c.is_uppercase()).then_some(' ').into_iter().chain(c.to_lowercase()));
            follows_lower = c.is_lowercase();
        }
        Self(spaced.split([' ', '_', '-']).filter(|word| !word.is_empty()).map(str::to_owned).collect())
    }

    fn is_among(word: Option<&String>, list: &str) -> bool {
        word.is_some_and(|word| list.split_whitespace().any(|it| it == word))
    }

    pub(super) fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| Self::is_among(Some(word), list))
    }

    pub(super) fn ends_in(&self, list: &str) -> bool {
        Self::is_among(self.0.last(), list)
    }

    /// Whether it names one of these things, by itself or by its ID.
    fn names(&self, list: &str) -> bool {
        Self::is_among(self.0.iter().rev().nth(usize::from(self.ends_in("id uuid key code"))), list)
    }

    pub(super) fn joined(&self) -> String {
        self.0.join("_")
    }
}

/// A table's name as its foreign keys usually have it: `order` for `Orders`.
pub(crate) fn singular(table: &str) -> String {
    let name = Words::of(table).joined();
    let endings = [("ies", "y"), ("sses", "ss"), ("uses", "us"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("s", "")];
    let changed = endings.iter().find_map(|(plural, one)| Some(format!("{}{one}", name.strip_suffix(plural)?)));
    changed.unwrap_or(name)
}

fn role(definition: &ColumnDefinition, words: &Words, usage: Usage) -> Role {
    let data_type = definition.declared.data_type;
    let is_integer = matches!(data_type, ColumnType::Integer { .. });
    let is_id = words.ends_in("id uuid guid") || data_type == ColumnType::Uuid;
    let is_flag_name = words.0.len() > 1 && Words::is_among(words.0.first(), "is has can");
    let is_own_number = words.ends_in("number no") && words.0.len() <= 2 && !words.has("phone card account version");
    match data_type {
        ColumnType::Boolean => Role::Flag,
        _ if !definition.declared.labels.is_empty() || data_type == ColumnType::Enum => Role::Category,
        ColumnType::Document | ColumnType::Float { .. } | ColumnType::Time => Role::Other,
        ColumnType::Date | ColumnType::Timestamp { .. } if words.has("birth birthday birthdate dob born") => {
            Role::Other
        }
        ColumnType::Date | ColumnType::Timestamp { .. } => Role::Time,
        _ if definition.default == ColumnDefault::Counter => Role::Serial,
        _ if is_integer && is_flag_name => Role::Flag,
        _ if words.names(TENANTS) && (is_id || usage.is_foreign_key || words.0.len() == 1) => Role::Tenant,
        _ if words.names(CATEGORIES) && !is_id || words.names(REGIONS) => Role::Category,
        _ if usage.is_foreign_key => Role::Reference,
        _ if words.has("sequential sequence seq") || is_own_number => Role::Serial,
        _ if is_id && (words.0.len() == 1 || words.has(ONE_OFF) || !words.ends_in("id")) => Role::Identifier,
        _ if is_id => Role::Reference,
        _ if usage.is_compared => Role::Category,
        _ if words.ends_in("at timestamp") || words.ends_in("time date") && words.has(CREATION) => Role::Time,
        _ if words.has(TOKENS) || words.has("idempotency") => Role::Identifier,
        _ => Role::Other,
    }
}

fn width(definition: &ColumnDefinition, words: &Words, role: Role) -> [u32; 2] {
    let declared = &definition.declared;
    let (limit, is_padded) = match declared.data_type {
        ColumnType::Text { limit, is_padded, .. } | ColumnType::Binary { limit, is_padded } => (limit, is_padded),
        ColumnType::Document => return declared.bytes.map_or([20, 120], |bytes| [bytes; 2]),
        _ => return [0; 2],
    };
    let lengths = || declared.labels.iter().map(|label| label.len().max(1) as u32);
    let is_id = matches!(role, Role::Tenant | Role::Reference | Role::Identifier);
    let is_binary = matches!(declared.data_type, ColumnType::Binary { .. });
    let usual = match (limit, lengths().min().zip(lengths().max())) {
        (Some(limit), _) if is_padded || (is_id && limit <= 64) => [limit; 2],
        (_, Some((least, most))) => [least, most],
        _ if words.has(TOKENS) => [32, 64],
        _ if is_id && is_binary => [16, 16],
        _ if is_id && words.ends_in("id uuid guid") => [36, 36],
        _ if role == Role::Time => [19, 19],
        _ if words.names("currency") => [3, 3],
        _ if words.names("country lang language locale") => [2, 2],
        _ if role == Role::Category => [6, 12],
        _ if words.ends_in("email") => [15, 30],
        _ if words.ends_in("url uri path file link agent") => [30, 90],
        _ if words.ends_in(PROSE) || is_binary => [20, 200],
        _ => [8, 24],
    };
    usual.map(|bytes| bytes.min(limit.unwrap_or(u32::MAX)))
}

fn nulls(definition: &ColumnDefinition, words: &Words, role: Role, usage: Usage) -> f64 {
    match role {
        _ if !definition.is_nullable || definition.default != ColumnDefault::None => 0.0,
        Role::Time if words.has(MISHAPS) => 0.95,
        Role::Tenant => 0.0,
        Role::Time if words.has(CREATION) => 0.0,
        Role::Other if words.ends_in(PROSE) => 0.5,
        _ if !usage.nullable_means_optional => 0.0,
        Role::Reference if words.names(OWNERS) && words.0.len() <= 2 => 0.1,
        Role::Reference => 0.8,
        Role::Serial | Role::Identifier | Role::Category => 0.1,
        _ => 0.5,
    }
}

fn makes_uuid_v7(definition: &ColumnDefinition) -> bool {
    matches!(&definition.default, ColumnDefault::Computed(call) if call.contains("v7"))
}

fn values(definition: &ColumnDefinition, words: &Words, role: Role) -> Values {
    let (data_type, labels) = (definition.declared.data_type, definition.declared.labels.len() as u64);
    let skewed = |distinct| Values::Drawn(Distribution::zipf(distinct, 1.0));
    let even = |distinct| Values::Drawn(Distribution::even(distinct));
    match role {
        Role::Tenant => skewed(1000),
        Role::Reference if words.names(CATEGORIES) => skewed(100),
        Role::Reference => even(1_000_000),
        Role::Identifier if makes_uuid_v7(definition) => Values::Counter,
        Role::Identifier => Values::Random,
        Role::Flag => Values::Drawn(Distribution { common: Some(0.9), ..Distribution::even(2) }),
        Role::Category if labels > 0 => skewed(labels),
        Role::Category if words.names(REGIONS) => skewed(20),
        Role::Category => skewed(5),
        Role::Time => Values::Clock,
        Role::Serial => Values::Counter,
        Role::Other if words.has("quantity qty count num attempts retries position rank rating") => skewed(100),
        Role::Other if data_type.has_width() && !words.ends_in("name city sku code tag key k") => Values::Random,
        Role::Other => even(100_000),
    }
}

pub(super) fn guess(definition: &ColumnDefinition, usage: Usage) -> (Column, Role) {
    let words = Words::of(&definition.name);
    let role = role(definition, &words, usage);
    let column = Column {
        is_nullable: definition.is_nullable,
        nulls: nulls(definition, &words, role, usage),
        width: width(definition, &words, role),
        ascends_by_default: makes_uuid_v7(definition),
        ..Column::new(&definition.name, definition.declared.data_type, values(definition, &words, role))
    };
    (column, role)
}

/// The value that most rows have, as far as the DDL shows.
pub(super) fn usual(definition: &ColumnDefinition, role: Role) -> Option<String> {
    match &definition.default {
        ColumnDefault::Literal(value) => Some(value.clone()),
        _ if role == Role::Flag => {
            Some(u8::from(Words::of(&definition.name).has("active enabled visible valid")).to_string())
        }
        _ => None,
    }
}

/// The mean for a child that may have any number of rows under a parent.
pub(super) fn rows_per_parent(table: &str, is_link_optional: bool) -> f64 {
    if Words::of(&singular(table)).ends_in("item line detail entry tag") {
        3.0
    } else if is_link_optional {
        0.2
    } else {
        1.0
    }
}
