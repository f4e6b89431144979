//! The keys, in two columns where they fit.

use super::{Pane, Size};
use crate::app::App;
use crate::keys::{Binding, GROUPS};
use crate::row::Row;
use crate::theme::{BOLD, PLAIN, TITLE};

const KEYS_WIDTH: usize = 10;
const COLUMN_WIDTH: usize = 39;

fn rows(groups: &[(&str, &[Binding])]) -> Vec<Row> {
    let mut rows = Vec::new();
    for (title, bindings) in groups {
        rows.push(Row::of(title, TITLE));
        rows.extend(
            bindings.iter().map(|key| Row::of(key.keys, BOLD).padded_to(KEYS_WIDTH).with(key.does, PLAIN)),
        );
        rows.push(Row::default());
    }
    rows
}

pub fn help(app: &App, first: usize, size: Size) -> Pane {
    let (mut body, right) = (rows(&GROUPS[..2]), rows(&GROUPS[2..]));
    if size.width >= 2 * COLUMN_WIDTH {
        let mut right = right.into_iter();
        body = body
            .into_iter()
            .map(|left| left.padded_to(COLUMN_WIDTH + 1).then(right.next().unwrap_or_default()))
            .collect();
    } else {
        body.extend(right);
    }
    body.push(Row::of("Click a line, a lane, a pane's name or the timeline to go there.", PLAIN));
    body.push(Row::of("The wheel steps, scrolls the code, or zooms the timeline.", PLAIN));
    app.useful_help_row.set(body.len().saturating_sub(size.height));
    Pane { body, focus: first..first + size.height, ..Pane::default() }
}
