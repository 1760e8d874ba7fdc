//! What a key costs beyond its own index: in wide rows, in other indexes, and in each form that it can be stored in.

use super::Context;
use super::rig::{self, ALLOCATED_BYTES, Design, Form, LOG_BYTES, NewestFirst, Order, Rig, Row};
use crate::engine::sql::Family;
use crate::experiment::scenario::{Cache, Workload};
use crate::generator::Scheme;
use crate::results::{Measurement, Place};
use crate::support::units::format_count;

/// Rows in one page of an owner's newest.
const PAGE: usize = 20;

struct Table {
    name: &'static str,
    is_wide: bool,
    indexes: &'static [&'static str],
    /// The column by which an owner's newest rows are read.
    newest_by: Option<&'static str>,
}

const TABLES: [Table; 5] = [
    Table { name: "narrow", is_wide: false, indexes: &[], newest_by: None },
    Table { name: "wide", is_wide: true, indexes: &[], newest_by: None },
    Table { name: "two-indexes", is_wide: false, indexes: &["owner", "created_at"], newest_by: None },
    Table { name: "owner-id", is_wide: false, indexes: &["owner, id"], newest_by: Some("id") },
    Table { name: "owner-time", is_wide: false, indexes: &["owner, created_at"], newest_by: Some("created_at") },
];

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    rig::on_each_server(context, "key-costs", Cache::Large, measure)
}

fn measure(context: &mut Context, rig: &mut Rig, place: &Place) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let (count, fleet) = (scenario.live.key_cost_rows.min(scenario.table.rows), scenario.fleet_spec(Workload::Fleet));
    let mut reads = Vec::new();
    for table in &TABLES {
        let place = place.at("table", table.name);
        let payload = if table.is_wide { scenario.live.wide_payload } else { 0 };
        let design = |form| Design::new(form, payload).with_details(table.indexes);
        let mut case = rig.case(scenario, &place, count, &design(Form::Integer));
        case.description = format!("{}; {} owners", case.description, format_count(scenario.live.owners));
        case.settings.insert("owners".to_owned(), scenario.live.owners as f64);
        context.describe_case(case);

        for &scheme in &scenario.schemes {
            for form in forms(rig.family(), table, scheme) {
                let place = place.at("form", form.name()).at("scheme", scheme);
                let found = if form == Form::Native && !has_uuid_type(rig) {
                    Ok(vec![place.not_available(ALLOCATED_BYTES, "MySQL has no UUID type; MariaDB has, from 10.7")])
                } else {
                    Row::from_fleet(scenario, (scheme, scenario.layout()), &fleet, count)
                        .and_then(|rows| load(rig, table, design(form), &rows, &place, &mut reads))
                };
                rig::record(context, &place, &[ALLOCATED_BYTES, LOG_BYTES], found)?;
            }
        }
    }
    NewestFirst::race(context, rig, &reads)
}

/// Every form is tried where it matters most: in a table that holds the key twice, and sorts by it.
fn forms(family: Family, table: &Table, scheme: Scheme) -> Vec<Form> {
    if table.newest_by == Some("id") && scheme.name().starts_with("uuid-") {
        Form::of_uuids(family).to_vec()
    } else {
        vec![Form::usual(family, scheme.width())]
    }
}

fn has_uuid_type(rig: &Rig) -> bool {
    rig.family() == Family::Postgres || rig.server().is_mariadb()
}

/// A table that will be read stays, and joins `reads`.
fn load(
    rig: &mut Rig,
    table: &Table,
    design: Design,
    rows: &[Row],
    place: &Place,
    reads: &mut Vec<NewestFirst>,
) -> anyhow::Result<Vec<Measurement>> {
    let mut specimen = rig.create(design)?;
    let work = rig.load(&mut specimen, rows)?;
    let mut found = rig.sizes(&specimen, place)?;
    found.push(work.log(place));
    if let Some(column) = table.newest_by {
        let read = NewestFirst::new(rig, &specimen, rows, Order { column, by_owner: true, limit: PAGE }, place)?;
        found.push(read.correctness());
        reads.push(read);
    } else {
        rig.discard(&specimen)?;
    }
    Ok(found)
}
