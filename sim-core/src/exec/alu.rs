//! Loops that apply one arithmetic operation to a batch.
//!
//! A common operation gets a loop of its own, in which its definition in `isa` is inlined and
//! vectorised. All others share one loop that asks the definition lane by lane.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use lanesim_isa::semantics::lanes::lanes_of;
use lanesim_isa::semantics::{Args, evaluate, float, fold};
use lanesim_isa::{Alu, AluOp, Bits, Flags, Rounding, Type};

use super::mask::CHUNK;
use super::registers::{Chunk, File, Source, Writers};
use crate::program::{Code, Op, Reg};
use crate::simd::dispatch;

pub type AluLoop = fn(&File, &Op, Writers);

/// The loop for `alu`.
pub fn alu_loop(alu: Alu) -> AluLoop {
    let alu = simplest_equal(alu);
    if alu == AluOp::Mad.of(Type::F32) {
        return fused_multiply_add;
    }
    SPECIALISED.iter().find(|(known, _)| *known == alu).map_or(lane_by_lane, |&(_, run)| run)
}

/// An operation that gives the same bits, chosen so that fewer need loops of their own.
fn simplest_equal(mut alu: Alu) -> Alu {
    use AluOp::*;
    alu.flags.remove(Flags::APPROX | Flags::CONTRACT);
    let exact = !alu.ty.is_float() && alu.flags.is_empty();
    let (unsigned, word) = (alu.ty.bits().unsigned(), alu.ty.bits().max(Bits::B32).unsigned());
    match alu.op {
        Move | Select => alu.op.of(word),
        Convert(from) if exact && !from.is_float() => {
            let extends_sign = from.is_signed() && from.bits() < alu.ty.bits();
            let from = if extends_sign { from } else { from.bits().max(Bits::B32).unsigned() };
            if from == unsigned { Move.of(from) } else { Convert(from).of(unsigned) }
        }
        And | Or | Xor | Eq | Ne if exact => alu.op.of(word),
        Lt | Le | Gt | Ge | Min | Max | Shr if exact && !alu.ty.is_signed() => alu.op.of(word),
        Add | Sub | Mul | Mad | Neg | Not | Shl | Pack | High if exact => alu.op.of(unsigned),
        _ => alu,
    }
}

/// Each row is a type, a mode, how many halves each operand and the result have, and the operations.
macro_rules! loops {
    ($($ty:ident $flags:tt $halves:tt -> $result:literal: $($op:expr),+;)+) => {{
        use AluOp::*;
        use Type::*;
        &[$($({
            const ALU: Alu = loops!(@alu $op.of($ty), $flags);
            (ALU, |file, op, writers| {
                vectorised::<{ $halves.len() }, $result>(file, op, writers, || $halves, |args| evaluate(ALU, args))
            })
        }),+),+]
    }};
    (@alu $alu:expr, ()) => { $alu };
    (@alu $alu:expr, (unordered)) => { $alu.with(Flags::NAN) };
    (@alu $alu:expr, (truncating)) => { $alu.rounded(Rounding::Zero) };
}

const SPECIALISED: &[(Alu, AluLoop)] = loops! {
    Bool () [1] -> 1: Not;
    U8 () [1] -> 1: Convert(U32);
    U16 () [1] -> 1: Convert(U32);
    U16 () [1, 1] -> 1: Add, Sub, Mul, Shl, MulWide, Pack;
    U32 () [1] -> 1: Move, Not, Neg, CountOnes, LeadingZeros, TrailingZeros, ReverseBits, Convert(I8), Convert(I16);
    U32 () [1, 1] -> 1: Add, Sub, Mul, MulHigh, Div, Rem, Min, Max, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge;
    U32 () [1, 1, 1] -> 1: Mad, Select, ExtractBits, PermuteBytes, FunnelLeft, FunnelRight;
    U32 () [2] -> 1: High, Convert(U64);
    U32 () [1, 1] -> 2: MulWide, Pack;
    U32 () [1, 1, 2] -> 2: MadWide;
    I32 () [1] -> 1: Abs;
    I32 () [1, 1] -> 1: MulHigh, Div, Rem, Min, Max, Shr, Lt, Le, Gt, Ge;
    I32 () [1, 1, 1] -> 1: Dot4(I32);
    I32 () [1, 1] -> 2: MulWide;
    I32 () [1, 1, 2] -> 2: MadWide;
    U64 () [1] -> 2: Convert(U32), Convert(I32);
    U64 () [2] -> 2: Move;
    U64 () [2, 2] -> 2: Add, Sub, Mul, And, Or, Xor;
    U64 () [2, 1] -> 2: Shl, Shr;
    U64 () [2, 2] -> 1: Eq, Ne, Lt, Le, Gt, Ge;
    U64 () [1, 2, 2] -> 2: Select;
    U64 () [2, 2, 2] -> 2: Mad;
    I64 () [2, 1] -> 2: Shr;
    I64 () [2, 2] -> 1: Lt, Le, Gt, Ge;
    F16 () [1] -> 1: Convert(F32);
    F32 () [1] -> 1: Neg, Abs, Sqrt, Reciprocal, Convert(U32), Convert(I32), Convert(F16);
    F32 () [1, 1] -> 1: Add, Sub, Mul, Div, Min, Max, Eq, Ne, Lt, Le, Gt, Ge;
    F32 (unordered) [1, 1] -> 1: Ne, Lt, Le, Gt, Ge;
    U32 (truncating) [1] -> 1: Convert(F32);
    I32 (truncating) [1] -> 1: Convert(F32);
    F64 () [2, 2] -> 2: Add, Sub, Mul, Div;
    F64 () [2, 2, 2] -> 2: Mad;
};

