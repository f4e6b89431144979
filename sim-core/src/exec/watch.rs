//! Tells a [`Watcher`] of every operation, with its operands, and of every meeting of threads.

use std::collections::BTreeMap;

use lanesim_isa::semantics::Args;
use lanesim_isa::semantics::lanes::{self, LaneMask, first_lanes, lanes_of, teams};
use lanesim_isa::{LaneKind, LaneOp, Mode, Type};

use super::meeting::members;
use super::paths::Context;
use super::{Active, Batch, Batching, Executor, File, Mask, Who, Workgroup};
use crate::program::{Code, Op, Pc};

/// An observer that follows values and not only counts. Threads are numbered within their batch.
pub trait Watcher {
    /// The events that follow are those of this workgroup.
    fn entered(&mut self, workgroup: u64);
    /// That workgroup has finished.
    fn left(&mut self);
    /// Before each operation, free ones too. A memory access then comes as a [`Touch`](super::Touch).
    fn before(&mut self, event: &Event);
    /// After an operation across lanes, which may be long after some of them came to it.
    fn met(&mut self, meeting: &Meeting);
    /// Barrier `id` has opened for these threads, which are numbered within their workgroup.
    fn opened(&mut self, id: usize, threads: &Mask);
    /// After each operation and its meetings, with its results in place.
    fn after(&mut self, _: File) {}

    /// The threads of the workgroup in which it knows `slot` to be undefined.
    fn undefined(&self, _slot: u32) -> Mask {
        Mask::EMPTY
    }

    /// The threads of the workgroup that it has found to break a rule since the last call.
    fn take_culprits(&mut self) -> Mask {
        Mask::EMPTY
    }
}

/// One operation of a batch.
pub struct Event<'a> {
    pub who: Who,
    pub pc: Pc,
    pub op: &'a Op,
    pub file: File<'a>,
    /// The threads of the path that is running.
    pub running: &'a Active,
    /// The threads that came to it, which in whole-wave mode are all of their warps' lanes.
    pub reached: &'a Active,
    /// Those of them that its guard lets run it.
    pub active: &'a Active,
    pub batch: &'a Batch,
    /// It is an operation across lanes, and they must wait for other members.
    pub waits: bool,
}

/// Lanes of one subgroup that have run one operation across lanes. Their operands are still in place.
pub struct Meeting<'a> {
    pub who: Who,
    pub file: File<'a>,
    pub kind: LaneOp,
    /// The thread that is lane 0.
    pub first: usize,
    pub team: LaneMask,
    /// The lanes that ran the same instruction at the same time, in any team.
    pub beside: LaneMask,
    /// The lanes that have not exited.
    pub live: LaneMask,
    /// The instruction at which each lane of the team was.
    pub op: &'a dyn Fn(usize) -> &'a Op,
}

/// Something that a step has let go on, besides its own operation.
pub(super) enum Release<'a> {
    /// Lanes of the step's own warp, each at its entry of `ops`.
    Members {
        kind: LaneOp,
        team: LaneMask,
        ops: Vec<&'a Op>,
    },
    Barrier {
        id: usize,
        batch: usize,
    },
}

impl Meeting<'_> {
    pub fn launched(&self) -> LaneMask {
        self.who.launched(self.first)
    }

    /// The mask that the team gave, if the operation takes one.
    pub fn members(&self) -> Option<LaneMask> {
        let lane = self.team.trailing_zeros() as usize;
        self.kind.members.then(|| members(&self.file, (self.op)(lane), self.first + lane))
    }

    pub fn operand(&self, lane: usize, position: usize) -> u64 {
        (self.op)(lane).args.get(position).map_or(0, |&arg| self.file.get(arg, self.first + lane))
    }

    /// For an operation that only moves values: the operand and the lane that each lane asked for, if
    /// a full subgroup has such a lane. It runs the operation's definition on the lanes' own numbers.
    pub fn sources(&self) -> Vec<Option<(usize, usize)>> {
        let size = self.who.shape.subgroup_size() as usize;
        let is_window = matches!(self.kind.kind, LaneKind::WindowDown | LaneKind::WindowUp);
        let values = 1 + usize::from(is_window);
        let mut args: Vec<Args> = (0..size as u64).map(|lane| [lane, lane + size as u64, 0, 0]).collect();
        for lane in lanes_of(self.team) {
            (values..3).for_each(|position| args[lane][position] = self.operand(lane, position));
        }
        let mut results = vec![None; size];
        let everyone =
            if self.kind.kind == LaneKind::BroadcastFirst { self.team } else { first_lanes(size as u32) };
        lanes::evaluate(self.kind.kind.of(Type::U32), everyone, &args, &mut results);
        let source = |[number, ..]: [u64; 4]| (number as usize / size, number as usize % size);
        results.into_iter().map(|result| result.map(source)).collect()
    }
}

