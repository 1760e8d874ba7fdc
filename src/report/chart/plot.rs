//! The two axes and the grid that lines and dots are drawn on.

use plotters::style::text_anchor::HPos;

use super::axis::FittedAxis;
use super::canvas::{Canvas, GRID, LINE_CHARACTERS, MARGIN, MUTED, Point, TOP, WIDTH};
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
