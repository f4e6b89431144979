//! A batch's registers, slot by slot, and the one function that writes them in bulk.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, mask32x16, u32x16};

use super::mask::{Active, CHUNK, CHUNKS, Mask};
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
    /// Chunks in a slot. It is a power of two, so that a [`Source`] needs no bounds checks.
    stride: usize,
}

impl Registers {
    pub fn new(slots: usize, threads: usize) -> Self {
        let stride = threads.div_ceil(CHUNK).next_power_of_two();
        let chunks = vec![ChunkCell::default(); slots * stride].into();
        Self { chunks, scalar: vec![Cell::new(false); slots].into(), stride }
    }

    /// A copy for `count` threads from `first` on.
    pub fn part(&self, first: usize, count: usize) -> Self {
        let part = Self { scalar: self.scalar.clone(), ..Self::new(self.scalar.len(), count) };
        for (index, chunk) in part.chunks.iter().enumerate() {
            let (source, start) = (self.slot(index / part.stride), first + index % part.stride * CHUNK);
            chunk.set(match start.is_multiple_of(CHUNK) {
                true => source.chunk(start / CHUNK),
                false => Chunk::from_fn(|lane| source.thread(start + lane)),
            });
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

    /// Sets their lanes of chunk `index`.
    #[inline(always)]
    fn put<S: Simd>(self, simd: S, cell: &ChunkCell, index: usize, chunk: Chunk) {
        cell.set(if self.masked {
            chunk.over(simd, self.active.mask.chunk(index), cell.get())
        } else {
            chunk
        });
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

    /// Sets `slot` to `compute` of each chunk's index. `scalar` says that the index makes no difference.
    #[inline(always)]
    pub fn write<S: Simd>(
        &self,
        simd: S,
        slot: u32,
        writers: Writers,
        scalar: bool,
        mut compute: impl FnMut(usize) -> Chunk,
    ) {
        let scalar = scalar && !writers.masked;
        let Range { start, end } = if scalar { 0..1 } else { writers.active.chunks.clone() };
        let cells = &self.open(slot, writers, scalar)[..end];
        // Backwards, so that a scalar operand in the same slot is overwritten last.
        for index in (start..end).rev() {
            writers.put(simd, &cells[index], index, compute(index));
        }
    }

    /// Sets `slots` to `compute` of each chunk of `N` operands, which have that many `halves`.
    ///
    /// It is the loop that most of a run is spent in, so it also runs over chunks that have no writer: to skip them
    /// would cost more in mispredicted branches than it saves.
    #[inline(always)]
    pub fn map<S: Simd, const N: usize, const HALVES: usize>(
        &self,
        simd: S,
        (args, halves): (&[Operand; N], [u8; N]),
        slots: [u32; HALVES],
        writers: Writers,
        compute: impl Fn([[Chunk; 2]; N]) -> [Chunk; HALVES],
    ) {
        // A scalar stays in a register of the host, and takes the place of what is read from any other slot.
        let any = self.registers.cells(slots[0] as usize);
        let (mut inputs, mut scalar) = ([[(any, 0, Chunk::default()); 2]; N], !writers.masked);
        for arg in 0..N {
            for half in 0..usize::from(halves[arg]) {
                let source = self.source(args[arg].half(half));
                inputs[arg][half] = if source.scalar {
                    (any, u16::MAX, source.chunk(0))
                } else {
                    (source.cells, 0, source.chunk(0))
                };
                scalar &= source.scalar;
            }
        }
        let Range { start, end } = writers.active.chunks;
        let (start, end) =
            if scalar { (0, 1) } else { (start & !3, end.next_multiple_of(4).min(any.len()).min(CHUNKS)) };
        let mut results = [any; HALVES];
        for (cells, slot) in results.iter_mut().zip(slots) {
            *cells = &self.open(slot, writers, scalar)[..end];
        }
        for (cells, ..) in inputs.as_flattened_mut() {
            *cells = &cells[..end];
        }
        for index in start..end {
            let mut chunks = [[Chunk::default(); 2]; N];
            for arg in 0..N {
                for half in 0..usize::from(halves[arg]) {
                    let (cells, bits, fixed) = inputs[arg][half];
                    chunks[arg][half] = fixed.over(simd, bits, cells[index].get());
                }
            }
            for (cells, chunk) in results.iter().zip(compute(chunks)) {
                writers.put(simd, &cells[index], index, chunk);
            }
        }
    }

    /// Makes `slot` ready for `writers`, who leave it a `scalar` or not.
    #[inline(always)]
    fn open(&self, slot: u32, writers: Writers, scalar: bool) -> &'a [ChunkCell] {
        if writers.masked {
            self.registers.spread(slot as usize);
        }
        self.registers.scalar[slot as usize].set(scalar);
        self.registers.cells(slot as usize)
    }

    /// Gives all of `writers` one value.
    pub fn fill(&self, result: Operand, writers: Writers, value: u64) {
        dispatch!(self.level, simd => {
            for (half, slot) in result.slots() {
                self.write(simd, slot, writers, true, #[inline(always)] |_| Chunk::splat((value >> (32 * half)) as u32));
            }
        });
    }

    /// Gives each of `writers` its entry of `values`, which has whole chunks.
    pub fn copy_from(&self, slot: u32, writers: Writers, values: &[u32]) {
        let chunks = values.as_chunks().0;
        dispatch!(self.level, simd => self.write(simd, slot, writers, false, #[inline(always)] |index| Chunk(chunks[index])));
    }

    /// One thread's value, for the rare operations.
    #[inline(always)]
    pub fn get(&self, operand: Operand, thread: usize) -> u64 {
        u64::from(self.source(operand.low).thread(thread))
            | u64::from(self.source(operand.high).thread(thread)) << 32
    }

    /// Gives each of some threads its value.
    #[inline]
    pub fn set_each(&self, result: Operand, values: impl Iterator<Item = (usize, u64)>) {
        let mut halves = [&[][..]; 2];
        for (half, slot) in result.slots() {
            self.registers.spread(slot as usize);
            halves[half] = self.registers.cells(slot as usize);
        }
        for (thread, value) in values {
            for (cells, word) in halves.iter().zip([value as u32, (value >> 32) as u32]) {
                cells.get(thread / CHUNK).inspect(|cell| cell.thread(thread).set(word));
            }
        }
    }

    /// As [`Source::where_equal`].
    pub fn where_equal(&self, reg: Reg, value: u32, active: &Active) -> Mask {
        dispatch!(self.level, simd => self.source(reg).where_equal(simd, value, active))
    }
}
