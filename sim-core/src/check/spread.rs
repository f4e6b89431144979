//! How the accesses of one chunk of threads lie in a shadow, which nearly always is in a row or at one place.

use fearless_simd::prelude::*;

use crate::exec::{CHUNK, Chunk};

pub enum Spread {
    Same(u32),
    /// Each is one step after the last, from where the chunk's first thread is or would be.
    Row(u32),
    Scattered,
}

impl Spread {
    /// For the lanes of `bits`, of which there must be some.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, places: Chunk, bits: u16, step: u32) -> Spread {
        let lane = bits.trailing_zeros();
        let first = places.0[lane as usize % CHUNK];
        let start = first.wrapping_sub(lane * step);
        let row = Chunk((Chunk::INDICES.vector(simd) * step + start).to_array());
        if places.equals(simd, Chunk::splat(first)) & bits == bits {
            Spread::Same(first)
        } else if places.equals(simd, row) & bits == bits && start <= first {
            Spread::Row(start)
        } else {
            Spread::Scattered
        }
    }
}

/// The lanes of a chunk, in rising order.
#[inline(always)]
pub fn each_lane(mut bits: u16) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize % CHUNK)?;
        bits &= bits - 1;
        Some(lane)
    })
}
