//! One SM, CU or Xe-core: its resident workgroups, and the issue of their instructions.

use std::collections::VecDeque;

use lanesim_configs::{Pipe, Target};

use super::completion::{Completion, Issued};
use super::costs::{Cost, Manner};
use super::fetch::InstructionCache;
use super::load_store::{Issue, LoadStoreUnit, Shared};
use super::memory::Near;
use super::port::Moment;
use super::scheduler::{NEVER, Scheduler, WarpId};
use super::warp::{Wait, Warp};
use crate::exec::{Batching, Executor, Flow, Workgroup};

use crate::trace::{self, Tracer};
use crate::{Activity, End};

/// What every core works with.
pub struct Chip<'a> {
    pub executor: Executor<'a>,
    pub costs: &'a [Cost],
    pub shared: Shared<'a>,
    pub tracer: Option<Box<Tracer<'a>>>,
    /// The start of the stretch of time that the cores are being taken through.
    pub epoch: u64,
    /// Warp instructions, and finished workgroups, since the caller last took them.
    pub issued: u64,
    pub finished: u64,
    /// The cycle at which a workgroup last finished.
    pub last_end: u64,
}

#[derive(Default)]
struct Resident {
    workgroup: Workgroup,
    warps: Vec<Warp>,
    /// Warps that have neither exited nor stopped at a barrier.
    running: usize,
}

pub struct Core {
    residents: Vec<Resident>,
    /// Each with the cycle from which it can hold another workgroup.
    free_slots: VecDeque<(usize, u64)>,
    /// When it has started its last warp.
    started: u64,

    code: InstructionCache,
    pub schedulers: Vec<Scheduler>,
    pub unit: LoadStoreUnit,
}

impl Core {
    pub fn new(
        target: &Target,
        index: u64,
        slots: usize,
        lds_bytes: u32,
        has_arguments: bool,
        costs: &[Cost],
    ) -> Self {
        Self {
            residents: (0..slots).map(|_| Resident::default()).collect(),
            free_slots: (0..slots).map(|slot| (slot, 0)).collect(),
            started: if has_arguments { (index as f64 * target.dispatch.argument_cycles) as u64 } else { 0 },

            code: InstructionCache::new(target, costs),
            schedulers: (0..target.cores.schedulers).map(|_| Scheduler::new()).collect(),
            unit: LoadStoreUnit::new(Near::new(&target.memory, index, lds_bytes)),
        }
    }

    pub fn has_room(&self) -> bool {
        !self.free_slots.is_empty()
    }

    pub fn workgroups(&self) -> impl Iterator<Item = &Workgroup> {
        self.residents.iter().map(|resident| &resident.workgroup).filter(|workgroup| !workgroup.is_finished())
    }

    pub fn next_cycle(&self) -> u64 {
        self.schedulers.iter().map(Scheduler::next_cycle).min().unwrap_or(NEVER)
    }

    pub fn start(&mut self, chip: &mut Chip, id: u64, now: u64) -> Result<(), End> {
        let Some((slot, free)) = self.free_slots.pop_front() else { return Ok(()) };
        self.started = self.started.max(now).max(free);
        let resident = &mut self.residents[slot];
        chip.executor.start(&mut resident.workgroup, id, Batching::Apart);
        resident.running = resident.workgroup.batches.len();
        resident.warps.resize_with(resident.running, Warp::default);
        for (index, warp) in resident.warps.iter_mut().enumerate() {
            let scheduler =
                (0..self.schedulers.len()).min_by_key(|&at| self.schedulers[at].warps()).unwrap_or(0);
            warp.restart(scheduler, self.started, chip.executor.machine.program.slots);
            self.started += u64::from(chip.shared.target.dispatch.warp_cycles);
            self.schedulers[warp.scheduler].add(WarpId { slot: slot as u16, index: index as u16 });
        }
        let mut warps = (0..resident.running as u16).map(|index| WarpId { slot: slot as u16, index });
        warps.try_for_each(|warp| self.prepare(chip, warp, Wait::default()))
    }

    /// Issues all that it can before cycle `limit`.
    pub fn run_until(&mut self, chip: &mut Chip, limit: u64) -> Result<(), End> {
        loop {
            let soonest =
                self.schedulers.iter().map(Scheduler::next_cycle).enumerate().min_by_key(|&(_, cycle)| cycle);
            match soonest {
                Some((scheduler, now)) if now < limit => self.issue(chip, scheduler, now)?,
                _ => return Ok(()),
            }
        }
    }

