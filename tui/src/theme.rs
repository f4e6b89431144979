//! Styles and signs. A colour only ever repeats what a sign or a word says.

use ratatui::style::{Color, Modifier, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().add_modifier(Modifier::DIM);
pub const CHOSEN: Style = Style::new().add_modifier(Modifier::REVERSED);
pub const TITLE: Style = BOLD.fg(Color::Blue);
pub const RESULT: Style = BOLD.fg(Color::Green);
/// The lane that the chosen one reads, and the way between them.
pub const ROUTE: Style = BOLD.fg(Color::Cyan);
pub const WARM: Style = Style::new().fg(Color::Yellow);
pub const BAD: Style = BOLD.fg(Color::Red);

pub const INACTIVE: &str = "·";
pub const UNDEFINED: &str = "?";
pub const PADDED: &str = "~";
pub const POINTER: &str = "▸";

const ACTIVITIES: [(&str, char, Color); 9] = [
    ("issue", '█', Color::Green),
    ("queue", '░', Color::Green),
    ("arithmetic", '+', Color::Yellow),
    ("branch", '^', Color::LightMagenta),
    ("cross-lane", 'x', Color::Cyan),
    ("LDS", '=', Color::Magenta),
    ("memory", '~', Color::Blue),
    ("barrier", '#', Color::Red),
    ("fetch", ':', Color::Gray),
];

/// A trace may name activities that this build has never heard of.
pub fn activity(name: &str) -> (char, Style) {
    let known = ACTIVITIES.iter().find(|(known, ..)| *known == name);
    known.map_or((name.chars().next().unwrap_or('?'), PLAIN), |&(_, sign, colour)| (sign, PLAIN.fg(colour)))
}

/// For a share of all the heat, from 0 to 1.
pub fn heat(share: f64) -> Style {
    match share {
        0.2.. => BAD,
        0.05.. => WARM,
        _ => FAINT,
    }
}
