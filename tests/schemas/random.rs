//! Seeded random schemas, as the text of a scenario.
//!
//! Each has every kind of index that its dialect can declare, and one or two child tables.

use std::fmt::Write;

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Consecutive seeds take these in turn.
const DESIGNS: [&str; 11] = [
    "uuid-v7",
    "auto-increment+uuid-v4",
    "uuid-v4:text",
    "snowflake",
    "uuid-v4",
    "auto-increment:int",
    "ulid:text",
    "auto-increment",
    "uuid-v7:binary",
    "snowflake+uuid-v7:text",
    "uuid-v7:swapped",
];

/// A type in PostgreSQL and in MySQL, the most distinct values to ask of it, and the greatest width if it has one.
type Type = ([&'static str; 2], u64, Option<u32>);

const TYPES: [Type; 17] = [
    (["boolean", "tinyint(1)"], 2, None),
    (["smallint", "tinyint"], 100, None),
    (["smallint", "smallint"], 10_000, None),
    (["integer", "mediumint"], 1_000_000, None),
    (["integer", "int"], 1_000_000, None),
    (["bigint", "bigint"], 1_000_000, None),
    (["real", "float"], 1_000_000, None),
    (["double precision", "double"], 1_000_000, None),
    (["numeric(12, 2)", "decimal(15, 4)"], 1_000_000, None),
    (["date", "date"], 1000, None),
    (["time", "time"], 10_000, None),
    (["uuid", "binary(16)"], 1_000_000, None),
    (["char(12)", "char(12) CHARACTER SET latin1"], 1_000_000, Some(12)),
    (["varchar(40)", "char(20)"], 1_000_000, Some(20)),
    (["text", "varchar(255)"], 1_000_000, Some(60)),
    (["bytea", "varbinary(64)"], 1_000_000, Some(40)),
    (["jsonb", "varchar(50)"], 1_000_000, Some(50)),
];

pub struct RandomSchema {
    pub scenario: String,
    pub design: &'static str,
}

#[derive(Clone, Copy)]
enum IndexKind {
    Single,
    Composite,
    Descending,
    Unique,
    /// In MySQL, an index on a prefix.
    Covering,
    /// In MySQL, an index on a column that has nulls.
    Partial,
}

/// A table on its way to being text.
struct Table {
    name: String,
    definitions: Vec<String>,
    /// The scenario's keys for the table, and for its columns.
    settings: String,
    columns: String,
    /// The columns that may lead an index, and those that may only follow.
    leading: Vec<String>,
    following: Vec<&'static str>,
    indexes: Vec<String>,
}

impl Table {
    fn new(name: &str) -> Self {
        let (definitions, leading, following, indexes) = Default::default();
        let (settings, columns) = Default::default();
        Self { name: name.to_owned(), definitions, settings, columns, leading, following, indexes }
    }

    fn add(&mut self, name: &str, definition: &str, values: &str) {
        self.definitions.push(format!("{name} {definition}"));
        if !values.is_empty() {
            writeln!(self.columns, "{name} = {{ {values} }}").unwrap();
        }
    }

    fn index(&mut self, unique: &str, definition: &str) {
        let (table, number) = (&self.name, self.indexes.len());
        self.indexes.push(format!("CREATE {unique}INDEX {table}_{number} ON {table} {definition};"));
    }
}

struct Maker {
    random: ChaCha8Rng,
    is_mysql: bool,
}

impl Maker {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    fn width(&mut self, most: u32) -> String {
        let least = self.random.random_range(8..=most.min(24));
        format!("width = [{least}, {}]", self.random.random_range(least..=most))
    }

    /// A time that follows the clock, and a few columns of any type.
    fn add_columns(&mut self, table: &mut Table) {
        let times = if self.is_mysql { ["datetime(6)", "timestamp"] } else { ["timestamptz", "timestamp(3)"] };
        table.add("made_at", &format!("{} NOT NULL", self.pick(&times)), "values = \"clock\"");
        table.leading.push("made_at".to_owned());
        for number in 0..self.random.random_range(2..=5) {
            let (names, most_distinct, most_width) = self.pick(&TYPES);
            let distinct = self.pick(&[5, 100, 3000, 50_000, 1_000_000]).min(most_distinct);
            let (skew, nulls) = (self.pick(&[0.0, 0.0, 0.7, 1.2]), self.pick(&[0.0, 0.0, 0.0, 0.1, 0.6]));
            let mut values = format!("values = \"drawn\", distinct = {distinct}, skew = {skew}, nulls = {nulls}");
            if let Some(most) = most_width {
                write!(values, ", {}", self.width(most)).unwrap();
            }
            let required = if nulls == 0.0 && self.random.random_bool(0.7) { " NOT NULL" } else { " NULL" };
            table.add(&format!("c{number}"), &(names[usize::from(self.is_mysql)].to_owned() + required), &values);
            table.leading.push(format!("c{number}"));
        }
        if self.random.random_bool(0.5) {
            let values = format!("values = \"random\", nulls = {}, {}", self.pick(&[0.0, 0.7]), self.width(300));
            table.add("note", "text", &values);
        }
    }

    fn add_index(&mut self, table: &mut Table, kind: IndexKind) {
        let first = self.pick(&table.leading);
        let others = table.leading.iter().map(String::as_str).chain(table.following.repeat(2));
        let second = self.pick(&others.filter(|&name| name != first).collect::<Vec<_>>()).to_owned();
        let fill = if !self.is_mysql && self.random.random_bool(0.2) { " WITH (fillfactor = 70)" } else { "" };
        match kind {
            IndexKind::Single => table.index("", &format!("({first}){fill}")),
            IndexKind::Composite => table.index("", &format!("({first}, {second}){fill}")),
            IndexKind::Descending => {
                let direction = self.pick(&["", " DESC"]);
                table.index("", &format!("({first}{direction}, {second} DESC){fill}"));
            }
            IndexKind::Unique => {
                let (values, is_text) = (self.pick(&["random", "counter"]), self.random.random_bool(0.5));
                let width = if is_text { format!(", {}", self.width(30)) } else { String::new() };
                let definition = if is_text { "varchar(30) NOT NULL" } else { "bigint NOT NULL" };
                table.add("code", definition, &format!("values = \"{values}\"{width}"));
                table.index("UNIQUE ", &self.pick(&["(code)".to_owned(), format!("({first}, code)")]));
            }
            IndexKind::Covering if self.is_mysql => {
                table.add("address", "varchar(120) NOT NULL", "values = \"random\", width = [12, 80]");
                table.index("", &format!("(address({}))", self.pick(&[4, 16, 30])));
            }
            IndexKind::Covering => table.index("", &format!("({first}) INCLUDE ({second}){fill}")),
            IndexKind::Partial => {
                table.add(
                    "state",
                    "varchar(12) NOT NULL",
                    "distinct = 4, usual = \"done\", usual_share = 0.4, width = [4, 9]",
                );
                table.add("closed_at", "date", "values = \"clock\", nulls = 0.6");
                let tests =
                    ["closed_at IS NULL", "closed_at IS NOT NULL", "state <> 'done'", "state IN ('new', 'held')"];
                let filtered = format!("({first}, {second}) WHERE {}", self.pick(&tests));
                table.index("", if self.is_mysql { "(closed_at, state)" } else { &filtered });
            }
        }
    }

    /// With `is_composite`, its primary key starts with the tenant.
    fn chosen(&mut self, is_composite: bool) -> Table {
        let mut table = Table::new("parents");
        table.add("id", "bigint NOT NULL", "values = \"key\"");
        let tenants = format!("distinct = {}, skew = {}", self.pick(&[20, 300, 5000]), self.pick(&[0.0, 1.0]));
        table.add("tenant_id", "integer NOT NULL", &tenants);
        (table.leading, table.following) = (vec!["tenant_id".to_owned(); 2], vec!["id"]);
        self.add_columns(&mut table);
        table.definitions.push(format!("PRIMARY KEY ({}id)", if is_composite { "tenant_id, " } else { "" }));
        table
    }

    fn child(&mut self, name: &str, is_composite: bool) -> Table {
        let mut table = Table::new(name);
        let tenant = if is_composite { "tenant_id, " } else { "" };
        if is_composite {
            table.add("tenant_id", "integer NOT NULL", "");
        }
        let is_enforced = is_composite || self.random.random_bool(0.8);
        table.add("parent_id", "bigint NOT NULL", if is_enforced { "" } else { "copies = \"id\"" });
        table.following.push("parent_id");
        self.add_columns(&mut table);
        let mean: f64 = self.pick(&[0.7, 1.0, 1.5, 2.0]);
        let (share, is_uneven) = (self.pick(&[0.5, mean.min(1.0)]), self.random.random_bool(0.5));
        table.settings = format!("rows_per_parent = {mean}\nparents_with_rows = {share}\nuneven = {is_uneven}\n");
        let key = match self.random.random_range(0..5) {
            0 | 1 => Some(("id", "bigint", "values = \"key\"", "id".to_owned())),
            2 => Some(("line", "smallint", "values = \"position\"", format!("{tenant}parent_id, line"))),
            3 => Some(("tag", "integer", "values = \"per-parent\", distinct = 500", format!("tag, {tenant}parent_id"))),
            _ => None,
        };
        if key.as_ref().is_none_or(|(column, ..)| *column != "line") {
            table.index("", &format!("({tenant}parent_id)"));
        }
        if let Some((column, data_type, values, key)) = key {
            table.add(column, &format!("{data_type} NOT NULL"), values);
            table.definitions.push(format!("PRIMARY KEY ({key})"));
        }
        if is_enforced {
            table.definitions.push(format!("FOREIGN KEY ({tenant}parent_id) REFERENCES parents ({tenant}id)"));
        }
        table
    }

    fn fleet(&mut self) -> String {
        let (writers, rate) = (self.pick(&[1, 3, 40]), self.pick(&[200, 3000, 30_000]));
        let (skew, delay) = (self.pick(&[0, 2, 20]), self.pick(&[0, 0, 2]));
        format!("[fleet]\nwriters = {writers}\nrate = {rate}\nskew = \"{skew}ms\"\ndelay = \"{delay}ms\"\n")
    }
}

pub fn schema(seed: u64) -> RandomSchema {
    use IndexKind::{Composite, Covering, Descending, Partial, Single, Unique};

    let mut maker = Maker { random: ChaCha8Rng::seed_from_u64(seed), is_mysql: seed % 3 == 2 };
    let is_composite = seed % 4 == 1;
    let mut tables = vec![maker.chosen(is_composite)];
    for name in &["items", "events"][..maker.pick(&[1, 1, 2])] {
        tables.push(maker.child(name, is_composite));
    }
    let mut kinds = [Single, Composite, Descending, Unique, Covering, Partial];
    kinds.shuffle(&mut maker.random);
    for (number, kind) in kinds.into_iter().enumerate() {
        let table = if number < 4 { 0 } else { maker.random.random_range(1..tables.len()) };
        maker.add_index(&mut tables[table], kind);
    }

    let (mut sql, mut values) = (String::new(), String::new());
    for Table { name, definitions, settings, columns, indexes, .. } in &tables {
        let options = if !maker.is_mysql && maker.random.random_bool(0.2) { " WITH (fillfactor = 80)" } else { "" };
        let (definitions, indexes) = (definitions.join(",\n  "), indexes.join("\n"));
        writeln!(sql, "CREATE TABLE {name} (\n  {definitions}\n){options};\n{indexes}").unwrap();
        write!(values, "\n[schema.tables.{name}]\n{settings}[schema.tables.{name}.columns]\n{columns}").unwrap();
    }
    let (fleet, dialect) = (maker.fleet(), if maker.is_mysql { "mysql" } else { "postgres" });
    let scenario = format!(
        "format_version = 2\nseed = {seed}\n\n{fleet}\n[schema]\ntable = \"parents\"\ndialect = \"{dialect}\"\n\
         sql = \"\"\"\n{sql}\"\"\"\n{values}"
    );
    RandomSchema { scenario, design: DESIGNS[seed as usize % DESIGNS.len()] }
}
