//! UUIDv7 written into a table that holds UUIDv4, beside more UUIDv4 and beside a table of its own.
//!
//! Every figure but the fill is of the new rows alone.

use super::Context;
use super::rig::{self, Design, Form, LEAF_FILL, LOG_BYTES, NewestFirst, Order, Rig, Row};
use crate::experiment::scenario::{Cache, Workload};
use crate::generator::Scheme;
use crate::id::KeyWidth;
use crate::results::{Better, Measurement, Metric, Place};
use crate::support::units::format_count;

const LEAVES_ADDED: Metric = Metric::exact("leaf_pages_added", "pages", Better::Lower);
/// A UUIDv7 made today begins with `01`, so new keys land near the low end of the random keys, and not past them.
const OLD_KEYS_ABOVE: Metric = Metric::exact("old_keys_above", "share", Better::Neither);

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    rig::on_each_server(context, "migration", Cache::Small, measure)
}

fn measure(context: &mut Context, rig: &mut Rig, place: &Place) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let (count, fleet) = (scenario.table.rows, scenario.fleet_spec(Workload::Fleet));
    let design = Design::new(Form::usual(rig.family(), KeyWidth::Bits128), scenario.table.payload);
    let mut case = rig.case(scenario, place, count, &design);
    case.description = format!("After {} old rows, {}", format_count(count), case.description);
    case.settings.insert("old_rows".to_owned(), count as f64);
    context.describe_case(case);

    // Both streams are twice as long, so that the new rows come after the old in time.
    let stream =
        |name: &str| Row::from_fleet(scenario, (name.parse::<Scheme>()?, scenario.layout()), &fleet, 2 * count);
    let (v4, v7) = (stream("uuid-v4")?, stream("uuid-v7")?);
    let ((old, more_v4), new_v7) = (v4.split_at(count as usize), &v7[count as usize..]);
    for (path, old, new) in [("v4-then-v4", old, more_v4), ("v4-then-v7", old, new_v7), ("v7-alone", &[], new_v7)] {
        let place = place.at("path", path);
        let found = migrate(rig, design.clone(), old, new, &place);
        rig::record(context, &place, &[LEAVES_ADDED, LOG_BYTES], found)?;
    }
    Ok(())
}

fn migrate(rig: &mut Rig, design: Design, old: &[Row], new: &[Row], place: &Place) -> anyhow::Result<Vec<Measurement>> {
    let mut specimen = rig.create(design)?;
    let (mut leaves_before, mut found) = (Ok(0.0), Vec::new());
    if !old.is_empty() {
        rig.load(&mut specimen, old)?;
        leaves_before = rig.leaves(&specimen)?.0;
        let mut keys: Vec<u128> = new.iter().map(|row| row.key).collect();
        let middle = *keys.select_nth_unstable(new.len() / 2).1;
        let above = old.iter().filter(|row| row.key > middle).count();
        found.push(place.value(OLD_KEYS_ABOVE, above as f64 / old.len() as f64));
    }
    found.extend(rig.load(&mut specimen, new)?.all(place));
    let (leaves, fill) = rig.leaves(&specimen)?;
    found.push(place.figure(LEAVES_ADDED, leaves.and_then(|leaves| Ok(leaves - leaves_before?))));
    found.push(place.figure(LEAF_FILL, fill));
    let order = Order { column: "id", by_owner: false, limit: 50 };
    found.push(NewestFirst::new(rig, &specimen, &[old, new].concat(), order, place)?.correctness());
    Ok(found)
}
