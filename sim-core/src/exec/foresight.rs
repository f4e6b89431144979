//! Has the host fetch the parts of a buffer that accesses need, before they need them.

use std::cell::Cell;

use super::chunk::Source;
use super::mask::{Active, CHUNK};
use crate::program::Pc;
use crate::simd::prefetch_at;

/// For each operation, the offset of its last access, and how far that was from the one before.
pub struct Foresight(Box<[Cell<(u32, u32)>]>);

impl Foresight {
    pub fn new(ops: usize) -> Self {
        Self(vec![Cell::default(); ops].into())
    }

    /// For this access and the next of its operation, which is usually as far on, in a loop or in the next workgroup.
    #[inline(always)]
    pub fn prefetch<W>(&self, pc: Pc, words: &[W], offsets: Source, active: &Active) {
        let fetch = |ahead: u32| {
            for chunk in active.chunks.clone() {
                let offset = offsets.thread(chunk * CHUNK).wrapping_add(ahead);
                prefetch_at(words.as_ptr().wrapping_add(offset as usize / 4));
            }
        };
        let ((last, last_stride), first) = (self.0[pc].get(), offsets.thread(active.first_thread()));
        let stride = first.wrapping_sub(last);
        self.0[pc].set((first, stride));
        if stride != last_stride {
            fetch(0);
        }
        fetch(stride);
    }
}
