//! Vacuums a trial's tables when autovacuum would, which is turned off for them so that it follows rows and not time.

use anyhow::ensure;

use super::counters::{listed, new_pages, publish};
use crate::engine::sql::probes::number;
use crate::engine::sql::{Connection, Server, TableName};
use crate::model::tables::is_due_for_vacuum;
use crate::trial::Figures;

/// Gives the new pages that no longer show in the tables' sizes, since a vacuum cuts empty pages off a heap's end.
pub(super) fn vacuum(
    connection: &mut Connection,
    server: &Server,
    names: &[TableName],
    is_forced: bool,
) -> anyhow::Result<Figures> {
    let all = listed(names);
    publish(connection, server, &all)?;
    let counts = connection.rows(&format!(
        "SELECT current_setting('track_counts'), pg_stat_get_dead_tuples(name), pg_stat_get_live_tuples(name)
         FROM unnest(ARRAY[{all}]) WITH ORDINALITY AS listed (name, place) ORDER BY place"
    ))?;
    let mut due = Vec::new();
    for (name, counts) in names.iter().zip(&counts) {
        ensure!(
            counts[0] == "on",
            "the server counts no dead rows, so it cannot say when to vacuum; set track_counts on"
        );
        let (dead, live) = (number(&counts[1])?, number(&counts[2])?);
        due.extend((is_forced && dead > 0 || is_due_for_vacuum(dead, live)).then_some(name));
    }
    if due.is_empty() {
        return Ok(Figures::default());
    }
    let before = new_pages(connection, server, &all)?;
    // Autovacuum never takes parallel workers.
    due.iter().try_for_each(|name| connection.execute(&format!("VACUUM (PARALLEL 0) {name}")))?;
    let after = new_pages(connection, server, &all)?;
    let cut = |metric, pages: f64| (pages - after.value(metric).unwrap_or(pages)).max(0.0);
    Ok(before.iter().map(|(metric, pages)| (metric, pages.map(|pages| cut(metric, pages)))).collect())
}
