//! Our generators beside their fastest peers.

fn main() {}
