//! The bytes of a trace. `docs/traces.md` lays them out.

mod bytes;
mod chunk;
mod column;
mod details;
pub mod frame;
mod log;
mod steps;

pub use chunk::Chunk;
pub use details::{Column, Detail, Details};
pub use log::Log;
pub use steps::Steps;

pub const VERSION: u16 = 1;
