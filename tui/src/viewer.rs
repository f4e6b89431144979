//! The viewer as a whole: events in, and a screen out.

use lanesim_traces::{Result, Trace};
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;
use ratatui::style::Color;

use crate::app::{Action, App, Mode};
use crate::keys;
use crate::screen::{Screen, Targets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colours {
    On,
    Off,
}

pub struct Viewer {
    app: App,
    colours: Colours,
    /// Of the last screen.
    targets: Targets,
}

impl Viewer {
    /// Opens at the first finding, or else the first instruction. `None` if the trace has none.
    pub fn new(trace: Trace, colours: Colours) -> Result<Option<Self>> {
        Ok(App::new(trace)?.map(|app| Self { app, colours, targets: Targets::default() }))
    }

    pub fn has_quit(&self) -> bool {
        self.app.mode == Mode::Quit
    }

    pub fn handle(&mut self, event: &Event) {
        let action = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            _ => None,
        };
        if let Some(action) = action {
            self.app.apply(action);
        }
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.targets = Screen::draw(&self.app, buffer);
        if self.colours == Colours::Off {
            buffer.content.iter_mut().for_each(|cell| _ = cell.set_fg(Color::Reset).set_bg(Color::Reset));
        }
    }

    /// What the key asks for, unless a prompt takes it as text.
    fn press(&mut self, key: &KeyEvent) -> Option<Action> {
        match (&self.app.mode, key.code) {
            (_, code) if key.modifiers.contains(KeyModifiers::CONTROL) => keys::with_control(code),
            (Mode::Prompt(..), code) => {
                self.app.type_in(code);
                None
            }
            (Mode::Help(_), KeyCode::Char('q')) => Some(Action::Close),
            (_, code) => keys::action(code),
        }
    }

    fn point(&self, mouse: &MouseEvent) -> Option<Action> {
        let at = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.targets.click(at),
            MouseEventKind::ScrollDown => self.targets.wheel(at).map(|[down, _]| down),
            MouseEventKind::ScrollUp => self.targets.wheel(at).map(|[_, up]| up),
            _ => None,
        }
    }
}
