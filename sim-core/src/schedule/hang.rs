//! Proves that workgroups hang: the scheduler is deterministic, so a state that comes back stays.

use std::collections::VecDeque;

use lanesim_configs::Reconvergence;
use lanesim_isa::Space;

use super::turn::{Turn, Until, take_turn};
use crate::exec::{Active, Batch, Executor, Machine, Observer, Parted, Touch, Workgroup};
use crate::memory::{GlobalMemory, Memory};
use crate::program::{Code, Pc};
use crate::{Breach, Buffer, Direction, End, Finding, Hang, Rule};

/// The rounds without a finished workgroup after which it first looks. Most waits are shorter.
const FIRST_LOOK: u64 = 16;
/// The turns that a workgroup gets to show that its lanes only kept each other waiting.
const TURNS_TO_RECOVER: u32 = 1 << 14;

/// How a launch ends that would never end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hangs {
    Budgeted,
    /// With a finding if its state repeats, and else by its budget.
    Proved,
}

/// Brent's search for a cycle, over the rounds in which no workgroup starts or ends.
#[derive(Default)]
pub struct Proof {
    rounds: u64,
    earlier: VecDeque<Workgroup>,
    /// Global memory in that same round. It may be large, so it is copied only once the rest repeats.
    buffers: Option<Vec<Buffer>>,
}

impl Proof {
    /// Call it after each round. Says whether all is as it was after an earlier one.
    pub fn repeats(&mut self, machine: &Machine, residents: &VecDeque<Workgroup>) -> bool {
        self.rounds += 1;
        let reads_clock = || machine.program.ops.iter().any(|op| matches!(op.code, Code::Clock));
        if self.rounds >= FIRST_LOOK && self.rounds.is_power_of_two() && !reads_clock() {
            (self.earlier, self.buffers) = (residents.clone(), None);
        } else if self.earlier.len() == residents.len().max(1)
            && self.earlier.iter().zip(residents).all(|(earlier, now)| now.is_as(earlier))
        {
            match &self.buffers {
                Some(buffers) if machine.global.holds(buffers) => return true,
                // Memory still changes, so comparing it every round would be a waste.
                Some(_) => self.earlier.clear(),
                None => self.buffers = Some(machine.global.copy_buffers()),
            }
        }
        false
    }
}

/// Says who spins and why. `waiting` counts the workgroups that had yet to run, and names the lowest.
pub fn explain(
    executor: &mut Executor,
    residents: &VecDeque<Workgroup>,
    waiting: Option<(u64, u64)>,
) -> Option<Finding> {
    let machine = executor.machine;
    let culprit = residents.iter().find(|workgroup| recovers_with_free_lanes(machine, workgroup));
    let mut workgroup = culprit.or(residents.front())?.clone();
    let mut spinner = Spinner { machine, polled: None };
    let mut stopped = None;
    // A loop with barriers in it is back at its poll within a turn for each warp.
    'search: for _ in 0..FIRST_LOOK {
        for index in 0..workgroup.batches.len() {
            for _ in 0..machine.program.ops.len() {
                let Some(pc) = workgroup.batches[index].paths.pc else { break };
                let threads = workgroup.batches[index].paths.active.mask;
                let here = (executor.place(&workgroup, index, pc, &threads), threads);
                executor.step(&mut workgroup, index, &mut spinner);

                if spinner.polled.is_some() || machine.program.ops[pc].code.is_branch() || stopped.is_none() {
                    stopped = Some(here);
                }
                if spinner.polled.is_some() {
                    break 'search;
                }
            }
        }
    }
    let ((place, threads), shape) = (stopped?, machine.program.shape);
    let rule = if culprit.is_some() { Rule::ProgressLane } else { Rule::ProgressWorkgroup };
    let polled = spinner.polled.map(|(memory, offset)| machine.layout.locate(memory, offset));
    let waiting =
        waiting.filter(|_| culprit.is_none()).map(|(count, lowest)| (count, shape.group_id(lowest)));
    let lanes = threads.warp(0, shape.lanes as usize);
    Some(Finding {
        place,
        lanes,
        rule,
        breach: Breach::Hang(Hang { polled, waiting }),
        count: residents.len() as u64,
    })
}

/// Whether a copy of `workgroup` finishes alone once a lane that spins lets the others of its warp run.
fn recovers_with_free_lanes(machine: Machine, workgroup: &Workgroup) -> bool {
    let is_held_up = |batch: &Batch| batch.paths.pc.is_some() && !batch.paths.active.whole;
    if machine.reconvergence == Reconvergence::Independent || !workgroup.batches.iter().any(is_held_up) {
        return false;
    }
    let buffers = machine.global.copy_buffers();
    let global = &GlobalMemory::new(&[], &buffers);
    let mut executor =
        Executor::new(Machine { global, reconvergence: Reconvergence::Independent, ..machine });
    let (mut alone, mut proof) = (VecDeque::from([workgroup.clone()]), Proof::default());
    for _ in 0..TURNS_TO_RECOVER {
        match take_turn(&mut executor, &mut alone[0], Until::Spinning, &mut ()) {
            Turn::Ended(end) => return end == End::Finished,
            Turn::Paused if proof.repeats(&executor.machine, &alone) => break,
            Turn::Paused => {}
        }
    }
    false
}

/// Notes the first read that another thread could end the wait through.
struct Spinner<'a> {
    machine: Machine<'a>,
    polled: Option<(Memory, u32)>,
}

impl Observer for Spinner<'_> {
    fn executed(&mut self, _: Pc, _: &Active) {}

    fn diverged(&mut self, _: Pc, _: &Parted) {}

    fn touched(&mut self, touch: &Touch) {
        let ops = &self.machine.program.ops;
        let is_read = touch.direction == Direction::Load
            && touch.memory != Memory::Private
            && touch.access.space != Space::Constant;
        let only_plain_reads = || !ops.iter().any(|op| op.polls && op.code.access().is_some());
        if ops[touch.pc].polls || is_read && only_plain_reads() {
            self.polled =
                touch.active.mask.first().map(|thread| (touch.memory, touch.offsets.thread(thread)));
        }
    }

    fn breached(&mut self, _: Finding) {}
}
