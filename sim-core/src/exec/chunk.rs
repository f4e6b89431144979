//! Sixteen threads' words as one vector, and an operand as a row of those.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};

use super::mask::{Active, CHUNK, CHUNKS, Mask};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(64))]
pub struct Chunk(pub [u32; CHUNK]);

impl Chunk {
    /// Each lane's own index.
    pub const INDICES: Chunk = Chunk([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

    #[inline(always)]
    pub fn splat(value: u32) -> Chunk {
        Chunk([value; CHUNK])
    }

    #[inline(always)]
    pub fn from_fn(mut lane: impl FnMut(usize) -> u32) -> Chunk {
        let mut chunk = Chunk::default();
        for index in 0..CHUNK {
            chunk.0[index] = lane(index);
        }
        chunk
    }

    #[inline(always)]
    pub fn vector<S: Simd>(self, simd: S) -> u32x16<S> {
        u32x16::load_array(simd, self.0)
    }

    /// `self` in the lanes of `bits`, and `other` elsewhere.
    #[inline(always)]
    pub fn over<S: Simd>(self, simd: S, bits: u16, other: Chunk) -> Chunk {
        Chunk(
            mask32x16::from_bitmask(simd, bits.into())
                .select(self.vector(simd), other.vector(simd))
                .to_array(),
        )
    }

    /// The lanes in which the two are equal.
    #[inline(always)]
    pub fn equals<S: Simd>(self, simd: S, other: Chunk) -> u16 {
        self.vector(simd).simd_eq(other.vector(simd)).to_bitmask() as u16
    }
}

/// A chunk in a register. Being a cell lets an operation's result be one of its operands.
#[derive(Clone, Default, PartialEq)]
#[repr(align(64))]
pub struct ChunkCell(Cell<[u32; CHUNK]>);

impl ChunkCell {
    pub(super) fn new(chunk: Chunk) -> Self {
        Self(Cell::new(chunk.0))
    }

    #[inline(always)]
    pub fn get(&self) -> Chunk {
        Chunk(self.0.get())
    }

    #[inline(always)]
    pub fn set(&self, chunk: Chunk) {
        self.0.set(chunk.0);
    }

    #[inline(always)]
    pub(super) fn thread(&self, thread: usize) -> &Cell<u32> {
        &self.0.as_array_of_cells()[thread % CHUNK]
    }
}

/// Where an operand's chunks are read from. A scalar gives its one chunk for every index.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub(super) cells: &'a [ChunkCell],
    scalar: bool,
}

impl<'a> Source<'a> {
    /// There must be a power of two of `cells`.
    #[inline(always)]
    pub fn new(cells: &'a [ChunkCell], scalar: bool) -> Self {
        Self { cells: &cells[..if scalar { 1 } else { cells.len() }], scalar }.checked()
    }

    /// Itself. Code that has seen this check needs no bounds checks in its loops over chunks.
    #[inline(always)]
    pub fn checked(self) -> Self {
        assert!(!self.cells.is_empty());
        self
    }

    #[inline(always)]
    pub fn is_scalar(self) -> bool {
        self.scalar
    }

    #[inline(always)]
    fn cell(self, index: usize) -> &'a ChunkCell {
        &self.cells[index & (self.cells.len() - 1)]
    }

    #[inline(always)]
    pub fn chunk(self, index: usize) -> Chunk {
        self.cell(index).get()
    }

    #[inline(always)]
    pub fn thread(self, thread: usize) -> u32 {
        self.cell(thread / CHUNK).thread(thread).get()
    }

    /// The threads of `active` in which it holds `value`.
    #[inline(always)]
    pub fn where_equal<S: Simd>(self, simd: S, value: u32, active: &Active) -> Mask {
        let (source, mut found) = (self.checked(), Mask::EMPTY);
        for word in active.chunks.start / 4..active.chunks.end.min(CHUNKS).div_ceil(4) {
            let mut bits = 0;
            for part in 0..4 {
                bits |= u64::from(source.chunk(4 * word + part).equals(simd, Chunk::splat(value)))
                    << (CHUNK * part);
            }
            found.0[word] = bits & active.mask.0[word];
        }
        found
    }
}
