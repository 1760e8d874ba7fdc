//! The newest section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Newest", findings: |_| Vec::new(), blocks: |_| Vec::new() };
