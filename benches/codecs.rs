//! Criterion benches.

fn main() {}
