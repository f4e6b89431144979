//! Finds the memory behind each thread's address, and refuses what is out of bounds or misaligned.

use lanesim_isa::semantics::Shape;
use lanesim_isa::{Access, Bits};

use super::mask::{Active, CHUNK, Mask};
use super::registers::{Chunk, ChunkCell, File, Source};
use crate::memory::{Layout, Memory, Region};
use crate::program::Operand;
use crate::simd::dispatch;
use crate::{BadAccess, Breach, Direction};

/// Where one access goes.
pub struct Located {
    offsets: Box<[ChunkCell]>,
    scalar: bool,
    /// The threads that go to each memory. Nearly always there is one.
    pub groups: Vec<(Memory, Mask)>,
    /// The threads whose access was refused.
    pub faults: Vec<(usize, Breach)>,
}

/// One load, store or atomic of a batch.
pub struct Request<'a> {
    pub file: &'a File<'a>,
    pub layout: &'a Layout,
    pub access: Access,
    pub direction: Direction,
    pub address: Operand,
}

impl Located {
    pub fn new(shape: Shape) -> Self {
        let offsets = vec![ChunkCell::default(); (shape.threads() as usize).div_ceil(CHUNK)].into();
        Self { offsets, scalar: false, groups: Vec::new(), faults: Vec::new() }
    }

    /// For each thread of a group, the byte of its memory at which its access starts.
    pub fn offsets(&self) -> Source<'_> {
        Source::new(&self.offsets, self.scalar)
    }

    /// Looks up one thread's region, and then checks all threads against that region at once.
    pub fn locate(&mut self, request: &Request, active: &Active) {
        self.groups.clear();
        self.faults.clear();
        let Request { file, address, .. } = request;
        self.scalar = file.source(address.low).is_scalar() && file.source(address.high).is_scalar();
        let mut left = active.mask;
        while let Some(thread) = left.first() {
            match request.check(thread) {
                Ok((memory, _, _, offset)) if self.scalar => {
                    self.offsets[0].set(Chunk::splat(offset));
                    return self.groups.push((memory, left));
                }
                Ok((memory, region, start, _)) => {
                    let inside = self.within(request, region, start, &left, active);
                    left = left.without(&inside);
                    match self.groups.iter_mut().find(|(other, _)| *other == memory) {
                        Some((_, threads)) => *threads |= &inside,
                        None => self.groups.push((memory, inside)),
                    }
                }
                Err(breach) => {
                    self.faults.push((thread, *breach));
                    left.remove(thread);
                }
            }
        }
    }

    /// Those of `threads` with a sound access to `region`, whose first address is `start`.
    fn within(
        &self,
        request: &Request,
        region: &Region,
        start: u64,
        threads: &Mask,
        active: &Active,
    ) -> Mask {
        let Request { file, access, address, .. } = request;
        let (low, high) = (file.source(address.low), file.source(address.high));
        let shift = (i64::from(access.offset) as u64).wrapping_sub(start);
        let (shift_low, shift_high) = (shift as u32, (shift >> 32) as u32);
        let high_matters = if access.space.address_bits() == Bits::B64 { u32::MAX } else { 0 };
        let (last, misaligned, base) =
            (region.bytes - access.bytes(), u32::from(access.align) - 1, region.offset);
        let mut inside = Mask::EMPTY;
        dispatch!(file.level, simd => for index in active.chunks.clone() {
            let (low, high) = (low.chunk(index), high.chunk(index));
            let (mut offsets, mut wrong) = (Chunk::default(), Chunk::default());
            for at in 0..CHUNK {
                let relative = low.0[at].wrapping_add(shift_low);
                let upper = high.0[at].wrapping_add(shift_high).wrapping_add((relative < shift_low).into());
                offsets.0[at] = relative.wrapping_add(base);
                wrong.0[at] = upper & high_matters | offsets.0[at] & misaligned | u32::from(relative > last);
            }
            let bits = wrong.equals(simd, Chunk::default()) & threads.chunk(index);
            self.offsets[index].set(offsets.over(simd, bits, self.offsets[index].get()));
            inside.insert_chunk(index, bits);
        });
        inside
    }
}

impl Request<'_> {
    /// One thread's memory and region, the region's first address, and the offset in the memory.
    #[inline]
    fn check(&self, thread: usize) -> Result<(Memory, &Region, u64, u32), Box<Breach>> {
        let Self { access, direction, .. } = *self;
        let address = self.file.get(self.address, thread).wrapping_add_signed(access.offset.into());
        let address = address & access.space.address_bits().mask();
        let bad =
            |within| BadAccess { direction, space: access.space, bytes: access.bytes(), address, within };
        let Some((memory, region, start)) = self.layout.resolve(access.space, address) else {
            return Err(Breach::OutOfBounds(bad(None)).into());
        };
        let relative = address.wrapping_sub(start) as i64;
        let bad = || bad(Some(region.location(relative)));
        if relative < 0 || relative + i64::from(access.bytes()) > region.bytes.into() {
            Err(Breach::OutOfBounds(bad()).into())
        } else if address & (u64::from(access.align) - 1) != 0 {
            Err(Breach::Misaligned { access: bad(), align: access.align.into() }.into())
        } else {
            Ok((memory, region, start, region.offset + relative as u32))
        }
    }
}
