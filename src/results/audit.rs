//! An audit as plain data.
