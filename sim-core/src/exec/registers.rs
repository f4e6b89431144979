//! A batch's registers, slot by slot, and the one function that writes them in bulk.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, mask32x16, u32x16};

use super::mask::{Active, CHUNK, Mask};
use crate::program::{Op, Operand, Reg};
use crate::simd::dispatch;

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
    #[inline(always)]
    pub fn get(&self) -> Chunk {
        Chunk(self.0.get())
    }

    #[inline(always)]
    pub fn set(&self, chunk: Chunk) {
        self.0.set(chunk.0);
    }

    #[inline(always)]
    fn thread(&self, thread: usize) -> &Cell<u32> {
        &self.0.as_array_of_cells()[thread % CHUNK]
    }
}

#[derive(Clone, PartialEq)]
pub struct Registers {
    chunks: Box<[ChunkCell]>,
    /// A slot that is the same in all live threads is a scalar: only its first chunk is kept up.
    scalar: Box<[Cell<bool>]>,
    /// Chunks in a slot.
    stride: usize,
}

impl Registers {
    pub fn new(slots: usize, threads: usize) -> Self {
        let stride = threads.div_ceil(CHUNK);
        let chunks = vec![ChunkCell::default(); slots * stride].into();
        Self { chunks, scalar: vec![Cell::new(false); slots].into(), stride }
    }

    /// A copy for `count` threads from `first` on.
    pub fn part(&self, first: usize, count: usize) -> Self {
        let part = Self { scalar: self.scalar.clone(), ..Self::new(self.scalar.len(), count) };
        for (index, chunk) in part.chunks.iter().enumerate() {
            let (source, start) = (self.slot(index / part.stride), first + index % part.stride * CHUNK);
            chunk.set(Chunk::from_fn(|lane| source.thread((start + lane).min(first + count - 1))));
        }
        part
    }

    #[inline(always)]
    fn cells(&self, slot: usize) -> &[ChunkCell] {
        &self.chunks[slot * self.stride..][..self.stride]
    }

    #[inline(always)]
    fn slot(&self, slot: usize) -> Source<'_> {
        Source::new(self.cells(slot), self.scalar[slot].get())
    }

    pub fn clear(&self, slot: u32) {
        self.scalar[slot as usize].set(true);
        self.cells(slot as usize)[0].set(Chunk::default());
    }

    /// Gives every thread its own copy of a scalar, ahead of a write to only some of them.
    #[inline(always)]
    fn spread(&self, slot: usize) {
        if self.scalar[slot].replace(false) {
            let cells = self.cells(slot);
            let value = cells[0].get();
            cells.iter().for_each(|cell| cell.set(value));
        }
    }
}

/// Where an operand's chunks are read from. A scalar gives its one chunk for every index.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    cells: &'a [ChunkCell],
    index_mask: usize,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn new(cells: &'a [ChunkCell], scalar: bool) -> Self {
        Self { cells, index_mask: if scalar { 0 } else { usize::MAX } }
    }

    #[inline(always)]
    pub fn is_scalar(self) -> bool {
        self.index_mask == 0
    }

    #[inline(always)]
    pub fn chunk(self, index: usize) -> Chunk {
        self.cells[index & self.index_mask].get()
    }

    #[inline(always)]
    pub fn thread(self, thread: usize) -> u32 {
        self.cells[(thread / CHUNK) & self.index_mask].thread(thread).get()
    }
}

/// The threads that a write is for.
#[derive(Clone, Copy)]
pub struct Writers<'a> {
    pub active: &'a Active,
    /// Other threads hold something in the same slots, which must survive.
    pub masked: bool,
}

impl<'a> Writers<'a> {
    /// For the results of `op`, when all of `active` run it.
    #[inline(always)]
    pub fn of(op: &Op, active: &'a Active) -> Self {
        Self { active, masked: !(active.whole & !op.exact | op.scratch) }
    }
}

/// A program's constants, as scalars that every batch on a host thread reads.
pub struct Constants {
    chunks: Box<[ChunkCell]>,
    level: Level,
}

