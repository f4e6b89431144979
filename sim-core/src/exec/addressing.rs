//! Finds the memory behind each thread's address, and refuses what is out of bounds or misaligned.

use lanesim_isa::semantics::Shape;
use lanesim_isa::semantics::lanes::lanes_of;
use lanesim_isa::{Access, Bits};

use super::mask::{Active, CHUNK, Mask};
use super::registers::{Chunk, ChunkCell, File, Source};
use crate::memory::{Layout, Memory, Region};
use crate::program::{BlockPart, Operand};
use crate::simd::dispatch;
use crate::{BadAccess, Breach, Direction};

/// Where one access goes.
pub struct Located {
    offsets: Box<[ChunkCell]>,
    scalar: bool,
    lanes: usize,
    /// The threads that go to each memory. Nearly always there is one.
    pub groups: Vec<(Memory, Mask)>,
    pub faults: Vec<Fault>,
}

/// Threads whose access was refused for one reason.
pub struct Fault {
    pub first_thread: usize,
    /// The first thread's.
    pub breach: Breach,
    pub threads: Mask,
}

/// Why one thread's access was refused. It is cheap to make, as a runaway loop makes millions.
#[derive(Clone, Copy)]
struct Refusal<'a> {
    misaligned: bool,
    address: u64,
    /// The nearest region, and the distance from its start.
    near: Option<(&'a Region, i64)>,
}

impl Refusal<'_> {
    fn reason(&self) -> (bool, Option<*const Region>) {
        (self.misaligned, self.near.map(|(region, _)| std::ptr::from_ref(region)))
    }

    fn access(&self, &Request { access, direction, .. }: &Request, bytes: u32) -> BadAccess {
        let within = self.near.map(|(region, offset)| region.location(offset));
        BadAccess { direction, space: access.space, bytes, address: self.address, within }
    }

    fn breach(&self, request: &Request) -> Breach {
        let (access, bad) = (request.access, self.access(request, request.access.bytes()));
        if self.misaligned {
            Breach::Misaligned { access: bad, align: access.align.into() }
        } else {
            Breach::OutOfBounds(bad)
        }
    }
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
        Self { offsets, scalar: false, lanes: shape.lanes as usize, groups: Vec::new(), faults: Vec::new() }
    }

    /// For each thread of a group, the byte of its memory at which its access starts.
    pub fn offsets(&self) -> Source<'_> {
        Source::new(&self.offsets, self.scalar)
    }

    /// Looks up one thread's region, and then checks all threads against that region at once.
    pub fn locate(&mut self, request: &Request, block: Option<BlockPart>, active: &Active) {
        self.groups.clear();
        self.faults.clear();
        let Request { file, address, .. } = request;
        self.scalar = file.source(address.low).is_scalar() && file.source(address.high).is_scalar();
        let mut left = block.map_or(active.mask, |part| self.aligned_blocks(request, part, active));
        let mut last_reason = None;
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
                Err(refusal) => {
                    let is_repeat = last_reason.replace(refusal.reason()) == Some(refusal.reason());
                    match self.faults.last_mut().filter(|_| is_repeat) {
                        Some(fault) => fault.threads.insert(thread),
                        None => self.faults.push(Fault {
                            first_thread: thread,
                            breach: refusal.breach(request),
                            threads: Mask::of_warp(thread, 1),
                        }),
                    }
                    left.remove(thread);
                }
            }
        }
    }

    /// The threads of the warps whose block starts where a message can.
    fn aligned_blocks(&mut self, request: &Request, part: BlockPart, active: &Active) -> Mask {
        let mut aligned = active.mask;
        for (warp, lanes) in active.each_warp(self.lanes) {
            let (first, lane) = (warp * self.lanes, lanes.trailing_zeros());
            let before = part.start + lane * request.access.bytes();
            let address = request.address_of(first + lane as usize).wrapping_sub(before.into());
            if address.is_multiple_of(part.align.into()) {
                continue;
            }
            lanes_of(lanes).for_each(|lane| aligned.remove(first + lane));
            let near = request.layout.resolve(request.access.space, address);
            let near = near.map(|(_, region, start)| (region, address.wrapping_sub(start) as i64));
            let access = Refusal { misaligned: true, address, near }.access(request, part.bytes);
            let breach = Breach::Misaligned { access, align: part.align };
            // All parts of a block are refused, and count as one fault.
            self.faults.push(Fault {
                first_thread: first + lane as usize,
                breach,
                threads: Mask::of_warp(first + lane as usize, (part.start == 0).into()),
            });
        }
        aligned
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
    #[inline]
    fn address_of(&self, thread: usize) -> u64 {
        let address = self.file.get(self.address, thread).wrapping_add_signed(self.access.offset.into());
        address & self.access.space.address_bits().mask()
    }

    /// One thread's memory and region, the region's first address, and the offset in the memory.
    #[inline]
    fn check(&self, thread: usize) -> Result<(Memory, &Region, u64, u32), Refusal<'_>> {
        let (access, address) = (self.access, self.address_of(thread));
        let nowhere = Refusal { misaligned: false, address, near: None };
        let (memory, region, start) = self.layout.resolve(access.space, address).ok_or(nowhere)?;
        let relative = address.wrapping_sub(start) as i64;
        let inside = relative >= 0 && relative + i64::from(access.bytes()) <= region.bytes.into();
        match inside && address & (u64::from(access.align) - 1) == 0 {
            true => Ok((memory, region, start, region.offset + relative as u32)),
            false => Err(Refusal { misaligned: inside, address, near: Some((region, relative)) }),
        }
    }
}
