//! The `advice` module.
