//! One figure, with everything needed to judge it.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::support::stats::{self, Interval};

/// Which way is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Better {
    Lower,
    Higher,
    Neither,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// The same seed and versions give the same value on any machine.
    Exact,
    /// A time, or a count that wobbles between runs.
    Timed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    Measured,
    Modelled,
    Projected,
    Calculated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Ok,
    Failed,
    NotAvailable,
}

/// What a measurement is of. Experiments declare theirs as constants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Metric {
    pub name: &'static str,
    pub unit: &'static str,
    pub better: Better,
    pub kind: Kind,
    pub source: Source,
}

impl Metric {
    pub(crate) const fn exact(name: &'static str, unit: &'static str, better: Better) -> Self {
        Self { name, unit, better, kind: Kind::Exact, source: Source::Measured }
    }

    pub(crate) const fn timed(name: &'static str, unit: &'static str, better: Better) -> Self {
        Self { name, unit, better, kind: Kind::Timed, source: Source::Measured }
    }

    /// For a count that repeats in some engines and wobbles in others.
    pub(crate) const fn exact_if(repeats: bool, name: &'static str, unit: &'static str, better: Better) -> Self {
        if repeats { Self::exact(name, unit, better) } else { Self::timed(name, unit, better) }
    }

    pub(crate) const fn with_source(mut self, source: Source) -> Self {
        self.source = source;
        self
    }
}

/// Where a measurement was taken: an experiment, then labels from general to particular.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    experiment: String,
    path: String,
    labels: BTreeMap<String, String>,
}

impl Place {
    pub(crate) fn new(experiment: &str) -> Self {
        Self { experiment: experiment.to_owned(), path: experiment.to_owned(), labels: BTreeMap::new() }
    }

    /// One level further in: `writes` becomes `writes/sled`.
    pub(crate) fn at(&self, label: &str, value: impl Display) -> Self {
        let mut place = self.clone();
        place.path = format!("{}/{value}", self.path);
        place.labels.insert(label.to_owned(), value.to_string());
        place
    }

    pub(crate) fn path(&self) -> &str {
        &self.path
    }

    /// A single figure. JSON has no infinity or NaN, so those are recorded as failures.
    pub(crate) fn value(&self, metric: Metric, value: f64) -> Measurement {
        if !value.is_finite() {
            return self.failed(metric, "the figure is not a finite number");
        }
        Measurement { value: Some(value), ..self.blank(metric, Status::Ok, None) }
    }

    /// A figure, or why it is not available.
    pub(crate) fn figure(&self, metric: Metric, figure: Result<f64, impl Display>) -> Measurement {
        figure.map_or_else(|reason| self.not_available(metric, reason), |value| self.value(metric, value))
    }

    /// The median of `samples`, with its interval when there are enough of them.
    pub(crate) fn samples(&self, metric: Metric, samples: Vec<f64>) -> Measurement {
        match stats::median(&samples) {
            Some(median) if samples.iter().all(|sample| sample.is_finite()) => {
                Measurement { interval: stats::median_interval(&samples), samples, ..self.value(metric, median) }
            }
            _ => self.failed(metric, "there is no usable sample"),
        }
    }

    pub(crate) fn failed(&self, metric: Metric, cause: impl Display) -> Measurement {
        self.blank(metric, Status::Failed, Some(format!("{cause:#}")))
    }

    pub(crate) fn not_available(&self, metric: Metric, reason: impl Display) -> Measurement {
        self.blank(metric, Status::NotAvailable, Some(reason.to_string()))
    }

    fn blank(&self, metric: Metric, status: Status, reason: Option<String>) -> Measurement {
        Measurement {
            id: format!("{}/{}", self.path, metric.name),
            experiment: self.experiment.clone(),
            labels: self.labels.clone(),
            metric: metric.name.to_owned(),
            value: None,
            unit: metric.unit.to_owned(),
            better: metric.better,
            kind: metric.kind,
            source: metric.source,
            status,
            reason,
            interval: None,
            samples: Vec::new(),
            curve: Vec::new(),
            flags: Vec::new(),
        }
    }
}

/// Flag: more threads ran than there are cores.
pub(crate) const OVERSUBSCRIBED: &str = "more-threads-than-cores";
/// Flag: other processes used the CPUs during the experiment.
pub(crate) const BUSY_HOST: &str = "busy-host";
pub(crate) const NOT_VALIDATED: &str = "not-validated";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measurement {
    /// The experiment, the label values and the metric, joined by `/`. Stable between releases.
    pub id: String,
    pub experiment: String,
    pub labels: BTreeMap<String, String>,
    pub metric: String,
    /// Present exactly when `status` is `ok`.
    pub value: Option<f64>,
    pub unit: String,
    pub better: Better,
    pub kind: Kind,
    pub source: Source,
    pub status: Status,
    /// Why there is no value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<f64>,
    /// `[x, y]` points; x is rows inserted unless the metric says otherwise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curve: Vec<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
}

impl Measurement {
    pub(crate) fn with_curve(mut self, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        self.curve = points.into_iter().filter(|[x, y]| x.is_finite() && y.is_finite()).collect();
        self
    }

    pub(crate) fn flagged(mut self, flag: &str, applies: bool) -> Self {
        if applies {
            self.flags.push(flag.to_owned());
        }
        self
    }

    /// The id without its metric.
    pub(crate) fn place(&self) -> &str {
        self.id.rsplit_once('/').map_or(&self.id, |(place, _)| place)
    }

    pub(crate) fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name).map(String::as_str)
    }
}
