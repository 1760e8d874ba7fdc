//! What a real engine or the model says about a table. A figure that is missing has a reason, and is never a zero.

use std::borrow::Cow;

use super::{Kind, Metric, Source};

/// Why there is no figure, and what would give one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unavailable(pub Cow<'static, str>);

impl Unavailable {
    pub(crate) const fn because(reason: &'static str) -> Self {
        Self(Cow::Borrowed(reason))
    }
}

impl From<String> for Unavailable {
    fn from(reason: String) -> Self {
        Self(reason.into())
    }
}

pub(crate) type Observed<T> = Result<T, Unavailable>;

/// A value, and for a projection the range in which modelling every row would put it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    pub(crate) fn exactly(value: f64) -> Self {
        Self { value, low: value, high: value }
    }

    pub(crate) fn map(self, change: impl Fn(f64) -> f64) -> Self {
        Self { value: change(self.value), low: change(self.low), high: change(self.high) }
    }
}

/// Whose work a counter sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Table,
    Process,
    Server,
}

/// How far a figure has been checked against the real engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Validation {
    /// It was measured, or a test holds the model to the engine for inputs like these.
    Full,
    /// A test does so with fewer rows or smaller settings. The engine's rules do not change with those.
    WhenSmaller,
    None,
}

impl Validation {
    /// The sign beside a figure in text.
    pub(crate) fn mark(self) -> &'static str {
        match self {
            Self::Full => "",
            Self::WhenSmaller => "†",
            Self::None => "*",
        }
    }

    pub(crate) fn caveat(self) -> Option<&'static str> {
        match self {
            Self::Full => None,
            Self::WhenSmaller => Some("Validated against the real engine only at a smaller scale."),
            Self::None => Some("Not validated against the real engine."),
        }
    }

    /// A line for each mark among `shown`.
    pub(crate) fn legend(shown: &[Self]) -> impl Iterator<Item = String> {
        let used = [Self::WhenSmaller, Self::None].into_iter().filter(|validation| shown.contains(validation));
        used.filter_map(|validation| Some(format!("{} {}", validation.mark(), validation.caveat()?)))
    }
}

/// One figure, with what is needed to judge it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Observation {
    pub estimate: Observed<Estimate>,
    pub source: Source,
    pub kind: Kind,
    pub scope: Scope,
    pub validation: Validation,
}

impl Observation {
    pub(crate) const fn unavailable(reason: Unavailable) -> Self {
        Self {
            estimate: Err(reason),
            source: Source::Measured,
            kind: Kind::Exact,
            scope: Scope::Table,
            validation: Validation::Full,
        }
    }

    pub(crate) fn measured(value: Observed<f64>) -> Self {
        Self { estimate: value.map(Estimate::exactly), ..NOT_COUNTED.clone() }
    }

    pub(crate) fn counted(count: Observed<u64>, scope: Scope) -> Self {
        Self { scope, ..Self::measured(count.map(|count| count as f64)) }
    }

    pub(crate) fn is_validated(&self) -> bool {
        self.validation == Validation::Full
    }

    pub(crate) fn value(&self) -> Observed<f64> {
        self.estimate.clone().map(|estimate| estimate.value)
    }

    /// `None` where the figure is not available, whatever the reason.
    pub(crate) fn known(&self) -> Option<Estimate> {
        self.estimate.as_ref().ok().copied()
    }

    pub(crate) fn map(&self, change: impl Fn(f64) -> f64) -> Self {
        Self { estimate: self.estimate.clone().map(|estimate| estimate.map(change)), ..*self }
    }
}

static NOT_COUNTED: Observation = Observation::unavailable(Unavailable::because("the engine does not count this"));

/// Observations by metric.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Figures(Vec<(Metric, Observation)>);

impl Figures {
    pub(crate) fn of_counts(counts: impl IntoIterator<Item = (Metric, u64)>) -> Self {
        let mut figures = Self::default();
        figures.set_counts(counts);
        figures
    }

    /// Sets measured counts that see one table alone.
    pub(crate) fn set_counts(&mut self, counts: impl IntoIterator<Item = (Metric, u64)>) {
        for (metric, count) in counts {
            self.set(metric, Observation::counted(Ok(count), Scope::Table));
        }
    }

    /// `None` where the engine has no such figure at all, as opposed to one that it cannot give here.
    pub(crate) fn find(&self, metric: Metric) -> Option<&Observation> {
        self.0.iter().find(|(known, _)| *known == metric).map(|(_, observation)| observation)
    }

