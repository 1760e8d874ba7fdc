//! One colour and one marker for each scheme, the same in every chart and every report.

use plotters::style::RGBColor;

use crate::generator::Scheme;
use crate::results::Results;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marker {
    Circle,
    Square,
    Triangle,
    Diamond,
    DownTriangle,
    Cross,
    Plus,
    Bowtie,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub colour: RGBColor,
    pub marker: Marker,
}

/// The style of the empty call, which belongs to no scheme.
pub(crate) const NEUTRAL: Style = Style { colour: RGBColor(0x80, 0x80, 0x80), marker: Marker::Plus };

/// A built-in scheme has the marker at its place in the registry. Its colour is among its facts: one of Okabe and Ito's
/// colour-blind-safe set, with Tol's wine in place of the yellow that is lost on white.
const MARKERS: [Marker; 8] = [
    Marker::Square,
    Marker::Diamond,
    Marker::Triangle,
    Marker::Circle,
    Marker::DownTriangle,
    Marker::Cross,
    Marker::Bowtie,
    Marker::Plus,
];
const SPARE_COLOURS: [RGBColor; 3] =
    [RGBColor(0x33, 0x22, 0x88), RGBColor(0x99, 0x99, 0x33), RGBColor(0xaa, 0x44, 0x99)];

fn nth_marker(index: usize) -> Marker {
    MARKERS[index % MARKERS.len()]
}

pub(crate) fn scheme(results: &Results, name: &str) -> Style {
    if let Some(index) = Scheme::ALL.iter().position(|scheme| scheme.name() == name)
        && let Some([_, red, green, blue]) = Scheme::ALL[index].facts().colour.map(u32::to_be_bytes)
    {
        return Style { colour: RGBColor(red, green, blue), marker: nth_marker(index) };
    }
    let declared = results.schemes.iter().position(|scheme| scheme.name == name);
    let index = declared.unwrap_or_else(|| name.bytes().map(usize::from).sum());
    Style { colour: SPARE_COLOURS[index % SPARE_COLOURS.len()], marker: nth_marker(index) }
}

/// `style`, or a spare one if another line of the chart has its colour, as two designs of one scheme would.
pub(crate) fn unlike(style: Style, taken: &[Style]) -> Style {
    let is_free = |colour: &RGBColor| taken.iter().all(|other| other.colour != *colour);
    if is_free(&style.colour) {
        return style;
    }
    let marker = MARKERS.into_iter().rev().find(|marker| taken.iter().all(|other| other.marker != *marker));
    Style {
        colour: SPARE_COLOURS.into_iter().find(is_free).unwrap_or(style.colour),
        marker: marker.unwrap_or(style.marker),
    }
}

/// A generator has its scheme's colour; all but the main one have another marker.
pub(crate) fn generator(results: &Results, name: &str) -> Style {
    let Some(info) = results.generators.iter().find(|generator| generator.name == name) else {
        return scheme(results, name);
    };
    let Some(scheme_name) = &info.scheme else { return NEUTRAL };
    let style = scheme(results, scheme_name);
    let mut variants =
        results.generators.iter().filter(|other| other.scheme == info.scheme && other.name != *scheme_name);
    match variants.position(|variant| variant.name == name) {
        Some(index) => Style { marker: nth_marker(4 + index), ..style },
        None => style,
    }
}
