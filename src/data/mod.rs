//! Buffers and scalars: in memory, in `.npy` files, and as people spell them.

mod array;
pub(crate) mod generator;
pub(crate) mod npy;
pub(crate) mod number;

pub(crate) use array::Layout;
pub use array::{Array, Element};
