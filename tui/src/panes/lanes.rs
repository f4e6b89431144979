//! Every lane's part in the current instruction, in bands of as many lanes as fit.

use std::ops::Range;

use lanesim_traces::Flags;
use unicode_width::UnicodeWidthStr;

use super::table::{Cells, Line, NO_SOURCE, Table, chosen_source};
use super::{Pane, Size, bar};
use crate::app::{Action, App};
use crate::numbers::Format;
use crate::row::{Row, wrapped};
use crate::theme::{BAD, BOLD, CHOSEN, FAINT, INACTIVE, PADDED, PLAIN, RESULT, ROUTE, UNDEFINED};
use crate::{explain, words};

/// Room for `112-127`, and the most that a label may take.
const LABEL_WIDTHS: (usize, usize) = (7, 12);
/// Room for the mark of the chosen lane and its number.
const MIN_CELL_WIDTH: usize = 4;

const SIGNS: [(&str, &str); 7] = [
    (INACTIVE, "inactive"),
    (UNDEFINED, "undefined"),
    (PADDED, "padding"),
    (NO_SOURCE, "no source"),
    ("off", "guard fails"),
    ("all", "whole wave"),
    ("bad", "refused"),
];

struct Grid<'a> {
    app: &'a App,
    table: Table,
    label_width: usize,
    cell_width: usize,
}

pub fn pane(app: &App, size: Size) -> Pane {
    let table = Table::of(app);
    let label_width =
        table.cells().map(|line| line.label.width()).max().unwrap_or(0).clamp(LABEL_WIDTHS.0, LABEL_WIDTHS.1);
    let widest = table.cells().flat_map(|line| &line.cells).map(|(text, _)| text.width() + 1).max();
    let cell_width = widest.unwrap_or(0).max(MIN_CELL_WIDTH);
    let count = table.cells().next().map_or(0, |line| line.cells.len());
    // Bands of a power of two line up with the rows and quads of the hardware.
    let room = (size.width.saturating_sub(label_width) / cell_width).max(1);
    let band = if count <= room { count } else { 1 << room.ilog2() };
    let roomy = (size.width.saturating_sub(label_width) / band).clamp(cell_width, cell_width + 1);
    let grid = Grid { app, table, label_width, cell_width: roomy };

    let mut pane = Pane { head: head(app, size), legend: legend(app, &grid.table), ..Pane::default() };
    let bands: Vec<Range<usize>> =
        (0..count).step_by(band).map(|first| first..count.min(first + band)).collect();
    // As many bands as fit are open: all, or the chosen lane's and its source's, or the first of those.
    let source = chosen_source(app).map_or(app.lane, |(lane, _)| lane);
    let rows = |open: &dyn Fn(&Range<usize>) -> bool| {
        bands.iter().map(|lanes| if open(lanes) { grid.band(lanes.clone()).len() } else { 1 }).sum::<usize>()
    };
    let is_wired = |lanes: &Range<usize>| lanes.contains(&app.lane) || lanes.contains(&source);
    let [all_fit, both_fit] =
        [rows(&|_| true), rows(&is_wired)].map(|rows| pane.head.len() + rows <= size.height);
    for lanes in bands {
        let (start, is_chosen) = (pane.body.len(), lanes.contains(&app.lane));
        let is_open = all_fit || is_chosen || both_fit && is_wired(&lanes);
        pane.body.extend(if is_open { grid.band(lanes) } else { vec![grid.folded(lanes)] });
        if is_chosen {
            pane.focus = start..pane.body.len();
        }
    }
    pane
}

