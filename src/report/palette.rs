//! One colour and one marker for each scheme, the same in every chart and every report.

use plotters::style::RGBColor;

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

/// For what is no scheme's: the empty call.
pub(crate) const NEUTRAL: Style = Style { colour: RGBColor(0x80, 0x80, 0x80), marker: Marker::Plus };

/// Okabe and Ito's colour-blind-safe set, with Tol's wine in place of the yellow that is lost on white.
const SCHEMES: [(&str, RGBColor, Marker); 8] = [
    ("auto-increment", RGBColor(0x00, 0x9e, 0x73), Marker::Square),
    ("snowflake", RGBColor(0x00, 0x72, 0xb2), Marker::Diamond),
    ("uuid-v7", RGBColor(0xe6, 0x9f, 0x00), Marker::Triangle),
    ("uuid-v4", RGBColor(0x88, 0x22, 0x55), Marker::Circle),
    ("uuid-v7-random", RGBColor(0xd5, 0x5e, 0x00), Marker::DownTriangle),
    ("uuid-v7-subms", RGBColor(0xcc, 0x79, 0xa7), Marker::Cross),
    ("ulid", RGBColor(0x56, 0xb4, 0xe9), Marker::Bowtie),
    ("sequential-128", RGBColor(0x00, 0x00, 0x00), Marker::Plus),
];
const SPARE_COLOURS: [RGBColor; 3] =
    [RGBColor(0x33, 0x22, 0x88), RGBColor(0x99, 0x99, 0x33), RGBColor(0xaa, 0x44, 0x99)];

fn nth_marker(index: usize) -> Marker {
    SCHEMES[index % SCHEMES.len()].2
}

pub(crate) fn scheme(results: &Results, name: &str) -> Style {
    if let Some(&(_, colour, marker)) = SCHEMES.iter().find(|(known, ..)| *known == name) {
        return Style { colour, marker };
    }
    let declared = results.schemes.iter().position(|scheme| scheme.name == name);
    let index = declared.unwrap_or_else(|| name.bytes().map(usize::from).sum());
    Style { colour: SPARE_COLOURS[index % SPARE_COLOURS.len()], marker: nth_marker(index) }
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
