//! The faults section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Faults", findings: |_| Vec::new(), blocks: |_| Vec::new() };
