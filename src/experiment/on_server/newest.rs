//! The newest rows through the key, against an index on `created_at`: the read, and what that index costs.

use super::fixture::{self, CREATED_AT, ServerFixture};
use super::newest_first::NewestFirst;
use crate::experiment::Context;
use crate::experiment::stream::rows_of;
use crate::generator::Scheme;
use crate::results::{MeasurementPath, NewestThrough};
use crate::trial::{Metric, Trial};

const NEWEST: u32 = 50;

pub(crate) fn measure(context: &mut Context, server: &ServerFixture, path: &MeasurementPath) -> anyhow::Result<()> {
    let scenario = context.scenario;
    let trial = |scheme, through| {
        let indexes: &[&[&str]] = if through == NewestThrough::Key { &[] } else { &[&[CREATED_AT]] };
        Trial { schema: fixture::owned_rows(scenario, scenario.table.payload, indexes), ..server.trial(scheme) }
    };
    context.describe_case(server.case(path, &trial(Scheme::AUTO_INCREMENT, NewestThrough::Key), "")?);
    let mut reads = Vec::new();
    for &scheme in &scenario.schemes {
        for &through in NewestThrough::ALL {
            let (path, trial) = (path.at(through).at(scheme), trial(scheme, through));
            let found = rows_of(&trial).and_then(|rows| {
                let mut table = server.create(&trial, None)?;
                let load = server.load(&mut table, &rows)?;
                let mut found = server.sizes(&path, load.end());
                let read = NewestFirst::new(table, &rows, NEWEST, &path)?;
                found.extend(fixture::traffic(&path, &load).into_iter().chain([read.correctness()]));
                reads.push(read);
                Ok(found)
            });
            fixture::record(context, &path, Metric::AllocatedBytes, found)?;
        }
    }
    NewestFirst::time_all(context, reads)
}
