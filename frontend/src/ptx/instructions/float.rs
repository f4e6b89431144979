//! Floating-point arithmetic, from halves and their pairs to doubles.

use lanesim_isa::semantics::float;
use lanesim_isa::{Alu, AluOp, Bits, Flags, Math, Operand, Type};

use super::modifiers::{FLOATS, HALVES, ROUNDINGS, Types};
use super::{Family, Step};
use crate::ptx::Result;

const ALL: Types = &[FLOATS, HALVES];
const SINGLE: Types = &[&["f32"]];

pub const OPCODES: Family = &[
    ("add", |step| arithmetic(step, AluOp::Add)),
    ("sub", |step| arithmetic(step, AluOp::Sub)),
    ("mul", |step| arithmetic(step, AluOp::Mul)),
    ("fma", |step| arithmetic(step, AluOp::Mad)),
    ("mad", |step| arithmetic(step, AluOp::Mad)),
    ("div", |step| rounded_or_approximate(step, AluOp::Div)),
    ("rcp", |step| rounded_or_approximate(step, AluOp::Reciprocal)),
    ("sqrt", |step| rounded_or_approximate(step, AluOp::Sqrt)),
    ("rsqrt", |step| approximate(step, Math::Rsqrt, &[FLOATS])),
    ("sin", |step| approximate(step, Math::Sin, SINGLE)),
    ("cos", |step| approximate(step, Math::Cos, SINGLE)),
    ("lg2", |step| approximate(step, Math::Log2, SINGLE)),
    ("ex2", |step| approximate(step, Math::Exp2, &[&["f32"], HALVES])),
    ("tanh", |step| approximate(step, Math::Tanh, &[&["f32"], HALVES])),
    ("abs", |step| flushing(step, AluOp::Abs, ALL).and_then(|alu| step.map(alu))),
    ("neg", |step| flushing(step, AluOp::Neg, ALL).and_then(|alu| step.map(alu))),
    ("min", |step| extreme(step, AluOp::Min)),
    ("max", |step| extreme(step, AluOp::Max)),
    ("copysign", copy_sign),
    ("testp", classify),
];

fn flushing(step: &mut Step, op: AluOp, types: Types) -> Result<Alu> {
    Ok(op.of(step.ty(types)?).with(step.flag("ftz", Flags::FLUSH)))
}

fn arithmetic(step: &mut Step, op: AluOp) -> Result<()> {
    let rounding = step.pick(&ROUNDINGS);
    let contract = if rounding.is_none() && op != AluOp::Mad { Flags::CONTRACT } else { Flags::empty() };
    let flags = contract | step.flag("ftz", Flags::FLUSH) | step.flag("sat", Flags::SATURATE);
    let alu = |ty| op.of(ty).rounded(rounding.unwrap_or_default()).with(flags);
    let count = if op == AluOp::Mad { 3 } else { 2 };
    if step.take("f32x2") {
        return pair_of_singles(step, alu(Type::F32), count);
    }
    let ty = step.ty(ALL)?;
    // With a second type, all operands but the last are halves that are widened first.
    let narrow =
        step.pick(&[("f16", Type::F16), ("bf16", Type::Bf16)][..if ty == Type::F32 { 2 } else { 0 }]);
    let types = [narrow.unwrap_or(ty), narrow.unwrap_or(ty), ty];
    let (destination, mut args) = step.read_all(&types[3 - count..])?;
    if let Some(narrow) = narrow {
        args[..count - 1].iter_mut().for_each(|arg| *arg = step.alu(AluOp::Convert(narrow).of(ty), &[*arg]));
    }
    let result = step.alu(alu(ty), &args);
    let result = if step.take("relu") { relu(step, ty, result) } else { result };
    step.set(destination, ty, result)
}

fn pair_of_singles(step: &mut Step, alu: Alu, count: usize) -> Result<()> {
    let (destination, args) = step.read_all(&[Type::U64; 3][..count])?;
    let halves = [AluOp::Convert(Type::U64), AluOp::High].map(|half| {
        let singles: Vec<Operand> = args.iter().map(|&arg| step.word(half, &[arg])).collect();
        step.alu(alu, &singles)
    });
    step.compute(destination, Type::U64, AluOp::Pack.of(Type::U32), &halves)
}

