//! The `fleet` module.
