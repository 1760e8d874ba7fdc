//! A replay against the server's own client.

fn main() {}
