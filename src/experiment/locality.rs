//! Where each insert lands among the keys that came before it. No engine is involved.

use super::Context;
use super::load_case::fleet_case;
use crate::results::{Cache, Experiment, Label, Measurement, MeasurementPath, Metric};
use crate::support::{interrupt, stats};

/// How many inserts are kept as points for the chart.
const SAMPLED: usize = 400;
const METRICS: [Metric; 3] = [Metric::AppendShare, Metric::Landing, Metric::KeysBehind];

pub(super) fn run(context: &mut Context) -> anyhow::Result<()> {
    for &workload in &context.scenario.writes.workloads {
        let path = MeasurementPath::new(Experiment::Locality).at(workload);
        context.describe_case(fleet_case(context.scenario, &path, &context.any_trial(workload, Cache::Large), ""));
        for (scheme, name) in context.scheme_names().iter().enumerate() {
            let path = path.at_label(Label::Scheme, name);
            let found = match context.stream(scheme, workload) {
                Ok(stream) => measurements(&path, &greater_before(&stream.positions())),
                Err(error) => METRICS.map(|metric| path.failed(metric, &error)),
            };
            interrupt::check()?;
            context.record_all(found);
        }
    }
    Ok(())
}

fn measurements(path: &MeasurementPath, behind: &[u32]) -> [Measurement; 3] {
    let appends = behind.iter().filter(|&&behind| behind == 0).count();
    let summarise = |metric, figure: fn(f64, f64) -> f64| {
        let figures: Vec<f64> =
            behind.iter().enumerate().map(|(row, &behind)| figure(row as f64, behind.into())).collect();
        let sampled = figures.iter().enumerate().step_by(behind.len().div_ceil(SAMPLED));
        let curve = sampled.map(|(row, figure)| [row as f64 + 1.0, (figure * 1e4).round() / 1e4]);
        path.value(metric, stats::median(&figures).unwrap_or(f64::NAN)).with_curve(curve)
    };
    [
        path.value(Metric::AppendShare, appends as f64 / behind.len() as f64),
        summarise(Metric::Landing, |earlier, behind| 1.0 - behind / earlier.max(1.0)),
        summarise(Metric::KeysBehind, |_, behind| behind),
    ]
}

/// For each key, how many earlier keys are greater. It visits them from the greatest down, counting in a Fenwick tree.
fn greater_before(keys: &[u128]) -> Vec<u32> {
    let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
    rows.sort_unstable_by_key(|&row| std::cmp::Reverse((keys[row as usize], row)));
    let mut seen = vec![0; keys.len() + 1];
    let mut greater = vec![0; keys.len()];
    for row in rows.into_iter().map(|row| row as usize) {
        let mut node = row;
        while node > 0 {
            greater[row] += seen[node];
            node &= node - 1;
        }
        node = row + 1;
        while node < seen.len() {
            seen[node] += 1;
            node += node & node.wrapping_neg();
        }
    }
    greater
}

#[cfg(test)]
mod tests {
    use super::greater_before;

    #[test]
    fn agrees_with_counting_one_by_one() {
        let keys: Vec<u128> = (0..300).map(|index| index * 7919 % 251).collect();
        let counted = keys
            .iter()
            .enumerate()
            .map(|(row, key)| keys[..row].iter().filter(|&earlier| earlier > key).count() as u32);
        assert_eq!(greater_before(&keys), counted.collect::<Vec<_>>());
    }
}
