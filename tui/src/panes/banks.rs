//! An LDS access, pass by pass: which banks are busy, and for whom.

use lanesim_traces::{Access, Lanes, Pass, Role, has_lane};

use super::{Pane, Size};
use crate::app::{Action, App};
use crate::row::{Row, wrapped};
use crate::theme::{BAD, BOLD, CHOSEN, FAINT, INACTIVE, PLAIN, POINTER, RESULT};
use crate::{explain, words};

const LABEL_WIDTH: usize = 9;
/// For the list of lanes after a row of one column for each bank.
const LIST_WIDTH: usize = 12;

pub fn pane(app: &App, access: &Access, size: Size) -> Pane {
    let banks = app.header().machine.banks as usize;
    let passes = access.passes(banks as u32, app.op().role == Role::Atomic);
    let mut preface = wrapped(&explain::access(app, access), PLAIN, size.width);
    let word = access.offsets[app.lane] / 4;
    let place = if has_lane(access.lanes, app.lane) {
        format!(", in bank {}", word as usize % banks)
    } else {
        String::new()
    };
    preface.extend(wrapped(&(explain::lane(app) + &place), BOLD, size.width));

    // A cell names its lane where there is room. Else it is one column, and the lanes follow the row.
    let named = (app.header().lanes().max(banks) - 1).to_string().len() + 1;
    let room = size.width.saturating_sub(LABEL_WIDTH);
    let width = if banks * named <= room {
        named
    } else if 2 * banks + LIST_WIDTH <= room {
        2
    } else {
        1
    };
    let shown = banks.min(room.saturating_sub(if width == named { 0 } else { LIST_WIDTH }) / width).max(1);
    let first = word as usize % banks / shown * shown;
    let grid = Grid { app, banks: first..banks.min(first + shown), width, is_named: width == named };
    let head = vec![grid.numbers()];

    let chosen = passes.iter().position(|pass| has_lane(served(pass), app.lane));
    let body =
        passes.iter().enumerate().map(|(index, pass)| grid.row(index, pass, chosen == Some(index))).collect();
    let legend =
        format!("{}{INACTIVE} idle", if grid.is_named { "a bank's lane  * several  " } else { "■ busy  " });
    Pane { preface, head, body, focus: chosen.map_or(0..0, |pass| pass..pass + 1), legend }
}

fn served(pass: &Pass) -> Lanes {
    pass.iter().flatten().fold(0, |all, (_, lanes)| all | lanes)
}

struct Grid<'a> {
    app: &'a App,
    banks: std::ops::Range<usize>,
    width: usize,
    is_named: bool,
}

impl Grid<'_> {
    fn numbers(&self) -> Row {
        let mut row = Row::of(" bank", FAINT).padded_to(LABEL_WIDTH);
        for bank in self.banks.clone() {
            if self.is_named {
                row.cell(&bank.to_string(), self.width, FAINT.underlined(), None);
            } else if bank % 4 == 0 {
                let column = LABEL_WIDTH + (bank - self.banks.start + 1) * self.width - 1;
                row = row.padded_to(column).with(bank.to_string(), FAINT.underlined());
            }
        }
        row
    }

    fn row(&self, index: usize, pass: &Pass, is_chosen: bool) -> Row {
        let mark = Row::of(if is_chosen { POINTER } else { " " }, BOLD);
        let mut row = mark.with(format!("pass {}", index + 1), FAINT).padded_to(LABEL_WIDTH);
        let busy = if self.app.state.step.lds.conflicts > 0 { BAD } else { RESULT };
        for bank in &pass[self.banks.clone()] {
            let Some((_, lanes)) = *bank else {
                row.cell(INACTIVE, self.width, FAINT, None);
                continue;
            };
            let first = lanes.trailing_zeros() as usize;
            let text = match (self.is_named, lanes.count_ones()) {
                (true, 1) => first.to_string(),
                (true, _) => "*".to_owned(),
                (false, _) => "■".to_owned(),
            };
            row.cell(
                &text,
                self.width,
                if has_lane(lanes, self.app.lane) { CHOSEN } else { busy },
                Some(Action::Lane(first)),
            );
        }
        let list = format!("  {}", words::lanes(served(pass)));
        if self.is_named && served(pass).count_ones() as usize <= pass.iter().flatten().count() {
            row
        } else {
            row.with(list, PLAIN)
        }
    }
}
