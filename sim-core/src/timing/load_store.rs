//! A core's load-store unit, through which its LDS accesses, L1 accesses and shuffles all queue.

use lanesim_configs::Target;
use lanesim_isa::semantics::lanes::{LaneMask, lanes_of};
use lanesim_isa::{Space, Sync};

use super::memory::{Far, Moment, Near, Request};
use crate::counters::traffic::{flatten, pieces};
use crate::counters::{Profiler, sectors};
use crate::exec::{Active, Observer, Touch};
use crate::memory::Memory;
use crate::program::Pc;
use crate::{Activity, Direction, Finding};

pub struct LoadStoreUnit {
    /// The cycle from which it can take the next instruction.
    pub free: u64,
    pub lds_cycles: u64,
    pub l1_cycles: u64,
    pub near: Near,
}

impl LoadStoreUnit {
    pub fn new(target: &Target) -> Self {
        Self { free: 0, lds_cycles: 0, l1_cycles: 0, near: Near::new(&target.memory) }
    }

    /// Takes `passes` turns at the banks, and gives the cycle of the last.
    pub fn use_banks(&mut self, now: u64, passes: u32) -> u64 {
        self.lds_cycles += u64::from(passes);
        self.occupy(now, passes)
    }

    fn use_l1(&mut self, now: u64, cycles: u32) -> u64 {
        self.l1_cycles += u64::from(cycles);
        self.occupy(now, cycles)
    }

    fn occupy(&mut self, now: u64, cycles: u32) -> u64 {
        self.free = self.free.max(now) + u64::from(cycles.max(1));
        self.free - 1
    }
}

/// All that the cores share, and working space.
pub struct Shared<'a> {
    pub target: &'a Target,
    pub profiler: Profiler<'a>,
    pub far: Far<'a>,
    /// The cycle by which every store so far has landed.
    pub drained: u64,
    offsets: Vec<u32>,
    sectors: Vec<u32>,
}

impl<'a> Shared<'a> {
    pub fn new(target: &'a Target, profiler: Profiler<'a>) -> Self {
        Self {
            target,
            profiler,
            far: Far::new(&target.memory),
            drained: 0,
            offsets: Vec::new(),
            sectors: Vec::new(),
        }
    }
}

/// Watches one warp instruction, and times the accesses that it makes.
pub struct Issue<'i, 'a> {
    pub shared: &'i mut Shared<'a>,
    pub unit: &'i mut LoadStoreUnit,
    pub at: Moment,
    /// When its slowest access completes, and what that went to.
    pub completes: Option<(u64, Activity)>,
}

impl Issue<'_, '_> {
    fn shared_access(&mut self, touch: &Touch, passes: Option<u32>) -> u64 {
        let passes = passes.unwrap_or_else(|| self.shared.profiler.meter.measure(touch).units);
        let Target { lanes, lds, .. } = self.shared.target;
        // A store's addresses and data share the way in.
        let bytes = lanes * (touch.access.bytes() + if touch.direction == Direction::Load { 0 } else { 4 });
        let at_port = bytes.checked_div(lds.port_bytes_per_cycle).unwrap_or(0);
        self.unit.use_banks(self.at.now, passes.max(at_port)) + u64::from(lds.latency_cycles)
    }

    /// Private and constant memory are taken to hit in the L1.
    fn cached_access(&mut self, touch: &Touch) -> u64 {
        let l1 = &self.shared.target.memory.l1;
        let threads = if touch.memory == Memory::Private { touch.active.threads } else { 1 };
        let cycles = (threads * touch.access.bytes()).div_ceil(l1.bytes_per_cycle);
        self.unit.use_l1(self.at.now, cycles) + u64::from(l1.latency_cycles)
    }

    fn global_access(&mut self, touch: &Touch, buffer: usize) -> u64 {
        let Shared { target, far, drained, offsets, sectors, .. } = &mut *self.shared;
        let (config, lanes) = (&target.memory, target.lanes as usize);
        let (sector_shift, line_shift) = (config.sector_bytes.ilog2(), config.line_sectors.ilog2());
        let active = touch.active.mask.warp(0, lanes);
        let (size, starts) = pieces(touch.access);
        let mut completes = 0;
        for start in starts {
            flatten(touch, start, lanes, offsets);
            sectors::units(sector_shift, offsets, active, sectors);
            let lines = sectors.chunk_by(|a, b| a >> line_shift == b >> line_shift);
            let cycles = (touch.active.threads * size)
                .div_ceil(config.l1.bytes_per_cycle)
                .max(lines.clone().count() as u32);
            let at = Moment { now: self.unit.use_l1(self.at.now, cycles), ..self.at };
            for line in lines {
                let number = line[0] >> line_shift;
                let request = Request {
                    line: (buffer as u64 + 1) << 32 | u64::from(number),
                    sectors: line.iter().map(|sector| 1 << (sector % config.line_sectors)).sum(),
                };
                let near = &mut self.unit.near;
                completes = completes.max(match touch.direction {
                    Direction::Load if touch.access.sync == Sync::Plain && !touch.access.uncached => {
                        near.load(far, at, request)
                    }
                    Direction::Load => far.load(&mut near.link, at, request),
                    Direction::Store => far.store(&mut near.link, at, request),
                    Direction::Atomic => {
                        let in_line = |offset: u32| offset >> (sector_shift + line_shift) == number;
                        far.atomic(&mut near.link, at, request, most_on_one_address(offsets, active, in_line))
                    }
                });
            }
        }
        if touch.direction != Direction::Load {
            *drained = completes.max(*drained);
        }
        completes
    }
}

fn most_on_one_address(offsets: &[u32], active: LaneMask, counts: impl Fn(u32) -> bool) -> u32 {
    let counted = lanes_of(active).map(|lane| offsets[lane]).filter(|&offset| counts(offset));
    let mut sorted: smallvec::SmallVec<[u32; 64]> = counted.collect();
    sorted.sort_unstable();
    sorted.chunk_by(u32::eq).map(<[u32]>::len).max().unwrap_or(0) as u32
}

impl Observer for Issue<'_, '_> {
    #[inline(always)]
    fn executed(&mut self, pc: Pc, active: &Active) {
        self.shared.profiler.executed(pc, active);
    }

    fn diverged(&mut self, pc: Pc, warps: u32) {
        self.shared.profiler.diverged(pc, warps);
    }

    fn touched(&mut self, touch: &Touch) {
        let traffic = self.shared.profiler.count(touch);
        let completes = match touch.memory {
            Memory::Shared => {
                (self.shared_access(touch, traffic.map(|traffic| traffic.units)), Activity::Lds)
            }
            Memory::Buffer(index) if touch.access.space != Space::Constant => {
                (self.global_access(touch, index), Activity::Memory)
            }
            Memory::Buffer(_) | Memory::Private => (self.cached_access(touch), Activity::Memory),
        };
        self.completes = self.completes.filter(|earlier| earlier.0 > completes.0).or(Some(completes));
    }

    fn breached(&mut self, finding: Finding) {
        self.shared.profiler.breached(finding);
    }
}
