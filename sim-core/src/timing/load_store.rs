//! A core's load-store unit, through which its LDS accesses, L1 accesses and shuffles all queue.

use lanesim_configs::Target;
use lanesim_isa::semantics::lanes::{LaneMask, lanes_of};
use lanesim_isa::{MAX_LANES, Space, Sync};

use super::costs::Manner;
use super::memory::{Far, Near, Request};
use super::port::Moment;
use crate::counters::traffic::{flatten, pieces};
use crate::counters::{Profiler, banks, sectors};
use crate::exec::{Active, Observer, Touch};
use crate::memory::Memory;
use crate::program::Pc;
use crate::{Activity, Direction, Finding};

pub struct LoadStoreUnit {
    /// The cycle from which it can take the next instruction.
    pub free: u64,
    pub lds_cycles: u64,
    pub l1_cycles: u64,
    /// When it has counted the last arrival at a barrier.
    pub barrier_counted: u64,
    pub near: Near,
}

impl LoadStoreUnit {
    pub fn new(near: Near) -> Self {
        Self { free: 0, lds_cycles: 0, l1_cycles: 0, barrier_counted: 0, near }
    }

    /// Takes `passes` turns at the banks, and gives the cycle of the first.
    pub fn use_banks(&mut self, now: u64, passes: u32) -> u64 {
        self.lds_cycles += u64::from(passes);
        self.occupy(now, passes)
    }

    fn use_l1(&mut self, now: u64, cycles: u32) -> u64 {
        self.l1_cycles += u64::from(cycles);
        self.occupy(now, cycles)
    }

    fn occupy(&mut self, now: u64, cycles: u32) -> u64 {
        let start = self.free.max(now);
        self.free = start + u64::from(cycles.max(1));
        start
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
    manner: Manner,
    /// When the unit is through with what was there before.
    pub queued_until: u64,
    /// When its slowest access completes, and what that went to.
    pub completes: Option<(u64, Activity)>,
    /// How much longer it takes, with the warp doing nothing else.
    pub stall_cycles: u32,
}

impl<'i, 'a> Issue<'i, 'a> {
    #[inline(always)]
    pub fn new(shared: &'i mut Shared<'a>, unit: &'i mut LoadStoreUnit, at: Moment, manner: Manner) -> Self {
        Self { queued_until: unit.free, shared, unit, at, manner, completes: None, stall_cycles: 0 }
    }

    /// Whether the lanes of an atomic are summed first, so that one of them can do it for all.
    fn is_combined(&self, touch: &Touch) -> bool {
        let is_integer = self.manner != Manner::FloatAtomic;
        self.shared.target.assembler.combines_atomics && is_integer && touch.offsets.is_scalar()
    }

    fn shared_access(&mut self, touch: &Touch, passes: Option<u32>) -> u64 {
        let Target { lanes, lds, assembler, .. } = self.shared.target;
        let mut passes = passes.unwrap_or_else(|| {
            let counts =
                assembler.combines_atomics && self.manner == Manner::Counting || self.is_combined(touch);
            let direction = if counts { Direction::Store } else { touch.direction };
            self.shared.profiler.meter.measure(&Touch { direction, ..*touch }).units
        });
        if self.manner == Manner::FloatAtomic && lds.float_atomic_cycles > 0 {
            // Each round of the loop lets one lane on a word through, with a load and a swap.
            self.stall_cycles = (passes * lds.float_atomic_cycles).saturating_sub(lds.latency_cycles);
            passes *= 3;
        }
        // A store's addresses and data share the way in.
        let bytes = lanes * (touch.access.bytes() + if touch.direction == Direction::Load { 0 } else { 4 });
        let cycles = passes.max(bytes.checked_div(lds.port_bytes_per_cycle).unwrap_or(0)).max(1);
        self.unit.use_banks(self.at.now, cycles)
            + u64::from((cycles - 1) * lds.pass_cycles + lds.latency_cycles)
    }

