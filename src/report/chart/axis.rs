//! Axis ranges and ticks. plotters' own loop or overflow on empty and extreme ranges, so it is given only pixels.

use crate::support::wording::Unit;

/// Values are clamped to this magnitude, which keeps every difference and power finite.
const LARGEST: f64 = 1e30;
const MOST_STEPS: f64 = 5.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scale {
    Linear,
    Log,
    /// Logarithmic from 1 up, with zero one step below: for counts.
    LogWithZero,
}

#[derive(Clone)]
pub(crate) struct Axis {
    label: String,
    pub(super) unit: Unit,
    scale: Scale,
    included: Vec<f64>,
    ticks: Vec<(f64, String)>,
}

/// An axis whose range is settled.
pub(crate) struct FittedAxis {
    pub label: String,
    pub ticks: Vec<(f64, String)>,
    scale: Scale,
    low: f64,
    high: f64,
}

impl Axis {
    /// A linear axis, which includes zero unless it is given its own ticks.
    pub(crate) fn linear(label: &str, unit: Unit) -> Self {
        Self { label: label.to_owned(), unit, scale: Scale::Linear, included: Vec::new(), ticks: Vec::new() }
    }

    /// A logarithmic axis. It makes room for zero if a value is zero, and turns linear if any value is negative.
    pub(crate) fn log(label: &str, unit: Unit) -> Self {
        Self { scale: Scale::Log, ..Self::linear(label, unit) }
    }

    /// Widens the range. Panels share an axis by including each other's values.
    pub(crate) fn including(mut self, values: impl IntoIterator<Item = f64>) -> Self {
        self.included.extend(values);
        self
    }

    pub(crate) fn with_ticks(mut self, ticks: impl IntoIterator<Item = (f64, String)>) -> Self {
        self.ticks = ticks.into_iter().collect();
        self
    }

    pub(crate) fn fit(&self, values: impl IntoIterator<Item = f64>) -> FittedAxis {
        let all = values.into_iter().chain(self.included.iter().copied()).chain(self.ticks.iter().map(|tick| tick.0));
        let range = all.map(|value| value.clamp(-LARGEST, LARGEST)).map(|value| (value, value));
        let (least, most) = range.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        let scale = match self.scale {
            Scale::Log if least < 0.0 => Scale::Linear,
            Scale::Log if least < 1.0 / LARGEST => Scale::LogWithZero,
            scale => scale,
        };
        let (low, high) = (scale.apply(least), scale.apply(most));
        if !self.ticks.is_empty() {
            let margin = if high > low { (high - low) * 0.05 } else { 1.0 };
            let (label, ticks) = (self.label.clone(), self.ticks.clone());
            return FittedAxis { label, ticks, scale, low: low - margin, high: high + margin };
        }
        let (low, high, step) = if scale == Scale::Linear { round_range(low, high) } else { decades(low, high) };
        let marks = (0..=8).map(|index| ((low / step).ceil() + f64::from(index)) * step);
        let values = marks.filter(|mark| *mark <= high + step * 1e-9).map(|mark| scale.invert(mark));
        let label = if scale == Scale::Linear { self.label.clone() } else { format!("{} (log scale)", self.label) };
        FittedAxis { label, ticks: values.map(|value| (value, self.unit.short(value))).collect(), scale, low, high }
    }
}

fn round_range(least: f64, most: f64) -> (f64, f64, f64) {
    let (low, high) = (least.min(0.0), most.max(0.0));
    let high = if high - low < 1.0 / LARGEST { 1.0 } else { high };
    let rough = (high - low) / MOST_STEPS;
    let power = 10f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|step| *step >= rough * (1.0 - 1e-9));
    let step = step.unwrap_or(10.0 * power);
    ((low / step).floor() * step, (high / step - 1e-9).ceil() * step, step)
}

fn decades(least: f64, most: f64) -> (f64, f64, f64) {
    let (low, high) = (least.floor(), most.ceil().max(least.floor() + 1.0));
    (low, high, ((high - low) / 8.0).ceil())
}

impl Scale {
    fn apply(self, value: f64) -> f64 {
        match self {
            Self::Log => value.log10(),
            Self::LogWithZero if value > 1.0 => 1.0 + value.log10(),
            Self::Linear | Self::LogWithZero => value,
        }
    }

    fn invert(self, mark: f64) -> f64 {
        match self {
            Self::Log => 10f64.powf(mark),
            Self::LogWithZero if mark > 1.0 => 10f64.powf(mark - 1.0),
            Self::Linear | Self::LogWithZero => mark,
        }
    }
}

impl FittedAxis {
    /// Where `value` falls on an axis that runs between these pixels.
    pub(crate) fn pixel(&self, value: f64, from: i32, to: i32) -> i32 {
        let share = ((self.scale.apply(value) - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        from + (share * f64::from(to - from)).round() as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis, values: &[f64]) -> String {
        axis.fit(values.iter().copied()).ticks.into_iter().map(|tick| tick.1).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn linear_axes_start_at_zero() {
        assert_eq!(labels(&Axis::linear("", Unit::Number), &[7100.0, 7900.0]), "0 2k 4k 6k 8k");
        assert_eq!(labels(&Axis::linear("", Unit::Share), &[1.0]), "0% 20% 40% 60% 80% 100%");
    }

    #[test]
    fn log_axes_keep_zero_apart_from_one() {
        let axis = Axis::log("", Unit::Number);
        assert_eq!(labels(&axis, &[30.0, 2000.0]), "10 100 1k 10k");
        assert_eq!(labels(&axis, &[0.0, 70.0]), "0 1 10 100");
        assert_eq!([0.0, 1.0, 100.0].map(|value| axis.fit([0.0, 70.0]).pixel(value, 0, 300)), [0, 100, 300]);
    }
}
