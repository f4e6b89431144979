//! Which lane reads which, from the definitions in `isa`.

use lanesim_isa::semantics::lanes::{LaneMask, lanes_of};
use lanesim_isa::semantics::native::{Pick, route};
use lanesim_isa::{Action, LaneKind, Native};
use lanesim_traces::{Source, has_lane};

use super::warp::View;
use crate::exec::Meeting;
use crate::program::Op;

/// How many operands an operation can send from lane to lane. With none it has no route.
pub fn values_sent(kind: LaneKind) -> u8 {
    match kind {
        LaneKind::Shuffle(_) | LaneKind::Shfl(_) | LaneKind::Rotate { .. } | LaneKind::BroadcastFirst => 1,
        LaneKind::WindowDown | LaneKind::WindowUp => 2,
        _ => 0,
    }
}

pub fn has_route(native: &Native) -> bool {
    !matches!(native.action, Action::CountBelow { .. } | Action::RestoreLanes | Action::Nop(_))
}

/// Fills `sources`, and gives the lanes that get a result.
pub fn of_native(
    native: &Native,
    (op, view): (&Op, &View),
    active: LaneMask,
    picks: &mut [Pick],
    sources: &mut Vec<Source>,
) -> LaneMask {
    if active == 0 || !has_route(native) {
        return active;
    }
    let operands = view.file.source(op.args[1].low);
    picks.fill(Pick::Old);
    let written = route(native, active, |lane| operands.thread(view.index * view.lanes + lane), picks);
    sources.extend(picks.iter().map(|pick| match *pick {
        Pick::Lane(lane) => Source::Lane { lane, operand: 0 },
        Pick::Zero => Source::Zero,
        Pick::Old => Source::Kept,
        Pick::Undefined => Source::Undefined,
    }));
    written
}

/// Sets the entries of the meeting's team, among `lanes` of them.
pub fn of_meeting(meeting: &Meeting, lanes: usize, sources: &mut Vec<Source>) {
    let kind = meeting.kind.kind;
    if values_sent(kind) == 0 {
        return;
    }
    sources.resize(lanes, Source::Kept);
    let source_of = meeting.sources();
    for lane in lanes_of(meeting.team) {
        sources[lane] = match source_of(lane).filter(|&(_, source)| has_lane(meeting.team, source)) {
            Some((operand, source)) => Source::Lane { lane: source as u8, operand: operand as u8 },
            None => Source::Undefined,
        };
    }
}
