//! A machine's parameters, and the keys that files and `--set` know them by.

use std::ops::{Index, RangeInclusive};

use strum::{Display, EnumCount, EnumString, VariantArray};

use crate::{FoldSequence, Instruction, Subgroup, expression};

/// A machine at one width. `docs/targets.md` says what each parameter means.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    pub name: String,
    /// What its cycle counts were checked against. `None` makes them an unvalidated estimate.
    pub validation: Option<String>,
    /// Lanes in lockstep.
    pub lanes: u32,
    pub subgroup: Subgroup,
    pub reconvergence: Reconvergence,
    pub clock_mhz: u32,
    pub cores: Cores,
    pub dispatch: Dispatch,
    pub pipes: Pipes,
    pub sequences: Sequences,
    pub barrier: BarrierCost,
    pub lds: Lds,
    pub memory: Memory,
    pub instructions: Vec<Instruction>,
    pub folds: Vec<FoldSequence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reconvergence {
    /// One side of a branch runs to its join before the other starts.
    #[default]
    Lockstep,
    /// A side that spins or waits lets the others run, as on NVIDIA's GPUs since Volta.
    Independent,
}

/// The SMs, CUs or Xe-cores, and what each can hold at once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cores {
    pub count: u32,
    pub schedulers: u32,
    /// The least time between two instructions of one warp.
    pub warp_issue_cycles: u32,
    pub warps: u32,
    pub workgroups: u32,
    /// 32-bit registers of one lane each.
    pub registers: u32,
    pub register_granule: u32,
    pub thread_registers: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dispatch {
    pub launch_cycles: u32,
    pub workgroup_cycles: f64,
}

/// An execution unit, of which each scheduler has its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Pipe {
    Integer,
    Multiply,
    Float,
    Double,
    Special,
    /// Computes what is the same in all lanes, once for the warp.
    Scalar,
    Branch,
    Vote,
    Reduce,
    /// Shuffles also take a turn at the core's load-store unit.
    Shuffle,
    /// Hands loads, stores and atomics to the core's load-store unit.
    Memory,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PipeCost {
    pub latency_cycles: u32,
    pub issue_cycles: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipes {
    costs: [PipeCost; Pipe::COUNT],
    /// Those that have no unit of their own, and take their turns at the float pipe's.
    on_float: Vec<Pipe>,
    pub has_scalar: bool,
    pub packs_narrow: bool,
}

impl Pipes {
    /// The pipe that an instruction for `pipe` holds.
    pub fn unit(&self, pipe: Pipe) -> Pipe {
        if self.on_float.contains(&pipe) { Pipe::Float } else { pipe }
    }
}

impl Index<Pipe> for Pipes {
    type Output = PipeCost;

    fn index(&self, pipe: Pipe) -> &PipeCost {
        &self.costs[pipe as usize]
    }
}

/// How many machine instructions stand for an operation that has none of its own.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sequences {
    pub integer_divide: u32,
    pub float_divide: u32,
    pub math: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BarrierCost {
    pub latency_cycles: u32,
    pub warp_cycles: u32,
}

/// A core's shared memory. A bank is four bytes wide.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lds {
    pub bytes: u32,
    pub workgroup_bytes: u32,
    pub reserved_bytes: u32,
    pub granule_bytes: u32,
    pub banks: u32,
    pub pairs_share_loads: bool,
    pub wide_load_partner: u32,
    pub port_bytes_per_cycle: u32,
    pub latency_cycles: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Memory {
    pub sector_bytes: u32,
    pub line_sectors: u32,
    pub payload_bytes_per_cycle: u32,
    pub l1: Level,
    pub l2: Level,
    pub dram_latency_cycles: u32,
    pub dram_bytes_per_cycle: u32,
    pub link_bytes_per_cycle: u32,
    pub atomic_latency_cycles: u32,
    pub atomic_cycles: f64,
}

/// A cache. Its latency is the whole time of a load that hits there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Level {
    pub bytes: u32,
    pub latency_cycles: u32,
    pub bytes_per_cycle: u32,
}

