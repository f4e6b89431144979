//! One SM, CU or Xe-core: its resident workgroups, and the issue of their instructions.

use lanesim_configs::{Pipe, Target};
use lanesim_isa::{Fence, Scope};

use super::costs::Cost;
use super::load_store::{Issue, LoadStoreUnit, Shared};
use super::memory::Moment;
use super::scheduler::{NEVER, Scheduler, WarpId};
use super::scoreboard::{Scoreboard, Wait};
use crate::exec::{Batching, Executor, Flow, Workgroup};
use crate::program::{Code, Op, Pc};
use crate::{Activity, End};

/// What every core works with.
pub struct Chip<'a> {
    pub executor: Executor<'a>,
    pub costs: Vec<Cost>,
    pub shared: Shared<'a>,
    /// The start of the stretch of time that the cores are being taken through.
    pub epoch: u64,
    /// Warp instructions, and finished workgroups, since the caller last took them.
    pub issued: u64,
    pub finished: u64,
    /// The cycle at which a workgroup last finished.
    pub last_end: u64,
}

#[derive(Default)]
struct Warp {
    scheduler: usize,
    /// The first of its cycles that has not been charged to anything.
    clock: u64,
    /// What its next instruction waits for.
    wait: Wait,
    stopped: bool,
    last_barrier: Pc,
    scoreboard: Scoreboard,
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
    free_slots: Vec<usize>,
    pub schedulers: Vec<Scheduler>,
    pub unit: LoadStoreUnit,
}

