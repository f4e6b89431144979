//! One line of a pane. All text reaches the screen through it, and it lets no escape code pass.

use ratatui::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::app::Action;
use crate::theme::PLAIN;

#[derive(Clone, Default)]
pub struct Row {
    pub pieces: Vec<Piece>,
    width: usize,
}

#[derive(Clone)]
pub struct Piece {
    pub text: String,
    pub style: Style,
    pub click: Option<Action>,
}

/// Whether `c` could move the cursor, start an escape code or reorder a line.
fn is_unsafe(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}') || c.is_control()
}

impl Row {
    pub fn of(text: impl AsRef<str>, style: Style) -> Self {
        Self::default().with(text, style)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn with(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.push(text, style, None);
        self
    }

    pub fn push(&mut self, text: impl AsRef<str>, style: Style, click: Option<Action>) {
        let text = text.as_ref().replace('\t', "    ").replace(is_unsafe, "\u{fffd}");
        self.width += text.width();
        self.pieces.push(Piece { text, style, click });
    }

    /// Adds `text` at the right of a cell of `width` columns.
    pub fn cell(&mut self, text: &str, width: usize, style: Style, click: Option<Action>) {
        self.push(" ".repeat(width.saturating_sub(text.width())), PLAIN, click);
        self.push(text, style, click);
    }

    pub fn padded_to(self, column: usize) -> Self {
        let padding = " ".repeat(column.saturating_sub(self.width));
        self.with(padding, PLAIN)
    }

    pub fn then(mut self, other: Row) -> Self {
        self.width += other.width;
        self.pieces.extend(other.pieces);
        self
    }

    /// Makes all of it answer a click.
    pub fn leading_to(mut self, action: Action) -> Self {
        self.pieces.iter_mut().for_each(|piece| piece.click = Some(action));
        self
    }
}

/// `text` in lines of at most `width` columns. A longer word gets a line to itself.
pub fn wrapped(text: &str, style: Style, width: usize) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for word in text.split_whitespace() {
        match rows.last_mut().filter(|row| row.width + word.width() < width) {
            Some(row) => row.push(format!(" {word}"), style, None),
            None => rows.push(Row::of(word, style)),
        }
    }
    rows
}
