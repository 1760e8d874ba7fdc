//! The calibration section.

use super::Topic;

pub(super) const TOPIC: Topic = Topic { title: "Calibration", findings: |_| Vec::new(), blocks: |_| Vec::new() };
