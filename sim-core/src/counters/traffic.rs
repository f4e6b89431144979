//! The passes or sectors of a batch's access.

use std::ops::AddAssign;

use lanesim_configs::Target;
use lanesim_isa::Access;
use lanesim_isa::semantics::lanes::LaneMask;

use super::{banks, sectors};
use crate::exec::{CHUNK, Touch};
use crate::memory::Memory;

/// Passes for shared memory, and sectors for a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub units: u32,
    /// Passes beyond the fewest.
    pub conflicts: u32,
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Traffic) {
        (self.units, self.conflicts) = (self.units + other.units, self.conflicts + other.conflicts);
    }
}

/// One machine access of one warp.
pub struct Piece<'a> {
    /// In the batch.
    pub warp: usize,
    pub bytes: u32,
    pub active: LaneMask,
    /// For each lane.
    pub offsets: &'a [u32],
    /// In a buffer, those that it touches, in rising order.
    pub sectors: &'a [u32],
    pub traffic: Traffic,
    /// Banks would serve it as they would the piece before.
    pub is_repeat: bool,
}

pub struct Meter<'a> {
    target: &'a Target,
    offsets: Vec<u32>,
    sectors: Vec<u32>,
}

/// The size and the starts of the machine accesses that make up `access`: aligned, and of 16 bytes at most.
pub fn pieces(access: Access) -> (u32, impl Iterator<Item = u32>) {
    let size = 1 << (access.bytes() | u32::from(access.align) | 16).trailing_zeros();
    (size, (0..access.bytes()).step_by(size as usize))
}

impl<'a> Meter<'a> {
    pub fn new(target: &'a Target) -> Self {
        Self { target, offsets: Vec::new(), sectors: Vec::new() }
    }

    /// The size of what traffic is counted in: a word of shared memory, or a sector.
    pub fn unit_bytes(&self, memory: Memory) -> u32 {
        if memory == Memory::Shared { 4 } else { self.target.memory.sector_bytes }
    }

    /// Shows each piece to `visit`, and gives their sum.
    pub fn measure(&mut self, touch: &Touch, mut visit: impl FnMut(Piece)) -> Traffic {
        let Target { lanes, lds, memory, .. } = self.target;
        let (lanes, (bytes, starts)) = (*lanes as usize, pieces(touch.access));
        let mut total = Traffic::default();
        for start in starts {
            flatten(touch, start, lanes, &mut self.offsets);
            let mut last = (0, &[][..], Traffic::default());
            for (warp, active) in touch.active.each_warp(lanes) {
                let offsets = &self.offsets[warp * lanes..][..lanes];
                let is_repeat = active == last.0 && is_shifted(offsets, last.1);
                let traffic = if touch.memory == Memory::Shared && is_repeat {
                    last.2
                } else if touch.memory == Memory::Shared {
                    let passes = banks::passes(lds, touch.direction, bytes, offsets, active);
                    Traffic { units: passes.taken, conflicts: passes.taken - passes.fewest }
                } else {
                    sectors::units(memory.sector_bytes.ilog2(), offsets, active, &mut self.sectors);
                    Traffic { units: self.sectors.len() as u32, conflicts: 0 }
                };
                total += traffic;
                last = (active, offsets, traffic);
                visit(Piece { warp, bytes, active, offsets, sectors: &self.sectors, traffic, is_repeat });
            }
        }
        total
    }
}

/// Whether `offsets` are all the same number of words on from `others`, which changes nothing for the banks.
fn is_shifted(offsets: &[u32], others: &[u32]) -> bool {
    let shift = offsets[0].wrapping_sub(others[0]);
    offsets
        .iter()
        .zip(others)
        .fold(shift % 4, |strays, (own, other)| strays | own.wrapping_sub(*other) ^ shift)
        == 0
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
