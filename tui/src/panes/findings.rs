//! The rules that the launch broke, and what the trace leaves out.

use lanesim_traces::RunKind;

use super::{Pane, Size};
use crate::app::{Action, App};
use crate::row::{Row, wrapped};
use crate::theme::{BAD, BOLD, CHOSEN, FAINT, PLAIN, POINTER};
use crate::words;

pub fn pane(app: &App, size: Size) -> Pane {
    let (mut pane, header) = (Pane::default(), app.header());
    let mut start = 0;
    for (index, (finding, part, place)) in app.places().enumerate() {
        if part.is_none() {
            start = pane.body.len();
            pane.body.push(Row::of(&finding.kind, BAD).with(format!(" [{}]", finding.rule), FAINT));
            pane.body.extend(wrapped(&finding.message, PLAIN, size.width));
        }
        let is_chosen = app.place == Some(index);
        let spot = format!("{}:{}", words::file_name(header, place.site.file), place.site.line);
        let row = Row::of(if is_chosen { POINTER } else { " " }, BOLD)
            .with(spot, if is_chosen { CHOSEN } else { BOLD });
        let who = format!(" workgroup {}, warp {}, lane {}", place.workgroup, place.warp, place.lane);
        let row = row.with(who, PLAIN).with(format!(": {}", part.unwrap_or(&finding.label)), FAINT);
        pane.body.push(row.leading_to(Action::Place(index)));
        if finding.related.last().is_none_or(|(_, last)| part.is_some() && *last == place) {
            pane.body.extend(wrapped(&format!("help: {}", finding.hint), FAINT, size.width));
        }
        if is_chosen {
            pane.focus = start..pane.body.len();
        }
    }
    if !pane.body.is_empty() {
        pane.legend = "e next place".to_owned();
    } else if app.trace.ending.is_some() {
        let text = match header.kind {
            RunKind::Checked => "The check found nothing.",
            _ => "The run found nothing. `lanesim check --trace` also looks for races and undefined values.",
        };
        pane.body = wrapped(text, PLAIN, size.width);
    }
    for note in app.trace.notes() {
        pane.body.push(Row::default());
        pane.body.extend(wrapped(note, FAINT, size.width));
    }
    pane
}
