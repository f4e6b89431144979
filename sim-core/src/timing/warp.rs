//! One warp's time: when its registers are ready, and what each of its cycles is charged to.

use std::hint::black_box;

use strum::VariantArray;

use super::ahead::Itinerary;
use super::costs::{Cost, Registers};
use crate::Activity;
use crate::counters::Tally;
use crate::program::Pc;

/// The end of a wait, and below that its cause. So the longer of two waits is their maximum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Wait(u64);

const ACTIVITY_BITS: u32 = 4;
const CAUSE_BITS: u32 = 24;

impl Wait {
    /// How many operations a cause can tell apart.
    pub const OPS: usize = 1 << (CAUSE_BITS - ACTIVITY_BITS);
    /// Half of the cycles that fit, which leaves room for any one latency.
    pub const LAST_CYCLE: u64 = u64::MAX >> CAUSE_BITS >> 1;

    /// It is charged to the operation at `pc`.
    #[inline(always)]
    pub fn new(until: u64, pc: Pc, activity: Activity) -> Self {
        Self(until << CAUSE_BITS | (pc as u64) << ACTIVITY_BITS | activity as u64)
    }

    #[inline(always)]
    pub fn until(self) -> u64 {
        self.0 >> CAUSE_BITS
    }

    #[inline(always)]
    pub fn later(self, cycles: impl Into<u64>) -> Self {
        Self(self.0.wrapping_add(cycles.into() << CAUSE_BITS))
    }

    pub fn cause(self) -> (Pc, Activity) {
        (self.account() >> ACTIVITY_BITS, Activity::VARIANTS[self.account() % (1 << ACTIVITY_BITS)])
    }

    #[inline(always)]
    fn account(self) -> usize {
        (self.0 % (1 << CAUSE_BITS)) as usize
    }
}

/// The cycles that warps have waited and queued, by cause.
pub struct Ledger(Vec<u64>);

impl Ledger {
    pub fn new(ops: usize) -> Self {
        Self(vec![0; ops << ACTIVITY_BITS])
    }

    /// Charges the cycles of `warp` up to `now` to what it waited for. It then issues `pc`, for `cycles`.
    #[inline(always)]
    pub fn charge(&mut self, warp: &mut Warp, pc: Pc, now: u64, cycles: u32) {
        let (ready, own) = (warp.wait.until(), pc << ACTIVITY_BITS);
        self.0[warp.wait.account()] += ready - warp.clock;
        self.0[own | Activity::Queue as usize] += now - ready;
        warp.clock = now + u64::from(cycles);
    }

    pub fn copy_into(&self, tally: &mut Tally, costs: &[Cost]) {
        for (pc, (own, cost)) in self.0.chunks(1 << ACTIVITY_BITS).zip(costs).enumerate() {
            let issues = tally.warp_instructions(pc);
            let cycles = &mut tally.ops[pc].warp_cycles;
            cycles.copy_from_slice(&own[..Activity::VARIANTS.len()]);
            cycles[Activity::Issue as usize] += issues * u64::from(cost.warp_cycles);
        }
    }
}

/// It fills one line of the host's cache.
#[derive(Default)]
#[repr(align(64))]
pub struct Warp {
    pub itinerary: Itinerary,
    /// The first of its cycles that has not been charged to anything.
    pub clock: u64,
    /// What its next instruction waits for. That ends no sooner than `clock`.
    pub wait: Wait,
    /// When its last access has been through the LDS banks, which a barrier waits for.
    pub banks_done: u64,
    /// Its next instruction. While it is halted, its last.
    pub pc: u32,
    /// Its place among its scheduler's warps.
    pub place: u16,
    pub scheduler: u8,
    pub state: State,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    /// Its scheduler knows when it can issue.
    Running,
    /// It waits at a barrier, has exited, or has yet to start.
    #[default]
    Halted,
    /// The executor has yet to say where it goes on. It then has its `wait` at least.
    Lost,
}

impl Warp {
    #[inline(always)]
    pub fn pc(&self) -> Pc {
        self.pc as Pc
    }

    /// Whether it has halted, and the executor has let it go on.
    #[inline(always)]
    pub fn may_resume(&self) -> bool {
        self.state == State::Halted && !self.itinerary.is_empty()
    }
}

/// When the value of each slot of each of a core's warps comes.
pub struct Scoreboards {
    waits: Vec<Wait>,
    slots: usize,
}

impl Scoreboards {
    pub fn new(slots: usize) -> Self {
        Self { waits: Vec::new(), slots: slots + Registers::SPARE_SLOTS }
    }

    pub fn clear(&mut self, seats: std::ops::Range<usize>) {
        self.waits.resize(self.waits.len().max(seats.end * self.slots), Wait::default());
        self.waits[seats.start * self.slots..seats.end * self.slots].fill(Wait::default());
    }

    #[inline(always)]
    pub fn warm_up(&self, seat: usize) {
        let own = &self.waits[seat * self.slots..][..self.slots];
        own.iter().step_by(8).take(4).for_each(|&wait| _ = black_box(wait));
    }

    #[inline(always)]
    pub fn of(&mut self, seat: usize) -> Scoreboard<'_> {
        Scoreboard(&mut self.waits[seat * self.slots..])
    }
}

pub struct Scoreboard<'a>(&'a mut [Wait]);

impl Scoreboard<'_> {
    /// The longest wait for anything that an operation reads.
    #[inline(always)]
    pub fn operands(&self, registers: &Registers) -> Wait {
        let wait = |&(slot, delay): &(u32, u32)| self.0[slot as usize].later(delay);
        let [a, b, c] = &registers.reads;
        let first = wait(a).max(wait(b)).max(wait(c));
        registers.more.as_ref().map_or(first, |more| more.reads.iter().map(wait).fold(first, Wait::max))
    }

    /// Says when its results come.
    #[inline(always)]
    pub fn set(&mut self, registers: &Registers, wait: Wait) {
        registers.writes.iter().for_each(|&slot| self.0[slot as usize] = wait);
        if let Some(more) = &registers.more {
            more.writes.iter().for_each(|&slot| self.0[slot as usize] = wait);
        }
    }
}
