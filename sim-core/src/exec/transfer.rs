//! Moves data between registers and memory, with short cuts for broadcast and contiguous accesses.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use lanesim_isa::semantics::atomic_update;
use lanesim_isa::semantics::lanes::lanes_of;
use lanesim_isa::{Access, Atomic, Sync};

use super::addressing::{Fault, Located, Request};
use super::mask::CHUNK;
use super::registers::{Chunk, File, Source, Writers};
use super::{Flow, Machine, Observer, Touch, Who};
use crate::memory::{Memory, Word};
use crate::program::{Code, Op, Pc};
use crate::simd::dispatch;
use crate::{Breach, Direction, Finding, Rule};

/// A workgroup's own memories.
pub(super) struct Memories<'a> {
    shared: &'a [Cell<u32>],
    private: &'a [Cell<u32>],
}

impl<'a> Memories<'a> {
    pub fn new(shared: &'a mut [u32], private: &'a mut [u32]) -> Self {
        Self {
            shared: Cell::from_mut(shared).as_slice_of_cells(),
            private: Cell::from_mut(private).as_slice_of_cells(),
        }
    }
}

/// One load, store or atomic of a batch.
pub(super) struct Transfer<'a> {
    pub machine: &'a Machine<'a>,
    pub memories: Memories<'a>,
    pub file: File<'a>,
    pub op: &'a Op,
    pub pc: Pc,
    pub who: Who,
}

impl Transfer<'_> {
    pub fn run(&self, writers: Writers, located: &mut Located, observer: &mut dyn Observer) -> Flow {
        let Self { machine, file, op, pc, who, .. } = self;
        let Some((direction, access)) = op.code.access() else { return Flow::Continue };
        let request = Request { file, layout: machine.layout, access, direction, address: op.args[0] };
        located.locate(&request, op.block, writers.active);

        let in_parts = located.groups.len() != 1 || !located.faults.is_empty();
        if in_parts {
            op.results.iter().for_each(|&result| file.fill(result, writers, 0));
            for Fault { first_thread, breach, threads } in located.faults.drain(..) {
                let rule = match breach {
                    Breach::Misaligned { .. } if op.in_block => Rule::IntelBlockAlign,
                    Breach::Misaligned { .. } => Rule::MemAlign,
                    _ if op.in_block => Rule::IntelBlockBounds,
                    _ => Rule::MemBounds,
                };
                let width = who.shape.lanes as usize;
                let (lanes, count) = (threads.warp(first_thread / width, width), threads.count().into());
                observer.breached(Finding {
                    place: who.place(op.site, first_thread),
                    lanes,
                    rule,
                    breach,
                    count,
                });
            }
        }
        let mut flow = Flow::Continue;
        for (memory, threads) in &located.groups {
            let part;
            let mut writers = writers;
            if in_parts {
                part = machine.program.warps.activate(
                    file.level,
                    *threads,
                    &writers.active.mask,
                    writers.active.chunks.end,
                );
                writers = Writers { active: &part, masked: true };
            }
            let offsets = located.offsets();
            observer.touched(&Touch {
                pc: *pc,
                direction,
                access,
                memory: *memory,
                first_thread: who.first_thread,
                active: writers.active,
                offsets,
            });
            let places = Places { offsets, interleave: None };
            match *memory {
                Memory::Shared => self.with(self.memories.shared, places, writers),
                Memory::Private => {
                    let interleave = Some((who.shape.threads(), who.first_thread as u32));
                    self.with(self.memories.private, Places { interleave, ..places }, writers);
                }
                Memory::Buffer(index) => {
                    let _turn = (direction == Direction::Atomic).then(|| machine.global.lock_atomics());
                    self.with(machine.global.buffer(index).words(), places, writers);
                    flow = if matches!(access.sync, Sync::Atomic(..)) { Flow::GlobalAtomic } else { flow };
                }
            }
        }
        flow
    }

    fn with<W: Word>(&self, words: &[W], places: Places, writers: Writers) {
        match self.op.code {
            Code::Load(access) => self.load(words, access, places, writers),
            Code::Store(access) => self.store(words, access, places, writers),
            Code::Atomic(atomic) => self.atomic(words, atomic, places, writers),
            _ => {}
        }
    }

    fn load<W: Word>(&self, words: &[W], access: Access, places: Places, writers: Writers) {
        let (file, size) = (&self.file, access.element.bytes());
        let scalar = places.offsets.is_scalar() && places.interleave.is_none();
        dispatch!(file.level, simd => for (result, element) in self.op.results.iter().zip(0..) {
            for (half, slot) in result.slots() {
                let skip = element * size + 4 * half as u32;
                file.write(simd, [slot], writers, scalar, #[inline(always)] |index| {
                    let (offsets, indices) = places.chunk(simd, index, skip);
                    let bits = if scalar { 1 } else { writers.active.mask.chunk(index) };
                    let loaded = read_chunk(simd, words, indices, bits);
                    [if size >= 4 { loaded } else { Chunk((loaded.vector(simd) >> ((offsets & 3) << 3) & ones(size)).to_array()) }]
                });
            }
        });
    }

    fn store<W: Word>(&self, words: &[W], access: Access, places: Places, writers: Writers) {
        let (file, size) = (&self.file, access.element.bytes());
        dispatch!(file.level, simd => for (value, element) in self.op.args[1..].iter().zip(0..) {
            for half in 0..size.div_ceil(4) {
                let source = file.source(value.half(half as usize));
                for index in writers.active.chunks.clone() {
                    let (offsets, indices) = places.chunk(simd, index, element * size + 4 * half);
                    let (bits, values) = (writers.active.mask.chunk(index), source.chunk(index));
                    if bits == u16::MAX && size >= 4 && let Some(row) = contiguous(simd, words, indices, bits) {
                        row.iter().zip(values.0).for_each(#[inline(always)] |(word, value)| word.write(value));
                        continue;
                    }
                    for at in lanes_of(bits.into()) {
                        write_part(&words[indices.0[at] as usize], offsets[at], size, values.0[at]);
                    }
                }
            }
        });
    }

    fn atomic<W: Word>(&self, words: &[W], atomic: Atomic, places: Places, writers: Writers) {
        let (file, op, size) = (&self.file, self.op, atomic.ty.bytes());
        for thread in writers.active.each_thread() {
            let offset = places.offsets.thread(thread);
            let halves = || {
                (0..size.div_ceil(4))
                    .map(|half| (32 * half, &words[places.word(offset + 4 * half, thread as u32) as usize]))
            };
            let old = halves()
                .map(|(shift, word)| u64::from(word.read() >> (offset % 4 * 8) & ones(size)) << shift)
                .sum();
            let compare = op.args.get(2).map_or(0, |&compare| file.get(compare, thread));
            let new = atomic_update(atomic, old, file.get(op.args[1], thread), compare);
            halves().for_each(|(shift, word)| write_part(word, offset, size, (new >> shift) as u32));
            file.set(op.results[0], thread, old);
        }
    }
}

