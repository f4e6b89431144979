//! The actions that move to another step or lane.

use lanesim_traces::{Goal, Marks, Position, Result, Way};

use super::{Action, App, Tab, sign, turned};
use crate::words;

/// What each mark is called, and the pane that shows it best.
const MARKS: [(Marks, &str, Option<Tab>); 5] = [
    (Marks::CONFLICT, "bank conflict", Some(Tab::Detail)),
    (Marks::DIVERGENCE, "divergent branch", Some(Tab::Paths)),
    (Marks::BARRIER, "barrier", None),
    (Marks::CROSS_LANE, "cross-lane instruction", None),
    (Marks::ACCESS, "memory access", None),
];

impl App {
    pub(super) fn travel(&mut self, action: Action) -> Result<()> {
        let (trace, at) = (&self.trace, self.at);
        let in_warp = |way, goal| trace.next_in_warp(at.warp, Some(at.step), way, &goal);
        match action {
            Action::Step(way) => self.step(in_warp(way, Goal::Any)?, way, "warp"),
            Action::StepLine(way) => {
                let elsewhere = Goal::ops(self.header(), |op| op.site != self.op().site);
                self.step(in_warp(way, elsewhere)?, way, "warp")
            }
            Action::StepTime(way) => self.step(trace.next_in_time(at, way)?, way, "workgroup"),
            Action::Edge(way) => {
                let inwards = if way == Way::Forward { Way::Back } else { Way::Forward };
                self.jump(trace.next_in_warp(at.warp, None, inwards, &Goal::Any)?, "")
            }
            Action::MoveWarp(way) => self.switch_to(turned(at.warp, sign(way), trace.warps.len())),
            Action::MoveWorkgroup(way) => {
                let own = trace.workgroup(self.warp().workgroup);
                let edge = if way == Way::Forward { own.end - 1 } else { own.start };
                let other = &trace.warps[turned(edge, sign(way), trace.warps.len())];
                let same = trace.warp(other.workgroup, self.warp().number);
                self.switch_to(same.unwrap_or(trace.workgroup(other.workgroup).start))
            }
            Action::Mark(way, marks) => self.mark(way, marks),
            Action::Search(way) => match self.search.clone() {
                Some((text, goal)) => self.seek(way, &goal, &format!("Nothing that ran has `{text}` in it.")),
                None => self.decline("Type / and some text to search for."),
            },
            Action::Hottest => {
                let hottest = self.heat.ops.iter().zip(0..).filter(|(heat, _)| **heat > 0).max();
                let goal = Goal::Ops(hottest.map(|(_, pc)| pc).into_iter().collect());
                self.seek(Way::Forward, &goal, &format!("This trace has no {}.", self.heat.name))
            }
            Action::Line(site) => {
                let name = words::capitalised(&words::line(self.header(), site, self.op().site));
                let goal = Goal::ops(self.header(), |op| op.site == site);
                self.seek(Way::Forward, &goal, &format!("{name} has no instruction that ran."))
            }
            Action::Op(pc) => self.seek(Way::Forward, &Goal::Ops(vec![pc]), "No recorded warp ran that."),
            Action::Moment(warp, cycle) => self.jump(trace.at_cycle(warp, cycle)?, "That warp ran nothing."),
            Action::NextFinding(way) => match (self.places().count(), self.place) {
                (0, _) => self.decline("This trace has no findings."),
                (count, Some(place)) => self.visit(turned(place, sign(way), count)),
                (_, None) => self.visit(0),
            },
            Action::Place(place) => self.visit(place),
            Action::Return => match self.history.pop() {
                Some((at, lane)) => self.go(at).map(|()| self.lane = lane),
                None => self.decline("There is no jump to undo."),
            },
            _ => {
                self.move_lane(action);
                Ok(())
            }
        }
    }

    fn move_lane(&mut self, action: Action) {
        match action {
            Action::MoveLane(by) => self.pick_lane(turned(self.lane, by, self.header().lanes())),
            Action::Lane(lane) => self.pick_lane(lane),
            _ => {}
        }
    }

    fn step(&mut self, to: Option<Position>, way: Way, whose: &str) -> Result<()> {
        let edge = if way == Way::Forward { "end" } else { "start" };
        match to {
            Some(to) => self.go(to),
            None => self.decline(format!("This is the {edge} of the {whose}'s trace.")),
        }
    }

    /// Goes `to` in a way that can be undone, or says `otherwise`.
    pub(super) fn jump(&mut self, to: Option<Position>, otherwise: &str) -> Result<()> {
        let from = (self.at, self.lane);
        match to {
            Some(to) => self.go(to).map(|()| self.history.push(from))?,
            None => self.say(otherwise),
        }
        Ok(())
    }

    fn seek(&mut self, way: Way, goal: &Goal, otherwise: &str) -> Result<()> {
        let from = self.at;
        let to = self.trace.next(from, way, goal)?;
        self.jump(to, otherwise)?;
        match to {
            Some(to) if to == from => self.say("This is the only one."),
            Some(to) if to.warp != from.warp => self.say(format!(
                "None is left in that warp, so this is warp {} of workgroup {}.",
                self.warp().number,
                self.warp().workgroup
            )),
            _ => {}
        }
        Ok(())
    }

    fn mark(&mut self, way: Way, marks: Marks) -> Result<()> {
        let Some(&(_, name, tab)) = MARKS.iter().find(|(own, ..)| *own == marks) else { return Ok(()) };
        self.seek(way, &Goal::Marked(marks), &format!("This trace has no {name}."))?;
        if Marks::of(&self.state.step, self.op()).contains(marks) {
            self.tab = tab.unwrap_or(self.tab);
        }
        Ok(())
    }

    /// Goes to another warp at the same moment. One in another workgroup is as long after that one's start.
    pub(super) fn switch_to(&mut self, warp: usize) -> Result<()> {
        let start = |warp: usize| {
            self.trace.warps[self.trace.workgroup(self.trace.warps[warp].workgroup).start].cycles.start
        };
        let cycle = (self.state.step.time.cycle() + start(warp)).saturating_sub(start(self.at.warp));
        self.travel(Action::Moment(warp, cycle))
    }

    fn visit(&mut self, index: usize) -> Result<()> {
        let Some((_, part, place)) = self.places().nth(index) else { return Ok(()) };
        let to = if part.is_some() { self.trace.step_behind(place) } else { self.trace.step_of(place) }?;
        (self.place, self.tab) = (Some(index), Tab::Findings);

        let missing =
            format!("That was not recorded. Record it with --trace-workgroups {}.", place.workgroup);
        self.jump(to, &missing)?;
        if to.is_some() {
            self.pick_lane(place.lane as usize);
        }
        Ok(())
    }
}
