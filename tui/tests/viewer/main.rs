//! The viewer without a terminal, on the frozen traces of `traces/tests/samples`.

mod moves;
mod panes;

use std::io::Cursor;

use lanesim_traces::Trace;
use lanesim_tui::{Colours, Viewer};
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

const SMALL: (u16, u16) = (80, 24);
const LARGE: (u16, u16) = (160, 48);

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../traces/tests/samples/{name}.trace", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

struct Session {
    viewer: Viewer,
    size: (u16, u16),
}

impl Session {
    fn of(bytes: Vec<u8>, size: (u16, u16)) -> Option<Self> {
        let viewer = Viewer::new(Trace::read(Cursor::new(bytes)).ok()?, Colours::On).ok()??;
        Some(Self { viewer, size })
    }

    fn open(name: &str, size: (u16, u16)) -> Self {
        Self::of(sample(name), size).unwrap()
    }

    /// A newline is Enter, and `^` is Escape. The screen is drawn after each key, as in a terminal.
    fn press(&mut self, keys: &str) -> String {
        let mut screen = self.screen();
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '^' => KeyCode::Esc,
                _ => KeyCode::Char(key),
            };
            self.viewer.handle(&Event::Key(code.into()));
            screen = self.screen();
        }
        screen
    }

    /// Uses the mouse on the first place where `text` is.
    #[track_caller]
    fn point(&mut self, kind: MouseEventKind, text: &str) -> String {
        let screen = self.screen();
        let place = |(line, row): (&str, u16)| Some((line[..line.find(text)?].chars().count() as u16, row));
        let (column, row) =
            screen.lines().zip(0..).find_map(place).unwrap_or_else(|| panic!("no {text} in\n{screen}"));
        self.viewer.handle(&Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self.screen()
    }

    fn screen(&mut self) -> String {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.viewer.draw(&mut buffer);
        let rows = buffer.content.chunks(usize::from(self.size.0).max(1));
        rows.map(|row| String::from_iter(row.iter().map(|cell| cell.symbol())).trim_end().to_owned() + "\n")
            .collect()
    }
}
