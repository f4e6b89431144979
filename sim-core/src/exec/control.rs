//! Jumps, branches and exits, and the choice of the path that runs next.

use lanesim_configs::Reconvergence;
use lanesim_isa::Transfer;

use super::chunk::Source;
use super::paths::{Context, Paths};
use super::workgroup::Batch;
use super::{Batching, Executor, Flow, Mask, Observer, Parted, Workgroup};
use crate::program::{Control, Destination, Pc};
use crate::simd::dispatch;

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
        let batch = &mut workgroup.batches[index];
        if workgroup.instructions > self.machine.patience && control.may_loop() {
            if workgroup.instructions > self.machine.budget {
                return Flow::BudgetSpent;
            }
            batch.polled = Some(batch.paths.live);
        }
        let loops = match control.transfer {
            Transfer::Trap => return Flow::Trap,
            Transfer::Exit => return self.exit(workgroup, index),
            _ => {
                let (loops, parted) = self.take_edges(batch, pc, control);
                parted.inspect(|parted| observer.diverged(pc, parted));
                loops
            }
        };
        if batch.polled.is_some() && loops {
            batch.polled = None;
            return self.spin(workgroup, index);
        }
        if batch.paths.pc.is_some() { Flow::Continue } else { self.resume(batch) }
    }

    /// Sends each thread along its edge. Says whether any goes round a loop, and in which warps they part.
    #[inline(always)]
    fn take_edges(&mut self, batch: &mut Batch, pc: Pc, control: &Control) -> (bool, Option<Parted>) {
        let (context, Batch { registers, paths, .. }) = (self.context(), batch);
        if let Some(join) = control.join {
            paths.open(join);
        }
        let selector = self.machine.program.ops[pc].args.first();
        let edge = match selector.map(|selector| self.constants.beside(registers).source(selector.low)) {
            Some(selector) if !selector.is_scalar() => {
                return branch(paths, selector, control, &mut self.sides, context);
            }
            Some(selector) => control.transfer.edge_for(selector.thread(0).into()),
            None => 0,
        };
        paths.follow(control.edges[edge], context);
        (control.edges[edge].backward, None)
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
            self.split(workgroup);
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

/// As [`Executor::take_edges`], where threads may differ. `sides` is working space.
#[inline(never)]
fn branch(
    paths: &mut Paths,
    selector: Source,
    control: &Control,
    sides: &mut Vec<(Destination, Mask)>,
    context: Context,
) -> (bool, Option<Parted>) {
    let cases = if let Transfer::Switch(_, cases) = &control.transfer { &cases[..] } else { &[1] };
    dispatch!(context.level, simd => {
        sides.clear();
        let mut rest = paths.active.mask;
        for (case, &to) in control.edges.iter().enumerate() {
            let mask = match cases.get(case) {
                Some(&value) => selector.where_equal(simd, value, &paths.active) & rest,
                None => rest,
            };
            if !mask.is_empty() {
                rest = rest.without(&mask);
                // Cases that share their code run it together.
                match sides.iter_mut().find(|(other, _)| other.is_as(&to)) {
                    Some((_, together)) => *together |= &mask,
                    None => sides.push((to, mask)),
                }
            }
        }
        if let [(to, _)] = sides[..] {
            paths.follow(to, context);
            return (to.backward, None);
        }
        if cases.len() > 1 {
            order_by_first_case(sides, &control.edges);
        }
        let parted = context.warps.parted(sides, paths.active.chunks.end);
        paths.part(sides, context);
        (sides.iter().any(|(to, _)| to.backward), Some(parted))
    })
}

/// Taken or not, so that the order in one warp does not depend on the cases that the others take.
#[inline(never)]
fn order_by_first_case(sides: &mut [(Destination, Mask)], edges: &[Destination]) {
    sides.sort_by_cached_key(|(to, _)| edges.iter().position(|edge| edge.is_as(to)));
}
