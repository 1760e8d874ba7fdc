//! The migration section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Migration", findings: |_| Vec::new(), blocks: |_| Vec::new() };
