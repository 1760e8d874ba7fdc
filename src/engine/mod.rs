//! Real stores. They take `u128` keys of a stated width, and know no scheme.

mod registry;

pub(crate) use registry::Engine;
