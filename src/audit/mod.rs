//! The `audit` module.
