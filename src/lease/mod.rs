//! Machine numbers that are safe to reuse.
