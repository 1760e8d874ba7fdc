//! Upright bars, one for each of many equal steps.

use plotters::style::{Color, RGBColor};

use super::axis::Axis;
use super::canvas::{Frame, INK};
use super::plot::{BOTTOM, Plot};
use crate::report::document::Panel;

pub(crate) struct Columns {
    pub frame: Frame,
    pub x: Axis,
    pub y: Axis,
    pub colour: RGBColor,
    /// Where the first column starts, and how wide each is.
    pub start: f64,
    pub step: f64,
    pub heights: Vec<f64>,
    /// The height of a horizontal reference line, which a footnote should explain.
    pub reference: f64,
}

impl Columns {
    pub(crate) fn draw(self) -> Panel {
        let edge = |index: usize| self.start + self.step * index as f64;
        let ends = [edge(0), edge(self.heights.len())];
        let plot = Plot { x: self.x.fit(ends), y: self.y.fit(self.heights.iter().copied().chain([self.reference])) };
        // Columns that fall on the same pixel are drawn as their tallest.
        let mut boxes: Vec<_> = (self.heights.iter().enumerate())
            .map(|(index, &height)| (plot.pixel([edge(index), height]), plot.pixel([edge(index + 1), 0.0])))
            .collect();
        boxes.sort_unstable();
        boxes.dedup_by_key(|((left, _), _)| *left);
        let description = format!("{} against {}. {}", plot.y.label, plot.x.label, self.frame.footnotes.join(" "));
        self.frame.draw(&description, BOTTOM, |canvas| {
            plot.draw_axes(canvas);
            for ((left, top), (right, floor)) in boxes.into_iter().filter(|((_, top), (_, floor))| top < floor) {
                let gap = i32::from(right - left > 5);
                canvas.rectangle((left + gap, top), ((right - gap).max(left + 1), floor), self.colour.filled());
            }
            canvas.line(&ends.map(|x| plot.pixel([x, self.reference])), INK, 1);
        })
    }
}
