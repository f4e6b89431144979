//! Finds steps. The index rules out the chunks that need not be decoded.

use crate::index::{Bins, Entry, STRIP};
use crate::{Activity, Flags, Header, Marks, Op, Pc, Place, Position, Result, Step, Trace, has_lane};

const TELLING: Marks = Marks::ACCESS.union(Marks::CROSS_LANE).union(Marks::BARRIER);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Forward,
    Back,
}

/// The steps that a search stops at. Free operations are never among them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Goal {
    Any,
    Marked(Marks),
    /// In rising order.
    Ops(Vec<Pc>),
}

impl Goal {
    pub fn ops(header: &Header, wanted: impl Fn(&Op) -> bool) -> Goal {
        Goal::Ops(header.pcs(|op| !op.free && wanted(op)))
    }

    fn may_be_in(&self, entry: &Entry) -> bool {
        match self {
            Goal::Any => true,
            Goal::Marked(marks) => entry.marks().intersects(*marks),
            Goal::Ops(pcs) => entry.ran_any(pcs),
        }
    }

    fn is_met(&self, step: &Step, header: &Header) -> bool {
        let op = header.op(step.pc);
        !op.free
            && match self {
                Goal::Any => true,
                Goal::Marked(marks) => Marks::of(step, op).intersects(*marks),
                Goal::Ops(pcs) => pcs.binary_search(&step.pc).is_ok(),
            }
    }
}

impl Header {
    pub(crate) fn pcs(&self, wanted: impl Fn(&Op) -> bool) -> Vec<Pc> {
        self.ops.iter().zip(0..).filter(|(op, _)| wanted(op)).map(|(_, pc)| pc).collect()
    }
}

impl Entry {
    pub(crate) fn ran_any(&self, pcs: &[Pc]) -> bool {
        self.pcs
            .iter()
            .any(|run| pcs.get(pcs.partition_point(|&pc| pc < run.start)).is_some_and(|&pc| pc < run.end))
    }
}

/// The numbers below `count` that lie `way` from `from`, nearest first. Without `from` it is all of them.
fn beyond(from: Option<usize>, way: Way, count: usize) -> impl Iterator<Item = usize> {
    let range = match way {
        Way::Forward => from.map_or(0, |from| from + 1)..count,
        Way::Back => 0..from.unwrap_or(count),
    };
    let last = range.end.saturating_sub(1);
    range.map(move |number| if way == Way::Forward { number } else { last - number })
}

impl Trace {
    /// The nearest step of `warp` past `from`, or from its edge, that `is_it` in a chunk that `may_hold` it.
    pub(crate) fn scan(
        &self,
        (warp, from): (usize, Option<u64>),
        way: Way,
        mut may_hold: impl FnMut(&Entry) -> bool,
        mut is_it: impl FnMut(&Step, (usize, usize)) -> Result<bool>,
    ) -> Result<Option<Position>> {
        let chunks = self.warps[warp].chunks.clone();
        let start = from.map(|step| self.locate(Position { warp, step }));
        let others = beyond(start.map(|(chunk, _)| chunk - chunks.start), way, chunks.len());
        let own = start.map(|(chunk, offset)| (chunk, Some(offset)));
        for (chunk, from) in own.into_iter().chain(others.map(|chunk| (chunks.start + chunk, None))) {
            if !may_hold(&self.index.entries[chunk]) {
                continue;
            }
            let steps = self.steps(chunk)?;
            for offset in beyond(from, way, steps.list.len()) {
                if is_it(&steps.list[offset], (chunk, offset))? {
                    return Ok(Some(Position { warp, step: self.first_step(chunk) + offset as u64 }));
                }
            }
        }
        Ok(None)
    }

    /// The nearest such step of `warp` past step `from`, or from the warp's edge.
    pub fn next_in_warp(
        &self,
        warp: usize,
        from: Option<u64>,
        way: Way,
        goal: &Goal,
    ) -> Result<Option<Position>> {
        self.scan(
            (warp, from),
            way,
            |entry| goal.may_be_in(entry),
            |step, _| Ok(goal.is_met(step, &self.header)),
        )
    }

