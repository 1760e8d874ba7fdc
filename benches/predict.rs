//! The model against a real load.

fn main() {}
