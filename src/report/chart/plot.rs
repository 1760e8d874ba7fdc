//! Two axes and a grid, with the dots or columns that are drawn on them.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor};

use super::axis::{Axis, FittedAxis};
use super::{Canvas, Frame, GRID, INK, LINE_CHARACTERS, MARGIN, MUTED, Point, TOP, WIDTH};
use crate::report::document::Panel;
use crate::report::palette::Style;
use crate::support::wording::shorten;

const LEFT: i32 = 58;
pub(crate) const RIGHT: i32 = WIDTH - 20;
pub(crate) const CEILING: i32 = TOP + 24;
pub(crate) const FLOOR: i32 = CEILING + 150;
/// The first row of pixels below the x axis's label.
pub(crate) const BOTTOM: i32 = FLOOR + 40;
const TICK_SPACING: i32 = 30;

pub(crate) struct Plot {
    pub x: FittedAxis,
    pub y: FittedAxis,
}

impl Plot {
    pub(crate) fn pixel(&self, [x, y]: [f64; 2]) -> Point {
        (self.x.pixel(x, LEFT, RIGHT), self.y.pixel(y, FLOOR, CEILING))
    }

    pub(crate) fn draw_axes(&self, canvas: &Canvas) {
        canvas.text(&shorten(&self.y.label, LINE_CHARACTERS), (MARGIN, TOP + 5), HPos::Left, MUTED);
        for (value, label) in &self.y.ticks {
            let y = self.y.pixel(*value, FLOOR, CEILING);
            canvas.line(&[(LEFT, y), (RIGHT, y)], GRID, 1);
            canvas.text(label, (LEFT - 7, y), HPos::Right, MUTED);
        }
        canvas.line(&[(LEFT, FLOOR), (RIGHT, FLOOR)], MUTED, 1);
        let mut free_from = 0;
        for (value, label) in &self.x.ticks {
            let x = self.x.pixel(*value, LEFT, RIGHT);
            if x >= free_from {
                canvas.line(&[(x, FLOOR), (x, FLOOR + 4)], MUTED, 1);
                canvas.text(label, (x, FLOOR + 14), HPos::Center, MUTED);
                free_from = x + TICK_SPACING;
            }
        }
        canvas.text(&self.x.label, (i32::midpoint(LEFT, RIGHT), FLOOR + 30), HPos::Center, MUTED);
    }
}

/// One cloud of dots.
pub(crate) struct Scatter<'a> {
    pub frame: Frame,
    pub x: Axis,
    pub y: Axis,
    pub style: Style,
    pub points: &'a [[f64; 2]],
}

impl Scatter<'_> {
    pub(crate) fn draw(self) -> Panel {
        let along = |axis: usize| self.points.iter().map(move |point| point[axis]);
        let plot = Plot { x: self.x.fit(along(0)), y: self.y.fit(along(1)) };
        let mut pixels: Vec<_> = self.points.iter().map(|&point| plot.pixel(point)).collect();
        pixels.sort_unstable();
        pixels.dedup();
        let description = format!("{} against {}. {}", plot.y.label, plot.x.label, self.frame.footnotes.join(" "));
        self.frame.draw(&description, BOTTOM, |canvas| {
            plot.draw_axes(canvas);
            canvas.dots(&pixels, self.style.colour);
        })
    }
}

/// Upright bars, one for each of many equal steps.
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
