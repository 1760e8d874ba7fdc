//! Chart kinds. Each draws one panel, narrow enough for a phone and complete with its title, units and legend.

mod axis;
mod bars;
mod lines;
mod plot;

use std::fmt::Write;

pub(crate) use axis::Axis;
pub(crate) use bars::{Bar, Bars};
pub(crate) use lines::{Lines, Marks, Series};
pub(crate) use plot::{Columns, Scatter};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::document::Panel;
use crate::report::palette::{Marker, Style};
use crate::support::wording::{plain, shorten, wrap};

pub(crate) const WIDTH: i32 = 340;
pub(crate) const MARGIN: i32 = 10;
/// The first row of pixels below the title.
pub(crate) const TOP: i32 = 30;
pub(crate) const INK: RGBColor = RGBColor(0x1f, 0x23, 0x28);
pub(crate) const MUTED: RGBColor = RGBColor(0x59, 0x63, 0x6e);
pub(crate) const GRID: RGBColor = RGBColor(0xe1, 0xe4, 0xe8);
/// plotters cannot measure text without fonts, so lines are limited by their count of characters.
pub(crate) const LINE_CHARACTERS: usize = 52;
const FOOTNOTE_HEIGHT: i32 = 15;
/// plotters divides a font's size by this on the way out.
const FONT_SCALE: f64 = 1.24;

pub(crate) type Point = (i32, i32);

/// What every panel has around its chart.
pub(crate) struct Frame {
    pub title: String,
    pub footnotes: Vec<String>,
}

/// A panel's surface: plotters' SVG backend, in pixels, with the report's type and marks.
///
/// Drawing into a string cannot fail, so the methods drop plotters' results.
pub(crate) struct Canvas<'a> {
    area: DrawingArea<SVGBackend<'a>, Shift>,
    dots: String,
}

impl Frame {
    pub(crate) fn new(title: &str, footnote: Option<String>) -> Self {
        Self { title: title.to_owned(), footnotes: Vec::from_iter(footnote) }
    }

    /// A panel on which `draw` may fill the rows from [`TOP`] to `bottom`.
    pub(crate) fn draw(&self, description: &str, bottom: i32, draw: impl FnOnce(&mut Canvas)) -> Panel {
        let lines = self.footnotes.iter().flat_map(|note| wrap(&shorten(note, 300), LINE_CHARACTERS));
        let lines: Vec<String> = lines.collect();
        let height = bottom + FOOTNOTE_HEIGHT * lines.len() as i32 + MARGIN;
        let mut svg = String::new();
        let dots = {
            let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
            let mut canvas = Canvas { area, dots: String::new() };
            // Its own background keeps a chart readable on a dark page.
            canvas.rectangle((0, 0), (WIDTH, height), WHITE.filled());
            let font = ("sans-serif", 14.0 * FONT_SCALE, FontStyle::Bold).into_font();
            canvas.write(&shorten(&self.title, 42), (MARGIN, 16), HPos::Left, &font.color(&INK));
            draw(&mut canvas);
            for (row, line) in (0..).zip(&lines) {
                canvas.text(line, (MARGIN, bottom + 9 + row * FOOTNOTE_HEIGHT), HPos::Left, MUTED);
            }
            canvas.dots
        };
        Panel { description: format!("{}: {description}", self.title), svg: compact(&svg, &dots) }
    }
}

/// Drops attributes that repeat a default, which are a third of a chart's bytes.
fn compact(svg: &str, dots: &str) -> String {
    let defaults = [" opacity=\"1\"", " stroke=\"none\"", " stroke-width=\"1\"", " text-anchor=\"start\""];
    let svg = defaults.iter().fold(svg.to_owned(), |svg, default| svg.replace(default, ""));
    let root = "<svg font-family=\"Helvetica,Arial,sans-serif\" stroke-linejoin=\"round\" ";
    let svg = svg.replace(" font-family=\"sans-serif\"", "").replacen("<svg ", root, 1);
    svg.replace(">\n", ">").replace("\n</text>", "</text>").replace("</svg>", &format!("{dots}</svg>\n"))
}

impl Canvas<'_> {
    /// Draws text, centred vertically on `at`.
    pub(crate) fn text(&self, text: &str, at: Point, align: HPos, colour: RGBColor) {
        self.write(text, at, align, &("sans-serif", 12.0 * FONT_SCALE).into_font().color(&colour));
    }

    fn write(&self, text: &str, at: Point, align: HPos, style: &TextStyle) {
        let _ = self.area.draw_text(&plain(text), &style.pos(Pos::new(align, VPos::Center)), at);
    }

    pub(crate) fn line(&self, points: &[Point], colour: RGBColor, width: u32) {
        let _ = self.area.draw(&PathElement::new(points, colour.stroke_width(width)));
    }

    pub(crate) fn rectangle(&self, corner: Point, opposite: Point, style: ShapeStyle) {
        let _ = self.area.draw(&Rectangle::new([corner, opposite], style));
    }

    pub(crate) fn marker(&self, (x, y): Point, Style { colour, marker }: Style) {
        let around = |offsets: &[Point]| offsets.iter().map(|(dx, dy)| (x + dx, y + dy)).collect::<Vec<_>>();
        let fill = |offsets: &[Point]| drop(self.area.draw(&Polygon::new(around(offsets), colour.filled())));
        match marker {
            Marker::Circle => drop(self.area.draw(&Circle::new((x, y), 4, colour.filled()))),
            Marker::Square => fill(&[(-4, -4), (4, -4), (4, 4), (-4, 4)]),
            Marker::Triangle => fill(&[(0, -5), (5, 4), (-5, 4)]),
            Marker::DownTriangle => fill(&[(0, 5), (5, -4), (-5, -4)]),
            Marker::Diamond => fill(&[(0, -5), (5, 0), (0, 5), (-5, 0)]),
            Marker::Bowtie => fill(&[(-4, -5), (4, 5), (4, -5), (-4, 5)]),
            Marker::Cross => self.line(&around(&[(-4, -4), (4, 4), (0, 0), (4, -4), (-4, 4)]), colour, 2),
            Marker::Plus => self.line(&around(&[(-5, 0), (5, 0), (0, 0), (0, -5), (0, 5)]), colour, 2),
        }
    }

    pub(crate) fn ring(&self, at: Point, colour: RGBColor) {
        let _ = self.area.draw(&Circle::new(at, 6, WHITE.filled()));
        let _ = self.area.draw(&Circle::new(at, 6, colour.stroke_width(2)));
    }

    /// Draws dots as one path, on top of all else. One element for each, as plotters writes, is ten times the size.
    pub(crate) fn dots(&mut self, points: &[Point], RGBColor(red, green, blue): RGBColor) {
        let _ = write!(self.dots, "<path stroke=\"#{red:02X}{green:02X}{blue:02X}\" stroke-width=\"3\" ");
        self.dots.push_str("stroke-opacity=\"0.75\" stroke-linecap=\"round\" d=\"");
        for (x, y) in points {
            let _ = write!(self.dots, "M{x} {y}h0");
        }
        self.dots.push_str("\"/>");
    }
}