    /// The nearest such step in the same warp, else in the warps beyond it, going round to where it began.
    pub fn next(&self, from: Position, way: Way, goal: &Goal) -> Result<Option<Position>> {
        let count = self.warps.len();
        for turn in 0..=count {
            let warp = if way == Way::Forward { from.warp + turn } else { from.warp + count - turn } % count;
            if let Some(found) = self.next_in_warp(warp, (turn == 0).then_some(from.step), way, goal)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The instruction that `warp` is issuing or waiting to issue at `cycle`, else its last.
    pub fn at_cycle(&self, warp: usize, cycle: u64) -> Result<Option<Position>> {
        let is_it = |step: &Step, _| Ok(step.time.end() > cycle && step.is_instruction(&self.header));
        match self.scan((warp, None), Way::Forward, |entry| entry.cycles.end > cycle, is_it)? {
            None => self.next_in_warp(warp, None, Way::Back, &Goal::Any),
            found => Ok(found),
        }
    }

    /// The instruction that any warp of the same workgroup issued just after, or just before.
    pub fn next_in_time(&self, from: Position, way: Way) -> Result<Option<Position>> {
        let now = (self.step(from)?.time.cycle(), from);
        let mut nearest = Vec::new();
        for warp in self.workgroup(self.warps[from.warp].workgroup) {
            let key = |step: &Step, (chunk, offset): (usize, usize)| {
                (step.time.cycle(), Position { warp, step: self.first_step(chunk) + offset as u64 })
            };
            let found = self.scan(
                (warp, None),
                way,
                |entry| {
                    if way == Way::Forward { entry.cycles.end >= now.0 } else { entry.cycles.start <= now.0 }
                },
                |step, at| {
                    let is_beyond =
                        if way == Way::Forward { key(step, at) > now } else { key(step, at) < now };
                    Ok(is_beyond && step.is_instruction(&self.header))
                },
            )?;
            if let Some(at) = found {
                nearest.push((self.step(at)?.time.cycle(), at));
            }
        }
        let nearest = if way == Way::Forward { nearest.into_iter().min() } else { nearest.into_iter().max() };
        Ok(nearest.map(|(_, at)| at))
    }

    /// The step that a finding names, if it was recorded: the first flagged one, else the line's first with
    /// the lane. An access or an exchange is taken before the arithmetic around it.
    pub fn step_of(&self, place: Place) -> Result<Option<Position>> {
        self.first_at(place, &[Marks::FINDING, TELLING, Marks::empty()])
    }

    /// As [`Self::step_of`] for a related place, which may share its line with the flagged step.
    pub fn step_behind(&self, place: Place) -> Result<Option<Position>> {
        self.first_at(place, &[TELLING, Marks::empty()])
    }

    fn first_at(&self, place: Place, preferred: &[Marks]) -> Result<Option<Position>> {
        let Some(warp) = self.warp(place.workgroup, place.warp) else { return Ok(None) };
        let pcs = self.header.pcs(|op| op.site == place.site && !op.free);
        for &marks in preferred {
            let has = |found: Marks| marks.is_empty() || found.intersects(marks);
            let is_it = |step: &Step, _| {
                let has_lane =
                    has_lane(step.reached, place.lane as usize) || step.flags.contains(Flags::FINDING);
                Ok(has_lane
                    && pcs.binary_search(&step.pc).is_ok()
                    && has(Marks::of(step, self.header.op(step.pc))))
            };
            let may_hold = |entry: &Entry| has(entry.marks()) && entry.ran_any(&pcs);
            if let Some(found) = self.scan((warp, None), Way::Forward, may_hold, is_it)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// What `warp` mostly does in each of `count` stretches of `width` cycles from `start`.
    pub fn timeline(
        &self,
        warp: usize,
        start: u64,
        width: u64,
        count: usize,
    ) -> Result<Vec<Option<Activity>>> {
        let (mut bins, end) = (Bins::new(start, width, count), start + width * count as u64);
        for chunk in self.warps[warp].chunks.clone() {
            let entry = &self.index.entries[chunk];
            if entry.cycles.end <= start || entry.cycles.start >= end {
                continue;
            }
            // The index will do where its parts are much finer than what is asked for.
            if entry.cycles.end - entry.cycles.start <= width * STRIP as u64 / 2 {
                entry.stretches().for_each(|stretch| bins.add(stretch));
            } else {
                self.steps(chunk)?.list.iter().for_each(|step| bins.add_step(&step.time));
            }
        }
        Ok((0..count).map(|bin| bins.most(bin)).collect())
    }
}
