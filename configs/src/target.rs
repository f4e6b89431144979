//! A machine's parameters.

use std::ops::Index;

use strum::{Display, EnumCount, EnumString, VariantArray};

use crate::{FoldSequence, Instruction, Subgroup};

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
    pub assembler: Assembler,
    pub fetch: Fetch,
    pub branch: BranchCost,
    pub members: MemberCost,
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
    pub warp_cycles: u32,
    pub turnover_cycles: u32,
    pub argument_cycles: f64,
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
    pub(crate) costs: [PipeCost; Pipe::COUNT],
    /// Those that have no unit of their own, and take their turns at the float pipe's.
    pub(crate) on_float: Vec<Pipe>,
    pub has_scalar: bool,
    pub adds_on_multiply: bool,
    pub simple_floats_on_integer: bool,
    pub static_stalls: bool,
    pub crossing_cycles: u32,
    pub wide_multiply_passes: u32,
    pub builtin_cycles: u32,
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
    pub subnormals: u32,
    pub step_cycles: f64,
}

/// What the vendor's compiler does to the code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assembler {
    pub contracts: bool,
    pub fuses_three_inputs: bool,
    pub combines_atomics: bool,
    pub predicated_instructions: u32,
    pub unrolled_instructions: u32,
    pub merged_bytes: u32,
    pub condition_registers: u32,
    pub spare_registers: u32,
}

/// A core's instruction cache.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fetch {
    pub instructions: u32,
    pub miss_cycles: f64,
}

/// What control flow costs beyond the branch pipe.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BranchCost {
    pub condition_cycles: u32,
    pub divergence_cycles: u32,
    pub join_cycles: u32,
}

/// What cross-lane instructions cost that serve a warp's lanes in groups.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberCost {
    pub key_cycles: u32,
    pub mask_cycles: u32,
    pub reduce_cycles: u32,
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
    pub pass_cycles: u32,
    pub float_atomic_cycles: u32,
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
    pub float_atomic_cycles: f64,
    pub fence_cycles: u32,
    pub constant_cycles: u32,
    pub l1_lines_per_cycle: u32,
    pub l1_holds_lds: bool,
    pub link_store_cycles: f64,
    pub far_cycles: u32,
    pub spread_cycles: u32,
    pub slices: u32,
    pub least_sectors: f64,
    pub write_cost: f64,
    pub atomic_cost: f64,
    pub dram_channels: u32,
    pub refresh_cycles: u32,
    pub refresh_period_cycles: u32,
    pub dram_burst_sectors: u32,
}

/// A cache. Its latency is the whole time of a load that hits there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Level {
    pub bytes: u32,
    pub latency_cycles: u32,
    pub bytes_per_cycle: u32,
}

impl Target {
    /// The largest size of a subgroup, as a kernel sees it.
    pub fn subgroup_size(&self) -> u32 {
        self.subgroup.size(self.lanes)
    }
}