fn head(app: &App, size: Size) -> Vec<Row> {
    let mut rows = Vec::new();
    if app.state.step.flags.contains(Flags::FINDING) {
        let own = app.places().find(|(_, part, place)| part.is_none() && place.site == app.op().site);
        rows.extend(own.iter().flat_map(|(finding, ..)| {
            wrapped(&format!("{}: {}", finding.kind, finding.message), BAD, size.width)
        }));
    }
    rows.extend(explain::warp(app).iter().flat_map(|text| wrapped(text, PLAIN, size.width)));
    rows.extend(wrapped(&explain::lane(app), BOLD, size.width));
    if let Some(set) = explain::gathered(app) {
        let (start, end) = (Row::of("made of ", FAINT), format!(" {}", words::lanes(set)));
        let room = size.width.saturating_sub(start.width() + end.width());
        rows.push(start.then(bar(app, set, RESULT, room)).with(end, BOLD));
    }
    rows
}

fn legend(app: &App, table: &Table) -> String {
    let is_used = |sign: &str| table.cells().flat_map(|line| &line.cells).any(|(text, _)| text == sign);
    let signs =
        SIGNS.iter().filter(|(sign, _)| is_used(sign)).map(|(sign, meaning)| format!("{sign} {meaning}"));
    let format = (app.format != Format::Typed).then(|| app.format.name().to_owned());
    Vec::from_iter(format.into_iter().chain(signs)).join("  ")
}

impl Grid<'_> {
    fn label(&self, text: &str) -> Row {
        let mut text: String = text.chars().take(self.label_width).collect();
        while text.width() > self.label_width {
            text.pop();
        }
        Row::of(text, FAINT).padded_to(self.label_width)
    }

    fn band(&self, lanes: Range<usize>) -> Vec<Row> {
        let mut numbers = self.label("lane");
        for lane in lanes.clone() {
            let (mark, style) =
                if lane == self.app.lane { ("▾", CHOSEN) } else { ("", FAINT.underlined()) };
            numbers.cell(&format!("{mark}{lane}"), self.cell_width, style, Some(Action::Lane(lane)));
        }
        let row = |line: &Line| match line {
            Line::Cells(cells) => Some(self.row(&cells.label, cells, lanes.clone())),
            Line::Wire(source) => self.wire(*source, &lanes),
        };
        [numbers].into_iter().chain(self.table.lines.iter().filter_map(row)).collect()
    }

    /// A band as its main line alone.
    fn folded(&self, lanes: Range<usize>) -> Row {
        match &self.table.lines[self.table.main] {
            Line::Cells(cells) => self.row(&format!("{}-{}", lanes.start, lanes.end - 1), cells, lanes),
            Line::Wire(_) => Row::default(),
        }
    }

    fn row(&self, label: &str, line: &Cells, lanes: Range<usize>) -> Row {
        let mut row = self.label(label);
        for (lane, (text, style)) in lanes.clone().zip(&line.cells[lanes]) {
            let style = if lane == self.app.lane { style.reversed() } else { *style };
            row.cell(text, self.cell_width, style, Some(Action::Lane(lane)));
        }
        row
    }

    /// From under the source's value to over the reader's, running off the edge towards another band.
    fn wire(&self, source: usize, lanes: &Range<usize>) -> Option<Row> {
        let reader = self.app.lane;
        if !lanes.contains(&source) && !lanes.contains(&reader) {
            return None;
        }
        let column = |lane: usize| match lane.checked_sub(lanes.start) {
            Some(place) if place < lanes.len() => (place + 1) * self.cell_width - 1,
            Some(_) => lanes.len() * self.cell_width,
            None => 0,
        };
        let end = |lane: usize, corner| if lanes.contains(&lane) { corner } else { "┄" };
        let (left, right) = (column(source.min(reader)), column(source.max(reader)));
        let middle = "─".repeat((right - left).saturating_sub(1));
        let wire = match source.cmp(&reader) {
            std::cmp::Ordering::Less => format!("{}{middle}{}", end(source, "╰"), end(reader, "╮")),
            std::cmp::Ordering::Equal => "│".to_owned(),
            std::cmp::Ordering::Greater => format!("{}{middle}{}", end(reader, "╭"), end(source, "╯")),
        };
        Some(Row::default().padded_to(self.label_width + left).with(wire, ROUTE))
    }
}
