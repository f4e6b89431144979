//! Each pane turns the app into rows of text, for a given size.

mod banks;
pub mod bars;
pub mod code;
mod findings;
mod help;
mod lanes;
mod origin;
mod paths;
mod route;
mod sectors;
mod table;
mod timeline;

pub use help::help;
use lanesim_traces::{Access, Lanes, Memory, has_lane};

use crate::app::{Action, App, Tab};
use crate::row::{Row, wrapped};
use crate::theme::FAINT;

#[derive(Clone, Copy)]
pub struct Size {
    pub width: usize,
    pub height: usize,
}

#[derive(Default)]
pub struct Pane {
    /// What the lanes pane says too. It is left out where that is on the screen.
    pub preface: Vec<Row>,
    /// It stays in place while the body scrolls.
    pub head: Vec<Row>,
    pub body: Vec<Row>,
    /// The rows of the body that are kept in view.
    pub focus: std::ops::Range<usize>,
    /// The key to its signs, for the rule under or over it.
    pub legend: String,
}

impl Pane {
    fn saying(text: &str, size: Size) -> Self {
        Self { head: wrapped(text, FAINT, size.width), ..Self::default() }
    }
}

/// What the instruction has to show beyond its lanes.
pub enum Detail<'a> {
    Route,
    Banks(&'a Access),
    Sectors(&'a Access),
}

impl<'a> Detail<'a> {
    pub fn of(app: &'a App) -> Option<Self> {
        let accesses = || app.state.accesses.iter().filter(|access| access.memory != Memory::Private);
        match accesses().find(|access| has_lane(access.lanes, app.lane)).or(accesses().next()) {
            Some(access) if access.memory == Memory::Shared => Some(Detail::Banks(access)),
            Some(access) => Some(Detail::Sectors(access)),
            None => (!app.state.route.is_empty()).then_some(Detail::Route),
        }
    }
}

pub fn name(app: &App, tab: Tab) -> &'static str {
    match (tab, Detail::of(app)) {
        (Tab::Lanes, _) => "lanes",
        (Tab::Detail, Some(Detail::Banks(_))) => "banks",
        (Tab::Detail, Some(Detail::Sectors(_))) => "sectors",
        (Tab::Detail, _) => "route",
        (Tab::Paths, _) => "paths",
        (Tab::Timeline, _) => "timeline",
        (Tab::Origin, _) => "origin",
        (Tab::Findings, _) => "findings",
    }
}

pub fn pane(app: &App, tab: Tab, size: Size) -> Pane {
    let pane = match (tab, Detail::of(app)) {
        (Tab::Lanes, _) => Ok(lanes::pane(app, size)),
        (Tab::Detail, Some(Detail::Route)) => Ok(route::pane(app, size)),
        (Tab::Detail, Some(Detail::Banks(access))) => Ok(banks::pane(app, access, size)),
        (Tab::Detail, Some(Detail::Sectors(access))) => Ok(sectors::pane(app, access, size)),
        (Tab::Detail, None) => Ok(Pane::saying(
            "This pane shows the route of a cross-lane instruction, and the banks or sectors of an access. \
             Press x or a for the next of those.",
            size,
        )),
        (Tab::Paths, _) => Ok(paths::pane(app, size)),
        (Tab::Timeline, _) => timeline::pane(app, size),
        (Tab::Origin, _) => origin::pane(app, size),
        (Tab::Findings, _) => Ok(findings::pane(app, size)),
    };
    pane.unwrap_or_else(|error| Pane::saying(&format!("Cannot read this part: {error}."), size))
}

/// A set of lanes as a bar of at most `room` columns: one or two lanes to each, and wider if they fit.
fn bar(app: &App, set: Lanes, style: ratatui::style::Style, room: usize) -> Row {
    let (count, mut row) = (app.header().lanes(), Row::default());
    let (share, width) = (count.div_ceil(room.max(1)), (room / count).clamp(1, 2));
    for first in (0..count).step_by(share) {
        let half = |lanes: std::ops::Range<usize>| lanes.into_iter().any(|lane| has_lane(set, lane));
        let (sign, style) =
            match (half(first..first + share.div_ceil(2)), half(first + share / 2..first + share)) {
                (true, true) => ("█", style),
                (true, false) => ("▌", style),
                (false, true) => ("▐", style),
                (false, false) => (crate::theme::INACTIVE, FAINT),
            };
        row.push(sign.repeat(width), style, Some(Action::Lane(first)));
    }
    row
}

/// The first of `count` rows to show, so that `height` of them have `focus` in their middle.
pub fn top(focus: &std::ops::Range<usize>, count: usize, height: usize) -> usize {
    let above = height.saturating_sub(focus.len()) / 2;
    focus.start.saturating_sub(above).min(count.saturating_sub(height))
}