impl Core {
    pub fn new(target: &Target, slots: usize) -> Self {
        Self {
            residents: (0..slots).map(|_| Resident::default()).collect(),
            free_slots: (0..slots).rev().collect(),
            schedulers: (0..target.cores.schedulers).map(|_| Scheduler::new()).collect(),
            unit: LoadStoreUnit::new(target),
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
        let Some(slot) = self.free_slots.pop() else { return Ok(()) };
        let resident = &mut self.residents[slot];
        chip.executor.start(&mut resident.workgroup, id, Batching::Apart);
        resident.running = resident.workgroup.batches.len();
        resident.warps.resize_with(resident.running, Warp::default);
        for (index, warp) in resident.warps.iter_mut().enumerate() {
            warp.scheduler =
                (0..self.schedulers.len()).min_by_key(|&at| self.schedulers[at].warps()).unwrap_or(0);
            warp.clock = now;
            warp.scoreboard.reset(chip.executor.machine.program.slots);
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
        let (op, cost, warp) = (&chip.executor.machine.program.ops[pc], chip.costs[pc], &mut warps[index]);
        warp.charge(chip, pc, now, cost.warp_cycles);

        let queued_until = self.unit.free;
        let mut issue = Issue {
            shared: &mut chip.shared,
            unit: &mut self.unit,
            at: Moment { epoch: chip.epoch, now },
            completes: None,
        };
        chip.executor.cycle = Some(now);
        let flow = chip.executor.step(workgroup, index, &mut issue);
        if matches!(flow, Flow::BudgetSpent | Flow::Trap) {
            return chip.executor.ending(workgroup, index, pc, flow).map_or(Ok(()), Err);
        }
        chip.issued += 1;

        let (done, activity) = issue.completes.unwrap_or((now + u64::from(cost.latency_cycles), cost.wait));
        // A scheduler holds an instruction for the load-store unit until that can take it.
        let held =
            if matches!(cost.pipe, Pipe::Shuffle | Pipe::Memory) { queued_until.max(now) } else { now };
        self.schedulers[scheduler].issue(cost, held);
        let mut result = Wait::new(done + u64::from(cost.payload_cycles), pc, activity);
        if cost.pipe == Pipe::Shuffle {
            self.unit.use_banks(now, cost.instructions);
            result.until += held - now;
        }
        let resumes = warp.complete(op, result, now, chip.shared.target);
        self.prepare(chip, id, resumes)?;
        if cost.pipe == Pipe::Branch || self.residents[usize::from(id.slot)].running == 0 {
            self.settle(chip, id.slot, now)?;
        }
        Ok(())
    }

    /// Takes a warp through the operations that cost nothing, and tells its scheduler what comes next.
    #[inline(always)]
    fn prepare(&mut self, chip: &mut Chip, id: WarpId, resumes: Wait) -> Result<(), End> {
        let (resident, index) = (&mut self.residents[usize::from(id.slot)], usize::from(id.index));
        let (workgroup, warp) = (&mut resident.workgroup, &mut resident.warps[index]);
        let scheduler = &mut self.schedulers[warp.scheduler];
        while let Some(pc) = workgroup.batches[index].paths.pc {
            let op = &chip.executor.machine.program.ops[pc];
            if !op.free {
                (warp.wait, warp.stopped) = (warp.scoreboard.operands(op, resumes), false);
                scheduler.set_ready(id, warp.wait.until.max(warp.clock), chip.costs[pc].pipe);
                return Ok(());
            }
            warp.scoreboard.results(op, warp.scoreboard.operands(op, Wait::default()));
            let flow = chip.executor.step(workgroup, index, &mut chip.shared.profiler);
            chip.executor.ending(workgroup, index, pc, flow).map_or(Ok(()), Err)?;
        }
        warp.stopped = true;
        resident.running -= 1;
        scheduler.set_ready(id, NEVER, Pipe::Branch);
        Ok(())
    }

    /// Restarts the warps that a barrier has let go, and retires the workgroup if it has ended.
    fn settle(&mut self, chip: &mut Chip, slot: u16, now: u64) -> Result<(), End> {
        let barrier = &chip.shared.target.barrier;
        let mut opens = now + u64::from(barrier.latency_cycles);
        while let Some(index) = self.residents[usize::from(slot)].workgroup.woken.pop() {
            let resident = &mut self.residents[usize::from(slot)];
            let (id, warp) = (WarpId { slot, index: index as u16 }, &resident.warps[index]);
            // The warp that came last has not stopped, so it is counted as running already.
            resident.running += usize::from(warp.stopped);
            opens += u64::from(barrier.warp_cycles);
            let resumes = Wait::new(opens, warp.last_barrier, Activity::Barrier);
            self.prepare(chip, id, resumes)?;
        }
        let resident = &mut self.residents[usize::from(slot)];
        if resident.running == 0 {
            if !resident.workgroup.is_finished() {
                chip.executor.abandon(&mut resident.workgroup, &mut chip.shared.profiler);
            }
            self.schedulers.iter_mut().for_each(|scheduler| scheduler.remove(|warp| warp.slot == slot));
            self.free_slots.push(slot.into());
            (chip.finished, chip.last_end) = (chip.finished + 1, chip.last_end.max(now + 1));
        }
        Ok(())
    }
}

impl Warp {
    /// Notes when the `result` of `op` comes, and gives the wait before any further instruction.
    #[inline(always)]
    fn complete(&mut self, op: &Op, result: Wait, now: u64, target: &Target) -> Wait {
        self.scoreboard.results(op, result);
        let after = |cycles: u32, activity| Wait { until: now + u64::from(cycles), activity, ..result };
        match op.code {
            Code::Control(_) => result,
            Code::Barrier(_) => {
                self.last_barrier = result.pc as Pc;
                after(target.barrier.latency_cycles, Activity::Barrier)
            }
            Code::Fence(Fence { scope: Scope::Device, .. }) => {
                after(target.memory.l2.latency_cycles, Activity::Memory)
            }
            _ => Wait::default(),
        }
    }

    /// Charges its cycles up to `now` to what it waited for, and the next ones to the issue of `pc`.
    #[inline(always)]
    fn charge(&mut self, chip: &mut Chip, pc: Pc, now: u64, cycles: u32) {
        let ops = &mut chip.shared.profiler.tally.ops;
        let ready = self.wait.until.max(self.clock);
        ops[self.wait.pc as usize].warp_cycles[self.wait.activity as usize] += ready - self.clock;
        ops[pc].warp_cycles[Activity::Queue as usize] += now - ready;
        ops[pc].warp_cycles[Activity::Issue as usize] += u64::from(cycles);
        self.clock = now + u64::from(cycles);
    }
}
