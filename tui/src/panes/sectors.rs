//! A global access, sector by sector: which words are wanted, and which only come along.

use lanesim_traces::{Access, has_lane};
use unicode_width::UnicodeWidthStr;

use super::{Pane, Size};
use crate::app::{Action, App};
use crate::row::{Row, wrapped};
use crate::theme::{BOLD, CHOSEN, FAINT, INACTIVE, PLAIN, POINTER, RESULT};
use crate::{explain, words};

const GAP: usize = 3;
const MAX_LABEL_WIDTH: usize = 24;

pub fn pane(app: &App, access: &Access, size: Size) -> Pane {
    let (header, sector_bytes) = (app.header(), app.header().machine.sector_bytes);
    let mut preface = wrapped(&explain::access(app, access), PLAIN, size.width);
    preface.extend(wrapped(&explain::lane(app), BOLD, size.width));

    let sectors = access.sectors(sector_bytes);
    let labels: Vec<String> =
        sectors.iter().map(|sector| words::element(header, access.memory, sector.offset)).collect();
    let label_width = 1 + labels.iter().map(|label| label.width()).max().unwrap_or(0).min(MAX_LABEL_WIDTH);
    let (words, named) =
        ((sector_bytes.div_ceil(4) as usize).min(size.width), (header.lanes() - 1).to_string().len() + 1);
    let is_named = label_width + words * named <= size.width;
    let width = if is_named { named } else { 1 };
    let stride = label_width + words * width + GAP;
    let columns = ((size.width + GAP) / stride).max(1);

    let (mut body, mut focus) = (vec![Row::default(); sectors.len().div_ceil(columns)], 0..0);
    for (index, (sector, label)) in sectors.iter().zip(labels).enumerate() {
        let (line, start) = (index / columns, index % columns * stride);
        let is_chosen = sector.words.values().any(|&lanes| has_lane(lanes, app.lane));
        if is_chosen {
            focus = line..line + 1;
        }
        let mut row = std::mem::take(&mut body[line])
            .padded_to(start)
            .with(if is_chosen { POINTER } else { " " }, BOLD);
        row = row.with(label, FAINT).padded_to(start + label_width);
        for word in 0..words as u32 {
            let Some(&lanes) = sector.words.get(&word) else {
                row.cell(INACTIVE, width, FAINT, None);
                continue;
            };
            let first = lanes.trailing_zeros() as usize;
            let text = if is_named && lanes.count_ones() == 1 { first.to_string() } else { "*".to_owned() };
            row.cell(
                &text,
                width,
                if has_lane(lanes, app.lane) { CHOSEN } else { RESULT },
                Some(Action::Lane(first)),
            );
        }
        body[line] = row;
    }
    Pane {
        preface,
        head: Vec::new(),
        body,
        focus,
        legend: format!("a word's lane  * several  {INACTIVE} wasted"),
    }
}
