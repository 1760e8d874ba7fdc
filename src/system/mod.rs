//! What the suite needs from the operating system and the terminal.

pub(crate) mod files;
pub(crate) mod host;
pub(crate) mod interrupt;
pub(crate) mod parallel;
pub(crate) mod pipe;
pub(crate) mod progress;
pub(crate) mod scratch;
