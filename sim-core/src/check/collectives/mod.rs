//! Holds operations across lanes to their rules, and carries undefined values through them.

mod movement;

use lanesim_isa::semantics::lanes::{LaneMask, lanes_of, teams};
use lanesim_isa::{AluOp, Combine, Fold, LaneKind, Reach, Type};

use super::Verdicts;
use super::rulebook::{self, Demands, Penalty};
use super::undefined::{Reader, Taint, Undefined, result_of};
use crate::exec::{Event, Mask, Meeting};
use crate::program::{Op, Operand, Reg};
use crate::{Breach, Cause, Rule};

/// The first of `lanes`, and the first after it whose `value` is another.
fn disagreement(lanes: LaneMask, value: impl Fn(usize) -> u64) -> Option<[(u32, u64); 2]> {
    let mut given = lanes_of(lanes).map(|lane| (lane as u32, value(lane)));
    let first = given.next()?;
    given.find(|other| other.1 != first.1).map(|other| [first, other])
}

/// Reports each subgroup in which the first operand of `event` differs between lanes.
pub fn demand_uniform(event: &Event, rule: Rule, verdicts: &mut Verdicts) {
    let lanes = event.who.shape.lanes as usize;
    for (warp, active) in event.active.each_warp(lanes) {
        if let Some(pair) = disagreement(active, |lane| event.file.get(event.op.args[0], warp * lanes + lane))
        {
            let threads = Mask::of_warp(event.who.first_thread + warp * lanes, active);
            verdicts.report(event.op.site, &threads, rule, Breach::NotUniform(pair));
        }
    }
}

/// One meeting under inspection. Its results have been made defined.
pub struct Collective<'a, 'e, 'm> {
    pub meeting: &'a Meeting<'e>,
    pub undefined: &'a mut Undefined,
    pub verdicts: &'a mut Verdicts<'m>,
}

