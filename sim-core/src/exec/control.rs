//! Jumps, branches and exits, and the choice of the path that runs next.

use lanesim_configs::Reconvergence;
use lanesim_isa::Transfer;

use super::workgroup::Batch;
use super::{Batching, Executor, Flow, Observer, Workgroup};
use crate::program::{Control, Pc};

/// How many rounds of a polling loop the rest of a warp sits out at a join. It is past the 32 that a
/// compare-and-swap loop may need, so that such a loop still reconverges.
const PATIENCE: u32 = 64;

impl Executor<'_> {
    #[inline]
    pub(super) fn control(
        &mut self,
        workgroup: &mut Workgroup,
        index: usize,
        pc: Pc,
        control: &Control,
        observer: &mut impl Observer,
    ) -> Flow {
        let context = self.context();
        let batch = &mut workgroup.batches[index];
        let edge = match control.transfer {
            Transfer::Trap => return Flow::Trap,
            Transfer::Exit => return self.exit(workgroup, index),
            Transfer::Jump => Some(0),
            Transfer::Branch(_) | Transfer::Switch(..) => self.choose_edges(batch, pc, control),
        };
        let loops = match edge {
            Some(edge) => control.edges[edge].backward,
            None => self.sides.iter().any(|(to, _)| to.backward),
        };
        if loops && workgroup.instructions > self.machine.patience {
            if workgroup.instructions > self.machine.budget {
                return Flow::BudgetSpent;
            }
            batch.polled = true;
        }

        let paths = &mut batch.paths;
        if let Some(join) = control.join {
            paths.open(join);
        }
        match edge {
            Some(edge) => paths.follow(control.edges[edge], context),
            None => {
                let sides = self.sides.iter().map(|(_, mask)| mask);
                observer.diverged(pc, context.warps.parted(context.level, sides, paths.active.chunks.end));
                paths.part(&self.sides);
            }
        }
        if loops && std::mem::take(&mut batch.polled) {
            return self.spin(workgroup, index);
        }
        if batch.paths.pc.is_some() { Flow::Continue } else { self.resume(batch) }
    }

    /// The edge that all threads take. If they part, it leaves who goes where in `self.sides`.
    #[inline]
    fn choose_edges(&mut self, batch: &Batch, pc: Pc, control: &Control) -> Option<usize> {
        let (selector, active) = (self.machine.program.ops[pc].args[0].low, &batch.paths.active);
        let mut sides = std::mem::take(&mut self.sides);
        sides.clear();
        let file = self.file(&batch.registers);
        let source = file.source(selector);
        let mut edge = control.transfer.edge_for(source.thread(active.mask.first().unwrap_or(0)).into());
        if !source.is_scalar() {
            let cases = if let Transfer::Switch(_, cases) = &control.transfer { &cases[..] } else { &[1] };
            let mut rest = active.mask;
            for (case, &to) in control.edges.iter().enumerate() {
                let mask =
                    cases.get(case).map_or(rest, |&value| file.where_equal(selector, value, active) & rest);
                if !mask.is_empty() {
                    (rest, edge) = (rest.without(&mask), case);
                    // Cases that share their code run it together.
                    match sides.iter_mut().find(|(other, _)| (other.pc, other.block) == (to.pc, to.block)) {
                        Some((_, together)) => *together |= &mask,
                        None => sides.push((to, mask)),
                    }
                }
            }
        }
        self.sides = sides;
        (self.sides.len() <= 1).then_some(edge)
    }

    fn exit(&mut self, workgroup: &mut Workgroup, index: usize) -> Flow {
        let paths = &mut workgroup.batches[index].paths;
        paths.exit();
        workgroup.live_batches -= usize::from(paths.live.is_empty());
        self.stop_waiting_for_exited(workgroup, index);
        self.resume(&mut workgroup.batches[index])
    }

    /// Gives others a chance to end the wait that this loop may be.
    fn spin(&mut self, workgroup: &mut Workgroup, index: usize) -> Flow {
        if workgroup.batching == Batching::Together {
            workgroup.split(self.machine.program, self.context());
            return Flow::Halt;
        }
        let batch = &mut workgroup.batches[index];
        let alone = batch.paths.pc.is_some() && batch.paths.active.whole;
        let yields = self.machine.reconvergence == Reconvergence::Independent && !alone;
        batch.spins = if yields { batch.spins + 1 } else { 0 };
        if yields {
            batch.paths.resume(self.context());
            batch.paths.step_aside();
            if batch.spins > PATIENCE {
                batch.spins = 0;
                let everyone = batch.paths.live;
                batch.paths.pass_a_join(&everyone);
            }
        }
        match self.resume(batch) {
            Flow::Continue => Flow::Spin,
            flow => flow,
        }
    }

    /// Finds a path to run, unless one runs already.
    pub(super) fn resume(&mut self, batch: &mut Batch) -> Flow {
        let context = self.context();
        if batch.paths.pc.is_none() {
            self.hold_meetings(batch);
        }
        while !batch.paths.resume(context) {
            // Every path waits, so threads that sit at a join are the only ones who can still come.
            let wanted = self.awaited(batch);
            if !batch.paths.pass_a_join(&wanted) {
                return Flow::Halt;
            }
        }
        Flow::Continue
    }
}
