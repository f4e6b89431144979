//! `OpenCL.std`, against Rust's own functions, wide arithmetic and the specification's edge cases.

use std::f64::consts::PI;

use lanesim_isa::Type::{self, *};
use spirv::OpenclStd100Op::{self, *};

use crate::assembler::{Data, Operation, check, f32s, floats, i32s, integers};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn gives(function: OpenclStd100Op, args: &[Data], expected: Data) {
    check(Operation::OpenCl(function), args, &[expected]);
}

#[test]
fn float_functions_match_rust() {
    type Reference = fn(f64, f64) -> f64;
    #[rustfmt::skip]
    let unary: [(OpenclStd100Op, Reference); 26] = [
        (acos, |x, _| x.acos()), (asinh, |x, _| x.asinh()), (cbrt, |x, _| x.cbrt()), (expm1, |x, _| x.exp_m1()),
        (exp10, |x, _| 10f64.powf(x)), (log1p, |x, _| x.ln_1p()), (log10, |x, _| x.log10()), (sqrt, |x, _| x.sqrt()),
        (rsqrt, |x, _| x.sqrt().recip()), (ceil, |x, _| x.ceil()), (floor, |x, _| x.floor()), (round, |x, _| x.round()),
        (rint, |x, _| x.round_ties_even()), (trunc, |x, _| x.trunc()), (fabs, |x, _| x.abs()), (sign, |x, _| x.signum()),
        (asinpi, |x, _| x.asin() / PI), (acospi, |x, _| x.acos() / PI), (atanpi, |x, _| x.atan() / PI),
        (degrees, |x, _| x.to_degrees()), (radians, |x, _| x.to_radians()), (logb, |x, _| x.abs().log2().floor()),
        (native_recip, |x, _| x.recip()), (native_sin, |x, _| x.sin()), (half_exp2, |x, _| x.exp2()),
        (half_sqrt, |x, _| x.sqrt()),
    ];
    #[rustfmt::skip]
    let binary: [(OpenclStd100Op, Reference); 13] = [
        (atan2, f64::atan2), (atan2pi, |y, x| y.atan2(x) / PI), (copysign, f64::copysign), (hypot, f64::hypot),
        (fdim, |x, y| (x - y).max(0.0)), (fmax, f64::max), (fmin_common, f64::min), (fmod, |x, y| x % y),
        (pow, f64::powf), (powr, |x, y| (y * x.ln()).exp()), (native_divide, |x, y| x / y),
        (maxmag, |x, y| if x.abs() > y.abs() { x } else { y }), (minmag, |x, y| if x.abs() < y.abs() { x } else { y }),
    ];
    let (xs, ys) = ([-2.5, -0.375, 0.625, 3.5], [2.0, 1.5, -0.25, 0.75]);
    for (references, count) in [(&unary[..], 1), (&binary[..], 2)] {
        for &(function, reference) in references {
            let expected: Vec<f64> = xs.iter().zip(ys).map(|(&x, y)| reference(x, y)).collect();
            for ty in [F16, F32, F64] {
                gives(function, &[floats(ty, &xs), floats(ty, &ys)][..count], floats(ty, &expected));
            }
        }
    }
}

#[test]
fn float_functions_keep_their_edge_cases() {
    gives(sinpi, &[f32s(&[-3.0, 1_000_000.5, 0.75, INFINITY])], f32s(&[-0.0, 1.0, 0.5f64.sqrt(), NAN]));
    gives(cospi, &[f32s(&[-3.0, 1_000_000.5, 0.75, 1e30])], f32s(&[-1.0, 0.0, -(0.5f64.sqrt()), 1.0]));
    gives(tanpi, &[f32s(&[0.25, 0.5, 1.5])], f32s(&[1.0, INFINITY, -INFINITY]));
    gives(tgamma, &[f32s(&[5.0])], f32s(&[24.0]));
    gives(
        pown,
        &[f32s(&[-2.0, -2.0, -1.0, NAN]), i32s(&[3, -2, 16_777_217, 0])],
        f32s(&[-8.0, 0.25, -1.0, 1.0]),
    );
    gives(rootn, &[f32s(&[-8.0, -4.0, 16.0, 2.0]), i32s(&[3, 2, -4, 0])], f32s(&[-2.0, NAN, 0.5, NAN]));
    gives(ilogb, &[f32s(&[0.0, INFINITY, -9.0, 1e-45])], i32s(&[-0x8000_0000, 0x7fff_ffff, 3, -149]));
    gives(sign, &[f32s(&[-0.0, NAN])], f32s(&[-0.0, 0.0]));
    gives(nan, &[i32s(&[1])], f32s(&[NAN]));
    gives(mix, &[f32s(&[1.0]), f32s(&[3.0]), f32s(&[0.25])], f32s(&[1.5]));
    gives(length, &[f32s(&[3e30, 4e30])], f32s(&[5e30]));
    gives(normalize, &[f32s(&[0.0, -0.0])], f32s(&[0.0, -0.0]));
    gives(fast_normalize, &[f32s(&[3.0, 4.0])], f32s(&[0.6, 0.8]));
    gives(cross, &[f32s(&[1.0, 2.0, 3.0, 9.0]), f32s(&[4.0, 5.0, 7.0, 9.0])], f32s(&[-1.0, 5.0, -3.0, 0.0]));
    // The result is declared as integers, so that it must match to the bit.
    let args = [f32s(&[0.0, 1.0, -1.0, 1.0]), f32s(&[-1.0, 2.0, 2.0, 1.0])];
    gives(nextafter, &args, i32s(&[0x8000_0001, 0x3f80_0001, 0xbf7f_ffff, 0x3f80_0000]));
}

