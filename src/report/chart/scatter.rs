//! One cloud of dots.

use super::axis::Axis;
use super::canvas::Frame;
use super::plot::{BOTTOM, Plot};
use crate::report::document::Panel;
use crate::report::palette::Style;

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
