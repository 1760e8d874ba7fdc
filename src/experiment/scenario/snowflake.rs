//! The `[snowflake]` section.

use serde::{Deserialize, Serialize};

use super::field::Scalar;
use crate::id::Layout;
use crate::support::units::{format_duration, parse_duration};

/// The layout of the `snowflake` scheme.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "SpeltLayout")]
pub(crate) struct Snowflake(pub Layout);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SpeltLayout {
    layout: Option<String>,
    epoch: Option<Scalar>,
    tick: Option<Scalar>,
}

impl TryFrom<SpeltLayout> for Snowflake {
    type Error = String;

    fn try_from(spelt: SpeltLayout) -> Result<Self, String> {
        let tick =
            spelt.tick.map(|tick| parse_duration(&tick.0)).transpose().map_err(|error| format!("tick: {error}"))?;
        let epoch = spelt.epoch.map(|epoch| epoch.0);
        let layout = Layout::resolve(spelt.layout.as_deref(), epoch.as_deref(), tick);
        layout.map(Self).map_err(|error| error.to_string())
    }
}

impl Serialize for Snowflake {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(layout) = self;
        serde_json::json!({
            "layout": layout.to_string(),
            "epoch": layout.epoch_unix_ms(),
            "tick": format_duration(layout.tick()),
        })
        .serialize(serializer)
    }
}