#[test]
fn second_results_go_through_a_pointer() {
    let both =
        |function, args: &[Data], first, second| check(Operation::OpenCl(function), args, &[first, second]);
    both(
        fract,
        &[f32s(&[-1e-20, -2.25, -INFINITY])],
        i32s(&[0x3f7f_ffff, 0x3f40_0000, 0x8000_0000]),
        f32s(&[-1.0, -3.0, -INFINITY]),
    );
    both(modf, &[f32s(&[-2.25, INFINITY])], f32s(&[-0.25, 0.0]), f32s(&[-2.0, INFINITY]));
    both(frexp, &[f32s(&[12.0, INFINITY])], f32s(&[0.75, INFINITY]), i32s(&[4, 0]));
    both(sincos, &[f32s(&[1.0])], f32s(&[1f64.sin()]), f32s(&[1f64.cos()]));
    both(lgamma_r, &[f32s(&[3.0, -0.5])], f32s(&[2f64.ln(), (2.0 * PI.sqrt()).ln()]), i32s(&[1, -1]));
    let args = [f32s(&[5.0, 7.0, -7.5, 1001.0]), f32s(&[2.0, 2.0, 2.0, -3.0])];
    both(remquo, &args, f32s(&[1.0, -1.0, 0.5, -1.0]), i32s(&[2, 4, -4, -(334 % 128)]));
}

#[test]
fn integer_functions_match_wide_arithmetic() {
    type Reference = fn([i128; 3], Type) -> i128;
    fn clamped(value: i128, ty: Type) -> i128 {
        value.clamp(ty.range().0, ty.range().1)
    }
    let references: [([OpenclStd100Op; 2], usize, Reference); 12] = [
        ([s_abs, u_abs], 1, |[a, ..], _| a.abs()),
        ([s_abs_diff, u_abs_diff], 2, |[a, b, _], _| (a - b).abs()),
        ([s_add_sat, u_add_sat], 2, |[a, b, _], ty| clamped(a + b, ty)),
        ([s_sub_sat, u_sub_sat], 2, |[a, b, _], ty| clamped(a - b, ty)),
        ([s_hadd, u_hadd], 2, |[a, b, _], _| (a + b) >> 1),
        ([s_rhadd, u_rhadd], 2, |[a, b, _], _| (a + b + 1) >> 1),
        ([s_max, u_max], 2, |[a, b, _], _| a.max(b)),
        ([s_min, u_min], 2, |[a, b, _], _| a.min(b)),
        ([s_clamp, u_clamp], 3, |[a, b, c], _| a.max(b).min(c)),
        ([s_mul_hi, u_mul_hi], 2, |[a, b, _], ty| a.wrapping_mul(b) >> ty.bits().count()),
        ([s_mad_hi, u_mad_hi], 3, |[a, b, c], ty| (a.wrapping_mul(b) >> ty.bits().count()) + c),
        ([s_mad_sat, u_mad_sat], 3, |[a, b, c], ty| clamped(a.saturating_mul(b).saturating_add(c), ty)),
    ];
    for (functions, count, reference) in references {
        for ty in [I8, U8, I32, U32, I64, U64] {
            let (least, greatest) = ty.range();
            let edges = [least, greatest / 2 + 1, 3, greatest];
            let data = |values: [i128; 4]| integers(ty, &values.map(|value| value as i64));
            for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
                let expected = data(edges.map(|c| reference([a, b, c], ty)));
                gives(
                    functions[usize::from(!ty.is_signed())],
                    &[data([a; 4]), data([b; 4]), data(edges)][..count],
                    expected,
                );
            }
        }
    }
}

#[test]
fn bits_and_components_are_counted_and_picked() {
    let bytes = |values: &[i64]| integers(U8, values);
    gives(clz, &[bytes(&[0, 0x14])], bytes(&[8, 3]));
    gives(ctz, &[bytes(&[0, 0x14])], bytes(&[8, 2]));
    gives(popcount, &[bytes(&[0xff, 0x14])], bytes(&[8, 2]));
    gives(rotate, &[bytes(&[0x81; 3]), bytes(&[0, 9, -1])], bytes(&[0x81, 0x03, 0xc0]));
    gives(s_upsample, &[bytes(&[-1]), bytes(&[2])], integers(I16, &[-254]));
    gives(s_mad24, &[i32s(&[-3]), i32s(&[4]), i32s(&[5])], i32s(&[-7]));
    gives(bitselect, &[f32s(&[2.0]), f32s(&[-1.0]), f32s(&[-0.0])], f32s(&[-2.0]));
    gives(select, &[f32s(&[1.0]), f32s(&[2.0]), i32s(&[1])], f32s(&[2.0]));
    gives(select, &[f32s(&[1.0; 2]), f32s(&[2.0; 2]), i32s(&[1, -1])], f32s(&[1.0, 2.0]));
    gives(shuffle, &[f32s(&[1.0, 2.0]), i32s(&[1, 0, 3, 2])], f32s(&[2.0, 1.0, 2.0, 1.0]));
    gives(shuffle2, &[bytes(&[1, 2]), bytes(&[3, 4]), bytes(&[3, 4])], bytes(&[4, 1]));
}
