//! Operations with a member mask, under independent scheduling.
//!
//! Lanes that name the same members in the same kind of operation meet, wherever each of them is.

use lanesim_configs::Reconvergence;
use lanesim_isa::LaneOp;
use lanesim_isa::semantics::lanes::{LaneMask, lanes_of, teams};

use super::paths::State;
use super::registers::File;
use super::watch::Release;
use super::workgroup::Batch;
use super::{Executor, Flow, Mask, Observer, Workgroup};
use crate::program::{Code, Op, Pc};
use crate::{Breach, Finding, Rule};

/// The lanes that `thread` names at `op`.
pub(super) fn members(file: &File, op: &Op, thread: usize) -> LaneMask {
    op.args.last().map_or(0, |mask| file.source(mask.low).thread(thread).into())
}

impl<'a> Executor<'a> {
    /// Whether a running thread names a live one that is elsewhere.
    #[inline]
    pub(super) fn lacks_members(&self, kind: LaneOp, op: &Op, batch: &Batch) -> bool {
        let (paths, lanes) = (&batch.paths, self.machine.program.shape.lanes as usize);
        if !kind.members || paths.active.whole || self.machine.reconvergence == Reconvergence::Lockstep {
            return false;
        }
        let file = self.file(&batch.registers);
        let guarded =
            op.guard.map(|(condition, when)| file.where_equal(condition, when.into(), &paths.active));
        paths.active.each_warp(lanes).any(|(warp, here)| {
            let elsewhere = paths.live.warp(warp, lanes) & !here;
            let askers = guarded.map_or(here, |mask| mask.warp(warp, lanes));
            elsewhere != 0
                && lanes_of(askers).any(|lane| members(&file, op, warp * lanes + lane) & elsewhere != 0)
        })
    }

    pub(super) fn await_members(
        &mut self,
        workgroup: &mut Workgroup,
        index: usize,
        pc: Pc,
        waiters: Mask,
    ) -> Flow {
        let batch = &mut workgroup.batches[index];
        batch.paths.wait(pc, waiters, State::AwaitingMembers);
        self.resume(batch)
    }

    /// Each lane of a lone warp that waits for members, with the operation that it waits at.
    fn waiters(&self, batch: &Batch) -> impl Iterator<Item = (usize, &'a Op)> {
        let (ops, lanes) = (&self.machine.program.ops, self.machine.program.shape.lanes as usize);
        let waiting = batch.paths.suspended.iter().filter(|path| path.state == State::AwaitingMembers);
        waiting
            .flat_map(move |path| lanes_of(path.mask.warp(0, lanes)).map(move |lane| (lane, &ops[path.pc])))
    }

    /// Runs each operation whose live members have all come.
    #[inline]
    pub(super) fn hold_meetings(&mut self, batch: &mut Batch) {
        if batch.paths.suspended.iter().any(|path| path.state == State::AwaitingMembers) {
            let met = self.meet(batch);
            batch.paths.release(&Mask::of_lanes(met), State::AwaitingMembers);
        }
    }

    fn meet(&mut self, batch: &Batch) -> LaneMask {
        let lanes = self.machine.program.shape.lanes as usize;
        // The entries of lanes that do not wait are never read.
        let mut ops = vec![&self.machine.program.ops[0]; lanes];
        let mut waiting: LaneMask = 0;
        for (lane, op) in self.waiters(batch) {
            ops[lane] = op;
            waiting |= 1 << lane;
        }
        let file = self.constants.beside(&batch.registers);
        let wish = |lane: usize| match ops[lane].code {
            Code::Lanes(kind) => Some((kind, members(&file, ops[lane], lane))),
            _ => None,
        };
        let mut met = 0;
        for team in teams(waiting, wish) {
            let Some((kind, named)) = wish(team.trailing_zeros() as usize) else { continue };
            if named & batch.paths.live.warp(0, lanes) & !team == 0 {
                self.lanes.by_definition(&file, kind, 0, team, |lane| ops[lane]);
                met |= team;
                if let Some(releases) = &mut self.releases {
                    releases.push(Release::Members { kind, team, ops: ops.clone() });
                }
            }
        }
        met
    }

    /// The threads that the batch's waiting paths need.
    pub(super) fn awaited(&self, batch: &Batch) -> Mask {
        if batch.paths.suspended.iter().any(|path| matches!(path.state, State::AtBarrier(_))) {
            return batch.paths.live;
        }
        let file = self.file(&batch.registers);
        Mask::of_lanes(self.waiters(batch).fold(0, |named, (lane, op)| named | members(&file, op, lane)))
    }

    /// Ends a workgroup in which every thread waits, and reports the likeliest cause.
    pub fn abandon(&self, workgroup: &mut Workgroup, observer: &mut impl Observer) {
        let batches = workgroup.batches.iter().enumerate();
        let paths =
            batches.flat_map(|(index, batch)| batch.paths.suspended.iter().map(move |path| (index, path)));
        // Lanes that miss their members, or wait at a named barrier, keep all others at the next one.
        if let Some((index, path)) = paths
            .min_by_key(|(_, path)| (path.state != State::AwaitingMembers, path.state == State::AtBarrier(0)))
        {
            let program = self.machine.program;
            let (rule, breach) = match path.state {
                State::AwaitingMembers => (Rule::PtxMaskArrive, Breach::StuckMembers),
                State::AtBarrier(_) | State::Ready => {
                    (Rule::of_barrier(program.language), Breach::StuckBarrier)
                }
            };
            let place = self.place(workgroup, index, path.pc, &path.mask);
            observer.breached(Finding {
                lanes: path.mask.warp(0, program.shape.lanes as usize),
                ..Finding::new(place, rule, breach)
            });
        }
        workgroup.live_batches = 0;
    }
}
