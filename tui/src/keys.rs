//! The one table of keys. The help is made from it.

use lanesim_traces::Marks;
use lanesim_traces::Way::{Back, Forward};
use ratatui::crossterm::event::KeyCode::{self, *};

use crate::app::{Action, Prompt, Tab};

pub struct Binding {
    /// As the help spells them.
    pub keys: &'static str,
    pub does: &'static str,
    actions: &'static [(KeyCode, Action)],
}

macro_rules! bind {
    ($keys:literal, $does:literal, $($($code:expr),+ => $action:expr);*) => {
        Binding { keys: $keys, does: $does, actions: &[$($(($code, $action),)+)*] }
    };
}

macro_rules! jump {
    ($keys:literal, $does:literal, $next:literal, $last:literal, $marks:ident) => {
        bind!($keys, $does, Char($next) => Action::Mark(Forward, Marks::$marks); Char($last) => Action::Mark(Back, Marks::$marks))
    };
}

pub const GROUPS: [(&str, &[Binding]); 4] = [
    (
        "step",
        &[
            bind!("↓ ↑ j k", "an instruction", Down, Char('j'), Char(' ') => Action::Step(Forward); Up, Char('k') => Action::Step(Back)),
            bind!("J K", "a source line", Char('J') => Action::StepLine(Forward); Char('K') => Action::StepLine(Back)),
            bind!(". ,", "in time, through all warps", Char('.') => Action::StepTime(Forward); Char(',') => Action::StepTime(Back)),
            bind!("→ ← l h", "a lane", Right, Char('l') => Action::MoveLane(1); Left, Char('h') => Action::MoveLane(-1)),
            bind!("L H", "eight lanes", Char('L') => Action::MoveLane(8); Char('H') => Action::MoveLane(-8)),
            bind!("w W", "a warp", Char('w') => Action::MoveWarp(Forward); Char('W') => Action::MoveWarp(Back)),
            bind!("] [", "a workgroup", Char(']') => Action::MoveWorkgroup(Forward); Char('[') => Action::MoveWorkgroup(Back)),
            bind!("G g", "to the warp's end, its start", Char('G'), End => Action::Edge(Forward); Char('g'), Home => Action::Edge(Back)),
        ],
    ),
    (
        "jump to the next, or the last",
        &[
            jump!("x X", "cross-lane instruction", 'x', 'X', CROSS_LANE),
            jump!("a A", "memory access", 'a', 'A', ACCESS),
            jump!("c C", "bank conflict", 'c', 'C', CONFLICT),
            jump!("d D", "divergent branch", 'd', 'D', DIVERGENCE),
            jump!("b B", "barrier", 'b', 'B', BARRIER),
            bind!("e E", "finding, or its other side", Char('e') => Action::NextFinding(Forward); Char('E') => Action::NextFinding(Back)),
            bind!("n N", "match of the search", Char('n') => Action::Search(Forward); Char('N') => Action::Search(Back)),
        ],
    ),
    (
        "go to",
        &[
            bind!("/text", "source or code with the text", Char('/') => Action::Ask(Prompt::Search)),
            bind!(":line 12", "or cycle, warp, group, lane", Char(':') => Action::Ask(Prompt::Command)),
            bind!("t", "the hottest instruction", Char('t') => Action::Hottest),
            bind!("o", "where the value came from", Char('o') => Action::Show(Tab::Origin)),
            bind!("u", "where you jumped from", Char('u'), Backspace => Action::Return),
        ],
    ),
    (
        "show",
        &[
            bind!("1-6 Tab", "a pane",
            Tab => Action::NextTab(Forward); BackTab => Action::NextTab(Back);
            Char('1') => Action::Show(Tab::Lanes); Char('2') => Action::Show(Tab::Detail); Char('3') => Action::Show(Tab::Paths);
            Char('4') => Action::Show(Tab::Timeline); Char('5') => Action::Show(Tab::Origin); Char('6') => Action::Show(Tab::Findings)),
            bind!("z", "that pane alone", Char('z') => Action::Enlarge),
            bind!("f", "integers, floats or hex", Char('f') => Action::NextFormat),
            bind!("m", "another measure of heat", Char('m') => Action::NextHeat),
            bind!("+ -", "less or more of the timeline", Char('+'), Char('=') => Action::Zoom(Forward); Char('-') => Action::Zoom(Back)),
            bind!("PgDn PgUp", "more of the code", PageDown => Action::Scroll(5); PageUp => Action::Scroll(-5)),
            bind!("? Esc", "this help, or no longer", Char('?') => Action::Help; Esc => Action::Close; Enter => Action::Accept),
            bind!("q", "quit", Char('q') => Action::Quit),
        ],
    ),
];

pub fn action(code: KeyCode) -> Option<Action> {
    let mut actions = GROUPS.iter().flat_map(|(_, bindings)| *bindings).flat_map(|binding| binding.actions);
    actions.find(|(bound, _)| *bound == code).map(|(_, action)| *action)
}

pub fn with_control(code: KeyCode) -> Option<Action> {
    match code {
        Char('c') => Some(Action::Quit),
        Char('o') => Some(Action::Return),
        Char('d' | 'f') => action(PageDown),
        Char('u' | 'b') => action(PageUp),
        _ => None,
    }
}
