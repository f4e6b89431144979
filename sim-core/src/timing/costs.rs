//! The pipe that each operation takes, and for how long.

use lanesim_configs::{Does, InstructionCost, Pipe, Target};
use lanesim_isa::{Action, Alu, AluOp, Bits, Flags, LaneKind, LaneOp, Math, Mode, Type};

use crate::Activity;
use crate::program::{Code, Op};

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub pipe: Pipe,
    /// The machine instructions that it stands for, each of which takes an issue slot.
    pub instructions: u32,
    /// How long it keeps its warp from issuing again.
    pub warp_cycles: u32,
    /// How long it holds its pipe.
    pub pipe_cycles: u32,
    /// From its issue to its result. The memory system adds to that of an access.
    pub latency_cycles: u32,
    /// How long an access takes to leave the registers, before the memory system sees it.
    pub payload_cycles: u32,
    /// What a warp that waits for its result is doing.
    pub wait: Activity,
}

pub fn cost(op: &Op, target: &Target) -> Cost {
    let (pipe, shape) = match &op.code {
        Code::Alu(alu, _) if op.mode == Mode::Scalar => (Pipe::Scalar, arithmetic(*alu, target).1),
        Code::GroupId(_) if op.mode == Mode::Scalar => (Pipe::Scalar, Shape::Parallel(1)),
        Code::Alu(alu, _) => arithmetic(*alu, target),
        Code::PerThread(_) | Code::GroupId(_) | Code::Clock => (Pipe::Integer, Shape::Parallel(1)),
        Code::Load(_) | Code::Store(_) | Code::Atomic(_) | Code::Block(..) | Code::Fence(_) => {
            (Pipe::Memory, messages(op, target))
        }
        Code::Barrier(_) | Code::Control(_) => (Pipe::Branch, Shape::Parallel(1)),
        Code::Lanes(lanes) => match target.implementing(*lanes) {
            Some(instruction) => listed(instruction.plain_cost(lanes.ty)),
            None => cross_lane(*lanes),
        },
        Code::Native(op, native) => {
            target.cost_of(&native.call, op.ty).map_or((Pipe::Shuffle, Shape::Parallel(1)), listed)
        }
    };
    let own = target.pipes[pipe];
    let (instructions, pipe_cycles, latency_cycles) = match shape {
        Shape::Parallel(count) => {
            (count, count * own.issue_cycles, own.latency_cycles + (count - 1) * own.issue_cycles)
        }
        Shape::Listed(InstructionCost { count, issue_cycles, latency_cycles, .. }) => {
            (count, count * issue_cycles, latency_cycles + count.saturating_sub(1) * issue_cycles)
        }
        // One step is on its own pipe. The rest are simple, and depend on each other in pairs.
        Shape::Sequence(count) => {
            let rest = count / 2 * target.pipes[Pipe::Float].latency_cycles;
            (count, own.issue_cycles, own.latency_cycles + rest)
        }
    };
    let is_narrow =
        matches!(op.code, Code::Alu(alu, _) if alu.ty.bytes() < 4 && !matches!(alu.op, AluOp::Convert(_)));
    let pipe_cycles =
        if is_narrow && target.pipes.packs_narrow { pipe_cycles.div_ceil(2) } else { pipe_cycles };
    let turns = match &op.code {
        Code::Native(_, native) => {
            if let Action::Nop(turns) = native.action {
                turns
            } else {
                instructions
            }
        }
        _ => instructions,
    };
    let wait = match pipe {
        _ if matches!(op.code, Code::Native(..)) => Activity::CrossLane,
        Pipe::Branch => Activity::Branch,
        Pipe::Vote | Pipe::Reduce | Pipe::Shuffle => Activity::CrossLane,
        Pipe::Memory => Activity::Memory,
        _ => Activity::Arithmetic,
    };
    let warp_cycles = turns * target.cores.warp_issue_cycles;
    let payload_cycles = payload_cycles(op, target);
    let (pipe, pipe_cycles) = (target.pipes.unit(pipe), pipe_cycles.max(payload_cycles));
    Cost { pipe, instructions, warp_cycles, pipe_cycles, latency_cycles, payload_cycles, wait }
}

