//! One description of a table and its load.

pub(crate) mod fleet;