/// Where each thread's access starts.
#[derive(Clone, Copy)]
struct Places<'a> {
    offsets: Source<'a>,
    /// For private memory: the workgroup's threads, and the batch's first.
    interleave: Option<(u32, u32)>,
}

impl Places<'_> {
    #[inline(always)]
    fn word(&self, offset: u32, thread: u32) -> u32 {
        match self.interleave {
            Some((threads, first)) => (offset / 4).wrapping_mul(threads).wrapping_add(first + thread),
            None => offset / 4,
        }
    }

    /// One chunk's byte offsets, `skip` bytes on, and the words that they fall in.
    #[inline(always)]
    fn chunk<S: Simd>(&self, simd: S, index: usize, skip: u32) -> (u32x16<S>, Chunk) {
        let offsets = self.offsets.chunk(index).vector(simd) + skip;
        let words = match self.interleave {
            Some((threads, first)) => {
                (offsets >> 2) * threads + Chunk::INDICES.vector(simd) + (first + (index * CHUNK) as u32)
            }
            None => offsets >> 2,
        };
        (offsets, Chunk(words.to_array()))
    }
}

/// The words at `indices`, in the lanes of `bits`.
#[inline(always)]
fn read_chunk<S: Simd, W: Word>(simd: S, words: &[W], indices: Chunk, bits: u16) -> Chunk {
    let Some(&first) = indices.0.get(bits.trailing_zeros() as usize) else { return Chunk::default() };
    if indices.equals(simd, Chunk::splat(first)) & bits == bits {
        Chunk::splat(words[first as usize].read())
    } else if let Some(row) = contiguous(simd, words, indices, bits) {
        Chunk::from_fn(
            #[inline(always)]
            |at| row[at].read(),
        )
    } else {
        let indices = indices.over(simd, bits, Chunk::splat(first));
        Chunk::from_fn(
            #[inline(always)]
            |at| words[indices.0[at] as usize].read(),
        )
    }
}

/// The row of words that the lanes of `bits` index in order, if they do.
#[inline(always)]
fn contiguous<S: Simd, W>(simd: S, words: &[W], indices: Chunk, bits: u16) -> Option<&[W; CHUNK]> {
    let lane = bits.trailing_zeros();
    let start = indices.0.get(lane as usize)?.checked_sub(lane)?;
    let in_order =
        indices.equals(simd, Chunk((Chunk::INDICES.vector(simd) + start).to_array())) & bits == bits;
    words.get(start as usize..)?.first_chunk().filter(|_| in_order)
}

/// The bits of a word that an element of `size` bytes fills.
#[inline(always)]
fn ones(size: u32) -> u32 {
    !u32::MAX.unbounded_shl(8 * size)
}

#[inline(always)]
fn write_part(word: &impl Word, offset: u32, size: u32, value: u32) {
    let shift = offset % 4 * 8;
    if size >= 4 { word.write(value) } else { word.merge(value << shift, ones(size) << shift) }
}