fn messages(op: &Op, target: &Target) -> Shape {
    let Some((part, send)) = op.block.zip(target.doing(Does::Block).next()) else {
        return Shape::Parallel(1);
    };
    let each = send.plain_cost(Type::U32);
    Shape::Listed(InstructionCost { count: part.messages * each.count, ..each })
}

/// A gather or scatter sends an address for each lane, and a block message only one.
fn payload_cycles(op: &Op, target: &Target) -> u32 {
    let (access, stored) = match op.code {
        _ if target.memory.payload_bytes_per_cycle == 0 => return 0,
        Code::Load(access) => (access, 0),
        Code::Store(access) => (access, access.bytes()),
        Code::Atomic(atomic) => (atomic.access(), atomic.ty.bytes()),
        _ => return 0,
    };
    let cycles = |bytes: u32| (target.lanes * bytes).div_ceil(target.memory.payload_bytes_per_cycle);
    op.block.map_or_else(|| cycles(access.space.address_bits().bytes()), |part| part.messages)
        + cycles(stored)
}

fn listed(cost: InstructionCost) -> (Pipe, Shape) {
    (cost.pipe, Shape::Listed(cost))
}

/// How an operation's machine instructions relate.
enum Shape {
    /// Independent ones on one pipe, such as one for each half of 64 bits.
    Parallel(u32),
    Sequence(u32),
    /// As the target's table of instructions has it.
    Listed(InstructionCost),
}

fn halves(bits: Bits) -> u32 {
    bits.bytes().div_ceil(4)
}

fn arithmetic(alu: Alu, target: &Target) -> (Pipe, Shape) {
    use AluOp::*;
    let (halves, sequences) = (halves(alu.ty.bits()), &target.sequences);
    let sequence = |count: u32| (Pipe::Special, Shape::Sequence(count * halves));
    let approximate = alu.flags.contains(Flags::APPROX);
    match alu.op {
        Move | Select => (Pipe::Integer, Shape::Parallel(halves)),
        Convert(from) if from.is_float() || alu.ty.is_float() => (Pipe::Special, Shape::Parallel(1)),
        Convert(_) => (Pipe::Integer, Shape::Parallel(1)),
        Round | CountOnes | LeadingZeros | TrailingZeros | HighestBit | ReverseBits => {
            (Pipe::Special, Shape::Parallel(halves))
        }
        Div | Rem if alu.ty.is_integer() => sequence(sequences.integer_divide),
        Div | Sqrt | Reciprocal | Math(_) if approximate => (Pipe::Special, Shape::Parallel(1)),
        Math(self::Math::Rsqrt | self::Math::Exp2 | self::Math::Log2) if halves == 1 => {
            (Pipe::Special, Shape::Parallel(1))
        }
        Div | Sqrt | Reciprocal => sequence(sequences.float_divide),
        Rem | Math(_) => sequence(sequences.math),
        _ if alu.ty == Type::F64 => (Pipe::Double, Shape::Parallel(1)),
        _ if alu.ty.is_float() => (Pipe::Float, Shape::Parallel(1)),
        Mul | Mad | MulHigh | MulWide | MadWide | Dot4(_) => {
            (Pipe::Multiply, Shape::Parallel(halves * halves))
        }
        _ => (Pipe::Integer, Shape::Parallel(halves)),
    }
}

/// For a kernel that has not been lowered.
fn cross_lane(op: LaneOp) -> (Pipe, Shape) {
    use LaneKind::*;
    let pipe = match op.kind {
        Shuffle(_) | Rotate { .. } | WindowDown | WindowUp | Shfl(_) | BroadcastFirst => Pipe::Shuffle,
        Elect | All | Any | AllEqual | Ballot { .. } => Pipe::Vote,
        Match { .. } | Fold(_) => Pipe::Reduce,
        Barrier(_) => Pipe::Branch,
    };
    (pipe, Shape::Parallel(halves(op.ty.bits())))
}
