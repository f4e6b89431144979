//! The source and the code that runs, each with its heat.

use lanesim_traces::{Pc, RunKind, Site};
use ratatui::style::Style;

use super::{Pane, Size, top};
use crate::app::{Action, App};
use crate::row::Row;
use crate::theme::{self, BOLD, CHOSEN, FAINT, PLAIN, POINTER};
use crate::words;

pub fn source_title(app: &App) -> String {
    words::file_name(app.header(), app.op().site.file).to_owned()
}

pub fn code_title(app: &App) -> String {
    match app.header().kind {
        RunKind::Checked => "as imported".to_owned(),
        RunKind::Timed | RunKind::Untimed => format!("lowered for {}", app.header().machine.name),
    }
}

pub fn source(app: &App, size: Size) -> Pane {
    let here = app.op().site;
    let lines = &app.sources[here.file as usize];
    if lines.is_empty() {
        return Pane::saying(
            &format!("The trace has no text for this file. This is line {}.", here.line),
            size,
        );
    }
    let shown = window(app, (here.line as usize).saturating_sub(1), lines.len(), size);
    let indent = |line: &String| line.find(|c| c != ' ');
    let common = lines[shown.clone()].iter().filter_map(indent).min().unwrap_or(0);
    let digits = lines.len().to_string().len();
    let row = |index: usize| {
        let site = Site { line: index as u32 + 1, ..here };
        let number = format!("{:>digits$} ", site.line);
        let text = lines[index].get(common..).unwrap_or_default();
        let heat = app.heat.lines.get(&site).copied().unwrap_or(0);
        entry(app, heat, site == here, Row::of(number, FAINT), (text, PLAIN)).leading_to(Action::Line(site))
    };
    let legend = format!("heat: {}", app.heat.name);
    Pane { body: shown.map(row).collect(), legend, ..Pane::default() }
}

pub fn code(app: &App, size: Size) -> Pane {
    let (ops, here) = (&app.header().ops, app.state.step.pc);
    // An instruction, or one of the labels over it.
    let mut entries: Vec<(Pc, Option<&str>)> = Vec::new();
    for (op, pc) in ops.iter().zip(0..) {
        entries.extend(op.labels.iter().map(|label| (pc, Some(label.as_str()))));
        entries.extend((!op.text.is_empty()).then_some((pc, None)));
    }
    let row = |&(pc, label): &(Pc, Option<&str>)| match (label, app.header().op(pc)) {
        (Some(label), _) => Row::default().padded_to(4).with(format!("{label}:"), FAINT),
        (None, op) => {
            let style = if op.site == app.op().site && !op.free { PLAIN } else { FAINT };
            entry(app, app.heat.ops[pc as usize], pc == here, Row::default(), (&op.text, style))
                .leading_to(Action::Op(pc))
        }
    };
    let focus = entries.iter().position(|entry| *entry == (here, None)).unwrap_or(0);
    Pane {
        body: entries[window(app, focus, entries.len(), size)].iter().map(row).collect(),
        ..Pane::default()
    }
}

fn window(app: &App, focus: usize, count: usize, size: Size) -> std::ops::Range<usize> {
    let focus = focus.saturating_add_signed(app.scroll);
    let first = top(&(focus..focus + 1), count, size.height);
    first..count.min(first + size.height)
}

fn entry(app: &App, heat: u64, is_current: bool, margin: Row, (text, style): (&str, Style)) -> Row {
    let share = if heat == 0 { String::new() } else { words::percent(heat, app.heat.total) };
    let row = Row::of(format!("{share:>4}"), theme::heat(heat as f64 / app.heat.total as f64));
    let row = row.with(if is_current { POINTER } else { " " }, BOLD).then(margin);
    let code = text.trim_start();
    row.with(&text[..text.len() - code.len()], PLAIN).with(code, if is_current { CHOSEN } else { style })
}
