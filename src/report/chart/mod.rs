//! Chart kinds. Each draws one panel, narrow enough for a phone and complete with its title, units and legend.

mod axis;
mod bars;
pub(crate) mod canvas;
mod columns;
mod lines;
mod plot;
mod scatter;

pub(crate) use axis::Axis;
pub(crate) use bars::{Bar, Bars};
pub(crate) use canvas::Frame;
pub(crate) use columns::Columns;
pub(crate) use lines::{Lines, Series};
pub(crate) use scatter::Scatter;
