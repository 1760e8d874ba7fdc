//! The audit against `sort | uniq -d`.

fn main() {}
