//! The maps section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Maps", findings: |_| Vec::new(), blocks: |_| Vec::new() };