    pub(crate) fn get(&self, metric: Metric) -> &Observation {
        self.find(metric).unwrap_or(&NOT_COUNTED)
    }

    pub(crate) fn value(&self, metric: Metric) -> Observed<f64> {
        self.get(metric).value()
    }

    pub(crate) fn set(&mut self, metric: Metric, observation: Observation) {
        self.0.retain(|(known, _)| *known != metric);
        self.0.push((metric, observation));
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Metric, &Observation)> {
        self.0.iter().map(|(metric, observation)| (*metric, observation))
    }
}

impl FromIterator<(Metric, Observation)> for Figures {
    fn from_iter<I: IntoIterator<Item = (Metric, Observation)>>(figures: I) -> Self {
        Self(figures.into_iter().collect())
    }
}

/// What a tree is ordered by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TreeKind {
    /// The primary key.
    Primary,
    /// The order of arrival: a PostgreSQL heap, or a table whose rows are under a number that the engine gives them.
    Heap,
    /// The columns of the schema's index with this number.
    Secondary(usize),
}

impl TreeKind {
    pub(crate) fn is_secondary(self) -> bool {
        matches!(self, Self::Secondary(_))
    }

    /// As JSON spells it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Primary => "primary",
            Self::Heap => "heap",
            Self::Secondary(_) => "secondary",
        }
    }
}

/// One B-tree, as a real engine describes it.
#[derive(Clone, Debug)]
pub(crate) struct TreeShape {
    pub leaf_pages: u64,
    /// The room in all the leaves: bytes, or entries where the engine counts in those.
    pub leaf_room: u64,
    /// The share of that room which is taken.
    pub fill: f64,
    pub bytes: Observed<u64>,
}

/// The answer to a [`Trial`](super::Trial).
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Observations {
    pub rows: u64,
    pub total: Figures,
    pub trees: Vec<TreeFigures>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeFigures {
    /// The table's position in the schema.
    pub table: usize,
    pub kind: TreeKind,
    pub figures: Figures,
}

impl Observations {
    /// Each tree's figures, and their totals. The totals leave out the secondary indexes.
    pub(crate) fn of_trees(rows: u64, trees: &[(TreeKind, Observed<TreeShape>)]) -> Self {
        let keyed = trees.iter().filter(|(kind, _)| !kind.is_secondary()).map(|(_, shape)| shape.clone());
        let keyed: Observed<Vec<TreeShape>> = keyed.collect();
        let total = keyed.map(|shapes| {
            let sum = |of: fn(&TreeShape) -> u64| shapes.iter().map(of).sum::<u64>();
            let (leaf_room, used) = (sum(|it| it.leaf_room), sum(|it| (it.leaf_room as f64 * it.fill).round() as u64));
            let bytes = shapes.iter().map(|shape| shape.bytes.clone()).sum();
            TreeShape { leaf_pages: sum(|it| it.leaf_pages), leaf_room, fill: used as f64 / leaf_room as f64, bytes }
        });
        let total = shape_figures(&total, trees.iter().filter(|(kind, _)| !kind.is_secondary()).count() as u64);
        let trees =
            trees.iter().map(|(kind, shape)| TreeFigures { table: 0, kind: *kind, figures: shape_figures(shape, 1) });
        Self { rows, total, trees: trees.collect() }
    }

    /// One of the chosen table's trees.
    pub(crate) fn tree(&self, kind: TreeKind) -> Option<&Figures> {
        self.trees.iter().find(|tree| (tree.table, tree.kind) == (0, kind)).map(|tree| &tree.figures)
    }
}

/// `shape` is the sum of this many `trees`.
fn shape_figures(shape: &Observed<TreeShape>, trees: u64) -> Figures {
    let shape = || shape.clone();
    let figures = [
        (Metric::LeafPages, shape().map(|shape| shape.leaf_pages as f64)),
        (Metric::LeafSplits, shape().map(|shape| shape.leaf_pages.saturating_sub(trees) as f64)),
        (Metric::LeafFill, shape().map(|shape| shape.fill)),
        (Metric::IndexBytes, shape().and_then(|shape| Ok(shape.bytes? as f64))),
    ];
    figures.into_iter().map(|(metric, value)| (metric, Observation::measured(value))).collect()
}