impl Collective<'_, '_, '_> {
    pub fn check(&mut self) {
        let kind = self.meeting.kind;
        let demands = rulebook::demands(kind, self.verdicts.machine.program.language);
        let complete = self.attendance(&demands);
        let fits = self.cluster(demands.cluster);
        let varies = demands.uniform.and_then(|(penalty, run)| self.uniformity(penalty, run));
        match (demands.sources, kind.kind) {
            // What follows from a fault that has been reported is no news.
            _ if !complete || !fits => {}
            (Some(penalties), _) => self.movement(penalties, varies),
            (_, LaneKind::Fold(fold)) => self.fold(fold, kind.ty, demands.some_number),
            (_, LaneKind::All) => self.fold(Combine::And.over(Reach::Reduce), Type::Bool, None),
            (_, LaneKind::Any) => self.fold(Combine::Or.over(Reach::Reduce), Type::Bool, None),
            (_, LaneKind::Ballot { .. } | LaneKind::Match { .. } | LaneKind::AllEqual) => self.vote(),
            _ => {}
        }
    }

    fn reader(&self, lane: usize) -> Reader {
        let Meeting { who, first, op, .. } = self.meeting;
        self.verdicts.reader(op(lane), who.first_thread + first + lane)
    }

    fn taint(&self, lane: usize, position: usize) -> Option<Taint> {
        self.undefined.registers.get(*(self.meeting.op)(lane).args.get(position)?, self.reader(lane))
    }

    /// The instruction, if the whole team ran just one.
    fn common_op(&self) -> Option<&Op> {
        self.meeting.at_once.then(|| (self.meeting.op)(0))
    }

    /// The lanes of the team in which that operand may be undefined.
    fn suspects(&self, position: usize) -> LaneMask {
        let &Meeting { who, first, team, .. } = self.meeting;
        let Some(op) = self.common_op() else { return team };
        let Some(&arg) = op.args.get(position).filter(|&&arg| self.undefined.registers.doubt(arg)) else {
            return 0;
        };
        let (first, lanes) = (who.first_thread + first, who.shape.lanes as usize);
        self.undefined.registers.suspects(&[arg], &Mask::of_warp(first, team)).warp(first / lanes, lanes)
    }

    fn value_taint(&self, lane: usize, position: usize) -> Option<Taint> {
        self.taint(lane, position)?.within(self.meeting.kind.ty.bits().mask())
    }

    fn give(&mut self, lane: usize, result: usize, taint: Option<Taint>) {
        if let Some(taint) = taint {
            self.undefined
                .registers
                .set((self.meeting.op)(lane).results[result], &[(self.reader(lane).thread, taint)]);
        }
    }

    fn report(&mut self, lanes: LaneMask, rule: Rule, breach: Breach) {
        let first = self.reader(lanes.trailing_zeros() as usize);
        let threads = Mask::of_warp(self.meeting.who.first_thread + self.meeting.first, lanes);
        self.verdicts.report(first.site, &threads, rule, breach);
    }

    /// Whether the lanes that must be here are.
    fn attendance(&mut self, demands: &Demands) -> bool {
        let &Meeting { kind, team, beside, live, op, .. } = self.meeting;
        let (first, is_barrier) = (team.trailing_zeros() as usize, matches!(kind.kind, LaneKind::Barrier(_)));
        let mut absence = demands.converged.map(|rule| (rule, self.meeting.launched() & !team));
        if let Some(named) = self.meeting.members() {
            if team & !named != 0 {
                self.report(team & !named, Rule::PtxMaskSelf, Breach::NotAMember(named));
                return false;
            }
            let here = lanes_of(team).filter(|&lane| std::ptr::eq(op(lane), op(first))).map(|lane| 1 << lane);
            absence = match absence {
                Some((rule, _)) => Some((rule, named & live & !here.sum::<LaneMask>())),
                // They are here, but with another mask.
                _ => Some((Rule::PtxMaskArrive, named & beside & !team)),
            };
        }
        let Some((rule, absent)) = absence.filter(|&(_, absent)| absent != 0) else { return true };
        self.report(team, rule, Breach::AbsentLanes { absent, is_barrier: is_barrier && !kind.members });
        false
    }

    /// Whether its cluster, if it has one, is one that the subgroup can be divided into.
    fn cluster(&mut self, rule: Rule) -> bool {
        let &Meeting { kind, team, who, op, .. } = self.meeting;
        let (size, first) = (who.shape.subgroup_size(), team.trailing_zeros() as usize);
        let (rule, cluster) = match kind.kind {
            LaneKind::Rotate { cluster: Some(cluster) }
            | LaneKind::Fold(Fold { cluster: Some(cluster), .. }) => (rule, i64::from(cluster)),
            LaneKind::Shfl(_) if matches!(op(first).args[2].low, Reg::Constant(_)) => {
                // CUDA makes the control operand of its `width` in this way, and of nothing else.
                let control = self.meeting.operand(first, 2) as i32;
                let from_cuda = matches!(control & 0xff, 0 | 31);
                (Rule::PtxShflWidth, if from_cuda { 32 - i64::from(control >> 8) } else { 32 })
            }
            _ => return true,
        };
        let fits = u32::try_from(cluster).is_ok_and(|cluster| match rule {
            Rule::LaneCluster => size.is_multiple_of(cluster),
            Rule::PtxShflWidth => cluster.is_power_of_two() && cluster <= 32,
            _ => cluster.is_power_of_two() && cluster <= size,
        });
        if !fits {
            self.report(team, rule, Breach::InvalidCluster(cluster));
        }
        fits
    }

    /// The position of the operand that says which lane to read.
    fn selector(&self) -> usize {
        1 + usize::from(matches!(self.meeting.kind.kind, LaneKind::WindowDown | LaneKind::WindowUp))
    }

    /// The penalty, if lanes differ in that operand.
    fn uniformity(&mut self, penalty: Penalty, run: Option<usize>) -> Option<Penalty> {
        let (meeting, position) = (self.meeting, self.selector());
        let is_scalar =
            |&arg: &Operand| [arg.low, arg.high].iter().all(|&reg| meeting.file.source(reg).is_scalar());
        if self.common_op().and_then(|op| op.args.get(position)).is_some_and(is_scalar) {
            return None;
        }
        let defined =
            lanes_of(meeting.team).filter(|&lane| self.taint(lane, position).is_none()).map(|lane| 1 << lane);
        let mut runs = teams(defined.sum(), |lane| run.map(|run| lane / run));
        let pair = runs.find_map(|lanes| disagreement(lanes, |lane| meeting.operand(lane, position)))?;
        if let Penalty::Fault(rule) = penalty {
            self.report(meeting.team, rule, Breach::NotUniform(pair));
        }
        Some(penalty)
    }

    /// Combines taints in the order in which the operation combines values.
    fn fold(&mut self, fold: Fold, ty: Type, some_number: Option<Rule>) {
        let (meeting, alu) = (self.meeting, fold.combine.alu(ty));
        if some_number.is_none() && lanes_of(self.suspects(0)).all(|lane| self.taint(lane, 0).is_none()) {
            return;
        }
        let cluster = fold.cluster.unwrap_or(u32::MAX);
        for team in teams(meeting.team, |lane| (lane as u32 / cluster, lane as u32 % fold.stride)) {
            let mut totals = Vec::new();
            for lane in lanes_of(team) {
                let (value, taint) = (meeting.operand(lane, 0), self.value_taint(lane, 0));
                totals.push(totals.last().map_or((value, taint), |&(sum, earlier)| {
                    let taint = result_of(alu, [sum, value, 0, 0], [earlier, taint, None, None]);
                    (
                        lanesim_isa::semantics::fold(alu, &[sum, value]),
                        taint.and_then(|taint| taint.within(ty.bits().mask())),
                    )
                }));
            }
            for (index, lane) in lanes_of(team).enumerate() {
                let last = match fold.reach {
                    Reach::Reduce => Some(totals.len() - 1),
                    Reach::Inclusive => Some(index),
                    Reach::Exclusive => index.checked_sub(1),
                };
                let Some((value, taint)) = last.map(|last| totals[last]) else { continue };
                let is_nan =
                    |_: &Rule| lanesim_isa::semantics::fold(AluOp::Unordered.of(ty), &[value; 2]) != 0;
                let only_nans =
                    some_number.filter(is_nan).map(|rule| self.reader(lane).taint(rule, Cause::OnlyNans));
                self.give(lane, 0, taint.or(only_nans));
            }
        }
    }

    /// A lane whose operand is undefined spoils its own bit of a mask, and all of any other result.
    fn vote(&mut self) {
        let &Meeting { kind, team, op, .. } = self.meeting;
        let spoilt: LaneMask = lanes_of(self.suspects(0))
            .filter(|&lane| self.value_taint(lane, 0).is_some())
            .map(|lane| 1 << lane)
            .sum();
        let Some(taint) = lanes_of(spoilt).find_map(|lane| self.value_taint(lane, 0)) else { return };
        for lane in lanes_of(team) {
            let bits = match kind.kind {
                LaneKind::Match { .. } if spoilt >> lane & 1 != 0 => team,
                LaneKind::AllEqual => 1,
                _ => spoilt,
            };
            for word in 0..op(lane).results.len() {
                self.give(lane, word, taint.with((bits >> (32 * word)) as u32 as u64));
            }
        }
    }
}
