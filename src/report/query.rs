//! Picking measurements by their labels.

use crate::results::{Measurement, Results, Status};

use crate::support::wording::{capitalised, list};

/// Some of a run's measurements.
#[derive(Clone)]
pub(crate) struct Query<'a> {
    pub results: &'a Results,
    pub measurements: Vec<&'a Measurement>,
}

/// A measurement that has a value.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub value: f64,
    pub measurement: &'a Measurement,
}

impl<'a> Query<'a> {
    pub(crate) fn all(results: &'a Results) -> Self {
        Self { results, measurements: results.measurements.iter().collect() }
    }

    pub(crate) fn experiment(results: &'a Results, name: &str) -> Self {
        Self::all(results).filter(|measurement| measurement.experiment == name)
    }

    pub(crate) fn filter(&self, keep: impl Fn(&Measurement) -> bool) -> Self {
        Self { results: self.results, measurements: self.measurements.iter().copied().filter(|m| keep(m)).collect() }
    }

    pub(crate) fn with(&self, label: &str, value: &str) -> Self {
        self.filter(|measurement| measurement.label(label) == Some(value))
    }

    pub(crate) fn metric(&self, metric: &str) -> Self {
        self.filter(|measurement| measurement.metric == metric)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.measurements.is_empty()
    }

    pub(crate) fn get(&self, metric: &str) -> Option<&'a Measurement> {
        self.measurements.iter().copied().find(|measurement| measurement.metric == metric)
    }

    pub(crate) fn readings(&self, metric: &str) -> Vec<Reading<'a>> {
        let of_metric = self.measurements.iter().filter(|measurement| measurement.metric == metric);
        of_metric.filter_map(|&measurement| Some(Reading { value: measurement.value?, measurement })).collect()
    }

    pub(crate) fn reading(&self, metric: &str) -> Option<Reading<'a>> {
        self.readings(metric).first().copied()
    }

    /// One query for each value of `label`: in the order that the results declare them, or else as first met.
    pub(crate) fn by(&self, label: &str) -> Vec<(&'a str, Self)> {
        let mut groups: Vec<(&str, Self)> = Vec::new();
        for &measurement in &self.measurements {
            let Some(value) = measurement.label(label) else { continue };
            match groups.iter_mut().find(|(known, _)| *known == value) {
                Some((_, group)) => group.measurements.push(measurement),
                None => groups.push((value, Self { results: self.results, measurements: vec![measurement] })),
            }
        }
        let declared = self.declared(label);
        groups.sort_by_key(|(value, _)| {
            let position = declared.iter().position(|(name, _)| name == value);
            (position.unwrap_or(usize::MAX), value.parse::<u64>().ok())
        });
        groups
    }

    fn declared(&self, label: &str) -> Vec<(&'a str, &'a str)> {
        match label {
            "scheme" => {
                let schemes = self.results.schemes.iter().map(|it| (&*it.name, &*it.title));
                schemes.chain([("instagram-function", "Instagram's function")]).collect()
            }
            "generator" => self.results.generators.iter().map(|it| (&*it.name, &*it.title)).collect(),
            "engine" => self.results.engines.iter().map(|it| (&*it.name, &*it.title)).collect(),
            "workload" => vec![("single", "one writer"), ("fleet", "the fleet")],
            "cache" => vec![("small", "small cache"), ("large", "large cache"), ("fixed", "the server's own cache")],
            "sharing" => vec![("shared", "One shared generator"), ("per-thread", "One generator per thread")],
            _ => Vec::new(),
        }
    }

    /// What people call this value of `label`.
    pub(crate) fn title(&self, label: &str, value: &'a str) -> &'a str {
        self.declared(label).into_iter().find(|(name, _)| *name == value).map_or(value, |(_, title)| title)
    }

    pub(crate) fn title_of(&self, label: &str, measurement: &'a Measurement) -> &'a str {
        self.title(label, measurement.label(label).unwrap_or_default())
    }

    /// The conditions that these measurements ran under. What they share is said once, and engines are named where theirs differ.
    pub(crate) fn conditions(&self) -> String {
        let mut cases: Vec<(&str, Vec<&str>)> = Vec::new();
        for &measurement in &self.measurements {
            let covers = |id: &str| measurement.id.strip_prefix(id).is_some_and(|rest| rest.starts_with('/'));
            let covering = self.results.cases.iter().filter(|case| covers(&case.id));
            let Some(case) = covering.max_by_key(|case| case.id.len()) else { continue };
            let (description, engine) = (case.description.trim_end_matches('.'), self.title_of("engine", measurement));
            match cases.iter_mut().find(|(known, _)| *known == description) {
                Some((_, engines)) if engines.contains(&engine) => {}
                Some((_, engines)) => engines.push(engine),
                None => cases.push((description, vec![engine])),
            }
        }
        let name_engines = cases.iter().any(|(_, engines)| *engines != cases[0].1);
        let clauses = |description: &'a str| description.split("; ");
        let is_shared = |clause: &&str| cases.iter().all(|(other, _)| clauses(other).any(|it| it == *clause));
        let shared: Vec<&str> = cases.iter().take(1).flat_map(|(first, _)| clauses(first)).filter(is_shared).collect();
        let own = cases.iter().map(|(description, engines)| {
            let own = clauses(description).filter(|clause| !is_shared(clause)).collect::<Vec<_>>().join("; ");
            if name_engines && !own.is_empty() { format!("In {}: {own}", list(engines)) } else { capitalised(&own) }
        });
        let sentences =
            [capitalised(&shared.join("; "))].into_iter().chain(own).filter(|sentence| !sentence.is_empty());
        sentences.map(|sentence| sentence + ".").collect::<Vec<_>>().join(" ")
    }
}

/// Why a measurement has no value: "failed" or "not available", and the reason.
pub(crate) fn absence(measurement: &Measurement) -> (&'static str, &str) {
    let status = if measurement.status == Status::Failed { "failed" } else { "not available" };
    (status, measurement.reason.as_deref().unwrap_or("no reason was recorded"))
}
