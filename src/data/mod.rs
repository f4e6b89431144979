//! Buffers and scalars: in memory, in files, and as people spell them.

mod array;
pub(crate) mod file;
pub(crate) mod generator;
pub(crate) mod number;

pub(crate) use array::Layout;
pub use array::{Array, Element};
