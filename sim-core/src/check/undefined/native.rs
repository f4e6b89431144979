//! Carries undefined values through a target's own cross-lane instructions.

use lanesim_isa::semantics::lanes::{first_lanes, lanes_of};
use lanesim_isa::semantics::native::{Pick, route};
use lanesim_isa::{Action, Native, NativeOp};

use super::{Reader, Registers, Taint, result_of};
use crate::exec::{Event, Mask};
use crate::{Cause, Rule};

/// Adds the results that are undefined to `pending`, and gives the threads that get any result.
pub fn results(
    event: &Event,
    (how, native): (NativeOp, &Native),
    registers: &Registers,
    pending: &mut Vec<(usize, Taint)>,
) -> Mask {
    let (Event { who, op, file, .. }, mut writers) = (event, Mask::EMPTY);
    let (width, own) = (who.shape.lanes as usize, how.ty.bits().mask());
    let mut picks = vec![Pick::Undefined; width];
    for (warp, active) in event.active.each_warp(width).filter(|_| !op.results.is_empty()) {
        let first = warp * width;
        let reader =
            |lane| Reader { site: op.site, thread: who.first_thread + first + lane, lanes: who.shape.lanes };
        let value = |position: usize, lane| file.get(op.args[position], first + lane);
        let taint = |position: usize, lane| registers.get(op.args[position], reader(lane));
        // The operands that decide where a lane's result comes from.
        let deciders = |lane: usize| match native.action {
            Action::Gather(_) => 1 << lane,
            Action::Scatter(_) => active,
            Action::ReadLane | Action::WriteLane => 1 << active.trailing_zeros(),
            _ => 0,
        };
        let written = route(native, active, |lane| value(1, lane) as u32, &mut picks);
        writers |= &Mask::of_warp(who.first_thread + first, written);
        for lane in lanes_of(written) {
            let (sent, sent_taint) = match picks[lane] {
                Pick::Lane(source) => (value(0, source.into()), taint(0, source.into())),
                Pick::Zero | Pick::Old => (0, None),
                Pick::Undefined => (0, Some(reader(lane).taint(Rule::LaneNative, Cause::Native))),
            };
            let [sent_taint, operand] = [sent_taint, taint(1, lane)].map(|taint| taint?.within(own));
            let result = match (picks[lane], how.fused, &native.action) {
                (Pick::Old, ..) => taint(2, lane),
                (_, Some(alu), _) => {
                    result_of(alu, [sent, value(1, lane), 0, 0], [sent_taint, operand, None, None])
                }
                (.., Action::CountBelow { word }) => {
                    let below = (first_lanes(lane as u32) >> (32 * word)) as u64;
                    sent_taint.and_then(|taint| taint.within(below)).or(operand).map(Taint::spread)
                }
                _ => sent_taint,
            };
            let undecided = lanes_of(deciders(lane)).find_map(|lane| taint(1, lane)).map(Taint::spread);
            pending.extend(
                undecided
                    .or(result)
                    .and_then(|taint| taint.within(own))
                    .map(|taint| (reader(lane).thread, taint)),
            );
        }
    }
    writers
}
