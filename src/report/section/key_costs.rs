//! The key_costs section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Key_Costs", findings: |_| Vec::new(), blocks: |_| Vec::new() };