/// Where a parameter is kept, and what it may be.
pub(crate) enum Field<'a> {
    Count(&'a mut u32, RangeInclusive<u32>),
    PowerOfTwo(&'a mut u32, RangeInclusive<u32>),
    Cycles(&'a mut f64),
    Switch(&'a mut bool),
    Reconvergence(&'a mut Reconvergence),
    Pipes(&'a mut Vec<Pipe>),
}

const MAX_CYCLES: u32 = 1_000_000;

impl Target {
    /// Every parameter, by its key.
    pub(crate) fn fields(&mut self) -> Vec<(String, Field<'_>)> {
        use Field::{Count, Cycles, PowerOfTwo, Switch};
        let Target { cores, dispatch, sequences, barrier, lds, memory, .. } = self;
        let cycles = |field| Count(field, 1..=MAX_CYCLES);
        let rate = |field| Count(field, 1..=1 << 20);
        let fixed = [
            ("reconvergence", Field::Reconvergence(&mut self.reconvergence)),
            ("clock_mhz", rate(&mut self.clock_mhz)),
            ("cores.count", Count(&mut cores.count, 1..=4096)),
            ("cores.schedulers", Count(&mut cores.schedulers, 1..=64)),
            ("cores.warp_issue_cycles", Count(&mut cores.warp_issue_cycles, 1..=256)),
            ("cores.warps", Count(&mut cores.warps, 1..=4096)),
            ("cores.workgroups", Count(&mut cores.workgroups, 1..=1024)),
            ("cores.registers", Count(&mut cores.registers, 1..=1 << 30)),
            ("cores.register_granule", Count(&mut cores.register_granule, 1..=256)),
            ("cores.thread_registers", Count(&mut cores.thread_registers, 1..=4096)),
            ("dispatch.launch_cycles", Count(&mut dispatch.launch_cycles, 0..=MAX_CYCLES)),
            ("dispatch.workgroup_cycles", Cycles(&mut dispatch.workgroup_cycles)),
            ("pipes.on_float", Field::Pipes(&mut self.pipes.on_float)),
            ("pipes.has_scalar", Switch(&mut self.pipes.has_scalar)),
            ("pipes.packs_narrow", Switch(&mut self.pipes.packs_narrow)),
            ("sequences.integer_divide", Count(&mut sequences.integer_divide, 1..=1000)),
            ("sequences.float_divide", Count(&mut sequences.float_divide, 1..=1000)),
            ("sequences.math", Count(&mut sequences.math, 1..=1000)),
            ("barrier.latency_cycles", cycles(&mut barrier.latency_cycles)),
            ("barrier.warp_cycles", Count(&mut barrier.warp_cycles, 0..=MAX_CYCLES)),
            ("lds.bytes", Count(&mut lds.bytes, 0..=1 << 30)),
            ("lds.workgroup_bytes", Count(&mut lds.workgroup_bytes, 0..=1 << 19)),
            ("lds.reserved_bytes", Count(&mut lds.reserved_bytes, 0..=1 << 19)),
            ("lds.granule_bytes", Count(&mut lds.granule_bytes, 1..=1 << 19)),
            ("lds.banks", Count(&mut lds.banks, 1..=256)),
            ("lds.pairs_share_loads", Switch(&mut lds.pairs_share_loads)),
            ("lds.wide_load_partner", Count(&mut lds.wide_load_partner, 0..=127)),
            ("lds.port_bytes_per_cycle", Count(&mut lds.port_bytes_per_cycle, 0..=1 << 20)),
            ("lds.latency_cycles", cycles(&mut lds.latency_cycles)),
            ("memory.sector_bytes", PowerOfTwo(&mut memory.sector_bytes, 16..=256)),
            ("memory.line_sectors", PowerOfTwo(&mut memory.line_sectors, 1..=8)),
            ("memory.payload_bytes_per_cycle", Count(&mut memory.payload_bytes_per_cycle, 0..=1 << 20)),
            ("l1.bytes", Count(&mut memory.l1.bytes, 0..=1 << 24)),
            ("l1.latency_cycles", cycles(&mut memory.l1.latency_cycles)),
            ("l1.bytes_per_cycle", rate(&mut memory.l1.bytes_per_cycle)),
            ("l2.bytes", Count(&mut memory.l2.bytes, 0..=1 << 30)),
            ("l2.latency_cycles", cycles(&mut memory.l2.latency_cycles)),
            ("l2.bytes_per_cycle", rate(&mut memory.l2.bytes_per_cycle)),
            ("l2.core_bytes_per_cycle", rate(&mut memory.link_bytes_per_cycle)),
            ("l2.atomic_latency_cycles", cycles(&mut memory.atomic_latency_cycles)),
            ("l2.atomic_cycles", Cycles(&mut memory.atomic_cycles)),
            ("dram.latency_cycles", cycles(&mut memory.dram_latency_cycles)),
            ("dram.bytes_per_cycle", rate(&mut memory.dram_bytes_per_cycle)),
        ];
        let pipes = Pipe::VARIANTS.iter().zip(&mut self.pipes.costs).flat_map(|(pipe, cost)| {
            [
                (format!("pipes.{pipe}.latency_cycles"), cycles(&mut cost.latency_cycles)),
                (format!("pipes.{pipe}.issue_cycles"), cycles(&mut cost.issue_cycles)),
            ]
        });
        fixed.into_iter().map(|(key, field)| (key.to_owned(), field)).chain(pipes).collect()
    }

    /// The largest size of a subgroup, as a kernel sees it.
    pub fn subgroup_size(&self) -> u32 {
        self.subgroup.size(self.lanes)
    }

    /// The keys of all parameters.
    pub fn keys() -> Vec<String> {
        Target::default().fields().into_iter().map(|(key, _)| key).collect()
    }
}

impl Field<'_> {
    /// Stores `text`, or says what would have been allowed.
    pub(crate) fn set(&mut self, text: &str, lanes: u32) -> Result<(), String> {
        let names = [("lanes", f64::from(lanes))];
        let count = |range: &RangeInclusive<u32>, what: &str, fits: fn(u32) -> bool| {
            let value = u32::try_from(expression::evaluate_count(text, &names)?).ok();
            let allowed = || format!("it takes {what} from {} to {}", range.start(), range.end());
            value.filter(|&value| range.contains(&value) && fits(value)).ok_or_else(allowed)
        };
        match self {
            Field::Count(field, range) => **field = count(range, "a whole number", |_| true)?,
            Field::PowerOfTwo(field, range) => {
                **field = count(range, "a power of two", u32::is_power_of_two)?
            }
            Field::Cycles(field) => {
                let cycles = Some(expression::evaluate(text, &names)?);
                let cycles = cycles.filter(|cycles| (0.0..=MAX_CYCLES.into()).contains(cycles));
                **field = cycles.ok_or_else(|| format!("it takes a number from 0 to {MAX_CYCLES}"))?;
            }
            Field::Switch(field) => **field = text.parse().map_err(|_| "it takes true or false")?,
            Field::Pipes(field) => {
                let pipes: Result<_, _> = text.split_whitespace().map(str::parse).collect();
                **field = pipes.map_err(|_| "it takes names of pipes, as in \"integer multiply\"")?
            }
            Field::Reconvergence(field) => {
                **field = text.parse().map_err(|_| "it takes lockstep or independent")?
            }
        }
        Ok(())
    }
}
