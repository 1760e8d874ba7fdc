//! The advice section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Advice", findings: |_| Vec::new(), blocks: |_| Vec::new() };
