//! Each operation's and each line's share of a measure, over all that was recorded.

use std::collections::BTreeMap;

use lanesim_traces::{Counts, RunKind, Site, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Cycles,
    Divergence,
    Conflicts,
}

pub struct Heat {
    pub measure: Measure,
    pub name: &'static str,
    pub ops: Vec<u64>,
    pub lines: BTreeMap<Site, u64>,
    pub total: u64,
}

impl Measure {
    pub fn next(self) -> Measure {
        match self {
            Measure::Cycles => Measure::Divergence,
            Measure::Divergence => Measure::Conflicts,
            Measure::Conflicts => Measure::Cycles,
        }
    }

    fn of(self, counts: &Counts) -> u64 {
        match self {
            Measure::Cycles => counts.cycles.iter().copied().fold(0, u64::saturating_add),
            Measure::Divergence => counts.divergent_branches,
            Measure::Conflicts => counts.lds_conflicts,
        }
    }
}

impl Heat {
    pub fn of(trace: &Trace, measure: Measure) -> Self {
        let ops: Vec<u64> = trace.counts().iter().map(|counts| measure.of(counts)).collect();
        let mut lines = BTreeMap::<Site, u64>::new();
        for (op, &heat) in trace.header.ops.iter().zip(&ops) {
            let sum = lines.entry(op.site).or_default();
            *sum = sum.saturating_add(heat);
        }
        let name = match measure {
            Measure::Cycles if trace.header.kind == RunKind::Timed => "cycles",
            Measure::Cycles => "instructions",
            Measure::Divergence => "divergent branches",
            Measure::Conflicts => "bank conflicts",
        };
        Self { measure, name, total: measure.of(&trace.totals().all), ops, lines }
    }
}
