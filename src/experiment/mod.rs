//! The `experiment` module.
