//! The trail from a value back to where it came from, latest first.

use lanesim_traces::{Link, Memory, Origin, Register, Result};

use super::{Pane, Size, top};
use crate::app::{Action, App, Stop};
use crate::row::Row;
use crate::theme::{BAD, BOLD, CHOSEN, FAINT, PLAIN, POINTER, RESULT, ROUTE};
use crate::words;

/// Deeper side lines are indented no further.
const MAX_DEPTH: usize = 6;

pub fn pane(app: &App, size: Size) -> Result<Pane> {
    let trail = &app.trail;
    let height = size.height.saturating_sub(1);
    let first = top(&(trail.chosen..trail.chosen + 1), trail.stops.len(), height);
    let shown = &trail.stops[first..trail.stops.len().min(first + height)];
    let rows: Vec<Vec<Row>> =
        shown.iter().zip(first..).map(|(stop, index)| cells(app, stop, index)).collect::<Result<_>>()?;
    let titles = [" value", "warp", "lane", "line", "made by"].map(|title| Row::of(title, FAINT)).to_vec();

    // The last cell of a row runs on as far as it likes.
    let width = |column: usize| {
        let cells = rows.iter().chain([&titles]).filter(|row| column + 1 < row.len());
        cells.map(|row| row[column].width()).max().unwrap_or(0) + 1
    };
    let joined = |cells: &Vec<Row>| {
        cells.iter().enumerate().fold(Row::default(), |row, (column, cell)| {
            let end = row.width() + width(column);
            row.then(cell.clone()).padded_to(end)
        })
    };
    let body = rows.iter().zip(first..).map(|(cells, index)| joined(cells).leading_to(Action::Link(index)));
    let legend = format!("{} of {}", trail.chosen + 1, trail.stops.len());
    Ok(Pane { head: vec![joined(&titles)], body: body.collect(), legend, ..Pane::default() })
}

fn cells(app: &App, stop: &Stop, index: usize) -> Result<Vec<Row>> {
    let (header, is_chosen) = (app.header(), index == app.trail.chosen);
    let rails = "│ ".repeat(stop.depth.min(MAX_DEPTH) - usize::from(stop.is_side));
    let fork = match (stop.is_side, stop.is_closed) {
        (true, true) => "├+",
        (true, false) => "├─",
        (false, true) => "+",
        (false, false) => "",
    };
    let start = Row::of(if is_chosen { POINTER } else { " " }, BOLD).with(rails + fork, FAINT);
    let (text, style) = match &stop.origin {
        &Origin::Step(link) => return step(app, link, start, stop, is_chosen),
        Origin::Constant(operand) if operand.name.is_empty() => {
            let [low, high] = operand
                .halves
                .map(|half| if let Register::Constant(word) = half { u64::from(word) } else { 0 });
            (format!("the constant {}", app.format.spelt(header, low | high << 32, operand.ty)), PLAIN)
        }
        Origin::Constant(operand) => (format!("{}, which the launch gives", operand.name), PLAIN),
        &Origin::Global(memory, byte) => {
            (format!("{}, in global memory", words::element(header, memory, byte)), RESULT)
        }
        &Origin::Unwritten(memory, byte) => {
            let whose = if memory == Memory::Shared { "warp" } else { "instruction" };
            (format!("{}, which no recorded {whose} had written", words::element(header, memory, byte)), BAD)
        }
        Origin::Undefined => ("an undefined value".to_owned(), BAD),
        Origin::Unrecorded => ("something from before the trace, or too long ago".to_owned(), FAINT),
    };
    Ok(vec![start.with(text, if is_chosen { CHOSEN } else { style })])
}

fn step(app: &App, link: Link, start: Row, stop: &Stop, is_chosen: bool) -> Result<Vec<Row>> {
    let (header, op) = (app.header(), app.header().op(app.trace.step(link.at)?.pc));
    let value = app
        .trace
        .value(link)?
        .map_or(String::new(), |(operand, bits)| app.format.spelt(header, bits, operand.ty));
    let (strong, weak) = if stop.is_closed && stop.is_side { (FAINT, FAINT) } else { (BOLD, PLAIN) };
    Ok(vec![
        start.with(value, if is_chosen { CHOSEN } else { strong }),
        Row::of(format!("{:>4}", app.trace.warps[link.at.warp].number), weak),
        Row::of(format!("{:>4}", link.lane), if weak == FAINT { weak } else { ROUTE }),
        Row::of(format!("{:>4}", op.site.line), weak),
        Row::of(&op.text, weak),
    ])
}
