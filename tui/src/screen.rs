//! Lays the panes out for the size of the terminal, and notes what the mouse can reach.

use lanesim_traces::Way;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use unicode_width::UnicodeWidthStr;

use crate::app::{Action, App, Mode, Tab};
use crate::panes::{self, Detail, Pane, Size, bars, code};
use crate::row::{Row, wrapped};
use crate::theme::{CHOSEN, FAINT, PLAIN, TITLE};

const SMALLEST: (u16, u16) = (40, 12);
/// From this size on, the lanes and the timeline have places of their own.
const LARGE: (u16, u16) = (120, 40);

/// What the wheel does over a pane: down, then up.
type Wheel = [Action; 2];
const STEPS: Wheel = [Action::Step(Way::Forward), Action::Step(Way::Back)];
const SCROLLS: Wheel = [Action::Scroll(1), Action::Scroll(-1)];
const ZOOMS: Wheel = [Action::Zoom(Way::Back), Action::Zoom(Way::Forward)];

#[derive(Default)]
pub struct Targets {
    clicks: Vec<(Rect, Action)>,
    wheels: Vec<(Rect, Wheel)>,
}

impl Targets {
    pub fn click(&self, at: Position) -> Option<Action> {
        self.clicks.iter().find(|(area, _)| area.contains(at)).map(|(_, action)| *action)
    }

    pub fn wheel(&self, at: Position) -> Option<Wheel> {
        self.wheels.iter().find(|(area, _)| area.contains(at)).map(|(_, wheel)| *wheel)
    }
}

pub struct Screen<'a> {
    app: &'a App,
    buffer: &'a mut Buffer,
    targets: Targets,
}

impl<'a> Screen<'a> {
    pub fn draw(app: &'a App, buffer: &'a mut Buffer) -> Targets {
        let area = buffer.area;
        let mut screen = Screen { app, buffer, targets: Targets::default() };
        if area.width < SMALLEST.0 || area.height < SMALLEST.1 {
            let text = format!("The viewer needs {} columns and {} rows. q quits.", SMALLEST.0, SMALLEST.1);
            screen.rows(area, &wrapped(&text, PLAIN, area.width.into()));
            return screen.targets;
        }
        let (title, rest) = split_rows(area, 1);
        let (middle, status) = split_rows(rest, rest.height - 1);
        screen.rows(title, &[bars::title(app, area.width.into())]);
        screen.rows(status, &[bars::status(app, area.width.into())]);
        match app.mode {
            Mode::Help(first) => {
                screen.pane(middle, heading("keys"), STEPS, |size| panes::help(app, first, size))
            }
            _ if app.enlarged => screen.tabs(middle, &Tab::ALL, app.tab),
            _ if area.width >= LARGE.0 && area.height >= LARGE.1 => screen.large(middle),
            _ => {
                let (top, bottom) = split_rows(middle, (middle.height * 3 / 10).max(4));
                screen.code(top);
                screen.tabs(bottom, &Tab::ALL, app.tab);
            }
        }
        screen.targets
    }

    fn large(&mut self, area: Rect) {
        let app = self.app;
        let (top, rest) = split_rows(area, area.height * 27 / 100);
        let (middle, bottom) = split_rows(rest, area.height * 45 / 100);
        self.code(top);
        self.tabs(middle, &[Tab::Lanes], Tab::Lanes);
        let tab = match app.tab {
            Tab::Lanes | Tab::Timeline | Tab::Detail if Detail::of(app).is_some() => Tab::Detail,
            Tab::Lanes | Tab::Timeline | Tab::Detail => Tab::Paths,
            tab => tab,
        };
        let (left, right) = self.split_columns(bottom, bottom.width * 55 / 100);
        self.tabs(left, &[Tab::Detail, Tab::Paths, Tab::Origin, Tab::Findings], tab);
        self.tabs(right, &[Tab::Timeline], Tab::Timeline);
    }

    fn code(&mut self, area: Rect) {
        let app = self.app;
        let (left, right) =
            self.split_columns(area, area.width * if area.width < LARGE.0 { 45 } else { 55 } / 100);
        self.pane(left, heading(&code::source_title(app)), SCROLLS, |size| code::source(app, size));
        self.pane(right, heading(&code::code_title(app)), SCROLLS, |size| code::code(app, size));
    }

