//! Answers for one workload at its full size: projection, layout search and ranking.

pub(crate) mod projection;
