//! Ends an endless launch soon, even when thousands of workgroups share the time.
//!
//! Waiting for one of them to spend its own budget would take thousands of budgets. So once they
//! have spent one between them with none finishing, a copy of the oldest runs on alone to find out.

use super::turn::run_alone;
use crate::End;
use crate::exec::{Executor, Machine, Workgroup};
use crate::memory::GlobalMemory;

/// Make a new one whenever a workgroup finishes.
#[derive(Default)]
pub struct Watchdog {
    instructions: u64,
}

impl Watchdog {
    pub fn count(&mut self, instructions: u64) {
        self.instructions += instructions;
    }

    /// The launch's end, if it is time to look and the `oldest` workgroup spends its budget.
    pub fn check<'w>(
        &mut self,
        executor: &Executor,
        oldest: impl FnOnce() -> Option<&'w Workgroup>,
    ) -> Option<End> {
        if self.instructions <= executor.machine.budget {
            return None;
        }
        self.instructions = 0;
        let buffers = executor.machine.global.copy_buffers();
        let global = &GlobalMemory::new(&[], &buffers);
        let mut probe = Executor::new(Machine { global, ..executor.machine });
        Some(run_alone(&mut probe, &mut oldest()?.clone(), &mut ()))
            .filter(|end| matches!(end, End::BudgetSpent(_)))
    }
}
