//! Where a measurement was taken, which gives it its id.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::{Experiment, Flag, Label, LabelValue, Measurement, Status};
use crate::support::stats;
use crate::trial::{Metric, Observation, Scope};

/// An experiment, then labels from general to particular, such as `writes/sled/fleet`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct MeasurementPath {
    experiment: Experiment,
    id: String,
    labels: BTreeMap<String, String>,
}

impl MeasurementPath {
    pub(crate) fn new(experiment: Experiment) -> Self {
        Self { experiment, id: experiment.name().to_owned(), labels: BTreeMap::new() }
    }

    /// One level further in: `writes` becomes `writes/sled`.
    pub(crate) fn at<V: LabelValue>(&self, value: V) -> Self {
        self.at_label(V::LABEL, value)
    }

    /// As [`Self::at`], for a value that has no type of its own.
    pub(crate) fn at_label(&self, label: Label, value: impl Display) -> Self {
        let mut labels = self.labels.clone();
        labels.insert(label.name().to_owned(), value.to_string());
        Self { experiment: self.experiment, id: format!("{}/{value}", self.id), labels }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// What an engine or the model said, with its kind, its source and its scope.
    pub(crate) fn observed(&self, metric: Metric, observation: &Observation) -> Measurement {
        let Observation { kind, source, scope, .. } = *observation;
        let scope = if observation.estimate.is_ok() { scope } else { Scope::Table };
        let measurement = Measurement { kind, source, ..self.figure(metric, observation.value()) };
        measurement
            .flagged(Flag::ServerWide, scope == Scope::Server)
            .flagged(Flag::ProcessWide, scope == Scope::Process)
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
            id: format!("{}/{}", self.id, metric.name()),
            experiment: self.experiment.name().to_owned(),
            labels: self.labels.clone(),
            metric: metric.name().to_owned(),
            value: None,
            unit: metric.unit().to_owned(),
            better: metric.better(),
            kind: metric.kind(),
            source: metric.source(),
            status,
            reason,
            interval: None,
            samples: Vec::new(),
            curve: Vec::new(),
            flags: Vec::new(),
        }
    }
}
