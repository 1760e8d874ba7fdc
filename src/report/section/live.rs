//! The live section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Live", findings: |_| Vec::new(), blocks: |_| Vec::new() };
