//! The `playground` module.
