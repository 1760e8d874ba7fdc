//! The playground: one HTML file that needs no network.
//!
//! `logic/` repeats the generators, the decoder and the split rules in JavaScript, and `parity` holds it to the Rust.
//! `view/` draws them.

mod bundle;
#[cfg(test)]
mod parity;

use serde_json::{Value, json};

use crate::generator::{PRESENT_UNIX_MS, Scheme};
use crate::id::{Layout, Role};

/// The page's usual file name.
pub(crate) const FILE_NAME: &str = "playground.html";

macro_rules! sources {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each comes after all that it imports.
const MODULES: &[(&str, &str)] = sources![
    "logic/text.js",
    "logic/layout.js",
    "logic/reading.js",
    "logic/generators.js",
    "logic/scene.js",
    "logic/fleet.js",
    "logic/splits.js",
    "logic/tree.js",
    "logic/fragment.js",
    "view/dom.js",
    "view/bits.js",
    "view/lanes.js",
    "view/order.js",
    "view/story.js",
    "view/timeline.js",
    "view/designer.js",
    "view/decoder.js",
    "view/trees.js",
    "view/main.js",
];
const STYLES: &[(&str, &str)] =
    sources!["style/base.css", "style/timeline.css", "style/designer.css", "style/trees.css"];

/// The whole page. It is the same on every call.
pub(crate) fn page() -> String {
    include_str!("page.html")
        .replacen("{{style}}", &STYLES.iter().map(|&(_, style)| style).collect::<String>(), 1)
        .replacen("{{data}}", &data().to_string().replace('<', "\\u003c"), 1)
        .replacen("{{script}}", &bundle::bundle(MODULES), 1)
}

/// The four main schemes, which get a tree each.
fn schemes() -> Vec<Scheme> {
    Scheme::ALL.iter().copied().filter(|scheme| scheme.facts().in_default_run).collect()
}

/// What the page takes from the Rust definitions.
fn data() -> Value {
    let preset = |(name, layout): &(&str, Layout)| {
        json!({
            "name": name,
            "fields": fields(layout),
            "epochMs": layout.epoch_unix_ms(),
            "tickMs": layout.tick().as_millis() as u64,
            "decodeOnly": layout.decode_only(),
        })
    };
    let scheme =
        |scheme: &Scheme| json!({"name": scheme.name(), "title": scheme.title(), "keyBytes": scheme.facts().key_bytes});
    json!({
        "presets": Layout::presets().iter().map(preset).collect::<Value>(),
        "schemes": schemes().iter().map(scheme).collect::<Value>(),
        "startMs": PRESENT_UNIX_MS,
    })
}

fn fields(layout: &Layout) -> Value {
    let role = |role| match role {
        Role::Time => "time",
        Role::Machine => "machine",
        Role::Sequence => "sequence",
    };
    let fields = layout.fields().iter();
    fields.map(|it| json!({"name": it.name, "role": role(it.role), "bits": it.bits, "shift": it.shift})).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schemes_have_the_colours_of_the_report() {
        for scheme in schemes() {
            let (name, colour) = (scheme.name(), format!("{:06x}", scheme.facts().colour.unwrap()));
            assert!(page().contains(&format!("--{name}: #{colour};")), "{name} is #{colour} in the report");
        }
    }
}