    fn tabs(&mut self, area: Rect, tabs: &[Tab], shown: Tab) {
        let (app, mut names) = (self.app, Row::default());
        for &tab in tabs {
            let name = format!("{} {}", tab as usize + 1, panes::name(app, tab));
            let (text, style) = match tab == shown {
                true if tabs.len() > 1 => (format!("[{name}]"), TITLE.patch(CHOSEN)),
                true => (format!(" {name} "), TITLE),
                false if area.width < 70 && tabs.len() > 4 => (format!(" {} ", tab as usize + 1), FAINT),
                false => (format!(" {name} "), FAINT),
            };
            names.push(text, style, Some(Action::Show(tab)));
        }
        self.pane(area, names, if shown == Tab::Timeline { ZOOMS } else { STEPS }, |size| {
            let pane = panes::pane(app, shown, size);
            if tabs.contains(&Tab::Lanes) { pane } else { Pane { preface: Vec::new(), ..pane } }
        });
    }

    /// A rule with the title, then the head, and as much of the body as fits around its focus.
    fn pane(&mut self, area: Rect, title: Row, wheel: Wheel, make: impl FnOnce(Size) -> Pane) {
        let (rule, inside) = split_rows(area, 1);
        let (width, height) = (usize::from(inside.width), usize::from(inside.height));
        let Pane { preface, head, body, focus, legend } = make(Size { width, height });
        let mut head = [preface, head].concat();
        // The head gives way until the focus has room, from its first sentence on.
        let wanted = head.len() + focus.len().min(height.saturating_sub(2));
        head.drain(..wanted.saturating_sub(height).min(head.len()));
        let room = height.saturating_sub(head.len());
        let first = panes::top(&focus, body.len(), room);
        let more = hidden_rows(first, body.len().saturating_sub(first + room));
        head.extend(body.into_iter().skip(first).take(room));

        let left = Row::of("─", FAINT).then(title);
        let legend = Row::of(if legend.is_empty() { legend } else { format!(" {legend} ") }, FAINT);
        let right = if left.width() + legend.width() + more.width() < width {
            legend.then(more)
        } else {
            if head.len() < height {
                head.resize(height - 1, Row::default());
                head.push(Row::default().padded_to(width.saturating_sub(legend.width())).then(legend));
            }
            more
        };
        let line = "─".repeat(width.saturating_sub(left.width() + right.width()));
        self.rows(rule, &[left.with(line, FAINT).then(right)]);
        self.rows(inside, &head);
        self.targets.wheels.push((area, wheel));
    }

    /// With a line between the two.
    fn split_columns(&mut self, area: Rect, width: u16) -> (Rect, Rect) {
        for y in area.top()..area.bottom() {
            self.buffer.set_string(area.x + width, y, if y == area.y { "┬" } else { "│" }, FAINT);
        }
        (Rect { width, ..area }, Rect { x: area.x + width + 1, width: area.width - width - 1, ..area })
    }

    fn rows(&mut self, area: Rect, rows: &[Row]) {
        for (y, row) in (area.top()..area.bottom()).zip(rows) {
            let (mut x, mut wanted) = (area.x, 0);
            for piece in &row.pieces {
                let (end, _) =
                    self.buffer.set_stringn(x, y, &piece.text, (area.right() - x).into(), piece.style);
                self.targets.clicks.extend(piece.click.map(|action| (Rect::new(x, y, end - x, 1), action)));
                let width = piece.text.trim_end().width();
                wanted = if width == 0 { wanted } else { usize::from(x) + width };
                x = end;
            }
            if wanted > area.right().into() && area.width > 0 {
                self.buffer.set_string(area.right() - 1, y, "…", FAINT);
            }
        }
    }
}

fn heading(text: &str) -> Row {
    Row::of(format!(" {text} "), TITLE)
}

/// Such as `↑3 ↓12`.
fn hidden_rows(above: usize, below: usize) -> Row {
    let counts = [("↑", above), ("↓", below)].into_iter().filter(|(_, count)| *count > 0);
    Row::of(String::from_iter(counts.map(|(arrow, count)| format!(" {arrow}{count} "))), PLAIN)
}

fn split_rows(area: Rect, height: u16) -> (Rect, Rect) {
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}
