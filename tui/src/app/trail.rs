//! The way back from a value: one main line, with its other inputs as side lines that can be opened.

use std::collections::BTreeSet;

use lanesim_traces::{Link, Origin, Result, Trace};

/// The most steps that one opening looks at, in search of a line that reaches a global load.
const BUDGET: usize = 48;

#[derive(Default)]
pub struct Trail {
    pub stops: Vec<Stop>,
    pub chosen: usize,
}

pub struct Stop {
    pub origin: Origin,
    /// How many side lines deep it is.
    pub depth: usize,
    /// It starts a side line.
    pub is_side: bool,
    /// Its own inputs are not listed yet.
    pub is_closed: bool,
}

/// A step, and its inputs. The main one is first.
type Line = Vec<(Link, Vec<Origin>)>;

impl Trail {
    pub fn from(trace: &Trace, link: Link) -> Result<Self> {
        let first = Stop { origin: Origin::Step(link), depth: 0, is_side: false, is_closed: true };
        let mut trail = Self { stops: vec![first], chosen: 0 };
        trail.open(trace).map(|()| trail)
    }

    pub fn link(&self) -> Option<Link> {
        if let Origin::Step(link) = self.stops.get(self.chosen)?.origin { Some(link) } else { None }
    }

    pub fn choose(&mut self, row: usize) {
        self.chosen = row.min(self.stops.len() - 1);
    }

    /// Lists the line behind the chosen stop.
    pub fn open(&mut self, trace: &Trace) -> Result<()> {
        let Some(link) = self.link().filter(|_| self.stops[self.chosen].is_closed) else { return Ok(()) };
        let (line, depth) = (main_line(trace, link)?, self.stops[self.chosen].depth);
        let (last, mut stops) = (line.len() - 1, Vec::new());
        for (index, (_, inputs)) in line.into_iter().enumerate() {
            let stop = |origin: Origin, is_side: bool| Stop {
                is_closed: matches!(origin, Origin::Step(_)) && (is_side || index == last),
                origin,
                depth: depth + usize::from(is_side),
                is_side,
            };
            let mut inputs = inputs.into_iter();
            let main = inputs.next().map(|origin| stop(origin, false));
            let sides = inputs.filter(|origin| !matches!(origin, Origin::Constant(_)));
            stops.extend(sides.map(|origin| stop(origin, true)).chain(main));
        }
        self.stops[self.chosen].is_closed = false;
        self.stops.splice(self.chosen + 1..self.chosen + 1, stops);
        Ok(())
    }

    /// Folds the side line that the chosen stop is on.
    pub fn close(&mut self) {
        let depth = self.stops[self.chosen].depth;
        let starts_it = |stop: &Stop| stop.is_side && stop.depth == depth;
        let Some(head) = self.stops[..=self.chosen].iter().rposition(starts_it) else { return };
        let count =
            self.stops[head + 1..].iter().take_while(|stop| stop.depth >= depth && !starts_it(stop)).count();
        self.stops.drain(head + 1..=head + count);
        self.stops[head].is_closed = matches!(self.stops[head].origin, Origin::Step(_));
        self.chosen = head;
    }
}

/// Searches depth first, through the latest input first. Failing a global load, it takes the first dead end.
fn main_line(trace: &Trace, start: Link) -> Result<Line> {
    let mut line = vec![(start, ranked_inputs(trace, start)?)];
    let (mut first_try, mut seen) = (None, BTreeSet::new());
    while let Some((_, inputs)) = line.last_mut().filter(|_| seen.len() < BUDGET) {
        if matches!(inputs.first(), Some(Origin::Global(..))) {
            return Ok(line);
        }
        let untried = inputs.iter().enumerate().find_map(|(index, origin)| match *origin {
            Origin::Step(link) if seen.insert((link.at, link.lane, link.element)) => Some((index, link)),
            _ => None,
        });
        match untried {
            Some((index, link)) => {
                inputs[..=index].rotate_right(1);
                line.push((link, ranked_inputs(trace, link)?));
            }
            None => {
                first_try.get_or_insert_with(|| line.clone());
                line.pop();
            }
        }
    }
    Ok(first_try.unwrap_or(line))
}

fn ranked_inputs(trace: &Trace, link: Link) -> Result<Vec<Origin>> {
    let mut inputs = trace.origins(link)?;
    inputs.dedup();
    inputs.sort_by_key(|origin| match origin {
        Origin::Global(..) => (0, 0),
        Origin::Step(input) if input.lane != link.lane || input.at.warp != link.at.warp => (1, 0),
        Origin::Step(input) => (2, u64::MAX - input.at.step),
        Origin::Constant(_) => (4, 0),
        _ => (3, 0),
    });
    Ok(inputs)
}