    #[inline(always)]
    fn issue(&mut self, chip: &mut Chip, scheduler: usize, now: u64) -> Result<(), End> {
        let id = self.schedulers[scheduler].next_warp();
        let (Resident { workgroup, warps, .. }, index) =
            (&mut self.residents[usize::from(id.slot)], usize::from(id.index));
        let pc = workgroup.batches[index].paths.pc.expect("a warp that is ready has an operation");
        let (op, cost, warp) = (&chip.executor.machine.program.ops[pc], &chip.costs[pc], &mut warps[index]);
        if let Some(tracer) = &mut chip.tracer {
            tracer.issues(
                [warp.clock, warp.ready(), now],
                (warp.wait.pc, warp.wait.activity),
                cost.warp_cycles,
            );
        }
        warp.charge(&mut chip.shared.profiler.tally.ops, pc, now, cost.warp_cycles);
        let turns = match cost.manner {
            Manner::Matching => chip.executor.distinct(workgroup, index, op.args[0]),
            Manner::Masked => chip.executor.distinct(workgroup, index, op.args[op.args.len() - 1]),
            _ => 1,
        };

        let mut issue =
            Issue::new(&mut chip.shared, &mut self.unit, Moment { epoch: chip.epoch, now }, cost.manner);
        chip.executor.cycle = Some(now);
        let flow = trace::step(&mut chip.tracer, &mut chip.executor, (workgroup, index), &mut issue);
        if matches!(flow, Flow::BudgetSpent | Flow::Trap) {
            return chip.executor.ending(workgroup, index, pc, flow).map_or(Ok(()), Err);
        }
        chip.issued += 1;

        let joins = cost.join.is_some() && cost.join == workgroup.batches[index].paths.pc;
        let Completion { result, held, resumes } =
            issue.complete(Issued { pc, op, cost, turns, joins }, warp);
        self.schedulers[scheduler].issue(cost, held);
        warp.results(op, result);
        self.prepare(chip, id, resumes)?;
        if cost.pipe == Pipe::Branch || self.residents[usize::from(id.slot)].running == 0 {
            self.settle(chip, id.slot, now)?;
        }
        Ok(())
    }

    /// Takes a warp through the operations that cost nothing, and tells its scheduler what comes next.
    #[inline(always)]
    fn prepare(&mut self, chip: &mut Chip, id: WarpId, mut resumes: Wait) -> Result<(), End> {
        let (resident, index) = (&mut self.residents[usize::from(id.slot)], usize::from(id.index));
        let (workgroup, warp) = (&mut resident.workgroup, &mut resident.warps[index]);
        let (scheduler, target) = (&mut self.schedulers[warp.scheduler], chip.shared.target);
        while let Some(pc) = workgroup.batches[index].paths.pc {
            let (op, cost) = (&chip.executor.machine.program.ops[pc], &chip.costs[pc]);
            if !op.free {
                let fetched = self.code.line(cost.code_line, warp.clock);
                let stall =
                    Wait::new(warp.clock + u64::from(cost.stall.0), cost.stall.1, Activity::Arithmetic);
                warp.wait = warp.operands(cost, resumes).or_longer(stall).or_longer(Wait::new(
                    fetched,
                    pc,
                    Activity::Fetch,
                ));
                if cost.manner == Manner::Fencing {
                    warp.wait =
                        Wait::new(warp.ready() + u64::from(target.memory.fence_cycles), pc, Activity::Memory);
                }
                warp.stopped = false;
                scheduler.set_ready(id, warp.ready(), cost.pipe);
                return Ok(());
            }
            warp.results(op, warp.operands(cost, Wait::default()));
            if cost.join.is_some() && target.branch.join_cycles > 0 {
                let until = resumes.until.max(warp.clock) + u64::from(target.branch.join_cycles);
                resumes = Wait::new(until, pc, Activity::Branch);
            }
            chip.tracer.iter_mut().for_each(|tracer| tracer.passes(warp.clock));
            let flow = trace::step(
                &mut chip.tracer,
                &mut chip.executor,
                (workgroup, index),
                &mut chip.shared.profiler,
            );
            chip.executor.ending(workgroup, index, pc, flow).map_or(Ok(()), Err)?;
        }
        warp.stopped = true;
        resident.running -= 1;
        scheduler.set_ready(id, NEVER, Pipe::Branch);
        Ok(())
    }

    /// Restarts the warps that a barrier has let go, and retires the workgroup if it has ended.
    fn settle(&mut self, chip: &mut Chip, slot: u16, now: u64) -> Result<(), End> {
        let target = chip.shared.target;
        let opens = self.unit.barrier_counted.max(now) + u64::from(target.barrier.latency_cycles);
        while let Some(index) = self.residents[usize::from(slot)].workgroup.woken.pop() {
            let resident = &mut self.residents[usize::from(slot)];
            let (id, warp) = (WarpId { slot, index: index as u16 }, &resident.warps[index]);
            // The warp that came last has not stopped, so it is counted as running already.
            resident.running += usize::from(warp.stopped);
            let resumes = Wait::new(opens, warp.last_barrier, Activity::Barrier);
            self.prepare(chip, id, resumes)?;
        }
        let resident = &mut self.residents[usize::from(slot)];
        if resident.running == 0 {
            if !resident.workgroup.is_finished() {
                chip.executor.abandon(&mut resident.workgroup, &mut chip.shared.profiler);
            }
            self.schedulers.iter_mut().for_each(|scheduler| scheduler.remove(|warp| warp.slot == slot));
            self.free_slots.push_back((slot.into(), now + u64::from(target.dispatch.turnover_cycles)));
            (chip.finished, chip.last_end) = (chip.finished + 1, chip.last_end.max(now + 1));
        }
        Ok(())
    }
}
