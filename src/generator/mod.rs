//! The `generator` module.
