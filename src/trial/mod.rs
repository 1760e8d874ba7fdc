//! One description of a table and its load, and one type for the answer.
//!
//! Flags and scenarios become a [`Trial`]. A real engine or the model takes it, with its stream of [`Operation`]s, and
//! answers in [`Observations`]. Nothing here knows an engine.

mod design;
pub(crate) mod fleet;
mod metric;
mod observations;
mod operation;
mod schema;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub(crate) use design::{KeyDesign, KeyEncoding};
use fleet::{Fleet, FleetError, FleetSpec};
pub(crate) use metric::{Better, Kind, Metric, Source};
pub(crate) use observations::{
    Estimate, Figures, Observation, Observations, Observed, Scope, TreeKind, TreeShape, Unavailable, Validation,
};
pub(crate) use operation::{Operation, Row, RowValues, Scan, Value, hash_key};
pub(crate) use schema::{Column, ColumnType, Schema, Values};

/// What is stored, under which key, who writes it, and how the engine is set up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trial {
    pub schema: Schema,
    pub design: KeyDesign,
    /// Its seed also gives the rows their other values.
    pub fleet: FleetSpec,
    /// How many rows the fleet inserts.
    pub rows: u64,
    pub settings: EngineSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EngineSettings {
    pub cache_bytes: u64,
    /// Rows in each commit.
    pub batch_rows: u64,
    /// Rows between forced checkpoints, in an engine that has them. Zero for none.
    pub checkpoint_rows: u64,
}

impl Trial {
    /// For keys that come from a file. There is no fleet, and the file says how many rows there are.
    pub(crate) fn of_file(schema: Schema, key_bytes: usize, settings: EngineSettings) -> Self {
        Self { schema, design: KeyDesign::of_file(key_bytes), fleet: FleetSpec::default(), rows: 0, settings }
    }

    /// The keys alone, in the order in which they reach the database.
    pub(crate) fn arrivals(&self) -> Result<Fleet, FleetError> {
        Fleet::new(self.design.scheme.ok_or(FleetError::NoScheme)?, &self.design.layout, &self.fleet, self.rows)
    }

    /// The rows of [`Self::arrivals`]. Row for row, every scheme gets the same values in its other columns.
    pub(crate) fn rows(&self) -> Result<impl Iterator<Item = Result<Row, FleetError>> + use<>, FleetError> {
        let choices = self.schema.distinct_counts();
        let mut random = ChaCha8Rng::seed_from_u64(self.fleet.seed);
        Ok(self.arrivals()?.map(move |arrival| {
            let arrival = arrival?;
            let mut row = Row { made_at_ns: arrival.made_at_ns, ..Row::from(arrival.key) };
            if !choices.is_empty() {
                row.drawn = choices.iter().map(|&distinct| random.random_range(0..distinct)).collect();
            }
            Ok(row)
        }))
    }
}
