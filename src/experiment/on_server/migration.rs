//! UUIDv7 written into a table that holds UUIDv4, beside more UUIDv4 and beside a table of its own.
//!
//! Every figure but the fill is of the new rows alone.

use super::newest::NewestFirst;
use super::{ServerFixture, record, traffic};
use crate::experiment::Context;
use crate::experiment::context::rows_of;
use crate::generator::Scheme;
use crate::results::{Measurement, MeasurementPath, MigrationPath, Setting};
use crate::support::units::format_count;
use crate::trial::{Metric, Row, Trial};

const NEWEST: u32 = 50;

pub(crate) fn measure(context: &mut Context, server: &ServerFixture, path: &MeasurementPath) -> anyhow::Result<()> {
    let count = context.scenario.table.rows;
    let trial = server.trial(Scheme::UUID_V4);
    let case = server.case(path, &trial, &format!("After {} old rows, ", format_count(count)))?;
    context.describe_case(case.with(Setting::OldRows, count as f64));

    // Both streams are twice as long, so that the new rows come after the old in time.
    let stream = |scheme| rows_of(&Trial { rows: 2 * count, ..server.trial(scheme) });
    let (v4, v7) = (stream(Scheme::UUID_V4)?, stream(Scheme::UUID_V7)?);
    let ((old, more_v4), new_v7) = (v4.split_at(count as usize), &v7[count as usize..]);
    for (choice, old, new) in
        [(MigrationPath::Stay, old, more_v4), (MigrationPath::Switch, old, new_v7), (MigrationPath::Fresh, &[], new_v7)]
    {
        let path = path.at(choice);
        record(context, &path, Metric::LeafPagesAdded, migrate(server, old, new, &path))?;
    }
    Ok(())
}

fn migrate(
    server: &ServerFixture,
    old: &[Row],
    new: &[Row],
    path: &MeasurementPath,
) -> anyhow::Result<Vec<Measurement>> {
    let mut table = server.create(&server.trial(Scheme::UUID_V4), None)?;
    let (mut leaves_before, mut found) = (Ok(0.0), Vec::new());
    if !old.is_empty() {
        leaves_before = server.load(&mut table, old)?.end().total.value(Metric::LeafPages);
        // A UUIDv7 made today begins with `01`, so the new keys land near the low end of the random ones.
        let mut keys: Vec<_> = new.iter().map(|row| &row.key).collect();
        let middle = *keys.select_nth_unstable(new.len() / 2).1;
        let above = old.iter().filter(|row| row.key > *middle).count();
        found.push(path.value(Metric::OldKeysAbove, above as f64 / old.len() as f64));
    }
    let load = server.load(&mut table, new)?;
    found.extend(traffic(path, &load));
    let tree = &load.end().trees[0].figures;
    let leaves_added = tree.value(Metric::LeafPages).and_then(|leaves| Ok(leaves - leaves_before?));
    found.push(path.figure(Metric::LeafPagesAdded, leaves_added));
    found.push(path.observed(Metric::LeafFill, tree.get(Metric::LeafFill)));
    found.push(NewestFirst::new(table, &[old, new].concat(), NEWEST, path)?.correctness());
    Ok(found)
}