/// Makes negative numbers zero, and keeps a NaN.
pub fn relu(step: &mut Step, ty: Type, value: Operand) -> Operand {
    step.alu(AluOp::Max.of(ty).with(Flags::NAN), &[value, Operand::Const(0)])
}

fn rounded_or_approximate(step: &mut Step, op: AluOp) -> Result<()> {
    let alu = flushing(step, op, &[FLOATS])?;
    let alu = match step.take_any(&["approx", "full"]) {
        Some(_) => alu.with(Flags::APPROX),
        None => alu.rounded(step.require(&ROUNDINGS)?),
    };
    step.map(alu)
}

fn approximate(step: &mut Step, function: Math, types: Types) -> Result<()> {
    step.require_any(&["approx"])?;
    let alu = flushing(step, AluOp::Math(function), types)?;
    step.map(alu.with(Flags::APPROX))
}

fn extreme(step: &mut Step, op: AluOp) -> Result<()> {
    let alu = flushing(step, op, ALL)?.with(step.flag("NaN", Flags::NAN));
    let (ty, xor_signs, of_magnitudes) = (alu.ty, step.take("xorsign"), step.take("abs"));
    let count = if ty == Type::F32 && step.instruction.operands.len() == 4 { 3 } else { 2 };
    let (destination, args) = step.read_all(&[ty; 3][..count])?;
    let mut terms = args.clone();
    if of_magnitudes {
        terms.iter_mut().for_each(|term| *term = step.alu(AluOp::Abs.of(ty), &[*term]));
    }
    let mut result = terms[1..].iter().fold(terms[0], |result, &term| step.alu(alu, &[result, term]));
    if xor_signs {
        let signs = step.alu(AluOp::Xor.of(ty.bits().unsigned()), &args[..2]);
        result = step.alu(AluOp::CopySign.of(ty), &[result, signs]);
    }
    step.set(destination, ty, result)
}

fn copy_sign(step: &mut Step) -> Result<()> {
    let ty = step.ty(&[FLOATS])?;
    let (destination, [sign, magnitude]) = step.read([ty; 2])?;
    step.compute(destination, ty, AluOp::CopySign.of(ty), &[magnitude, sign])
}

/// `testp`. Magnitudes are in the order of their bits, so each class is one range of them.
fn classify(step: &mut Step) -> Result<()> {
    let ty = step.ty(&[FLOATS])?;
    let (infinity, past_nans) = (float::from_f64(ty, f64::INFINITY), float::sign_bit(ty));
    let least_normal: u64 = if ty.bits() == Bits::B32 { 1 << 23 } else { 1 << 52 };
    let class = step.require_any(&["finite", "infinite", "number", "notanumber", "normal", "subnormal"])?;
    let (start, end) = match class {
        "finite" => (0, infinity),
        "infinite" => (infinity, infinity + 1),
        "number" => (0, infinity + 1),
        "notanumber" => (infinity + 1, past_nans),
        "normal" => (least_normal, infinity),
        _ => (1, least_normal),
    };
    let (destination, [a]) = step.read([ty])?;
    let (unsigned, magnitude) = (ty.bits().unsigned(), step.alu(AluOp::Abs.of(ty), &[a]));
    let above = if start == 0 {
        magnitude
    } else {
        step.alu(AluOp::Sub.of(unsigned), &[magnitude, Operand::Const(start)])
    };
    let mut holds = step.alu(AluOp::Lt.of(unsigned), &[above, Operand::Const(end - start)]);
    // PTX counts zero as normal.
    if class == "normal" {
        let zero = step.alu(AluOp::Eq.of(unsigned), &[magnitude, Operand::Const(0)]);
        holds = step.alu(AluOp::Or.of(Type::Bool), &[holds, zero]);
    }
    step.set(destination, Type::Bool, holds)
}
