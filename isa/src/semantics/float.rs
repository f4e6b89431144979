//! Floating-point operations, by IEEE 754.
//!
//! Every NaN that arithmetic gives is the same one, so results do not depend on the host.

use half::{bf16, f16};

use super::{Args, math, soft};
use crate::{Alu, AluOp, Flags, Rounding, Type};

#[inline(always)]
pub(super) fn evaluate(alu: Alu, [a, b, c, _]: Args) -> u64 {
    use AluOp::*;
    let ty = alu.ty;
    let flushed = |bits| if alu.flags.contains(Flags::FLUSH) { flush(ty, bits) } else { bits };
    let (a, b, c) = (flushed(a), flushed(b), flushed(c));
    let (x, y) = (to_f64(ty, a), to_f64(ty, b));
    let unordered = x.is_nan() | y.is_nan();
    let nan_wins = alu.flags.contains(Flags::NAN) & unordered;
    let result = match alu.op {
        Eq => return u64::from((x == y) | nan_wins),
        Ne => return u64::from((x != y) & !unordered | nan_wins),
        Lt => return u64::from((x < y) | nan_wins),
        Le => return u64::from((x <= y) | nan_wins),
        Gt => return u64::from((x > y) | nan_wins),
        Ge => return u64::from((x >= y) | nan_wins),
        Unordered => return u64::from(unordered),
        Neg => return a ^ sign_bit(ty),
        Abs => return a & !sign_bit(ty),
        CopySign => return a & !sign_bit(ty) | b & sign_bit(ty),

        Min | Max if nan_wins => nan(ty),
        // Equal numbers differ at most in the sign of zero, and -0 is the lesser.
        Min if x == y => a | b,
        Max if x == y => a & b,
        Min if (x < y) | y.is_nan() => a,
        Max if (x > y) | y.is_nan() => a,
        Min | Max => b,
        Round => from_f64(ty, round(x, alu.rounding)),
        Rem => from_f64(ty, libm::fmod(x, y)),
        Math(function) => from_f64(ty, math::evaluate(function, x, y)),
        Reciprocal => arithmetic(Alu { op: Div, ..alu }, from_f64(ty, 1.0), a, 0),
        _ => arithmetic(alu, a, b, c),
    };
    finish(alu, flushed(result))
}

/// The correctly rounded operations.
#[inline(always)]
fn arithmetic(alu: Alu, a: u64, b: u64, c: u64) -> u64 {
    let ty = alu.ty;
    let (x, y, z) = (to_f64(ty, a), to_f64(ty, b), to_f64(ty, c));
    // An f64 has over twice the digits of each narrower type, so rounding twice does no harm.
    let wide = match alu.op {
        AluOp::Add => x + y,
        AluOp::Sub => x - y,
        AluOp::Mul => x * y,
        AluOp::Div => x / y,
        AluOp::Sqrt => x.sqrt(),
        AluOp::Mad if ty == Type::F64 => x.mul_add(y, z),
        AluOp::Mad => sum_rounded_to_odd(x * y, z),
        _ => unreachable!("the verifier admits no such float operation"),
    };
    match alu.rounding {
        _ if alu.flags.contains(Flags::FLUSH) && underflows(alu, wide) => from_f64(ty, wide) & sign_bit(ty),
        Rounding::Nearest => from_f64(ty, wide),
        _ => soft::arithmetic(alu, a, b, c),
    }
}

/// Whether `value` stays below the normal numbers when it is rounded to their precision.
///
/// Hardware flushes by this test, and so also some results that would round up to a normal number.
#[inline(always)]
pub(super) fn underflows(alu: Alu, value: f64) -> bool {
    let exponent = from_f64(alu.ty, f64::INFINITY);
    let (normal, subnormal) = (to_f64(alu.ty, 1 << exponent.trailing_zeros()), to_f64(alu.ty, 1));
    let (magnitude, last_place) = (value.abs(), subnormal / 2.0);
    let tiny = match (alu.rounding, value < 0.0) {
        (Rounding::Nearest | Rounding::Away, _) => magnitude < normal - last_place / 2.0,
        (Rounding::Up, false) | (Rounding::Down, true) => magnitude <= normal - last_place,
        _ => magnitude < normal,
    };
    // The sign of an exact zero depends on the rounding mode, which `value` has not seen.
    tiny & (value != 0.0)
}

/// Applies saturation, and makes a NaN the canonical one.
#[inline(always)]
pub(super) fn finish(alu: Alu, bits: u64) -> u64 {
    let value = to_f64(alu.ty, bits);
    match alu.flags.contains(Flags::SATURATE) {
        true if value >= 1.0 => from_f64(alu.ty, 1.0),
        true if value > 0.0 => bits,
        true => 0,
        false if value.is_nan() => nan(alu.ty),
        false => bits,
    }
}

/// `x + y`, with its last bit set if it is inexact. Narrowing that rounds as the exact sum would.
#[inline(always)]
fn sum_rounded_to_odd(x: f64, y: f64) -> f64 {
    let sum = x + y;
    let from_y = sum - x;
    let error = (x - (sum - from_y)) + (y - from_y);
    if error == 0.0 || !sum.is_finite() {
        return sum;
    }
    let overshot = (error < 0.0) != (sum < 0.0);
    f64::from_bits((sum.to_bits() - u64::from(overshot)) | 1)
}

/// The same for narrowing to `f32`, on the way to a 16-bit type.
#[inline(always)]
fn f32_rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let overshot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshot)) | 1)
}

#[inline(always)]
pub(super) fn round(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::Nearest => value.round_ties_even(),
        Rounding::Away => value.round(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

#[inline(always)]
pub(super) fn flush(ty: Type, bits: u64) -> u64 {
    let exponent = from_f64(ty, f64::INFINITY);
    if bits & exponent == 0 { bits & sign_bit(ty) } else { bits }
}

#[inline(always)]
pub const fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits().count() - 1)
}

/// The NaN that arithmetic gives: every bit but the sign.
#[inline(always)]
pub const fn nan(ty: Type) -> u64 {
    sign_bit(ty) - 1
}

/// The exact value of a float's bits.
#[inline(always)]
pub fn to_f64(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F16 => f16::from_bits(bits as u16).to_f32_const().into(),
        Type::Bf16 => f32::from_bits((bits as u32) << 16).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The bits of the nearest float of type `ty`.
#[inline(always)]
pub fn from_f64(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F16 => f16::from_f32_const(f32_rounded_to_odd(value)).to_bits().into(),
        Type::Bf16 => bf16::from_f32(f32_rounded_to_odd(value)).to_bits().into(),
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}
