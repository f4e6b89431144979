//! The pipe that each operation takes, and for how long.

use lanesim_configs::{Pipe, Target};
use lanesim_isa::{Alu, AluOp, Bits, Flags, LaneKind, LaneOp, Math, Type};

use crate::Activity;
use crate::program::{Code, Op};

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub pipe: Pipe,
    /// The machine instructions that it stands for, each of which takes an issue slot.
    pub instructions: u32,
    /// How long it holds its pipe.
    pub pipe_cycles: u32,
    /// From its issue to its result. The memory system adds to that of an access.
    pub latency_cycles: u32,
    /// What a warp that waits for its result is doing.
    pub wait: Activity,
}

pub fn cost(op: &Op, target: &Target) -> Cost {
    let (pipe, shape) = match &op.code {
        Code::Alu(alu, _) => arithmetic(*alu, target),
        Code::PerThread(_) | Code::GroupId(_) | Code::Clock => (Pipe::Integer, Shape::Parallel(1)),
        Code::Load(_) | Code::Store(_) | Code::Atomic(_) | Code::Fence(_) => {
            (Pipe::Memory, Shape::Parallel(1))
        }
        Code::Barrier(_) | Code::Control(_) => (Pipe::Branch, Shape::Parallel(1)),
        Code::Lanes(lanes) => cross_lane(*lanes),
    };
    let own = target.pipes[pipe];
    let (instructions, pipe_cycles, latency_cycles) = match shape {
        Shape::Parallel(count) => {
            (count, count * own.issue_cycles, own.latency_cycles + (count - 1) * own.issue_cycles)
        }
        // One step is on its own pipe. The rest are simple, and depend on each other in pairs.
        Shape::Sequence(count) => {
            let rest = count / 2 * target.pipes[Pipe::Float].latency_cycles;
            (count, own.issue_cycles, own.latency_cycles + rest)
        }
    };
    let wait = match pipe {
        Pipe::Branch => Activity::Branch,
        Pipe::Vote | Pipe::Reduce | Pipe::Shuffle => Activity::CrossLane,
        Pipe::Memory => Activity::Memory,
        _ => Activity::Arithmetic,
    };
    Cost { pipe, instructions, pipe_cycles, latency_cycles, wait }
}

/// How an operation's machine instructions relate.
enum Shape {
    /// Independent ones on one pipe, such as one for each half of 64 bits.
    Parallel(u32),
    Sequence(u32),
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
