//! Internal to lanesim, with no stable API: the executor, the timing model and the counters.
#![allow(dead_code)]

mod finding;
mod launch;
mod memory;
mod occupancy;
mod outcome;
mod simd;

pub use finding::*;
pub use launch::*;
pub use memory::Buffer;
pub use occupancy::{Limit, Occupancy};
pub use outcome::*;
pub use simd::SimdLevel;

/// Runs a launch. It fails only before it starts, if the launch does not fit the kernel or target.
pub fn simulate(_launch: &Launch, _settings: &Settings) -> Result<Outcome, lanesim_isa::Diagnostic> {
    Err(lanesim_isa::Diagnostic::unsupported("this build has no executor"))
}
