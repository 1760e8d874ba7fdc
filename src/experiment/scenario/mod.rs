//! A scenario file: parsed, validated, with defaults. Its sections are as the file has them, and become trials.

mod decision;
mod faults;
mod field;
mod file;
mod key_file;
mod live;
mod speed;
mod storage;
mod workload;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::generator::Scheme;
use crate::id::Layout;
use crate::results::{Cache, Experiment, Workload};
use crate::trial::fleet::{Fleet, FleetSpec};
use crate::trial::{EngineSettings, KeyDesign, Schema, Trial};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Scenario {
    pub format_version: u32,
    pub name: String,
    pub description: String,
    pub seed: u64,
    #[serde(with = "field::names")]
    pub schemes: Vec<Scheme>,
    #[serde(with = "field::names")]
    pub experiments: Vec<Experiment>,
    #[serde(rename = "key_file")]
    pub key_files: Vec<key_file::KeyFile>,
    pub snowflake: workload::Snowflake,
    pub fleet: workload::Fleet,
    pub table: storage::TableSection,
    pub generation: speed::Generation,
    pub contention: speed::Contention,
    pub writes: storage::Writes,
    pub reads: storage::Reads,
    pub live: live::Live,
    pub decision: decision::DecisionSection,
    pub faults: faults::Faults,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            name: String::new(),
            description: String::new(),
            seed: 1,
            schemes: Scheme::defaults(),
            experiments: Experiment::ALL.to_vec(),
            key_files: Vec::new(),
            snowflake: workload::Snowflake::default(),
            fleet: workload::Fleet::default(),
            table: storage::TableSection::default(),
            generation: speed::Generation::default(),
            contention: speed::Contention::default(),
            writes: storage::Writes::default(),
            reads: storage::Reads::default(),
            live: live::Live::default(),
            decision: decision::DecisionSection::default(),
            faults: faults::Faults::default(),
        }
    }
}

impl Scenario {
    pub(crate) fn layout(&self) -> &Layout {
        &self.snowflake.0
    }

    pub(crate) fn fleet_spec(&self, workload: Workload) -> FleetSpec {
        let workload::Fleet { writers, rate, skew, delay } = self.fleet;
        let fleet = FleetSpec { writers, rate, skew, delay, seed: self.seed };
        match workload {
            Workload::Fleet => fleet,
            Workload::Single => {
                FleetSpec { writers: 1, skew: std::time::Duration::ZERO, delay: std::time::Duration::ZERO, ..fleet }
            }
        }
    }

    /// The table that the storage experiments load.
    pub(crate) fn trial(&self, design: KeyDesign, workload: Workload, cache: Cache) -> Trial {
        let table = &self.table;
        let settings = EngineSettings {
            cache_bytes: table.cache_bytes(cache),
            batch_rows: table.batch,
            checkpoint_rows: table.checkpoint_rows(),
        };
        Trial {
            schema: Schema::with_payload(table.payload),
            design,
            fleet: self.fleet_spec(workload),
            rows: table.rows,
            settings,
        }
    }

    pub(crate) fn design(&self, scheme: Scheme) -> KeyDesign {
        KeyDesign::new(scheme, self.layout())
    }

    /// Keeps every experiment, with fewer rows and rounds.
    pub(crate) fn shrink(&mut self) {
        self.name += " (quick)";
        self.table.shrink();
        self.generation.shrink();
        self.contention.shrink();
        self.writes.shrink();
        self.reads.shrink();
        self.live.shrink();
        self.decision.shrink();
    }

    /// What no single value shows: whether this fleet can run these schemes.
    fn check(&self) -> anyhow::Result<()> {
        for &scheme in &self.schemes {
            Fleet::new(scheme, self.layout(), &self.fleet_spec(Workload::Fleet), self.table.rows)
                .with_context(|| format!("[fleet] cannot run `{scheme}`"))?;
        }
        Ok(())
    }
}
