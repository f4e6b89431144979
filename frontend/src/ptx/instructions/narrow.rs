//! Conversions for the float formats that the IR lacks, `tf32` and 8-bit floats, done on their bits.

use lanesim_isa::semantics::float;
use lanesim_isa::{AluOp, Bits, Operand, Rounding, Type};

use super::Step;
use super::convert::clamp_magnitude;
use super::float::relu;
use crate::ptx::Result;

#[derive(Clone, Copy)]
pub struct Float8 {
    fraction_bits: u32,
    bias: u32,
    largest: f32,
}

pub const FLOAT8_PAIRS: [(&str, Float8); 2] = [
    ("e4m3x2", Float8 { fraction_bits: 3, bias: 7, largest: 448.0 }),
    ("e5m2x2", Float8 { fraction_bits: 2, bias: 15, largest: 57344.0 }),
];

/// Rounds away the low `dropped` bits of a float. A carry runs into the exponent, as it should.
fn round_bits(step: &mut Step, bits: Operand, dropped: u32, rounding: Rounding) -> Operand {
    let half = 1u32 << (dropped - 1);
    match rounding {
        Rounding::Away => step.word(AluOp::Add, &[bits, half.into()]),
        Rounding::Nearest => {
            let odd = step.word(AluOp::ExtractBits, &[bits, dropped.into(), 1.into()]);
            let bits = step.word(AluOp::Add, &[bits, odd]);
            step.word(AluOp::Add, &[bits, (half - 1).into()])
        }
        _ => bits,
    }
}

fn unless_nan(step: &mut Step, ty: Type, tested: Operand, result: Operand, nan: u32) -> Operand {
    let is_nan = step.alu(AluOp::Unordered.of(ty), &[tested, tested]);
    step.select(Type::U32, is_nan, nan.into(), result)
}

pub fn to_tensor_float(step: &mut Step) -> Result<()> {
    const KEPT: u32 = !0 << 13;
    let rounding =
        step.require(&[("rna", Rounding::Away), ("rn", Rounding::Nearest), ("rz", Rounding::Zero)])?;
    let ty = step.ty(&[&["f32"]])?;
    let (destination, [mut value]) = step.read([ty])?;
    if step.take("relu") {
        value = relu(step, ty, value);
    }
    if step.take("satfinite") {
        value = clamp_magnitude(step, ty, value, (f32::MAX.to_bits() & KEPT).into());
    }
    let rounded = round_bits(step, value, KEPT.trailing_zeros(), rounding);
    let rounded = unless_nan(step, ty, value, rounded, float::nan(ty) as u32);
    step.compute(destination, ty, AluOp::And.of(Type::U32), &[rounded, KEPT.into()])
}

pub fn to_float8(step: &mut Step, format: Float8) -> Result<()> {
    step.require_any(&["rn"])?;
    step.require_any(&["satfinite"])?;
    let (from, rectified) = (step.ty(&[&["f32", "f16x2", "bf16x2"]])?, step.take("relu"));
    let (destination, values) = match from.pair_element() {
        None => step.read([from; 2]).map(|(destination, [high, low])| (destination, [low, high]))?,
        Some(half) => {
            let (destination, [pair]) = step.read([from])?;
            (
                destination,
                step.halves(pair).map(|value| step.alu(AluOp::Convert(half).of(Type::F32), &[value])),
            )
        }
    };
    let [low, high] = values.map(|value| {
        let value = if rectified { relu(step, Type::F32, value) } else { value };
        encode(step, format, value)
    });
    let pair = step.word(AluOp::InsertBits, &[high, low, 8.into(), 8.into()]);
    let pair = step.resize(pair, Type::U32, Bits::B16);
    step.set(destination, Type::U16, pair)
}

/// An `f32` as an 8-bit float in a word, rounded to nearest and saturated.
fn encode(step: &mut Step, format: Float8, value: Operand) -> Operand {
    use AluOp::*;
    let dropped = 23 - format.fraction_bits;
    let magnitude = step.alu(Abs.of(Type::F32), &[value]);
    let magnitude = step.word(Min, &[magnitude, format.largest.to_bits().into()]);

    let rebiased = step.word(Sub, &[magnitude, ((127 - format.bias) << 23).into()]);
    let rounded = round_bits(step, rebiased, dropped, Rounding::Nearest);
    let normal = step.word(Shr, &[rounded, dropped.into()]);

    // Adding a float whose last place is the least subnormal rounds to a count of those.
    let least_normal = (128 - format.bias) << 23;
    let anchor = least_normal + (dropped << 23);
    let sum = step.alu(Add.of(Type::F32), &[magnitude, anchor.into()]);
    let subnormal = step.word(Sub, &[sum, anchor.into()]);

    let is_small = step.word(Lt, &[magnitude, least_normal.into()]);
    let unsigned = step.select(Type::U32, is_small, subnormal, normal);
    let top = step.word(Shr, &[value, 24.into()]);
    let signed = step.word(InsertBits, &[unsigned, top, 0.into(), 7.into()]);
    unless_nan(step, Type::F32, value, signed, 0x7f)
}

pub fn from_float8(step: &mut Step, format: Float8) -> Result<()> {
    step.require_any(&["rn"])?;
    let ty = step.ty(&[&["f16x2"]])?;
    let (destination, [pair]) = step.read([Type::U16])?;
    let pair = step.resize(pair, Type::U16, Bits::B32);
    // An `e5m2` is the upper byte of an `f16`.
    let mut result = step.word(AluOp::PermuteBytes, &[pair, 0.into(), 0x1404.into()]);
    if format.fraction_bits == 3 {
        let halves = step.halves(result).map(|half| widen_e4m3(step, half));
        result = step.pack_halves(halves);
    }
    let result = if step.take("relu") { relu(step, ty, result) } else { result };
    step.set(destination, ty, result)
}

/// From the upper byte of `half`. The format has no infinity, and one NaN of each sign.
fn widen_e4m3(step: &mut Step, half: Operand) -> Operand {
    let magnitude = step.alu(AluOp::Abs.of(Type::F16), &[half]);
    let aligned = step.alu(AluOp::Shr.of(Type::U16), &[magnitude, 1.into()]);
    let rebiased =
        step.alu(AluOp::Mul.of(Type::F16), &[aligned, Operand::Const(float::from_f64(Type::F16, 256.0))]);
    let signed = step.alu(AluOp::CopySign.of(Type::F16), &[rebiased, half]);
    let is_nan = step.alu(AluOp::Eq.of(Type::U16), &[magnitude, 0x7f00.into()]);
    step.select(Type::F16, is_nan, Operand::Const(float::nan(Type::F16)), signed)
}
