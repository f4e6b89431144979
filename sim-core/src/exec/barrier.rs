//! Workgroup barriers.

use lanesim_isa::{Barrier, BarrierAction};

use super::paths::State;
use super::registers::Writers;
use super::watch::Release;
use super::workgroup::Batch;
use super::{Active, Batching, Executor, Flow, Mask, Workgroup};
use crate::program::{Code, Op, Pc};

/// The barriers that threads have come to.
pub type Gates = Vec<Gate>;

#[derive(Clone, Default, PartialEq)]
pub struct Gate {
    /// The threads that open it, or zero for all.
    quorum: u32,
    /// The batches whose live threads have all come.
    complete: Vec<usize>,
    /// The others of which some threads have come.
    partial: Vec<(usize, Mask)>,
    votes: Votes,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Votes {
    cast: u32,
    yes: u32,
}

impl Votes {
    fn result(self, action: BarrierAction) -> u64 {
        match action {
            BarrierAction::All => (self.yes == self.cast).into(),
            BarrierAction::Any => (self.yes > 0).into(),
            BarrierAction::Count | BarrierAction::Wait | BarrierAction::Arrive => self.yes.into(),
        }
    }
}

impl Executor<'_> {
    /// The barrier's id and quorum, as the first of `active` gives them.
    pub(super) fn name(&self, barrier: Barrier, op: &Op, batch: &Batch, active: &Active) -> (usize, u32) {
        let (file, thread) = (self.file(&batch.registers), active.mask.first().unwrap_or(0));
        match barrier.named {
            true => {
                (file.get(op.args[0], thread) as usize % Barrier::IDS, file.get(op.args[1], thread) as u32)
            }
            false => (0, 0),
        }
    }

    /// Whether the running path is the whole workgroup, at one barrier for all of it.
    pub(super) fn is_met_by_all(&self, barrier: Barrier, op: &Op, batch: &Batch) -> bool {
        let file = self.file(&batch.registers);
        let one_name = || op.args[..2].iter().all(|arg| file.source(arg.low).is_scalar());
        let for_all =
            !barrier.named || one_name() && self.name(barrier, op, batch, &batch.paths.active).1 == 0;
        batch.paths.active.whole && op.guard.is_none() && barrier.action != BarrierAction::Arrive && for_all
    }

    pub(super) fn barrier(
        &mut self,
        workgroup: &mut Workgroup,
        index: usize,
        pc: Pc,
        barrier: Barrier,
        arrivals: &Active,
    ) -> Flow {
        let (op, batch) = (&self.machine.program.ops[pc], &mut workgroup.batches[index]);
        let file = self.file(&batch.registers);
        let condition = op.args.last().filter(|_| !op.results.is_empty());
        let yes = condition.map(|condition| file.where_equal(condition.low, 1, arrivals));
        let votes = Votes {
            cast: arrivals.threads,
            yes: yes.map_or(0, |yes| batch.paths.describe(yes, self.context()).threads),
        };
        if workgroup.batching == Batching::Together {
            let writers = Writers { active: arrivals, masked: false };
            op.results.iter().for_each(|&result| file.fill(result, writers, votes.result(barrier.action)));
            return Flow::Continue;
        }

        let (id, quorum) = self.name(barrier, op, batch, arrivals);
        if workgroup.gates.len() <= id {
            workgroup.gates.resize_with(id + 1, Gate::default);
        }
        let gate = &mut workgroup.gates[id];
        gate.quorum = quorum;
        gate.votes = Votes { cast: gate.votes.cast + votes.cast, yes: gate.votes.yes + votes.yes };
        match gate.partial.iter_mut().find(|(batch, _)| *batch == index) {
            Some((_, come)) => *come |= &arrivals.mask,
            None => gate.partial.push((index, arrivals.mask)),
        }
        if barrier.action != BarrierAction::Arrive {
            batch.paths.wait(pc, arrivals.mask, State::AtBarrier(id));
        }
        self.try_to_open(workgroup, index, id);
        self.resume(&mut workgroup.batches[index])
    }

    /// Threads of batch `index` have exited, which may be all that a barrier lacked.
    pub(super) fn stop_waiting_for_exited(&mut self, workgroup: &mut Workgroup, index: usize) {
        (0..workgroup.gates.len()).for_each(|id| self.try_to_open(workgroup, index, id));
    }

    /// Looks at gate `id` again after a change in batch `index`.
    fn try_to_open(&mut self, workgroup: &mut Workgroup, index: usize, id: usize) {
        let Workgroup { batches, gates, live_batches, woken, .. } = workgroup;
        let gate = &mut gates[id];
        let all_come = |(batch, come): &(usize, Mask)| {
            *batch == index && batches[index].paths.live.without(come).is_empty()
        };
        if let Some(position) = gate.partial.iter().position(all_come) {
            gate.complete.push(gate.partial.swap_remove(position).0);
        }
        let come = gate.complete.len();
        let has_quorum = gate.quorum > 0 && come as u32 * self.machine.program.shape.lanes >= gate.quorum;
        let is_live = |&&batch: &&usize| !batches[batch].paths.live.is_empty();
        if !has_quorum
            && (come < *live_batches || gate.complete.iter().filter(is_live).count() < *live_batches)
        {
            return;
        }
        let votes = std::mem::take(&mut gate.votes);
        for waiter in gate.complete.drain(..) {
            let batch = &mut batches[waiter];
            let halted = batch.paths.pc.is_none();
            self.let_go(batch, id, votes);
            if let Some(releases) = &mut self.releases {
                releases.push(Release::Barrier { id, batch: waiter });
            }
            if halted && self.resume(batch) == Flow::Continue {
                woken.push(waiter);
            }
        }
    }

    fn let_go(&self, batch: &mut Batch, id: usize, votes: Votes) {
        let file = self.file(&batch.registers);
        for path in batch.paths.suspended.iter().filter(|path| path.state == State::AtBarrier(id)) {
            let op = &self.machine.program.ops[path.pc];
            if let (Code::Barrier(barrier), Some(&result)) = (&op.code, op.results.first()) {
                let active = &batch.paths.describe(path.mask, self.context());
                file.fill(result, Writers { active, masked: true }, votes.result(barrier.action));
            }
        }
        let everyone = batch.paths.live;
        batch.paths.release(&everyone, State::AtBarrier(id));
    }
}
