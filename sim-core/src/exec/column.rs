//! Moves one word for each thread between a register and memory, with short cuts for broadcasts and rows.

use fearless_simd::prelude::*;
use lanesim_isa::semantics::lanes::lanes_of;

use super::chunk::{Chunk, ChunkCell, Source};
use super::mask::{Active, CHUNK};
use super::registers::{File, Writers};
use crate::memory::Word;

/// For each thread, the `size` bytes, or the first word of them, at its offset plus `skip`.
pub struct Column<'a, W> {
    pub words: &'a [W],
    pub offsets: Source<'a>,
    pub skip: u32,
    pub size: u32,
}

/// One chunk's words, by their indices.
struct Indices {
    all: Chunk,
    /// The lanes that mean something, and the first of those with its index.
    bits: u16,
    lane: u32,
    first: u32,
}

impl<W: Word> Column<'_, W> {
    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, file: File, slot: u32, writers: Writers) {
        let (own, mask) = (Self { offsets: self.offsets.checked(), ..self }, &writers.active.mask);
        let scalar = own.offsets.is_scalar();
        if writers.active.is_dense() && !scalar && own.size >= 4 {
            // The same as below, in the case that leaves the least to do for each chunk.
            let offsets = own.offsets.cells;
            return file.write(
                simd,
                slot,
                writers,
                false,
                #[inline(always)]
                move |index| own.read(simd, own.all_indices(simd, &offsets[index])),
            );
        }
        file.write(
            simd,
            slot,
            writers,
            scalar,
            #[inline(always)]
            move |index| {
                let loaded = own.read(simd, own.indices(simd, index, mask.chunk(index) | u16::from(scalar)));
                if own.size >= 4 {
                    return loaded;
                }
                let shifts = ((own.offsets.chunk(index).vector(simd) + own.skip) & 3) << 3;
                Chunk((loaded.vector(simd) >> shifts & ones(own.size)).to_array())
            },
        );
    }

    #[inline(always)]
    pub fn store<S: Simd>(self, simd: S, source: Source, active: &Active) {
        let own = Self { offsets: self.offsets.checked(), ..self };
        for index in active.chunks.clone() {
            let (indices, values) = (own.indices(simd, index, active.mask.chunk(index)), source.chunk(index));
            if own.size >= 4
                && (indices.bits == u16::MAX || !W::IS_SHARED)
                && let Some(row) = own.row(simd, &indices)
            {
                let values = match W::IS_SHARED {
                    true => values,
                    false => values.over(
                        simd,
                        indices.bits,
                        Chunk::from_fn(
                            #[inline(always)]
                            |at| row[at].read(),
                        ),
                    ),
                };
                row.iter().zip(values.0).for_each(
                    #[inline(always)]
                    |(word, value)| word.write(value),
                );
                continue;
            }
            let offsets = own.offsets.chunk(index);
            for at in lanes_of(indices.bits.into()).map(|at| at % CHUNK) {
                let offset = offsets.0[at] + own.skip;
                write_part(&own.words[offset as usize / 4], offset, own.size, values.0[at]);
            }
        }
    }

    #[inline(always)]
    fn indices<S: Simd>(&self, simd: S, index: usize, bits: u16) -> Indices {
        let lane = bits.trailing_zeros() % CHUNK as u32;
        let first = self.offsets.thread(index * CHUNK + lane as usize).wrapping_add(self.skip) / 4;
        let all = Chunk(((self.offsets.chunk(index).vector(simd) + self.skip) >> 2).to_array());
        Indices { all, bits, lane, first }
    }

    /// The same, for a chunk of `offsets` whose lanes all mean something.
    #[inline(always)]
    fn all_indices<S: Simd>(&self, simd: S, offsets: &ChunkCell) -> Indices {
        let all = Chunk(((offsets.get().vector(simd) + self.skip) >> 2).to_array());
        Indices { all, bits: u16::MAX, lane: 0, first: offsets.thread(0).get().wrapping_add(self.skip) / 4 }
    }

    #[inline(always)]
    fn read<S: Simd>(&self, simd: S, indices: Indices) -> Chunk {
        let Indices { all, bits, first, .. } = indices;
        if !all.equals(simd, Chunk::splat(first)) & bits == 0 {
            // With no lane, the index may be anything.
            Chunk::splat(self.words.get(first as usize).map_or(0, W::read))
        } else if let Some(row) = self.row(simd, &indices) {
            Chunk::from_fn(
                #[inline(always)]
                |at| row[at].read(),
            )
        } else {
            let all = all.over(simd, bits, Chunk::splat(first));
            Chunk::from_fn(
                #[inline(always)]
                |at| self.words[all.0[at] as usize].read(),
            )
        }
    }

    /// The row of words that the lanes index in order, if they do.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, &Indices { all, bits, lane, first }: &Indices) -> Option<&[W; CHUNK]> {
        let start = first.checked_sub(lane)?;
        let in_order = !all.equals(simd, Chunk((Chunk::INDICES.vector(simd) + start).to_array())) & bits == 0;
        self.words.get(start as usize..)?.first_chunk().filter(|_| in_order)
    }
}

/// The bits of a word that an element of `size` bytes fills.
#[inline(always)]
pub fn ones(size: u32) -> u32 {
    !u32::MAX.unbounded_shl(8 * size)
}

#[inline(always)]
pub fn write_part(word: &impl Word, offset: u32, size: u32, value: u32) {
    let shift = offset % 4 * 8;
    if size >= 4 { word.write(value) } else { word.merge(value << shift, ones(size) << shift) }
}
