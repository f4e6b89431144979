//! One of a core's warp schedulers: the same warp for as long as it can issue, then the one
//! that has been ready longest.
//!
//! The choice is made after every instruction. For up to sixteen warps it is a minimum over a vector,
//! with no branch to mispredict.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::u32x16;
use lanesim_configs::Pipe;
use strum::EnumCount;

use super::costs::Cost;
use crate::exec::{CHUNK, Chunk};

pub const NEVER: u64 = u64::MAX;
/// Warps that have been ready for longer than this go by age.
const MOST_WAIT: u32 = (1 << RANK_BITS) - 1;

// In the vector, a warp's key is its earliest cycle, then its rank by how long it has been ready, then its place.
const RANK_BITS: u32 = 10;
const PLACE_BITS: u32 = CHUNK.ilog2();
/// The cycle there of a warp that is stopped, and of any that is too far off to hold.
const FAR: u32 = u32::MAX >> (RANK_BITS + PLACE_BITS);

/// The instruction that a warp is to issue next.
#[derive(Clone, Copy)]
pub struct Wish {
    /// When its operands are ready, or [`NEVER`] while the warp is stopped.
    pub ready: u64,
    pub pc: u32,
    pub pipe: Pipe,
}

impl Wish {
    pub const NONE: Wish = Wish { ready: NEVER, pc: 0, pipe: Pipe::Integer };
}

/// An issue that has been decided.
#[derive(Clone, Copy)]
pub struct Choice {
    pub cycle: u64,
    pub pc: u32,
    /// Which of the core's warps it is, and its place among the scheduler's.
    pub seat: u16,
    place: u16,
}

/// The first sixteen warps' wishes as vectors.
struct Row {
    ready: Chunk,
    /// When its pipe is free too.
    earliest: Chunk,
    pipes: Chunk,
    /// The cycle that those count from. No issue comes before it.
    base: u64,
}

/// The least key among the warps but the one that has just issued.
#[must_use]
pub struct Rivals(u32);

pub struct Scheduler {
    row: Row,
    pub next: Choice,
    /// The place of the warp that issued last.
    last: usize,
    free: u64,
    /// Each warp's wish and seat, oldest first.
    entries: Vec<(Wish, u16)>,
    pipes_free: [u64; Pipe::COUNT],
    pub issue_cycles: u64,
    pub pipe_cycles: [u64; Pipe::COUNT],
}

impl Scheduler {
    pub fn new() -> Self {
        Self {
            row: Row::empty(0),
            next: Choice { cycle: NEVER, pc: 0, seat: 0, place: 0 },
            last: 0,
            free: 0,
            entries: Vec::new(),
            pipes_free: [0; Pipe::COUNT],
            issue_cycles: 0,
            pipe_cycles: [0; Pipe::COUNT],
        }
    }

    /// Those of its warps, in the order of their places.
    pub fn seats(&self) -> impl ExactSizeIterator<Item = usize> {
        self.entries.iter().map(|&(_, seat)| seat.into())
    }

    /// Each warp's seat, and when it is ready.
    #[inline]
    pub fn wishes(&self) -> impl Iterator<Item = (usize, u64)> {
        self.entries.iter().map(|&(wish, seat)| (seat.into(), wish.ready))
    }

    /// Takes on a warp that is stopped, and gives its place.
    pub fn add(&mut self, seat: usize) -> usize {
        self.entries.push((Wish::NONE, seat as u16));
        self.entries.len() - 1
    }

    /// The others move up to new places.
    pub fn remove(&mut self, seats: Range<usize>) {
        self.entries.retain(|&(_, seat)| !seats.contains(&seat.into()));
        self.last = 0;
        self.fill_row();
        self.choose_one_by_one();
    }

    /// For a warp that was stopped. Follow it with [`Self::choose`].
    #[inline]
    pub fn wake(&mut self, place: usize, wish: Wish) {
        self.entries[place].0 = wish;
        if place < CHUNK {
            let relative = |cycle: u64| self.row.relative(cycle.max(self.row.base));
            (self.row.ready.0[place], self.row.earliest.0[place]) =
                (relative(wish.ready), relative(self.earliest(wish)));
            self.row.pipes.0[place] = wish.pipe as u32;
        }
    }

