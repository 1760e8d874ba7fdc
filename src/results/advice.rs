//! A recommendation, with all that its decision record says.

use serde::{Deserialize, Serialize};

use crate::trial::{Source, Validation};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Advice {
    /// A scheme's name, or none where no scheme meets the requirements.
    pub recommended: Option<String>,
    /// The answer, in one sentence.
    pub headline: String,
    /// Why, in a few more.
    pub because: String,
    /// The schemes whose costs cannot be told from the recommended one's.
    pub too_close_to_call: Vec<String>,
    /// The smallest set of requirements and limits that rules out every scheme.
    pub conflict: Vec<String>,
    /// The day from which lifetimes are counted.
    pub date: String,
    pub engine: String,
    /// The table and its writers, in one sentence.
    pub conditions: String,
    /// The inputs, a sentence each.
    pub drivers: Vec<String>,
    /// The steps of the ranking rule, with the thresholds that were used.
    pub rule: Vec<String>,
    /// The schemes, best first. Those that are ruled out come last.
    pub options: Vec<Choice>,
    /// Each change of one input that was tried, whether or not it changed the answer.
    pub changes: Vec<Change>,
    /// What became of saved results, and what the model says of its own figures.
    pub notes: Vec<String>,
}

/// One scheme, as judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choice {
    pub scheme: String,
    pub title: String,
    /// The best scheme has rank 1. `None` for a scheme that is ruled out.
    pub rank: Option<u32>,
    /// The names of the requirements and limits that rule it out.
    pub unmet: Vec<String>,
    /// Why it won or lost.
    pub reason: String,
    pub costs: Vec<Cost>,
    pub lifetime: String,
    pub collisions: String,
    pub reveals: Reveals,
    pub to_operate: String,
    /// What to settle before adopting it.
    pub cautions: Vec<String>,
}

/// What someone who holds a few IDs can tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reveals {
    pub creation_time: String,
    pub machine: String,
    pub business_volume: String,
}

/// One figure at the table's full size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cost {
    /// The `id` of the same figure among the measurements.
    pub id: String,
    pub metric: String,
    pub title: String,
    pub unit: String,
    pub value: Option<f64>,
    /// For a projected value, the range in which modelling every row would put it. The model's own error is extra.
    pub bounds: Option<[f64; 2]>,
    pub source: Source,
    /// Whether it was measured, or the model has been held to the real engine for it.
    pub validated: bool,
    /// Whether that is so only for smaller tables.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub validated_when_smaller: bool,
    /// Whether the rule compared the schemes on it.
    pub ranked: bool,
    /// Why there is no value.
    pub reason: Option<String>,
}

impl Cost {
    pub(crate) fn validation(&self) -> Validation {
        match (self.validated, self.validated_when_smaller) {
            (true, _) => Validation::Full,
            (false, true) => Validation::WhenSmaller,
            (false, false) => Validation::None,
        }
    }
}

/// The answer with one input changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// The new input, in words.
    pub input: String,
    /// The flags of `advise` that make the change, where flags can.
    pub flags: Option<String>,
    pub recommended: Option<String>,
    pub flips: bool,
}

impl Advice {
    pub(crate) fn winner(&self) -> Option<&Choice> {
        self.options.iter().find(|option| Some(&option.scheme) == self.recommended.as_ref())
    }
}
