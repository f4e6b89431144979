//! The timing model. It picks the warp that the executor steps next, and never computes a value.
//!
//! Time jumps from one issue to the next. Cores meet only in the L2 and at the dispatcher, so each
//! runs through a short epoch on its own, while its registers are warm in the host's cache.

mod bound;
mod cache;
mod completion;
mod core;
mod costs;
mod fetch;
mod load_store;
mod memory;
mod port;
mod scheduler;
mod warp;

use std::ops::Range;

use lanesim_configs::Target;

use self::core::{Chip, Core};
use self::load_store::Shared;
use self::scheduler::NEVER;
use crate::counters::{Profiler, Tally};
use crate::exec::{Executor, Machine};
use crate::schedule::Watchdog;
use crate::trace::Tracer;
use crate::{End, Occupancy, Settings, Timing};

/// Well under any target's L2 latency, which is the soonest that one core can affect another.
const EPOCH_CYCLES: u64 = 64;

pub fn run(
    machine: Machine,
    target: &Target,
    occupancy: Occupancy,
    settings: &Settings,
    tracer: Option<Box<Tracer>>,
) -> (Tally, End, Option<Timing>) {
    let workgroups = machine.program.shape.workgroups();
    let costs = &costs::table(machine.program, target);
    let mut chip = Chip {
        executor: Executor::new(machine),
        costs,
        shared: Shared::new(target, Profiler::new(&machine, target)),
        tracer,
        epoch: 0,
        issued: 0,
        finished: 0,
        last_end: 0,
    };
    let held =
        workgroups.div_ceil(target.cores.count.into()).min(occupancy.workgroups_per_core.into()) as u32;
    let lds_bytes = held * (occupancy.lds_bytes + target.lds.reserved_bytes);
    let core = |index| {
        Core::new(
            target,
            index,
            occupancy.workgroups_per_core as usize,
            lds_bytes,
            !machine.layout.params.is_empty(),
            costs,
        )
    };
    let mut cores: Vec<Core> = (0..workgroups.min(target.cores.count.into())).map(core).collect();
    let room = settings.resident.map_or(u64::MAX, u64::from);
    let mut dispatcher = Dispatcher { waiting: 0..workgroups, room, free: 0.0, next_core: 0 };

    let end = run_epochs(&mut chip, &mut cores, &mut dispatcher, settings).err().unwrap_or(End::Finished);
    let Shared { profiler, far, drained, .. } = chip.shared;
    let timing = (end == End::Finished).then(|| {
        let (cycles, launch_cycles) = (chip.last_end.max(drained), u64::from(target.dispatch.launch_cycles));
        let bound = bound::find(target, cycles, workgroups, &cores, &far, &profiler.tally.ops);
        Timing { cycles: launch_cycles + cycles, launch_cycles, bound }
    });
    (profiler.tally, end, timing)
}

fn run_epochs(
    chip: &mut Chip,
    cores: &mut [Core],
    dispatcher: &mut Dispatcher,
    settings: &Settings,
) -> Result<(), End> {
    let mut watchdog = Watchdog::new(&chip.executor.machine);
    while chip.epoch != NEVER {
        let limit = chip.epoch + EPOCH_CYCLES;
        dispatcher.dispatch(chip, cores, limit)?;
        let mut next = NEVER;
        for core in cores.iter_mut() {
            core.run_until(chip, limit)?;
            next = next.min(core.next_cycle());
        }

        watchdog.count(std::mem::take(&mut chip.issued));
        if chip.finished > 0 {
            (settings.on_finished)(chip.finished);
            dispatcher.room = dispatcher.room.saturating_add(std::mem::take(&mut chip.finished));
            watchdog.reset();
        }
        let oldest = || cores.iter().flat_map(Core::workgroups).min_by_key(|workgroup| workgroup.id);
        watchdog.check(&chip.executor, oldest).map_or(Ok(()), Err)?;
        chip.epoch = if dispatcher.core_with_room(cores).is_some() { limit } else { next };
    }
    Ok(())
}

/// Hands workgroups to the cores in turn, at a limited rate.
struct Dispatcher {
    waiting: Range<u64>,
    /// How many more may be resident.
    room: u64,
    free: f64,
    next_core: usize,
}

impl Dispatcher {
    /// The next core that can take a workgroup, if there is one to give.
    fn core_with_room(&self, cores: &[Core]) -> Option<usize> {
        let candidates = if self.waiting.is_empty() || self.room == 0 { 0 } else { cores.len() };
        (0..candidates)
            .map(|turn| (self.next_core + turn) % cores.len())
            .find(|&index| cores[index].has_room())
    }

    fn dispatch(&mut self, chip: &mut Chip, cores: &mut [Core], limit: u64) -> Result<(), End> {
        while self.free < limit as f64
            && let Some(index) = self.core_with_room(cores)
            && let Some(id) = self.waiting.next()
        {
            let now = self.free.max(chip.epoch as f64);
            cores[index].start(chip, id, now as u64)?;
            self.free = now + chip.shared.target.dispatch.workgroup_cycles;
            (self.room, self.next_core) = (self.room - 1, index + 1);
        }
        Ok(())
    }
}