    /// Issues the next instruction, which keeps its pipe until `held` at least. Follow it with [`Self::follow`].
    ///
    /// The host can find the best of the other warps while it works out what this one does next.
    #[inline(always)]
    pub fn issue<S: Simd>(
        &mut self,
        simd: S,
        &Cost { pipe, instructions, pipe_cycles, .. }: &Cost,
        held: u64,
    ) -> Rivals {
        let (now, place) = (self.next.cycle, usize::from(self.next.place));
        let pipe_free = held.max(now + u64::from(pipe_cycles));
        (self.last, self.free, self.pipes_free[pipe as usize]) =
            (place, now + u64::from(instructions), pipe_free);
        self.issue_cycles += u64::from(instructions);
        self.pipe_cycles[pipe as usize] += u64::from(pipe_cycles);

        let (earliest, waits) =
            (self.row.earliest.vector(simd), self.row.pipes.vector(simd).simd_eq(pipe as u32));
        let earliest = waits.select(earliest.max(self.row.relative(pipe_free)), earliest);
        let earliest =
            Chunk::INDICES.vector(simd).simd_eq(place as u32).select(u32x16::splat(simd, FAR), earliest);
        self.row.earliest.0 = earliest.to_array();
        Rivals(self.least_key(simd, earliest))
    }

    /// Takes the next `wish` of the warp that has just issued, and chooses.
    #[inline(always)]
    pub fn follow(&mut self, wish: Wish, Rivals(least): Rivals) {
        let (place, free) = (self.last, self.row.relative(self.free));
        self.entries[place].0 = wish;
        let (ready, earliest) = (self.row.relative(wish.ready), self.row.relative(self.earliest(wish)));
        let cycle = earliest.max(free);
        let own = cycle << (RANK_BITS + PLACE_BITS)
            | ((cycle - ready).min(MOST_WAIT) ^ MOST_WAIT) << PLACE_BITS
            | place as u32;
        let least = select_unpredictable(cycle == free, own, own.min(least));
        if place < CHUNK {
            (self.row.ready.0[place], self.row.earliest.0[place], self.row.pipes.0[place]) =
                (ready, earliest, wish.pipe as u32);
        }
        self.take(least);
    }

    #[inline(always)]
    pub fn choose<S: Simd>(&mut self, simd: S) {
        match self.entries.get(self.last) {
            Some(&(wish, _)) if self.earliest(wish) <= self.free => self.decide(self.free, self.last),
            _ => self.take(self.least_key(simd, self.row.earliest.vector(simd))),
        }
    }

    #[inline(always)]
    fn least_key<S: Simd>(&self, simd: S, earliest: u32x16<S>) -> u32 {
        let cycles = earliest.max(self.row.relative(self.free));
        let ranks = (cycles - self.row.ready.vector(simd)).min(MOST_WAIT) ^ MOST_WAIT;
        (cycles << (RANK_BITS + PLACE_BITS) | ranks << PLACE_BITS | Chunk::INDICES.vector(simd)).reduce_min()
    }

    #[inline(always)]
    fn take(&mut self, key: u32) {
        match key >> (RANK_BITS + PLACE_BITS) {
            cycle if cycle < FAR && self.entries.len() <= CHUNK => {
                self.decide(self.row.base + u64::from(cycle), key as usize % CHUNK)
            }
            _ => self.choose_beyond_row(),
        }
    }

    #[inline(always)]
    fn decide(&mut self, cycle: u64, place: usize) {
        self.next.cycle = cycle;
        if let Some(&(Wish { pc, .. }, seat)) = self.entries.get(place) {
            self.next = Choice { cycle, pc, seat, place: place as u16 };
        }
    }

    #[inline(never)]
    fn choose_beyond_row(&mut self) {
        if self.free - self.row.base > u64::from(FAR / 2) {
            self.fill_row();
        }
        self.choose_one_by_one();
    }

    /// The rule itself, which the vector only speeds up.
    fn choose_one_by_one(&mut self) {
        let (mut least, mut chosen) = ((NEVER, 0), 0);
        for (place, &(wish, _)) in self.entries.iter().enumerate() {
            let cycle = self.earliest(wish).max(self.free);
            if (cycle, place) == (self.free, self.last) {
                return self.decide(cycle, place);
            }
            let key = (cycle, u64::from(MOST_WAIT).saturating_sub(cycle - wish.ready));
            (least, chosen) = if key < least { (key, place) } else { (least, chosen) };
        }
        self.decide(least.0, chosen);
    }

    #[inline(always)]
    fn earliest(&self, wish: Wish) -> u64 {
        wish.ready.max(self.pipes_free[wish.pipe as usize])
    }

    /// Its base catches up with the present, but stays early enough to tell how long each warp has been ready.
    fn fill_row(&mut self) {
        self.row = Row::empty(self.free.saturating_sub(MOST_WAIT.into()));
        (0..self.entries.len().min(CHUNK)).for_each(|place| self.wake(place, self.entries[place].0));
    }
}

impl Row {
    fn empty(base: u64) -> Self {
        Self { ready: Chunk::default(), earliest: Chunk::splat(FAR), pipes: Chunk::default(), base }
    }

    #[inline(always)]
    fn relative(&self, cycle: u64) -> u32 {
        (cycle - self.base).min(FAR.into()) as u32
    }
}
