//! One of a core's warp schedulers: the same warp for as long as it can issue, then the one
//! that has been ready longest.

use lanesim_configs::Pipe;
use strum::EnumCount;

use super::costs::Cost;

pub const NEVER: u64 = u64::MAX;
/// Enough for the most warps that a target may give a core.
const INDEX_BITS: u32 = 13;
const WAIT_BITS: u32 = 10;
const MOST_WAIT: u64 = (1 << WAIT_BITS) - 1;
const LAST_CYCLE: u64 = NEVER >> (WAIT_BITS + INDEX_BITS);

/// A warp, by its workgroup's slot in the core and its place in the workgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WarpId {
    pub slot: u16,
    pub index: u16,
}

#[derive(Clone, Copy)]
struct Entry {
    /// When its next instruction's operands are ready, or [`NEVER`] while it waits at a barrier.
    ready: u64,
    pipe: Pipe,
    warp: WarpId,
}

pub struct Scheduler {
    /// Oldest first.
    entries: Vec<Entry>,
    /// The entry that issued last.
    last: usize,
    free: u64,
    pipes_free: [u64; Pipe::COUNT],
    /// The cycle of its next issue, and that warp's entry.
    next: (u64, usize),
    pub issue_cycles: u64,
    pub pipe_cycles: [u64; Pipe::COUNT],
}

impl Scheduler {
    pub fn new() -> Self {
        let zeros = [0; Pipe::COUNT];
        Self {
            entries: Vec::new(),
            last: 0,
            free: 0,
            pipes_free: zeros,
            next: (NEVER, 0),
            issue_cycles: 0,
            pipe_cycles: zeros,
        }
    }

    pub fn warps(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub fn next_cycle(&self) -> u64 {
        self.next.0
    }

    #[inline(always)]
    pub fn next_warp(&self) -> WarpId {
        self.entries[self.next.1].warp
    }

    /// Takes on a warp that cannot issue yet.
    pub fn add(&mut self, warp: WarpId) {
        self.entries.push(Entry { ready: NEVER, pipe: Pipe::Integer, warp });
    }

    pub fn remove(&mut self, gone: impl Fn(WarpId) -> bool) {
        self.entries.retain(|entry| !gone(entry.warp));
        self.last = 0;
        self.choose();
    }

    /// Issues the next warp's instruction, which keeps its pipe until `held` at least.
    ///
    /// Follow it with [`Self::set_ready`] for that warp.
    #[inline(always)]
    pub fn issue(&mut self, &Cost { pipe, instructions, pipe_cycles, .. }: &Cost, held: u64) {
        let (now, entry) = self.next;
        self.last = entry;
        self.free = now + u64::from(instructions);
        self.pipes_free[pipe as usize] = held.max(now + u64::from(pipe_cycles));
        self.issue_cycles += u64::from(instructions);
        self.pipe_cycles[pipe as usize] += u64::from(pipe_cycles);
    }

    /// Says when `warp` can issue, and to which pipe.
    #[inline(always)]
    pub fn set_ready(&mut self, warp: WarpId, ready: u64, pipe: Pipe) {
        let is_last = self.entries.get(self.last).is_some_and(|entry| entry.warp == warp);
        let found =
            if is_last { Some(self.last) } else { self.entries.iter().position(|entry| entry.warp == warp) };
        if let Some(index) = found {
            self.entries[index] = Entry { ready, pipe, warp };
        }
        self.choose();
    }

    #[inline(always)]
    fn choose(&mut self) {
        let earliest = |entry: &Entry| entry.ready.max(self.pipes_free[entry.pipe as usize]).max(self.free);
        let greedy = (self.entries.get(self.last).map_or(NEVER, earliest), self.last);
        if greedy.0 == self.free {
            self.next = greedy;
            return;
        }
        // With how long it has been ready and its index below its cycle, the choice is a plain minimum.
        let key = |(entry, index): (&Entry, u64)| {
            let cycle = earliest(entry).min(LAST_CYCLE);
            let youth = MOST_WAIT - cycle.saturating_sub(entry.ready).min(MOST_WAIT);
            (cycle << WAIT_BITS | youth) << INDEX_BITS | index
        };
        let least = self.entries.iter().zip(0..).map(key).min().unwrap_or(NEVER);
        let other = (least >> (WAIT_BITS + INDEX_BITS), (least % (1 << INDEX_BITS)) as usize);
        self.next = if other.0 < LAST_CYCLE { other } else { (NEVER, 0) };
    }
}
