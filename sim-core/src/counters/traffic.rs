//! The passes or sectors of a batch's access.
//!
//! An instruction nearly always repeats its last pattern of offsets from a new base, and comparing
//! patterns is far cheaper than counting again.

use fearless_simd::Level;
use lanesim_configs::Target;
use lanesim_isa::Access;

use super::{banks, sectors};
use crate::exec::{CHUNK, Chunk, Mask, Touch};
use crate::memory::Memory;
use crate::simd::dispatch;

/// Passes for shared memory, and sectors for a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub units: u32,
    /// Passes beyond the fewest.
    pub conflicts: u32,
}

#[derive(Clone, Default)]
struct Pattern {
    threads: Mask,
    /// Whether the memory was shared, and the first offset's place in its word or sector.
    phase: (bool, u32),
    /// Each thread's offset, less the first thread's.
    distances: Vec<Chunk>,
    traffic: Traffic,
}

pub struct Meter<'a> {
    target: &'a Target,
    level: Level,
    /// Each operation's last access.
    patterns: Vec<Option<Box<Pattern>>>,
    offsets: Vec<u32>,
    sectors: Vec<u32>,
}

/// The size and the starts of the machine accesses that make up `access`: aligned, and of 16 bytes at most.
pub fn pieces(access: Access) -> (u32, impl Iterator<Item = u32>) {
    let size = 1 << (access.bytes() | u32::from(access.align) | 16).trailing_zeros();
    (size, (0..access.bytes()).step_by(size as usize))
}

impl<'a> Meter<'a> {
    pub fn new(target: &'a Target, level: Level, ops: usize) -> Self {
        Self { target, level, patterns: vec![None; ops], offsets: Vec::new(), sectors: Vec::new() }
    }

    pub fn measure(&mut self, touch: &Touch) -> Traffic {
        let (active, shared) = (touch.active, touch.memory == Memory::Shared);
        let base = touch.offsets.thread(active.mask.first().unwrap_or(0));
        let phase = (shared, base & (if shared { 4 } else { self.target.memory.sector_bytes } - 1));

        let mut pattern = self.patterns[touch.pc].take().unwrap_or_default();
        let mut same = pattern.phase == phase && pattern.threads == active.mask;
        pattern.distances.resize(active.chunks.len(), Chunk::default());
        dispatch!(self.level, simd => for (last, index) in pattern.distances.iter_mut().zip(active.chunks.clone()) {
            let (offsets, bits) = (touch.offsets.chunk(index), active.mask.chunk(index));
            let distances = Chunk::from_fn(#[inline(always)] |at| offsets.0[at].wrapping_sub(base));
            same &= distances.equals(simd, *last) & bits == bits;
            *last = distances;
        });
        if !same {
            (pattern.threads, pattern.phase, pattern.traffic) = (active.mask, phase, self.count(touch));
        }
        self.patterns[touch.pc].insert(pattern).traffic
    }

    fn count(&mut self, touch: &Touch) -> Traffic {
        let Target { lanes, lds, memory, .. } = self.target;
        let (lanes, (size, starts)) = (*lanes as usize, pieces(touch.access));
        let mut traffic = Traffic::default();
        for start in starts {
            flatten(touch, start, lanes, &mut self.offsets);
            for (warp, active) in touch.active.each_warp(lanes) {
                let offsets = &self.offsets[warp * lanes..][..lanes];
                if touch.memory == Memory::Shared {
                    let passes = banks::passes(lds, touch.direction, size, offsets, active);
                    traffic.units += passes.taken;
                    traffic.conflicts += passes.taken - passes.fewest;
                } else {
                    sectors::units(memory.sector_bytes.ilog2(), offsets, active, &mut self.sectors);
                    traffic.units += self.sectors.len() as u32;
                }
            }
        }
        traffic
    }
}

/// Puts each active thread's offset, `start` bytes on, in `offsets`, which grows to whole warps.
pub fn flatten(touch: &Touch, start: u32, lanes: usize, offsets: &mut Vec<u32>) {
    let chunks = touch.active.chunks.clone();
    offsets.resize(offsets.len().max(chunks.end * CHUNK + lanes), 0);
    for index in chunks {
        offsets.as_chunks_mut().0[index] =
            touch.offsets.chunk(index).0.map(|offset| offset.wrapping_add(start));
    }
}
