//! Rounding in modes other than the host's, done in software.

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::float;
use crate::{Alu, AluOp, Rounding, Type};

/// Evaluates `$body` with `$format` as the software type for `$ty`.
macro_rules! in_format {
    ($ty:expr, $format:ident => $body:expr) => {
        in_format!($ty, $format => $body, Type::F16 => Half, Type::Bf16 => BFloat, Type::F32 => Single, _ => Double)
    };
    ($ty:expr, $format:ident => $body:expr, $($case:pat => $soft:ty),*) => {
        match $ty {
            $($case => {
                type $format = $soft;
                $body.to_bits() as u64
            })*
        }
    };
}

fn mode(rounding: Rounding) -> Round {
    match rounding {
        Rounding::Nearest => Round::NearestTiesToEven,
        Rounding::Away => Round::NearestTiesToAway,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

pub(super) fn arithmetic(alu: Alu, a: u64, b: u64, c: u64) -> u64 {
    if alu.op == AluOp::Sqrt {
        return sqrt(alu.ty, float::to_f64(alu.ty, a), alu.rounding);
    }
    let round = mode(alu.rounding);
    in_format!(alu.ty, F => {
        let [x, y, z] = [a, b, c].map(|bits| F::from_bits(bits.into()));
        match alu.op {
            AluOp::Add => x.add_r(y, round),
            AluOp::Sub => x.sub_r(y, round),
            AluOp::Mul => x.mul_r(y, round),
            AluOp::Div => x.div_r(y, round),
            AluOp::Mad => x.mul_add_r(y, z, round),
            _ => unreachable!("the verifier admits no such float operation"),
        }
        .value
    })
}

/// Corrects the nearest root by comparing its square, which a quad holds exactly, with `value`.
fn sqrt(ty: Type, value: f64, rounding: Rounding) -> u64 {
    let quad = |value: f64| -> Quad { Double::from_bits(value.to_bits().into()).convert(&mut false).value };
    let nearest = float::from_f64(ty, value.sqrt());
    let root = quad(float::to_f64(ty, nearest));
    let square = (root * root).value;
    match rounding {
        Rounding::Zero | Rounding::Down if square > quad(value) => nearest - 1,
        Rounding::Up if square < quad(value) => nearest + 1,
        _ => nearest,
    }
}

pub(super) fn narrow(to: Type, value: f64, rounding: Rounding) -> u64 {
    let value = Double::from_bits(value.to_bits().into());
    in_format!(to, F => FloatConvert::<F>::convert_r(value, mode(rounding), &mut false).value)
}

pub(super) fn from_integer(to: Type, value: i128, rounding: Rounding) -> u64 {
    in_format!(to, F => F::from_i128_r(value, mode(rounding)).value)
}
