//! Ends an endless launch soon, even when thousands of workgroups share the time.
//!
//! Waiting for one of them to spend its own budget would take thousands of budgets. So when none
//! has finished for long, a copy of the oldest runs on alone and untimed to see whether it would.

use super::has_independent_workgroups;
use super::turn::run_alone;
use super::undo::Undo;
use crate::End;
use crate::exec::{Executor, Machine, Workgroup};

pub struct Watchdog {
    independent: bool,
    budget: u64,
    /// How many more instructions may pass before it looks. `None` once the oldest is known to finish.
    left: Option<u64>,
}

impl Watchdog {
    pub fn new(machine: &Machine) -> Self {
        // Where plain loops count as waits, any workgroup may be waiting for another.
        let independent = machine.patience == machine.budget && has_independent_workgroups(machine.program);
        let mut watchdog = Self { independent, budget: machine.budget, left: None };
        watchdog.reset();
        watchdog
    }

    pub fn count(&mut self, instructions: u64) {
        self.left = self.left.map(|left| left.saturating_sub(instructions));
    }

    /// A workgroup has finished.
    pub fn reset(&mut self) {
        // A workgroup that waits for others never finishes alone, so those get a whole budget first.
        self.left = Some(if self.independent { self.budget / 16 } else { self.budget });
    }

    /// The launch's end, if it is time to look and the `oldest` workgroup spends its budget.
    pub fn check<'w>(
        &mut self,
        executor: &Executor,
        oldest: impl FnOnce() -> Option<&'w Workgroup>,
    ) -> Option<End> {
        self.left.take_if(|left| *left == 0)?;
        let mut undo = Undo::new(executor.machine.global);
        let end = run_alone(&mut Executor::new(executor.machine), &mut oldest()?.clone(), &mut undo);
        undo.restore();
        if !self.independent {
            // Others may yet change what it read, and with that its fate.
            self.reset();
        }
        matches!(end, End::BudgetSpent(_)).then_some(end)
    }
}
