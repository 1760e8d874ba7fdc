//! What the experiments that need a server share: tables of any design in a scratch space, loaded and checked.

mod design;
mod figures;
mod form;
mod newest_first;

use anyhow::ensure;

pub(crate) use design::{Design, Pool, Row};
pub(crate) use figures::{ALLOCATED_BYTES, LEAF_FILL, LEAF_PAGES, LOG_BYTES, Work};
pub(crate) use form::Form;
pub(crate) use newest_first::{NewestFirst, Order};

use crate::engine::Engine;
use crate::engine::sql::{Connection, Family, Probes, Scratch, Server, Table};
use crate::experiment::Context;
use crate::experiment::conditions::traffic;
use crate::experiment::scenario::{Cache, Scenario, Workload};
use crate::results::{Better, Case, EngineInfo, Measurement, Metric, Place};
use crate::support::units::{format_count, format_size};
use crate::support::{interrupt, progress};

/// Keeps one `INSERT` of the widest rows within MySQL's usual packet size.
const LARGEST_BATCH: u64 = 1000;
/// Recorded only as a failure, in place of everything that the server would have given.
const SET_UP: Metric = Metric::exact("set_up", "servers", Better::Neither);

/// Runs `measure` on each of the scenario's servers, with the place `experiment/engine`.
pub(in crate::experiment) fn on_each_server(
    context: &mut Context,
    experiment: &str,
    cache: Cache,
    measure: fn(&mut Context, &mut Rig, &Place) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let scenario = context.scenario;
    for (engine, family) in scenario.writes.engines.iter().filter_map(|&engine| Some((engine, engine.family()?))) {
        let place = Place::new(experiment).at("engine", engine);
        let server = context.servers.get(family, scenario.table.cache_bytes(cache));
        let outcome = server.and_then(|server| Rig::new(&server, scenario, experiment)).and_then(|mut rig| {
            describe_engine(context, engine, rig.server());
            measure(context, &mut rig, &place)
        });
        context.servers.stop_idle();
        interrupt::check()?;
        if let Err(error) = outcome {
            context.record(place.failed(SET_UP, error));
        }
    }
    Ok(())
}

fn describe_engine(context: &mut Context, engine: Engine, server: &Server) {
    if context.results().engines.iter().all(|known| known.name != engine.name()) {
        context.describe_engine(EngineInfo {
            name: engine.name().to_owned(),
            title: engine.title().to_owned(),
            version: server.version().trim_start_matches("PostgreSQL ").to_owned(),
            notes: engine.notes().iter().map(|&note| note.to_owned()).chain([durability(server)]).collect(),
        });
    }
}

pub(crate) fn durability(server: &Server) -> String {
    let whose = if server.is_throwaway() {
        "A throwaway server on this machine, which never syncs to the device."
    } else {
        "A server that was already running."
    };
    format!("{whose} {}", server.durability())
}

/// Records what was found, or else the failure under each of `metrics`.
pub(in crate::experiment) fn record(
    context: &mut Context,
    place: &Place,
    metrics: &[Metric],
    found: anyhow::Result<Vec<Measurement>>,
) -> anyhow::Result<()> {
    interrupt::check()?;
    let failures = |error| metrics.iter().map(|&metric| place.failed(metric, &error)).collect();
    found.unwrap_or_else(failures).into_iter().for_each(|measurement| context.record(measurement));
    Ok(())
}

/// A table, and the keys that it should hold.
pub(crate) struct Specimen {
    pub table: Table,
    pub design: Design,
    pub keys: Vec<u128>,
}

impl Specimen {
    fn index(&self, position: usize) -> String {
        self.table.index(&format!("i{position}"))
    }
}

pub(crate) struct Rig {
    pub connection: Connection,
    pub pool: Pool,
    pub bar: indicatif::ProgressBar,
    probes: Probes,
    batch_rows: u64,
    checkpoint_rows: u64,
    tables_made: usize,
    /// Dropped last, when the connection holds no locks.
    pub scratch: Scratch,
}

impl Rig {
    fn new(server: &Server, scenario: &Scenario, experiment: &str) -> anyhow::Result<Self> {
        let scratch = Scratch::new(server)?;
        let mut connection = scratch.connect()?;
        if server.family() == Family::Postgres {
            // For this session alone. The tables have no statistics, and reads are meant to follow an index.
            connection.execute(
                "SET enable_sort = off; SET enable_bitmapscan = off; SET jit = off;
                 SET max_parallel_workers_per_gather = 0",
            )?;
        }
        Ok(Self {
            probes: Probes::new(&scratch, &mut connection)?,
            connection,
            pool: Pool::new(scenario.seed),
            bar: progress::bar(experiment, None).with_message(server.version().to_owned()),
            batch_rows: scenario.table.batch.min(LARGEST_BATCH),
            checkpoint_rows: scenario.table.checkpoint_rows(),
            tables_made: 0,
            scratch,
        })
    }

