//! One warp's time: when its registers are ready, and what each of its cycles is charged to.

use super::costs::Cost;
use crate::program::{Op, Pc};
use crate::{Activity, Counters};

/// The end of a wait, and the operation that it is charged to.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wait {
    pub until: u64,
    pub pc: u32,
    pub activity: Activity,
}

impl Wait {
    pub fn new(until: u64, pc: Pc, activity: Activity) -> Self {
        Self { until, pc: pc as u32, activity }
    }

    #[inline(always)]
    pub fn or_longer(self, other: Wait) -> Wait {
        if other.until > self.until { other } else { self }
    }
}

#[derive(Default)]
pub struct Warp {
    pub scheduler: usize,
    /// The first of its cycles that has not been charged to anything.
    pub clock: u64,
    /// What its next instruction waits for.
    pub wait: Wait,
    pub stopped: bool,
    pub last_barrier: Pc,
    /// When its last access has been through the LDS banks, which a barrier waits for.
    pub banks_done: u64,
    /// When each slot's value comes.
    scoreboard: Vec<Wait>,
}

impl Warp {
    pub fn restart(&mut self, scheduler: usize, now: u64, slots: usize) {
        (self.scheduler, self.clock) = (scheduler, now);
        self.scoreboard.clear();
        self.scoreboard.resize(slots, Wait::default());
    }

    /// The longest of `wait` and the waits for all that an operation reads.
    #[inline(always)]
    pub fn operands(&self, cost: &Cost, mut wait: Wait) -> Wait {
        for &(slot, delay) in &cost.reads {
            let source = self.scoreboard[slot as usize];
            wait = wait.or_longer(Wait { until: source.until + u64::from(delay), ..source });
        }
        wait
    }

    #[inline(always)]
    pub fn results(&mut self, op: &Op, wait: Wait) {
        for result in &op.results {
            result.slots().for_each(|(_, slot)| self.scoreboard[slot as usize] = wait);
        }
    }

    /// The cycle from which its next instruction can issue.
    #[inline(always)]
    pub fn ready(&self) -> u64 {
        self.wait.until.max(self.clock)
    }

    /// Charges its cycles up to `now` to what it waited for, and the next ones to the issue of `pc`.
    #[inline(always)]
    pub fn charge(&mut self, ops: &mut [Counters], pc: Pc, now: u64, cycles: u32) {
        let ready = self.ready();
        ops[self.wait.pc as usize].warp_cycles[self.wait.activity as usize] += ready - self.clock;
        ops[pc].warp_cycles[Activity::Queue as usize] += now - ready;
        ops[pc].warp_cycles[Activity::Issue as usize] += u64::from(cycles);
        self.clock = now + u64::from(cycles);
    }
}
