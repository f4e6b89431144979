//! Operations that only move values: which lanes have a source, and what comes with its value.

use lanesim_isa::semantics::lanes::{LaneMask, first_lanes, lanes_of, shfl_source, shuffle_source};
use lanesim_isa::{LaneKind, Language, Shuffle};

use super::Collective;
use crate::check::rulebook::{Penalty, Sources};
use crate::check::undefined::Taint;
use crate::exec::Meeting;
use crate::program::Op;
use crate::{Breach, Cause, Missing, Rule};

impl Collective<'_, '_, '_> {
    /// Settles the lanes of a common operation that break no rule, and gives the others.
    fn settle_common(&mut self) -> LaneMask {
        let &Meeting { kind, team, file, who, first, at_once, op, .. } = self.meeting;
        let (op, size) = (op(team.trailing_zeros() as usize), who.shape.subgroup_size());
        let operand = |position: usize| file.source(op.args[position].low);
        match kind.kind {
            _ if !at_once || self.suspects(1) != 0 => team,
            LaneKind::BroadcastFirst if self.suspects(0) == 0 => 0,
            LaneKind::Shfl(_) if size == 32 && team == first_lanes(32) && self.suspects(0) == 0 => 0,
            LaneKind::Shfl(mode) => {
                let (operands, controls) = (operand(1), operand(2));
                let at = |lane: u32| first + lane as usize;
                self.settle(op, |lane| {
                    Some(shfl_source(mode, lane, operands.thread(at(lane)), controls.thread(at(lane))).0)
                })
            }
            LaneKind::Shuffle(mode) => {
                let operands = operand(1);
                self.settle(op, |lane| {
                    shuffle_source(mode, lane, operands.thread(first + lane as usize), size)
                })
            }
            _ => team,
        }
    }

    /// Gives each lane the taint of its `source`, if that is in the team. Gives the lanes that are left.
    #[inline(always)]
    fn settle(&mut self, op: &Op, source: impl Fn(u32) -> Option<u32>) -> LaneMask {
        let &Meeting { kind, team, who, first, .. } = self.meeting;
        let (first, size, mut strays) = (who.first_thread + first, kind.ty.bits().mask(), 0);
        let has_suspects = self.suspects(0) != 0;
        // Testing a bit of 128 is slow, and most teams are the first lanes.
        let (count, has_gaps) = (team.trailing_ones(), team & team.wrapping_add(1) != 0);
        let is_member = |lane: u32| lane < count || has_gaps && team >> lane & 1 != 0;
        let (doubts, pending) = (self.undefined.registers.doubts(op.args[0]), &mut self.undefined.pending);
        pending.clear();
        for lane in (0..=team.ilog2()).filter(|&lane| is_member(lane)) {
            match source(lane).filter(|&source| is_member(source)) {
                Some(source) if has_suspects => {
                    let bits = doubts.bits(first + source as usize) & size;
                    match doubts.held(first + source as usize) {
                        _ if bits == 0 => {}
                        Some(taint) => pending.push((first + lane as usize, Taint { bits, ..*taint })),
                        None => strays |= 1 << lane,
                    }
                }
                Some(_) => {}
                None => strays |= 1 << lane,
            }
        }
        self.undefined.registers.set(op.results[0], &self.undefined.pending);
        strays
    }

    pub(super) fn movement(&mut self, penalties: Sources, varies: Option<Penalty>) {
        let (meeting, position) = (self.meeting, self.selector());
        let strays = if varies.is_some() { meeting.team } else { self.settle_common() };
        if strays == 0 {
            return;
        }
        let (source_of, launched) = (meeting.sources(), meeting.launched());
        // SYCL's shifts have one value, and Intel's instruction is given it twice.
        let only_operand = (self.verdicts.machine.program.language == Language::Sycl)
            .then_some(usize::from(meeting.kind.kind == LaneKind::WindowUp));
        for lane in lanes_of(strays) {
            let source =
                source_of(lane).filter(|&(operand, _)| only_operand.is_none_or(|only| only == operand));
            let (missing, penalty) = match (varies, self.taint(lane, position), source) {
                (Some(Penalty::Fault(_)), ..) => return,
                (Some(Penalty::Value(rule)), ..) => {
                    self.give(lane, 0, Some(self.reader(lane).taint(rule, Cause::NotUniform)));
                    continue;
                }
                (_, Some(selector), _) => {
                    self.give(lane, 0, Some(selector.spread()));
                    continue;
                }
                (.., Some((operand, source))) if meeting.team >> source & 1 != 0 => {
                    self.give(lane, 0, self.value_taint(source, operand));
                    continue;
                }
                (.., Some((_, source))) if launched >> source & 1 != 0 => {
                    (Missing::Inactive(source as u32), penalties[2])
                }
                (.., Some((_, source))) => (Missing::NotLaunched(source as u32), penalties[1]),
                (.., None) => (Missing::OutOfRange(self.named_lane(lane)), penalties[0]),
            };
            match (penalty, missing) {
                (Penalty::Value(rule), _) => {
                    self.give(lane, 0, Some(self.reader(lane).taint(rule, Cause::NoSource(missing))))
                }
                // WGSL does not tell a lane past the edge from one that was never launched.
                (Penalty::Fault(rule @ Rule::WgslBroadcast), Missing::OutOfRange(source)) => {
                    return self.report(
                        meeting.team,
                        rule,
                        Breach::NoSource(Missing::NotLaunched(source as u32)),
                    );
                }
                (Penalty::Fault(rule), _) => {
                    return self.report(meeting.team, rule, Breach::NoSource(missing));
                }
            }
        }
    }

    /// For a message: the lane past the edge that `lane` asked for.
    fn named_lane(&self, lane: usize) -> i32 {
        let (own, operand) = (lane as i32, self.meeting.operand(lane, self.selector()) as i32);
        match self.meeting.kind.kind {
            LaneKind::Shuffle(Shuffle::Xor | Shuffle::QuadSwap) => own ^ operand,
            LaneKind::Shuffle(Shuffle::Up) | LaneKind::WindowUp => own.wrapping_sub(operand),
            LaneKind::Shuffle(Shuffle::QuadBroadcast) => (own & !3).wrapping_add(operand),
            LaneKind::Shuffle(Shuffle::Index | Shuffle::Broadcast) => operand,
            _ => own.wrapping_add(operand),
        }
    }
}