    pub(crate) fn server(&self) -> &Server {
        self.scratch.server()
    }

    pub(crate) fn family(&self) -> Family {
        self.server().family()
    }

    pub(crate) fn create(&mut self, design: Design) -> anyhow::Result<Specimen> {
        self.tables_made += 1;
        let (name, columns) = (format!("t{}", self.tables_made), design.columns(self.family()));
        let indexes = design.indexes.iter().enumerate();
        // In MySQL, `CREATE INDEX` would take one more privilege. Its index names need only be unique in the table.
        let inline = indexes.clone().map(|(position, columns)| format!(", INDEX i{position} ({columns})"));
        let columns = columns + &self.family().pick(String::new(), inline.collect());
        let table = self.scratch.create_table(&mut self.connection, &name, &columns)?;
        let specimen = Specimen { table, design, keys: Vec::new() };
        if self.family() == Family::Postgres {
            for (position, columns) in indexes {
                let (index, table) = (specimen.index(position), &specimen.table);
                self.connection.execute(&format!("CREATE INDEX {index} ON {table} ({columns})"))?;
            }
        }
        Ok(specimen)
    }

    /// What the server calls one of the design's indexes.
    fn index_name(&self, specimen: &Specimen, position: usize) -> String {
        self.family().pick(specimen.index(position), format!("i{position}"))
    }

    /// Frees the table's room in the cache. Its dirty pages vanish unwritten, which upsets the next count of page writes.
    pub(crate) fn discard(&mut self, specimen: &Specimen) -> anyhow::Result<()> {
        self.connection.execute(&format!("DROP TABLE {}", specimen.table))
    }

    /// Inserts `rows` in order, checks the whole table, and gives what the inserts cost.
    pub(crate) fn load(&mut self, specimen: &mut Specimen, rows: &[Row]) -> anyhow::Result<Work> {
        let (family, table) = (self.family(), &specimen.table);
        let copy = match family {
            Family::Postgres => Some(self.connection.prepare(&format!("COPY {table} FROM STDIN"))?),
            Family::Mysql => None,
        };
        let before = self.counters(table)?;
        let mut since_checkpoint = 0;
        for batch in rows.chunks(self.batch_rows as usize) {
            interrupt::check()?;
            if since_checkpoint >= self.checkpoint_rows {
                self.probes.checkpoint(&mut self.connection)?;
                since_checkpoint = 0;
            }
            let values = specimen.design.encode(family, batch, &self.pool)?;
            match &copy {
                Some(copy) => self.connection.copy_in(copy, std::iter::once(values.into_bytes()))?,
                None => self.connection.execute(&format!("INSERT INTO {table} VALUES {values}"))?,
            }
            since_checkpoint += batch.len() as u64;
            self.bar.inc(batch.len() as u64);
        }
        let work = Work::between(before, self.counters(table)?, rows.len());
        specimen.keys.extend(rows.iter().map(|row| row.key));
        self.check(specimen)?;
        Ok(work)
    }

    /// Reads every key back.
    pub(crate) fn check(&mut self, specimen: &mut Specimen) -> anyhow::Result<()> {
        let select = self.connection.prepare(&format!("SELECT id FROM {}", specimen.table))?;
        let mut found = Vec::with_capacity(specimen.keys.len());
        self.connection.run(&select, &[], |row| {
            found.push(specimen.design.form.key(row.first())?);
            Ok(())
        })?;
        found.sort_unstable();
        specimen.keys.sort_unstable();
        let (held, sent) = (found.len(), specimen.keys.len());
        ensure!(found == specimen.keys, "the table's {held} keys are not the {sent} that were inserted");
        Ok(())
    }

    /// The conditions of loading the scenario's fleet. `rows` takes the place of the scenario's own count.
    pub(crate) fn case(&self, scenario: &Scenario, place: &Place, rows: u64, design: &Design) -> Case {
        let mut scenario = scenario.clone();
        scenario.table.rows = rows;
        let mut case = traffic(place, &scenario, Workload::Fleet);
        let (cache, batch) = (self.server().cache_bytes(), self.batch_rows);
        let mut parts = vec![case.description, design.describe()];
        parts.extend([format!("{} cache", format_size(cache)), format!("{} rows a commit", format_count(batch))]);
        let mut settings = vec![("payload_bytes", design.payload), ("cache_bytes", cache), ("batch_rows", batch)];
        if self.probes.can_checkpoint() {
            parts.push(format!("a checkpoint every {} rows", format_count(self.checkpoint_rows)));
            settings.push(("checkpoint_rows", self.checkpoint_rows));
        } else if self.family() == Family::Postgres {
            parts.push("the server's own checkpoints".to_owned());
        }
        case.description = parts.join("; ");
        case.settings.extend(settings.into_iter().map(|(name, value)| (name.to_owned(), value as f64)));
        case
    }
}
