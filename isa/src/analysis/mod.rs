//! Facts about a kernel's control flow and values.

mod cfg;
mod joins;
mod liveness;

pub use cfg::{Cfg, Dominators};
pub use joins::reconvergence_points;
pub use liveness::Liveness;