    /// Private and constant memory are taken to hit, and to serve one address at a time.
    fn cached_access(&mut self, touch: &Touch) -> u64 {
        let Shared { target, offsets, sectors, .. } = &mut *self.shared;
        let (config, lanes) = (&target.memory, target.lanes as usize);
        if touch.memory == Memory::Private {
            let cycles = (touch.active.threads * touch.access.bytes()).div_ceil(config.l1.bytes_per_cycle);
            return self.unit.use_l1(self.at.now, cycles) + u64::from(cycles - 1 + config.l1.latency_cycles);
        }
        flatten(touch, 0, lanes, offsets);
        sectors::units(0, offsets, touch.active.mask.warp(0, lanes), sectors);
        let replays = if config.constant_cycles == 0 { 0 } else { sectors.len() as u32 - 1 };
        let start = self.unit.use_l1(self.at.now, 1 + 2 * replays);
        start + u64::from(replays * config.constant_cycles + config.l1.latency_cycles)
    }

    fn global_access(&mut self, touch: &Touch, buffer: usize) -> u64 {
        let is_combined = self.is_combined(touch);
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
            let cycles = l1_cycles(
                target,
                size,
                &offsets[..lanes],
                active,
                lines.clone().map(|line| line[0] >> line_shift),
            );
            let now =
                self.unit.use_l1(self.at.now, cycles) + u64::from((cycles - 1) * target.lds.pass_cycles);
            let (at, near) = (Moment { now, ..self.at }, &mut self.unit.near);
            for line in lines {
                let request = Request {
                    line: (buffer as u64 + 1) << 32 | u64::from(line[0] >> line_shift),
                    sectors: line.iter().map(|sector| 1 << (sector % config.line_sectors)).sum(),
                };
                let (lands, returns) = match touch.direction {
                    Direction::Load if touch.access.sync != Sync::Plain => {
                        (0, far.load_from_home(&mut near.link, at, request))
                    }
                    Direction::Load if touch.access.uncached => (0, far.load(&mut near.link, at, request)),
                    Direction::Load => (0, near.load(far, at, request)),
                    Direction::Store => (far.store(&mut near.link, at, request), now),
                    Direction::Atomic => {
                        let turns = line.iter().map(|&sector| match is_combined {
                            true => 1,
                            false => most_on_one_address(offsets, active, |offset| {
                                offset >> sector_shift == sector
                            }),
                        });
                        let (all, most) =
                            turns.fold((0, 0), |(all, most), turns| (all + turns, most.max(turns)));
                        let in_order =
                            if self.manner == Manner::FloatAtomic { config.float_atomic_cycles } else { 0.0 };
                        let cycles = (f64::from(all) * config.atomic_cycles).max(f64::from(most) * in_order);
                        far.atomic(&mut near.link, at, request, cycles)
                    }
                };
                (*drained, completes) = (lands.max(*drained), returns.max(completes));
            }
        }
        completes
    }
}

/// The L1 looks up one line a cycle in each bank of its tags, and then moves their words through banks as the LDS does.
fn l1_cycles(
    target: &Target,
    size: u32,
    offsets: &[u32],
    active: LaneMask,
    lines: impl Iterator<Item = u32>,
) -> u32 {
    let config = &target.memory;
    let (mut tags, mut count) = ([0u8; MAX_LANES as usize], 0);
    let mut lookups = 0;
    for line in lines {
        let bank =
            &mut tags[((line ^ line >> 2 ^ line >> 4 ^ line >> 8) % config.l1_lines_per_cycle) as usize];
        (*bank, count) = (*bank + 1, count + 1);
        lookups = lookups.max(*bank);
    }
    let moving = (active.count_ones() * size).div_ceil(config.l1.bytes_per_cycle);
    let conflicts = match config.l1_holds_lds && count > 1 {
        true => banks::passes(&target.lds, Direction::Store, size, offsets, active).taken,
        false => 0,
    };
    moving.max(conflicts).max(lookups.into())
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
        self.stall_cycles = self.shared.target.branch.divergence_cycles;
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
