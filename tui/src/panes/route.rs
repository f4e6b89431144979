//! Which lane reads which, for all lanes at once.

use lanesim_traces::has_lane;

use super::table::{NO_SOURCE, absent, chosen_source, source};
use super::{Pane, Size};
use crate::app::{Action, App};
use crate::explain;
use crate::row::{Row, wrapped};
use crate::theme::{BOLD, CHOSEN, FAINT, INACTIVE, PLAIN, POINTER, ROUTE};

pub fn pane(app: &App, size: Size) -> Pane {
    let count = app.header().lanes();
    let digits = (count - 1).to_string().len();
    let width = 2 * digits + 3;
    let columns = 1 << (size.width / width).max(1).ilog2();
    let mut preface = wrapped(&explain::pattern(app), PLAIN, size.width);
    preface.extend(wrapped(&explain::lane(app), BOLD, size.width));
    let head = wrapped(&explain::readers(app), BOLD, size.width);

    let mut body = vec![Row::default(); count.div_ceil(columns)];
    for lane in 0..count {
        let is_written = has_lane(app.state.step.written(), lane);
        let (from, style) = if is_written { source(app, lane) } else { absent(app, lane) };
        let (mark, own, style) = match chosen_source(app) {
            _ if lane == app.lane => (POINTER, CHOSEN, CHOSEN),
            Some((source, _)) if source == lane => (" ", ROUTE.underlined(), style),
            _ => (" ", FAINT, style),
        };
        let (row, click) = (&mut body[lane / columns], Some(Action::Lane(lane)));
        row.cell(mark, 2 + digits - lane.to_string().len(), BOLD, click);
        row.push(format!("{lane}←"), own, click);
        row.push(format!("{from:<digits$}"), style, click);
    }
    let legend = format!("reader←source  {NO_SOURCE} none  {INACTIVE} inactive");
    Pane { preface, head, body, focus: app.lane / columns..app.lane / columns + 1, legend }
}
