//! The newest rows through the key, against an index on `created_at`: the read, and what that index costs.

use super::Context;
use super::rig::{self, ALLOCATED_BYTES, Design, Form, LOG_BYTES, NewestFirst, Order, Rig, Row};
use crate::experiment::scenario::{Cache, Workload};
use crate::results::Place;

const NEWEST: usize = 50;
/// The label, the secondary indexes and the column to sort by.
const ROUTES: [(&str, &[&str], &str); 2] = [("key", &[], "id"), ("created-at", &["created_at"], "created_at")];

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    rig::on_each_server(context, "newest", Cache::Small, measure)
}

fn measure(context: &mut Context, rig: &mut Rig, place: &Place) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let (count, fleet) = (scenario.table.rows, scenario.fleet_spec(Workload::Fleet));
    let design = |form, indexes| Design::new(form, scenario.table.payload).with_details(indexes);
    context.describe_case(rig.case(scenario, place, count, &design(Form::Integer, &[])));
    let mut reads = Vec::new();
    for &scheme in &scenario.schemes {
        for (route, indexes, column) in ROUTES {
            let place = place.at("through", route).at("scheme", scheme);
            let found = Row::from_fleet(scenario, (scheme, scenario.layout()), &fleet, count).and_then(|rows| {
                let mut specimen = rig.create(design(Form::usual(rig.family(), scheme.width()), indexes))?;
                let work = rig.load(&mut specimen, &rows)?;
                let mut found = rig.sizes(&specimen, &place)?;
                let order = Order { column, by_owner: false, limit: NEWEST };
                let read = NewestFirst::new(rig, &specimen, &rows, order, &place)?;
                found.extend(work.all(&place).into_iter().chain([read.correctness()]));
                reads.push(read);
                Ok(found)
            });
            rig::record(context, &place, &[ALLOCATED_BYTES, LOG_BYTES], found)?;
        }
    }
    NewestFirst::race(context, rig, &reads)
}
