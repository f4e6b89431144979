//! Workgroups that may wait on each other, under each model of forward progress.

use std::collections::VecDeque;

use super::Watchdog;
use super::turn::{Turn, Until, run_alone, take_turn};
use crate::exec::{Batching, Executor, Observer, Workgroup};
use crate::{End, Progress, Settings};

/// `capacity` is how many workgroups the target holds at once.
pub fn run_on_one_thread(
    executor: &mut Executor,
    settings: &Settings,
    capacity: u64,
    observer: &mut impl Observer,
) -> End {
    let ids = 0..executor.machine.program.shape.workgroups();
    let limit = |default: u64| settings.resident.map_or(default, u64::from);
    let mut run = Run { executor, settings, observer };
    match settings.progress {
        Progress::Fair => run.share_time(ids, u64::MAX),
        Progress::Lobe => run.share_time(ids, limit(capacity)),
        Progress::Obe => run.share_time(ids.rev(), limit(1)),
        Progress::Unfair => run.suspend_then_reverse(ids),
    }
}

struct Run<'r, 'e, O> {
    executor: &'r mut Executor<'e>,
    settings: &'r Settings<'r>,
    observer: &'r mut O,
}

impl<O: Observer> Run<'_, '_, O> {
    /// Starts a further workgroup only when those before it have all had to pause, so that a launch
    /// which never waits holds just one.
    fn share_time(&mut self, mut ids: impl Iterator<Item = u64>, limit: u64) -> End {
        let mut residents = VecDeque::new();
        let mut spare = Workgroup::default();
        let mut watchdog = Watchdog::new(&self.executor.machine);
        loop {
            // Doubling brings in a whole grid that waits at a barrier within a few rounds.
            let newcomers = (residents.len() as u64).max(1).min(limit - residents.len() as u64);
            for id in ids.by_ref().take(newcomers as usize) {
                self.executor.start(&mut spare, id, Batching::Together);
                residents.push_back(std::mem::take(&mut spare));
            }
            if residents.is_empty() {
                return End::Finished;
            }
            for _ in 0..residents.len() {
                let Some(mut workgroup) = residents.pop_front() else { break };
                let before = workgroup.instructions;
                match take_turn(self.executor, &mut workgroup, Until::Spinning, self.observer) {
                    Turn::Ended(End::Finished) => {
                        (self.settings.on_finished)(1);
                        watchdog.reset();
                        spare = workgroup;
                    }
                    Turn::Ended(end) => return end,
                    Turn::Paused => {
                        watchdog.count(workgroup.instructions - before);
                        residents.push_back(workgroup);
                    }
                }
            }
            if let Some(end) = watchdog.check(self.executor, || residents.front()) {
                return end;
            }
        }
    }

    fn suspend_then_reverse(&mut self, ids: impl Iterator<Item = u64>) -> End {
        let mut suspended = Vec::new();
        for id in ids {
            let mut workgroup = Workgroup::default();
            self.executor.start(&mut workgroup, id, Batching::Together);
            match take_turn(self.executor, &mut workgroup, Until::GlobalAtomic, self.observer) {
                Turn::Ended(End::Finished) => (self.settings.on_finished)(1),
                Turn::Ended(end) => return end,
                Turn::Paused => suspended.push(workgroup),
            }
        }
        while let Some(mut workgroup) = suspended.pop() {
            match run_alone(self.executor, &mut workgroup, self.observer) {
                End::Finished => (self.settings.on_finished)(1),
                end => return end,
            }
        }
        End::Finished
    }
}
