//! The `timing` module.
