//! Runs a launch under the checker, on as many host threads and as many times as it takes.
//!
//! Only a pass that raises no alarm counts. It has searched exactly wherever a race can be, and if it
//! ran on several threads no workgroup has touched what another wrote. So any number gives one report.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use lanesim_isa::Spaces;

use super::observer::Checker;
use super::races::Accessors;
use super::screen::{Screen, Scrutiny};
use crate::exec::{Executor, Machine};
use crate::finding::Findings;
use crate::schedule::{Hangs, has_independent_workgroups, run_share};
use crate::trace::{self, Tracer};
use crate::{End, Progress, Settings};

/// After this share of its budget, any loop of a workgroup may be a wait, even one without atomics.
const PATIENCE: u64 = 64;
/// Enough that threads finish together.
const SHARES_PER_THREAD: u64 = 64;

#[derive(Clone, Copy)]
pub struct Passes<'a> {
    pub machine: Machine<'a>,
    pub accessors: &'a Accessors,
    pub settings: &'a Settings<'a>,
    /// How many workgroups the target holds at once.
    pub capacity: u64,
}

impl Passes<'_> {
    /// A trace cannot start again, so its one pass is exact.
    pub fn run_traced(&self, tracer: Box<Tracer>) -> (End, Findings) {
        let screen = Screen::new(self.machine, self.accessors, Scrutiny::Exact);
        Passes { machine: self.impatient(), ..*self }.on_one_thread(&screen, Some(tracer))
    }

    /// Warps that may be waiting run one by one, which is slow. So it is only for a launch that needs it.
    fn impatient(&self) -> Machine<'_> {
        Machine { patience: self.machine.budget / PATIENCE, ..self.machine }
    }

    pub fn run(&self) -> (End, Findings) {
        let mut screen = Screen::new(self.machine, self.accessors, Scrutiny::Writes);
        let (mut machine, mut threads, told) = (self.machine, self.threads(), AtomicU64::new(0));
        loop {
            // A workgroup is news only the first time that it finishes.
            let finished = AtomicU64::new(0);
            let on_finished = &|count| {
                let finished = finished.fetch_add(count, Relaxed) + count;
                (self.settings.on_finished)(finished.saturating_sub(told.fetch_max(finished, Relaxed)));
            };
            let pass = Passes { machine, settings: &Settings { on_finished, ..*self.settings }, ..*self };
            let outcome = match threads {
                1 => pass.on_one_thread(&screen, None),
                _ => (End::Finished, pass.on_threads(&screen, threads)),
            };
            match outcome.0 {
                _ if screen.has_alarm() => {}
                End::BudgetSpent(_) if machine.patience == machine.budget && machine.budget > 0 => {
                    machine = self.impatient()
                }
                _ => return outcome,
            }
            if !screen.start_again() || screen.exact_spaces().contains(Spaces::GLOBAL) {
                threads = 1;
            }
        }
    }

    fn threads(&self) -> u64 {
        let program = self.machine.program;
        match self.settings.progress == Progress::Lobe && has_independent_workgroups(program) {
            true => program.shape.workgroups().min(self.settings.host_threads() as u64),
            false => 1,
        }
    }

    fn on_one_thread(&self, screen: &Screen, tracer: Option<Box<Tracer>>) -> (End, Findings) {
        let (mut checker, limits) =
            (Checker::new(self.machine, self.accessors, screen), (self.capacity, Hangs::Proved));
        let end = trace::run_untimed(tracer, self.machine, self.settings, limits, &mut checker);
        (end, checker.finish())
    }

    fn on_threads(&self, screen: &Screen, threads: u64) -> Findings {
        let size = self.machine.program.shape.workgroups().div_ceil(threads * SHARES_PER_THREAD);
        let next = AtomicU64::new(0);
        let work = || self.take_shares(screen, &next, size);
        thread::scope(|scope| {
            // A host that cannot start threads can still do the work on this one.
            let others: Vec<_> =
                (1..threads).map_while(|_| thread::Builder::new().spawn_scoped(scope, work).ok()).collect();
            let mut findings = work();
            for other in others {
                let found = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                found.into_vec().into_iter().for_each(|finding| findings.record(finding));
            }
            findings
        })
    }

    /// Runs `size` workgroups at a time, from the `next` that no thread has taken.
    fn take_shares(&self, screen: &Screen, next: &AtomicU64, size: u64) -> Findings {
        let mut checker = Checker::new(self.machine, self.accessors, screen);
        let (executor, workgroups) =
            (&mut Executor::new(self.machine), self.machine.program.shape.workgroups());
        let (quiet, limits) =
            (Settings { on_finished: &|_| {}, ..*self.settings }, (self.capacity, Hangs::Proved));
        let firsts = std::iter::repeat_with(|| next.fetch_add(size, Relaxed));
        for first in firsts.take_while(|&first| first < workgroups && !screen.has_alarm()) {
            let end = workgroups.min(first + size);
            match run_share(executor, &quiet, first..end, limits, &mut checker) {
                End::Finished => (self.settings.on_finished)(end - first),
                // What had run by then depends on the threads, and it may only have waited for another share.
                _ => screen.call_off(),
            }
        }
        checker.finish()
    }
}