/// What [`Executor::announce`] leaves for after the step.
pub(super) struct Announced {
    pc: Pc,
    /// The threads that run an operation across lanes at once.
    collective: Option<Active>,
}

impl<'a> Executor<'a> {
    /// Tells of the operation that batch `index` is about to run, unless it will be split first.
    pub(super) fn announce(
        &mut self,
        workgroup: &Workgroup,
        index: usize,
        watcher: &mut dyn Watcher,
    ) -> Option<Announced> {
        let batch = &workgroup.batches[index];
        let (pc, together) = (batch.paths.pc?, workgroup.batching == Batching::Together);
        let op = &self.machine.program.ops[pc];
        if together && self.needs_lone_warps(op, workgroup) {
            return None;
        }
        let (file, running) = (self.constants.beside(&batch.registers), &batch.paths.active);
        let (Context { warps, level }, live) = (self.context(), &batch.paths.live);
        let whole_wave = (op.mode == Mode::WholeWave).then(|| warps.widen(level, running, live));
        let reached = whole_wave.as_ref().unwrap_or(running);
        let passed = op.guard.map(|(condition, when)| {
            warps.activate(level, file.where_equal(condition, when.into(), reached), live, reached.chunks.end)
        });
        let active = passed.as_ref().unwrap_or(reached);
        let waits = matches!(op.code, Code::Lanes(kind) if self.lacks_members(kind, op, batch));
        watcher.before(&Event {
            who: self.who(workgroup, index),
            pc,
            op,
            file,
            running,
            reached,
            active,
            batch,
            waits,
        });

        let opens = match op.code {
            Code::Barrier(barrier) if together => Some(self.name(barrier, op, batch, active).0),
            _ => None,
        };
        let at_once = matches!(op.code, Code::Lanes(_)) && !waits;
        let collective = at_once.then(|| active.clone());
        self.releases.get_or_insert_default().extend(opens.map(|id| Release::Barrier { id, batch: index }));
        Some(Announced { pc, collective })
    }

    /// Tells of the meetings that the step has brought about.
    pub(super) fn recount(
        &mut self,
        workgroup: &Workgroup,
        index: usize,
        Announced { pc, collective }: Announced,
        watcher: &mut dyn Watcher,
    ) {
        let op = &self.machine.program.ops[pc];
        if let (Code::Lanes(kind), Some(active)) = (&op.code, collective) {
            let (lanes, file) =
                (self.machine.program.shape.lanes as usize, self.file(&workgroup.batches[index].registers));
            for (warp, beside) in active.each_warp(lanes) {
                let named = |lane| kind.members.then(|| members(&file, op, warp * lanes + lane));
                for team in teams(beside, named) {
                    watcher.met(&Meeting {
                        team,
                        beside,
                        ..self.meeting(workgroup, index, warp, *kind, &|_| op)
                    });
                }
            }
        }
        let Some(releases) = self.releases.as_mut().filter(|releases| !releases.is_empty()) else { return };
        let releases = std::mem::take(releases);
        let mut opened = BTreeMap::<usize, Mask>::new();
        for release in releases {
            match release {
                Release::Members { kind, team, ops } => {
                    let op = |lane: usize| ops[lane];
                    watcher.met(&Meeting {
                        team,
                        beside: team,
                        ..self.meeting(workgroup, index, 0, kind, &op)
                    });
                }
                Release::Barrier { id, batch } => {
                    let (first, next) =
                        (workgroup.batches[batch].first_thread, workgroup.batches.get(batch + 1));
                    let end =
                        next.map_or(self.machine.program.shape.threads() as usize, |next| next.first_thread);
                    *opened.entry(id).or_default() |=
                        &Mask::first_threads(end).without(&Mask::first_threads(first));
                }
            }
        }
        opened.iter().for_each(|(&id, threads)| watcher.opened(id, threads));
    }

    /// A meeting in that warp, with no lanes yet.
    fn meeting<'b>(
        &'b self,
        workgroup: &'b Workgroup,
        index: usize,
        warp: usize,
        kind: LaneOp,
        op: &'b dyn Fn(usize) -> &'b Op,
    ) -> Meeting<'b> {
        let (batch, lanes) = (&workgroup.batches[index], self.machine.program.shape.lanes as usize);
        let (who, file, live) =
            (self.who(workgroup, index), self.file(&batch.registers), batch.paths.live.warp(warp, lanes));
        Meeting { who, file, kind, first: warp * lanes, team: 0, beside: 0, live, op }
    }
}
