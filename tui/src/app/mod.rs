//! What the viewer is looking at, and what each action does to that.

mod action;
mod heat;
mod moves;
mod prompt;
mod trail;

use std::cell::Cell;

pub use action::{Action, Prompt, Tab};
use heat::{Heat, Measure};
use lanesim_traces::{
    Finding, Goal, Header, Link, Op, Place, Position, Result, Role, Source, State, Trace, Warp, Way,
    each_lane, has_lane,
};
pub use trail::{Stop, Trail};

use crate::numbers::Format;

/// Past this, even the longest run is down to one cycle a column.
const MAX_ZOOM: u32 = 52;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Browse,
    /// From that row on.
    Help(usize),
    Prompt(Prompt, String),
    Quit,
}

pub struct App {
    pub trace: Trace,
    /// The lines of each source file.
    pub sources: Vec<Vec<String>>,
    pub at: Position,
    pub state: State,
    /// Of the instruction, among its warp's.
    pub rank: u64,
    pub lane: usize,
    /// Until the user picks a lane, the viewer picks a telling one at each step.
    lane_is_picked: bool,
    /// Where each jump came from.
    history: Vec<(Position, usize)>,
    search: Option<(String, Goal)>,
    /// The entry of [`Self::places`] that was last gone to.
    pub place: Option<usize>,
    pub trail: Trail,

    pub mode: Mode,
    pub tab: Tab,
    pub enlarged: bool,
    pub format: Format,
    pub heat: Heat,
    /// How many times the timeline's stretch is halved.
    pub zoom: u32,
    /// The most halvings that made a difference on the last screen.
    pub useful_zoom: Cell<u32>,
    /// Likewise, the last row that the help could start from.
    pub useful_help_row: Cell<usize>,
    /// How far the code is scrolled from the instruction.
    pub scroll: isize,
    /// It lasts until the next action.
    pub message: Option<String>,
}

impl App {
    pub fn new(trace: Trace) -> Result<Option<Self>> {
        let firsts =
            (0..trace.warps.len()).map(|warp| trace.next_in_warp(warp, None, Way::Forward, &Goal::Any));
        let Some(at) = firsts.into_iter().find_map(Result::transpose).transpose()? else { return Ok(None) };
        let mut app = Self {
            sources: trace
                .header
                .files
                .iter()
                .map(|file| file.text.lines().map(str::to_owned).collect())
                .collect(),
            at,
            state: trace.state(at)?,
            rank: trace.rank(at)?,
            lane: 0,
            lane_is_picked: false,
            history: Vec::new(),
            search: None,
            place: None,
            trail: Trail::default(),
            mode: Mode::Browse,
            tab: Tab::Lanes,
            enlarged: false,
            format: Format::default(),
            heat: Heat::of(&trace, Measure::Cycles),
            zoom: 0,
            useful_zoom: MAX_ZOOM.into(),
            useful_help_row: usize::MAX.into(),
            scroll: 0,
            message: None,
            trace,
        };
        if app.places().next().is_some() {
            app.apply(Action::Place(0));
        }
        app.message = app.message.take().or(app.trace.notes().first().map(|note| note.to_string()));
        Ok(Some(app))
    }

    pub fn header(&self) -> &Header {
        &self.trace.header
    }

    pub fn op(&self) -> &Op {
        self.header().op(self.state.step.pc)
    }

    pub fn warp(&self) -> &Warp {
        &self.trace.warps[self.at.warp]
    }

    pub fn source_line(&self, op: &Op) -> Option<&str> {
        self.sources[op.site.file as usize].get((op.site.line as usize).checked_sub(1)?).map(String::as_str)
    }

    /// Each finding's own place, and then the related ones with their part in it.
    pub fn places(&self) -> impl Iterator<Item = (&Finding, Option<&str>, Place)> {
        self.trace.ending.iter().flat_map(|ending| &ending.findings).flat_map(|finding| {
            let related =
                finding.related.iter().map(move |(part, place)| (finding, Some(part.as_str()), *place));
            [(finding, None, finding.place)].into_iter().chain(related)
        })
    }

    pub fn apply(&mut self, action: Action) {
        self.message = None;
        match (&mut self.mode, action) {
            (Mode::Quit, _) | (_, Action::Quit) => self.mode = Mode::Quit,
            (Mode::Help(top), Action::Step(way)) => {
                *top = top.saturating_add_signed(sign(way)).min(self.useful_help_row.get())
            }
            (Mode::Help(_) | Mode::Prompt(..), _) => self.mode = Mode::Browse,
            (Mode::Browse, _) => self.attempt(|app| app.browse(action)),
        }
    }