/// The first `N` operands' halves, and whether they are all scalars.
#[inline(always)]
fn sources<'a, const N: usize>(file: &File<'a>, op: &Op, halves: [u8; N]) -> ([[Source<'a>; 2]; N], bool) {
    let mut sources = [[file.source(Reg::ZERO); 2]; N];
    let mut scalar = true;
    for (index, arg) in op.args.iter().enumerate().take(N) {
        for (half, source) in sources[index].iter_mut().enumerate().take(halves[index].into()) {
            *source = file.source(arg.half(half));
            scalar &= source.is_scalar();
        }
    }
    (sources, scalar)
}

#[inline(always)]
fn result_slots<const HALVES: usize>(op: &Op) -> [u32; HALVES] {
    let mut slots = [0; HALVES];
    op.results[0].slots().take(HALVES).for_each(|(half, slot)| slots[half] = slot);
    slots
}

/// One chunk of every operand.
struct Inputs<const N: usize>([[Chunk; 2]; N]);

impl<const N: usize> Inputs<N> {
    #[inline(always)]
    fn read(sources: &[[Source; 2]; N], halves: [u8; N], index: usize) -> Self {
        let mut chunks = [[Chunk::default(); 2]; N];
        for arg in 0..N {
            for half in 0..usize::from(halves[arg]) {
                chunks[arg][half] = sources[arg][half].chunk(index);
            }
        }
        Self(chunks)
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> Args {
        let mut args = Args::default();
        for (arg, [low, high]) in args.iter_mut().zip(&self.0) {
            *arg = u64::from(low.0[lane]) | u64::from(high.0[lane]) << 32;
        }
        args
    }
}

#[inline(always)]
fn set_lane<const HALVES: usize>(chunks: &mut [Chunk; HALVES], lane: usize, value: u64) {
    for (half, chunk) in chunks.iter_mut().enumerate() {
        chunk.0[lane] = (value >> (32 * half)) as u32;
    }
}

#[inline(always)]
fn vectorised<const N: usize, const HALVES: usize>(
    file: &File,
    op: &Op,
    writers: Writers,
    halves: impl Fn() -> [u8; N] + Copy,
    compute: impl Fn(Args) -> u64 + Copy,
) {
    dispatch!(file.level, simd => {
        let (sources, scalar) = sources(file, op, halves());
        file.write(simd, result_slots::<HALVES>(op), writers, scalar, #[inline(always)] |index| {
            let inputs = Inputs::read(&sources, halves(), index);
            let mut results = [Chunk::default(); HALVES];
            for lane in 0..CHUNK {
                set_lane(&mut results, lane, compute(inputs.lane(lane)));
            }
            results
        });
    });
}

/// The definition goes through `f64` to be exact on any host. This uses the host's own instruction.
fn fused_multiply_add(file: &File, op: &Op, writers: Writers) {
    dispatch!(file.level, simd => {
        let ([[a, _], [b, _], [c, _]], scalar) = sources(file, op, [1; 3]);
        file.write(simd, result_slots(op), writers, scalar, #[inline(always)] |index| {
            let a: f32x16<_> = a.chunk(index).vector(simd).bitcast();
            let (b, c): (f32x16<_>, f32x16<_>) = (b.chunk(index).vector(simd).bitcast(), c.chunk(index).vector(simd).bitcast());
            let sum = a.mul_add_precise(b, c);
            let nan = Chunk::splat(float::nan(Type::F32) as u32).vector(simd);
            [Chunk(sum.simd_eq(sum).select(sum.bitcast(), nan).to_array())]
        });
    });
}

fn lane_by_lane(file: &File, op: &Op, writers: Writers) {
    let Code::Alu(alu, _) = op.code else { return };
    let (sources, scalar) = sources(file, op, [2; 4]);
    let compute = |index: usize| {
        let inputs = Inputs::read(&sources, [2; 4], index);
        if scalar {
            let value = fold(alu, &inputs.lane(0));
            return [Chunk::splat(value as u32), Chunk::splat((value >> 32) as u32)];
        }
        let mut results = [Chunk::default(); 2];
        for lane in lanes_of(writers.active.mask.chunk(index).into()) {
            set_lane(&mut results, lane, fold(alu, &inputs.lane(lane)));
        }
        results
    };
    dispatch!(file.level, simd => match op.results[0].high {
        Reg::ZERO => file.write(simd, result_slots(op), writers, scalar, |index| [compute(index)[0]]),
        _ => file.write(simd, result_slots(op), writers, scalar, compute),
    });
}
