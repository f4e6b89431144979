//! The parts of the address map that kernels can see.
//!
//! Global, constant and generic addresses have 64 bits and are interchangeable. Shared and private
//! addresses have 32 bits, and become generic by adding their window's start.

use crate::Space;

pub const SHARED_WINDOW: u64 = 1 << 40;
pub const PRIVATE_WINDOW: u64 = 2 << 40;
/// The length of either window.
pub const WINDOW_BYTES: u64 = 1 << 32;

/// What to add to an address in `space` to make it generic.
pub const fn window(space: Space) -> u64 {
    match space {
        Space::Shared => SHARED_WINDOW,
        Space::Private => PRIVATE_WINDOW,
        Space::Global | Space::Constant | Space::Generic => 0,
    }
}