    /// A damaged chunk leaves the viewer where it was.
    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = change(self) {
            self.say(format!("Cannot read that part: {error}."));
        }
    }

    fn browse(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Show(tab) => return self.show(tab),
            Action::NextTab(way) => {
                return self.show(Tab::ALL[turned(self.tab as usize, sign(way), Tab::ALL.len())]);
            }
            Action::Enlarge => self.enlarged = !self.enlarged,
            Action::NextFormat => {
                self.format = self.format.next();
                self.say(format!("Values are shown {}.", self.format.name()));
            }
            Action::NextHeat => self.heat = Heat::of(&self.trace, self.heat.measure.next()),
            Action::Zoom(way) => {
                let most = self.useful_zoom.get();
                self.zoom = self.zoom.min(most).saturating_add_signed(sign(way) as i32).min(most);
                self.tab = Tab::Timeline;
            }
            Action::Scroll(rows) => self.scroll += rows,
            Action::Ask(prompt) => self.mode = Mode::Prompt(prompt, String::new()),
            Action::Help => self.mode = Mode::Help(0),
            _ if self.tab == Tab::Origin && self.walk(action)? => {}
            Action::Close | Action::Accept => (self.tab, self.enlarged) = (Tab::Lanes, false),
            _ => {
                self.travel(action)?;
                if self.tab == Tab::Origin {
                    self.tab = Tab::Lanes;
                }
            }
        }
        Ok(())
    }

    fn show(&mut self, tab: Tab) -> Result<()> {
        if tab == Tab::Origin {
            self.trail = Trail::from(&self.trace, Link { at: self.at, lane: self.lane, element: 0 })?;
            self.history.push((self.at, self.lane));
        }
        self.tab = tab;
        Ok(())
    }

    /// Takes the actions that mean something else on the trail, and says whether this was one.
    fn walk(&mut self, action: Action) -> Result<bool> {
        let trail = &mut self.trail;
        match action {
            Action::Step(way) => trail.choose(trail.chosen.saturating_add_signed(sign(way))),
            Action::Link(row) => {
                trail.choose(row);
                trail.open(&self.trace)?;
            }
            Action::MoveLane(1..) => trail.open(&self.trace)?,
            Action::MoveLane(_) => trail.close(),
            Action::Close => {
                self.tab = Tab::Lanes;
                return self.travel(Action::Return).map(|()| true);
            }
            _ => return Ok(false),
        }
        if let Some(Link { at, lane, .. }) = self.trail.link() {
            self.go(at)?;
            self.pick_lane(lane);
        }
        Ok(true)
    }

    fn say(&mut self, message: impl Into<String>) {
        self.message = Some(message.into());
    }

    /// Stays where it is, and says why.
    fn decline(&mut self, why: impl Into<String>) -> Result<()> {
        self.say(why);
        Ok(())
    }

    fn go(&mut self, at: Position) -> Result<()> {
        (self.state, self.rank) = (self.trace.state(at)?, self.trace.rank(at)?);
        (self.at, self.scroll) = (at, 0);
        if !self.lane_is_picked {
            self.lane = self.telling_lane();
        }
        Ok(())
    }

    fn pick_lane(&mut self, lane: usize) {
        (self.lane, self.lane_is_picked) = (lane.min(self.header().lanes() - 1), true);
    }

    /// An active lane that has gathered the most. In a reduction that is one on the way to the answer.
    fn telling_lane(&self) -> usize {
        let (ran, result) = (self.state.step.ran, self.state.results.first());
        // A plain move gathers nothing new, so it is no reason to leave a lane that it serves.
        let is_move = matches!(self.op().role, Role::Exchange { fused: None, .. });
        if is_move
            && has_lane(ran, self.lane)
            && matches!(self.state.route.get(self.lane), Some(Source::Lane { .. }))
        {
            return self.lane;
        }
        let worth = |lane: usize| {
            let gathered = result.and_then(|result| result.gathered.as_ref()).map_or(0, |sets| sets[lane]);
            let is_defined = result.is_none_or(|result| !has_lane(result.undefined, lane));
            (is_defined, gathered.count_ones(), gathered & !(1 << lane) != 0)
        };
        let Some(best) = each_lane(ran).map(worth).max() else { return self.lane };
        let mut candidates = each_lane(ran).filter(|&lane| worth(lane) == best);
        if candidates.clone().any(|lane| lane == self.lane) {
            return self.lane;
        }
        // Values that lane 0 cannot gather flow towards the top.
        let flows_up = best.2 && !candidates.clone().any(|lane| lane == 0);
        if flows_up { candidates.last() } else { candidates.next() }.unwrap_or(self.lane)
    }
}

fn sign(way: Way) -> isize {
    if way == Way::Forward { 1 } else { -1 }
}

/// `by` places on from `from`, round a ring of `count`.
fn turned(from: usize, by: isize, count: usize) -> usize {
    (from as isize + by).rem_euclid(count as isize) as usize
}
