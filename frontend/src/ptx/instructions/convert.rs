//! `cvt`.

use lanesim_isa::semantics::float;
use lanesim_isa::{AluOp, Bits, Flags, Operand, Rounding, Type};

use super::float::relu;
use super::modifiers::{FLOATS, ROUNDINGS, SIGNED, Types, UNSIGNED};
use super::narrow::{self, FLOAT8_PAIRS};
use super::step::Fit;
use super::{Family, Step};
use crate::ptx::Result;

const NUMBERS: Types = &[&["u8", "s8", "f16", "bf16"], UNSIGNED, SIGNED, FLOATS];
const TO_WHOLE: [(&str, Rounding); 4] =
    [("rni", Rounding::Nearest), ("rzi", Rounding::Zero), ("rmi", Rounding::Down), ("rpi", Rounding::Up)];

pub const OPCODES: Family = &[("cvt", convert)];

fn convert(step: &mut Step) -> Result<()> {
    step.fit = Fit::Wider;
    if step.take("pack") {
        return pack_integers(step);
    }
    if step.take("tf32") {
        return narrow::to_tensor_float(step);
    }
    let from_float8 = FLOAT8_PAIRS.iter().any(|(name, _)| step.instruction.modifiers.last() == Some(name));
    if let Some(format) = step.pick(&FLOAT8_PAIRS) {
        return if from_float8 { narrow::from_float8(step, format) } else { narrow::to_float8(step, format) };
    }
    if let Some(half) = step.pick(&[("f16x2", Type::F16), ("bf16x2", Type::Bf16)]) {
        return pack_floats(step, half);
    }
    let (to, from) = (step.ty(NUMBERS)?, step.ty(NUMBERS)?);
    let (destination, [value]) = step.read([from])?;
    let result = match (from.is_float(), to.is_float()) {
        (false, false) if step.take("sat") => {
            step.alu(AluOp::Convert(from).of(to).with(Flags::SATURATE), &[value])
        }
        (false, false) => step.resize(value, from, to.bits()),
        (true, false) => to_integer(step, from, to, value)?,
        (_, true) => Narrowing::take(step, from).apply(step, from, to, value),
    };
    step.set(destination, to, result)
}

fn to_integer(step: &mut Step, from: Type, to: Type, value: Operand) -> Result<Operand> {
    // The result always saturates, so `.sat` adds nothing.
    step.take("sat");
    let top_bit_for_nan =
        if from == Type::F64 || to.bits() == Bits::B64 { Flags::NAN } else { Flags::empty() };
    let alu = AluOp::Convert(from).of(to).rounded(step.require(&TO_WHOLE)?);
    let flags = step.flag("ftz", Flags::FLUSH) | top_bit_for_nan;
    Ok(step.alu(alu.with(flags), &[value]))
}

/// The modifiers of a conversion to a float.
struct Narrowing {
    whole: Option<Rounding>,
    rounding: Rounding,
    flags: Flags,
    finite: bool,
    relu: bool,
}

impl Narrowing {
    fn take(step: &mut Step, from: Type) -> Self {
        Self {
            whole: if from.is_float() { step.pick(&TO_WHOLE) } else { None },
            rounding: step.pick(&ROUNDINGS).unwrap_or_default(),
            flags: step.flag("ftz", Flags::FLUSH) | step.flag("sat", Flags::SATURATE),
            finite: step.take("satfinite"),
            relu: step.take("relu"),
        }
    }

    fn apply(&self, step: &mut Step, from: Type, to: Type, mut value: Operand) -> Operand {
        // The hardware ignores `.ftz` on the way to an `f16`, whatever the manual says.
        let flushes = to != Type::F16 && [from, to].contains(&Type::F32);
        let flags = if flushes { self.flags } else { self.flags - Flags::FLUSH };
        if let Some(rounding) = self.whole {
            value = step.alu(AluOp::Round.of(from).rounded(rounding).with(flags), &[value]);
        }
        if from != to || self.whole.is_none() {
            value = step.alu(AluOp::Convert(from).of(to).rounded(self.rounding).with(flags), &[value]);
        }
        if self.finite {
            value = clamp_magnitude(step, to, value, float::from_f64(to, f64::INFINITY) - 1);
        }
        if self.relu { relu(step, to, value) } else { value }
    }
}

/// Limits a float to the magnitude with the bits `largest`, and keeps a NaN.
pub fn clamp_magnitude(step: &mut Step, ty: Type, value: Operand, largest: u64) -> Operand {
    let bounds = [(AluOp::Min, largest), (AluOp::Max, largest | float::sign_bit(ty))];
    bounds.into_iter().fold(value, |value, (op, bound)| {
        step.alu(op.of(ty).with(Flags::NAN), &[value, Operand::Const(bound)])
    })
}

/// Two `f32` into a pair, with the first in the upper half.
fn pack_floats(step: &mut Step, half: Type) -> Result<()> {
    let from = step.ty(&[&["f32"]])?;
    let narrowing = Narrowing::take(step, from);
    let (destination, [high, low]) = step.read([from; 2])?;
    let halves = [low, high].map(|value| narrowing.apply(step, from, half, value));
    let pair = step.pack_halves(halves);
    step.set(destination, Type::U32, pair)
}

/// `cvt.pack`: two saturated fields, with `a` above `b`, shifted in below `c`.
fn pack_integers(step: &mut Step) -> Result<()> {
    let field = step.require_any(&["u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"])?;
    let bits: u32 = field[1..].parse().unwrap_or(16);
    let least = if field.starts_with('s') { -(1 << (bits - 1)) } else { 0 };
    let greatest: i32 = least + (1 << bits) - 1;
    step.require_any(&["sat"])?;
    let ty = step.ty(&[&["s32"]])?;
    let count = if step.take("b32") { 3 } else { 2 };
    let (destination, args) = step.read_all(&[ty; 3][..count])?;
    let mut result = args.get(2).map_or(0.into(), |&c| step.word(AluOp::Shl, &[c, (2 * bits).into()]));
    for (value, start) in [(args[0], bits), (args[1], 0)] {
        let value = step.alu(AluOp::Max.of(ty), &[value, (least as u32).into()]);
        let value = step.alu(AluOp::Min.of(ty), &[value, (greatest as u32).into()]);
        result = step.word(AluOp::InsertBits, &[value, result, start.into(), bits.into()]);
    }
    step.set(destination, Type::U32, result)
}
