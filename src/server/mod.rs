//! PostgreSQL and MySQL servers: the user's, or throwaway ones.

/// The servers that a run may use.
#[derive(Default)]
pub(crate) struct Servers {}
