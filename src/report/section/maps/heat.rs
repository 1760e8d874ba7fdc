//! A grid of shares. Each cell has its number as well as its shade.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor, WHITE};

use crate::report::chart::canvas::{Frame, INK, MARGIN, MUTED, TOP, WIDTH};
use crate::report::document::Panel;

const LEFT: i32 = 58;
const CEILING: i32 = TOP + 16;
const ROW: i32 = 26;
/// A full leaf is pale, and one that is this empty is darkest, so that trouble stands out. All maps share the scale.
const DARKEST_AT: f64 = 0.4;
const PALE: [f64; 3] = [247.0, 245.0, 238.0];
/// Light enough that the numbers can be read on it.
const DARK: [f64; 3] = [217.0, 106.0, 40.0];

pub(super) struct Heat {
    pub frame: Frame,
    pub columns: Vec<String>,
    /// From the top, each with its label.
    pub rows: Vec<(String, Vec<Option<f64>>)>,
    /// The row and column to outline.
    pub marked: Option<(usize, usize)>,
}

fn shade(share: f64) -> RGBColor {
    let depth = ((1.0 - share) / (1.0 - DARKEST_AT)).clamp(0.0, 1.0);
    let [red, green, blue] = [0, 1, 2].map(|index| (PALE[index] + (DARK[index] - PALE[index]) * depth) as u8);
    RGBColor(red, green, blue)
}

impl Heat {
    pub(super) fn draw(self) -> Panel {
        let width = (WIDTH - MARGIN - LEFT) / self.columns.len().max(1) as i32;
        let corner = |row: usize, column: usize| (LEFT + width * column as i32, CEILING + ROW * row as i32);
        let floor = corner(self.rows.len(), 0).1;
        let percent = |share: f64| format!("{:.0}%", share * 100.0);
        let shares = || self.rows.iter().flat_map(|(_, cells)| cells).flatten().copied();
        let range = shares().reduce(f64::min).zip(shares().reduce(f64::max));
        let range =
            range.map(|(low, high)| format!(", from {} to {}", percent(low), percent(high))).unwrap_or_default();
        let description = format!("Leaf fill by rate and clock skew{range}. {}", self.frame.footnotes.join(" "));

        self.frame.draw(&description, floor + 36, |canvas| {
            canvas.text("Clock skew", (MARGIN, TOP + 5), HPos::Left, MUTED);
            for (row, (label, cells)) in self.rows.iter().enumerate() {
                canvas.text(label, (LEFT - 6, corner(row, 0).1 + ROW / 2), HPos::Right, MUTED);
                for (column, cell) in cells.iter().enumerate() {
                    let ((x, y), fill) = (corner(row, column), cell.map_or(WHITE, shade));
                    canvas.rectangle((x + 1, y + 1), (x + width - 1, y + ROW - 1), fill.filled());
                    canvas.text(&cell.map_or("–".to_owned(), percent), (x + width / 2, y + ROW / 2), HPos::Center, INK);
                }
            }
            if let Some((row, column)) = self.marked {
                let around = [(0, 0), (0, 1), (1, 1), (1, 0), (0, 0), (0, 1)];
                canvas.line(&around.map(|(down, across)| corner(row + down, column + across)), INK, 3);
            }
            for (column, label) in self.columns.iter().enumerate() {
                canvas.text(label, (corner(0, column).0 + width / 2, floor + 11), HPos::Center, MUTED);
            }
            canvas.text("Rows a second", (i32::midpoint(LEFT, WIDTH - MARGIN), floor + 27), HPos::Center, MUTED);
        })
    }
}
