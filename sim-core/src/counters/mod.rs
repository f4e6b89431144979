//! Counts what a run does, operation by operation.

pub mod banks;
pub mod patterns;
pub mod sectors;
pub mod traffic;

use std::collections::BTreeMap;

use lanesim_configs::Target;
use lanesim_isa::{CollectiveId, Site, Space};
use patterns::Patterns;
use traffic::{Meter, Traffic};

use crate::exec::{Active, Machine, Observer, Parted, Touch};
use crate::finding::Findings;
use crate::memory::Memory;
use crate::program::{Pc, Program};
use crate::{CollectiveCounts, Counters, Direction, Finding};

/// The sums of some workgroups. Adding them up gives the same whatever the order.
pub struct Tally {
    /// Kept apart from the rest, as every instruction adds to them: warps, and threads.
    executions: Vec<[u64; 2]>,
    pub ops: Vec<Counters>,
    findings: Findings,
}

impl Tally {
    pub fn new(program: &Program) -> Self {
        let count = program.ops.len();
        Self {
            executions: vec![[0; 2]; count],
            ops: vec![Counters::default(); count],
            findings: Findings::default(),
        }
    }

    pub fn add(&mut self, other: Tally) {
        let executions = self.executions.as_flattened_mut().iter_mut().zip(other.executions.as_flattened());
        executions.for_each(|(sum, count)| *sum += count);
        self.ops.iter_mut().zip(&other.ops).for_each(|(sum, counters)| *sum += counters);
        other.findings.into_vec().into_iter().for_each(|finding| self.findings.record(finding));
    }

    pub fn runs(&self, pc: Pc) -> u64 {
        self.executions[pc][0]
    }

    #[inline]
    pub fn add_traffic(&mut self, touch: &Touch, traffic: Traffic) {
        let sums = &mut self.ops[touch.pc];
        let (units, conflicts, bytes) = match (touch.memory, touch.direction) {
            _ if !is_counted(touch) => return,
            (Memory::Shared, Direction::Load) => {
                (&mut sums.lds_load_passes, Some(&mut sums.lds_load_conflicts), &mut sums.lds_bytes_loaded)
            }
            (Memory::Shared, _) => {
                (&mut sums.lds_store_passes, Some(&mut sums.lds_store_conflicts), &mut sums.lds_bytes_stored)
            }
            (_, Direction::Load) => (&mut sums.global_load_sectors, None, &mut sums.global_bytes_loaded),
            _ => (&mut sums.global_store_sectors, None, &mut sums.global_bytes_stored),
        };
        *units += u64::from(traffic.units);
        *bytes += u64::from(touch.active.threads * touch.access.bytes());
        if let Some(conflicts) = conflicts {
            *conflicts += u64::from(traffic.conflicts);
        }
    }

    pub fn collectives(&self, program: &Program) -> BTreeMap<CollectiveId, CollectiveCounts> {
        let mut collectives = BTreeMap::<_, CollectiveCounts>::new();
        for ((op, counters), &[warps, _]) in program.ops.iter().zip(&self.ops).zip(&self.executions) {
            if let Some(id) = op.collective.filter(|_| warps > 0) {
                let sums = collectives.entry(id).or_default();
                sums.runs = sums.runs.max(warps);
                sums.warp_instructions += warps * u64::from(op.weight());
                sums.warp_cycles += counters.warp_cycles.iter().sum::<u64>();
            }
        }
        collectives
    }

    pub fn into_lines(self, program: &Program) -> (BTreeMap<Site, Counters>, Vec<Finding>) {
        let mut lines = BTreeMap::<Site, Counters>::new();
        for ((op, mut counters), [warps, threads]) in program.ops.iter().zip(self.ops).zip(self.executions) {
            let each = u64::from(op.weight());
            (counters.warp_instructions, counters.thread_instructions) = (warps * each, threads * each);
            if op.code.is_branch() {
                counters.branches = warps;
            }
            if counters != Counters::default() {
                *lines.entry(op.site).or_default() += &counters;
            }
        }
        (lines, self.findings.into_vec())
    }
}

/// The observer that fills a [`Tally`].
pub struct Profiler<'a> {
    pub tally: Tally,
    meter: Meter<'a>,
    patterns: Patterns<Traffic>,
    /// If warps are split, how many subgroups each has, and their size.
    split: Option<(u32, usize)>,
}

impl<'a> Profiler<'a> {
    pub fn new(machine: &Machine, target: &'a Target) -> Self {
        let size = target.subgroup_size();
        Self {
            tally: Tally::new(machine.program),
            meter: Meter::new(target),
            patterns: Patterns::new(machine),
            split: (size < target.lanes).then(|| (target.lanes / size, size as usize)),
        }
    }

    #[cold]
    fn count_idle(&mut self, pc: Pc, active: &Active, (count, size): (u32, usize)) {
        self.tally.ops[pc].idle_subgroups +=
            u64::from(active.warps * count) - active.each_warp(size).count() as u64;
    }
}

/// Whether the report counts its passes or sectors.
pub fn is_counted(touch: &Touch) -> bool {
    touch.direction != Direction::Atomic
        && touch.memory != Memory::Private
        && touch.access.space != Space::Constant
}

impl Observer for Profiler<'_> {
    #[inline(always)]
    fn executed(&mut self, pc: Pc, active: &Active) {
        let [warps, threads] = &mut self.tally.executions[pc];
        *warps += u64::from(active.warps);
        *threads += u64::from(active.threads);
        if let Some(split) = self.split {
            self.count_idle(pc, active, split);
        }
    }

    #[inline(always)]
    fn diverged(&mut self, pc: Pc, warps: &Parted) {
        self.tally.ops[pc].divergent_branches += u64::from(warps.count);
    }

    fn touched(&mut self, touch: &Touch) {
        if is_counted(touch) {
            let unit = self.meter.unit_bytes(touch.memory);
            let traffic =
                self.patterns.recall(touch, unit, |traffic| *traffic = self.meter.measure(touch, |_| ()));
            self.tally.add_traffic(touch, *traffic);
        }
    }

    fn breached(&mut self, finding: Finding) {
        self.tally.findings.record(finding);
    }
}
