//! When a warp's registers are ready, and what to blame until then.

use crate::Activity;
use crate::program::{Op, Pc, Reg};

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
pub struct Scoreboard {
    slots: Vec<Wait>,
}

impl Scoreboard {
    pub fn reset(&mut self, slots: usize) {
        self.slots.clear();
        self.slots.resize(slots, Wait::default());
    }

    /// The longest of `wait` and the waits for all that `op` reads.
    #[inline(always)]
    pub fn operands(&self, op: &Op, mut wait: Wait) -> Wait {
        // The halves of a value that one operation wrote are ready together.
        for reg in op.args.iter().map(|arg| arg.low).chain(op.guard.map(|(condition, _)| condition)) {
            if let Reg::Slot(slot) = reg {
                wait = wait.or_longer(self.slots[slot as usize]);
            }
        }
        wait
    }

    #[inline(always)]
    pub fn results(&mut self, op: &Op, wait: Wait) {
        for result in &op.results {
            result.slots().for_each(|(_, slot)| self.slots[slot as usize] = wait);
        }
    }
}
