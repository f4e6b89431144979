//! All that a user can ask for.

use lanesim_traces::{Marks, Pc, Site, Way};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Step(Way),
    StepLine(Way),
    StepTime(Way),
    Edge(Way),
    MoveLane(isize),
    MoveWarp(Way),
    MoveWorkgroup(Way),

    Mark(Way, Marks),
    NextFinding(Way),
    Search(Way),
    Hottest,
    Return,

    Lane(usize),
    Line(Site),
    Op(Pc),
    /// One of the trace's warps, at a cycle.
    Moment(usize, u64),
    /// An entry of [`App::places`](super::App::places).
    Place(usize),
    /// A row of the trail.
    Link(usize),

    Show(Tab),
    NextTab(Way),
    Enlarge,
    NextFormat,
    NextHeat,
    Zoom(Way),
    Scroll(isize),
    Ask(Prompt),
    Help,
    Accept,
    Close,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Lanes,
    /// The route, the banks or the sectors, whichever the instruction has.
    Detail,
    Paths,
    Timeline,
    Origin,
    Findings,
}

impl Tab {
    pub const ALL: [Tab; 6] =
        [Tab::Lanes, Tab::Detail, Tab::Paths, Tab::Timeline, Tab::Origin, Tab::Findings];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prompt {
    Search,
    Command,
}
