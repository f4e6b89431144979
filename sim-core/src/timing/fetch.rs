//! A core's instruction cache, which starts cold and is filled a line ahead of the warps.

use lanesim_configs::Target;

use super::costs::Cost;

pub const LINE_INSTRUCTIONS: u32 = 8;

#[derive(Clone, Copy, Default)]
struct Line {
    /// It is gone once the cache has fetched this many lines in all.
    expires: u64,
    arrives: u64,
}

pub struct InstructionCache {
    lines: Vec<Line>,
    fetched: u64,
    capacity: u64,
    line_cycles: u64,
    last_arrival: u64,
}

impl InstructionCache {
    pub fn new(target: &Target, costs: &[Cost]) -> Self {
        Self {
            lines: vec![Line::default(); costs.last().map_or(0, |last| last.code_line as usize + 1)],
            fetched: 0,
            capacity: target.fetch.instructions.div_ceil(LINE_INSTRUCTIONS).into(),
            line_cycles: (target.fetch.miss_cycles * f64::from(LINE_INSTRUCTIONS)) as u64,
            last_arrival: 0,
        }
    }

    /// The cycle at which a line that a warp wants `now` is there.
    #[inline(always)]
    pub fn line(&mut self, number: u32, now: u64) -> u64 {
        let line = &mut self.lines[number as usize];
        if line.expires <= self.fetched {
            self.last_arrival = now.max(self.last_arrival + self.line_cycles);
            self.fetched += 1;
            *line = Line { expires: self.fetched + self.capacity, arrives: self.last_arrival };
        }
        if self.line_cycles == 0 { 0 } else { line.arrives }
    }
}