impl Constants {
    pub fn new(words: &[u32], level: Level) -> Self {
        Self { chunks: words.iter().map(|&word| ChunkCell(Cell::new([word; CHUNK]))).collect(), level }
    }

    #[inline(always)]
    pub fn beside<'a>(&'a self, registers: &'a Registers) -> File<'a> {
        File { registers, constants: &self.chunks, level: self.level }
    }
}

/// All that an operation can read and write.
#[derive(Clone, Copy)]
pub struct File<'a> {
    registers: &'a Registers,
    constants: &'a [ChunkCell],
    pub level: Level,
}

impl<'a> File<'a> {
    #[inline(always)]
    pub fn source(&self, reg: Reg) -> Source<'a> {
        match reg {
            Reg::Slot(slot) => self.registers.slot(slot as usize),
            Reg::Constant(index) => Source::new(std::slice::from_ref(&self.constants[index as usize]), true),
        }
    }

    /// Sets `N` slots to `compute` of each chunk's index. `scalar` says that the index makes no difference.
    #[inline(always)]
    pub fn write<S: Simd, const N: usize>(
        &self,
        simd: S,
        slots: [u32; N],
        Writers { active, masked }: Writers,
        scalar: bool,
        mut compute: impl FnMut(usize) -> [Chunk; N],
    ) {
        let scalar = scalar && !masked;
        let mut cells: [&[ChunkCell]; N] = [&[]; N];
        for (cells, slot) in cells.iter_mut().zip(slots) {
            if masked {
                self.registers.spread(slot as usize);
            }
            self.registers.scalar[slot as usize].set(scalar);
            *cells = self.registers.cells(slot as usize);
        }
        // Backwards, so that a scalar operand in the same slot is overwritten last.
        for index in if scalar { 0..1 } else { active.chunks.clone() }.rev() {
            let bits = if masked { active.mask.chunk(index) } else { u16::MAX };
            if bits != 0 {
                for (cells, chunk) in cells.iter().zip(compute(index)) {
                    cells[index].set(if masked { chunk.over(simd, bits, cells[index].get()) } else { chunk });
                }
            }
        }
    }

    /// Gives all of `writers` one value.
    pub fn fill(&self, result: Operand, writers: Writers, value: u64) {
        dispatch!(self.level, simd => {
            for (half, slot) in result.slots() {
                self.write(simd, [slot], writers, true, #[inline(always)] |_| [Chunk::splat((value >> (32 * half)) as u32)]);
            }
        });
    }

    /// Gives each of `writers` its entry of `values`, which has whole chunks.
    pub fn copy_from(&self, slot: u32, writers: Writers, values: &[u32]) {
        let chunks = values.as_chunks().0;
        dispatch!(self.level, simd => self.write(simd, [slot], writers, false, #[inline(always)] |index| [Chunk(chunks[index])]));
    }

    /// One thread's value. This and [`Self::set`] are for the rare operations.
    #[inline]
    pub fn get(&self, operand: Operand, thread: usize) -> u64 {
        u64::from(self.source(operand.low).thread(thread))
            | u64::from(self.source(operand.high).thread(thread)) << 32
    }

    #[inline]
    pub fn set(&self, result: Operand, thread: usize, value: u64) {
        for (half, slot) in result.slots() {
            self.registers.spread(slot as usize);
            self.registers.cells(slot as usize)[thread / CHUNK]
                .thread(thread)
                .set((value >> (32 * half)) as u32);
        }
    }

    /// The threads of `active` in which `reg` holds `value`.
    pub fn where_equal(&self, reg: Reg, value: u32, active: &Active) -> Mask {
        let source = self.source(reg);
        let mut found = Mask::EMPTY;
        dispatch!(self.level, simd => {
            for index in active.chunks.clone() {
                found.insert_chunk(index, source.chunk(index).equals(simd, Chunk::splat(value)));
            }
            found & active.mask
        })
    }
}
