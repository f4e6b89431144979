//! Who has touched each cell of a memory since the last barrier, and how, in 32 bits for all accesses.

use fearless_simd::prelude::*;
use fearless_simd::{Level, mask32x16, u32x16};
use rustc_hash::FxHashMap;

use crate::check::spread::{Spread, each_lane};
use crate::exec::{CHUNK, Chunk, Touch};
use crate::simd::dispatch;

/// A set of ways to touch memory. Two owners may share a cell unless their ways add up to [`WRITE`].
pub type Ways = u32;
pub const READ: Ways = 1;
pub const ATOMIC: Ways = 2;
pub const WRITE: Ways = READ | ATOMIC;

// From its lowest bit, a cell holds its ways in all epochs, its ways in the last epoch that touched it,
// whether that had several owners, the first of those, and the epoch.
const RECENT_SHIFT: u32 = 2;
const BOTH_WAYS: u32 = WRITE | WRITE << RECENT_SHIFT;
const SEVERAL: u32 = 1 << 4;
const CLASH: u32 = SEVERAL | WRITE << RECENT_SHIFT;
const OWNER_SHIFT: u32 = 5;
const EPOCH_SHIFT: u32 = 15;
const OWNER: u32 = (1 << EPOCH_SHIFT) - (1 << OWNER_SHIFT);

/// The owner and the epoch that each thread of a workgroup marks cells with.
///
/// Epochs wrap. That can make old accesses look recent, and so raise an alarm, but never hide one.
#[derive(Clone)]
pub struct Tags(Vec<u32>);

impl Tags {
    /// Each `span` threads are one owner.
    pub fn new(threads: usize, span: usize) -> Self {
        // A row's tags are read as whole chunks, which may stick out at both ends.
        let owner = |index: usize| (index.saturating_sub(CHUNK) / span) as u32;
        Self((0..threads + 4 * CHUNK).map(|index| owner(index) << OWNER_SHIFT & OWNER).collect())
    }

    pub fn start_epoch(&mut self, threads: std::ops::Range<usize>, epoch: u32) {
        self.0[CHUNK..][threads].iter_mut().for_each(|tag| *tag = *tag & OWNER | epoch << EPOCH_SHIFT);
    }

    /// Those of a chunk of threads, from `before` ahead of `thread`.
    #[inline(always)]
    fn from<S: Simd>(&self, simd: S, thread: usize, before: usize) -> u32x16<S> {
        u32x16::from_slice(simd, &self.0[CHUNK + thread - before..][..CHUNK])
    }
}

/// Cells, a chunk of them to a line.
pub trait Lines {
    fn line(&mut self, number: u32) -> &mut Chunk;
}

/// For shared memory.
impl Lines for Vec<Chunk> {
    #[inline(always)]
    fn line(&mut self, number: u32) -> &mut Chunk {
        if self.len() <= number as usize {
            self.resize(number as usize + 1, Chunk::default());
        }
        &mut self[number as usize]
    }
}

/// For a buffer, of which one workgroup seldom touches much.
#[derive(Clone, Default)]
pub struct Sparse {
    /// Each line with its number, in the order in which they were first touched.
    pub numbers: Vec<u32>,
    lines: Vec<Chunk>,
    places: FxHashMap<u32, u32>,
    /// The place of the line that was last touched.
    last: usize,
}

impl Lines for Sparse {
    #[inline(always)]
    fn line(&mut self, number: u32) -> &mut Chunk {
        if self.numbers.get(self.last) != Some(&number) {
            self.last = self.place_of(number);
        }
        &mut self.lines[self.last]
    }
}

impl Sparse {
    fn place_of(&mut self, number: u32) -> usize {
        *self.places.entry(number).or_insert_with(|| {
            self.numbers.push(number);
            self.lines.push(Chunk::default());
            self.lines.len() as u32 - 1
        }) as usize
    }

    /// Tells `each` every line's number, and the cells that have ever been read and been atomic.
    #[inline(always)]
    pub fn summarize(&self, level: Level, mut each: impl FnMut(u32, [u16; 2])) {
        dispatch!(level, simd => for (&number, line) in self.numbers.iter().zip(&self.lines) {
            let (read, atomic) = (line.vector(simd) & READ, line.vector(simd) & ATOMIC);
            each(number, [read.simd_eq(READ).to_bitmask() as u16, atomic.simd_eq(ATOMIC).to_bitmask() as u16]);
        });
    }

