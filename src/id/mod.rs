//! Layouts of 64-bit IDs as data, and the text forms of IDs.

mod key;

pub(crate) use key::KeyWidth;
