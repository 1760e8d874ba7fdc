//! One figure as the results file stores it, with everything needed to judge it.
//!
//! Its labels, metric and flags are strings, because a later release's file may have some that this one does not know.
//! The methods take and give the typed forms.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Experiment, Flag, Label, LabelValue};
use crate::support::stats::Interval;
use crate::trial::{Better, Kind, Metric, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    Ok,
    Failed,
    NotAvailable,
}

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

    pub(crate) fn flagged(mut self, flag: Flag, applies: bool) -> Self {
        if applies {
            self.flags.push(flag.name().to_owned());
        }
        self
    }

    /// For a count that is the same on every run in some conditions, and varies in others.
    pub(crate) fn exact_if(self, repeats: bool) -> Self {
        Self { kind: if repeats { Kind::Exact } else { Kind::Timed }, ..self }
    }

    pub(crate) fn is(&self, metric: Metric) -> bool {
        self.metric == metric.name()
    }

    pub(crate) fn is_from(&self, experiment: Experiment) -> bool {
        self.experiment == experiment.name()
    }

    pub(crate) fn has<V: LabelValue>(&self, value: V) -> bool {
        self.label(V::LABEL).is_some_and(|text| text == value.to_string())
    }

    /// `None` where the label is missing, or has a value that this release does not know.
    pub(crate) fn labelled<V: LabelValue + std::str::FromStr>(&self) -> Option<V> {
        self.label(V::LABEL)?.parse().ok()
    }

    /// The id without its metric.
    pub(crate) fn path(&self) -> &str {
        self.id.rsplit_once('/').map_or(&self.id, |(path, _)| path)
    }

    pub(crate) fn label(&self, label: Label) -> Option<&str> {
        self.labels.get(label.name()).map(String::as_str)
    }
}