    pub fn clear(&mut self) {
        // Clearing a table takes as long as the largest that it has been.
        let room = 4 * self.numbers.len().max(64);
        self.places.clear();
        self.places.shrink_to(room);
        self.numbers.clear();
        self.lines.clear();
    }
}

/// One access of a batch.
pub struct Marker<'a> {
    pub level: Level,
    pub touch: &'a Touch<'a>,

    pub ways: Ways,
    /// A cell stands for 2 to the power of this many bytes.
    pub grain: u32,
}

impl Marker<'_> {
    /// Marks the cells that it touches, and says whether any of them now has owners who clash.
    pub fn mark(&self, lines: &mut impl Lines, tags: &Tags) -> bool {
        let &Self { touch, grain, .. } = self;
        let (bytes, ways) = (touch.access.bytes(), self.ways | self.ways << RECENT_SHIFT);
        let fills_one_cell = bytes == 1 << grain && bytes <= touch.access.align.into();
        let is_within_a_cell = bytes <= u32::from(touch.access.align).min(1 << grain);
        dispatch!(self.level, simd => {
            let mut clashes = false;
            for index in touch.active.chunks.clone() {
                let (mut bits, thread) = (touch.active.mask.chunk(index), touch.first_thread + index * CHUNK);
                if bits == 0 {
                    continue;
                }
                let offsets = touch.offsets.chunk(index);
                match Spread::of(simd, offsets, bits, bytes) {
                    Spread::Row(start) if fills_one_cell => {
                        let (number, before) = (start >> grain >> 4, (start >> grain) as usize % CHUNK);
                        let bits = u32::from(bits) << before;
                        for half in 0..2 {
                            let (bits, thread) = ((bits >> (half * CHUNK)) as u16, thread + half * CHUNK);
                            if bits != 0 {
                                let tags = tags.from(simd, thread, before) | ways;
                                clashes |= mark_line(simd, lines.line(number + half as u32), bits, tags);
                            }
                        }
                        continue;
                    }
                    // If any two of these have different owners, the first and the last do.
                    Spread::Same(_) => bits = 1 << bits.trailing_zeros() | 1 << bits.ilog2(),
                    _ => {}
                }
                let tags = (tags.from(simd, thread, 0) | ways).to_array();
                for lane in each_lane(bits) {
                    let (offset, tag) = (offsets.0[lane], tags[lane]);
                    let (first, last) = (offset >> grain, (offset + (bytes - 1)) >> grain);
                    if is_within_a_cell {
                        clashes |= mark_cell(&mut lines.line(first >> 4).0[first as usize % CHUNK], tag);
                        continue;
                    }
                    for number in first >> 4..(last >> 4) + 1 {
                        let start = number << 4;
                        let bits = u16::MAX << first.saturating_sub(start) & u16::MAX >> (start | 15).saturating_sub(last);
                        clashes |= mark_line(simd, lines.line(number), bits, u32x16::splat(simd, tag));
                    }
                }
            }
            clashes
        })
    }
}

#[inline(always)]
fn mark_cell(cell: &mut u32, tag: u32) -> bool {
    let differs = *cell ^ tag;
    let several = if differs & OWNER == 0 { 0 } else { SEVERAL };
    *cell = if differs >> EPOCH_SHIFT == 0 { *cell | tag & BOTH_WAYS | several } else { tag | *cell & WRITE };
    *cell & CLASH == CLASH
}

/// As [`mark_cell`], for the cells of `bits`.
#[inline(always)]
fn mark_line<S: Simd>(simd: S, line: &mut Chunk, bits: u16, tags: u32x16<S>) -> bool {
    let old = line.vector(simd);
    let (differs, joined) = (old ^ tags, old | tags & BOTH_WAYS);
    let joined = (differs & OWNER).simd_eq(0).select(joined, joined | SEVERAL);
    let marked = (differs >> EPOCH_SHIFT).simd_eq(0).select(joined, tags | old & WRITE);
    let new = mask32x16::from_bitmask(simd, bits.into()).select(marked, old);
    *line = Chunk(new.to_array());
    (new & CLASH).simd_eq(CLASH).any_true()
}
