//! The `scenario` module.
