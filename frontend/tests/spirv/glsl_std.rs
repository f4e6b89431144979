//! `GLSL.std.450`, against Rust's own functions and worked values.

use lanesim_isa::Type::*;
use spirv::GlslStd450Op::{self, *};

use crate::assembler::{Data, Operation, check, f32s, floats, i32s};

#[track_caller]
fn gives(function: GlslStd450Op, args: &[Data], expected: Data) {
    check(Operation::Glsl(function), args, &[expected]);
}

#[test]
fn functions_of_one_float_match_rust() {
    type Reference = fn(f64) -> f64;
    #[rustfmt::skip]
    let references: [(GlslStd450Op, Reference); 27] = [
        (RoundEven, f64::round_ties_even), (Trunc, f64::trunc), (Floor, f64::floor), (Ceil, f64::ceil),
        (FAbs, f64::abs), (FSign, f64::signum), (Fract, |x| x - x.floor()), (Radians, f64::to_radians),
        (Degrees, f64::to_degrees), (Sin, f64::sin), (Cos, f64::cos), (Tan, f64::tan), (Asin, f64::asin),
        (Acos, f64::acos), (Atan, f64::atan), (Sinh, f64::sinh), (Cosh, f64::cosh), (Tanh, f64::tanh),
        (Asinh, f64::asinh), (Acosh, f64::acosh), (Atanh, f64::atanh), (Exp, f64::exp), (Log, f64::ln),
        (Exp2, f64::exp2), (Log2, f64::log2), (Sqrt, f64::sqrt), (InverseSqrt, |x| x.sqrt().recip()),
    ];
    let inputs = [-2.5, -0.375, 0.625, 3.5];
    for (function, reference) in references {
        for ty in [F16, F32, F64] {
            gives(function, &[floats(ty, &inputs)], floats(ty, &inputs.map(reference)));
        }
    }
}

#[test]
fn common_functions_pick_and_blend() {
    let reals = [f32s(&[1.0, 4.0]), f32s(&[2.0, 2.0]), f32s(&[0.25, 3.0])];
    gives(FMin, &reals[..2], f32s(&[1.0, 2.0]));
    gives(NMax, &[f32s(&[f64::NAN, 4.0]), f32s(&[2.0, 2.0])], f32s(&[2.0, 4.0]));
    gives(Pow, &reals[..2], f32s(&[1.0, 16.0]));
    gives(Atan2, &reals[..2], f32s(&[0.5f64.atan(), 2f64.atan()]));
    gives(Step, &reals[..2], f32s(&[1.0, 0.0]));
    gives(FMix, &reals, f32s(&[1.25, -2.0]));
    gives(Fma, &reals, f32s(&[2.25, 11.0]));
    gives(FClamp, &[f32s(&[0.0, 9.0]), f32s(&[1.0; 2]), f32s(&[3.0; 2])], f32s(&[1.0, 3.0]));
    gives(
        SmoothStep,
        &[f32s(&[1.0; 3]), f32s(&[5.0; 3]), f32s(&[0.0, 2.0, 6.0])],
        f32s(&[0.0, 0.15625, 1.0]),
    );

    let wholes = [i32s(&[-8, 0, 12]), i32s(&[1; 3]), i32s(&[9; 3])];
    for (function, count, expected) in [
        (SAbs, 1, [8, 0, 12]),
        (SSign, 1, [-1, 0, 1]),
        (FindILsb, 1, [3, -1, 2]),
        (FindUMsb, 1, [31, -1, 3]),
        (FindSMsb, 1, [2, -1, 3]),
        (SMin, 2, [-8, 0, 1]),
        (UMin, 2, [1, 0, 1]),
        (SMax, 2, [1, 1, 12]),
        (UMax, 2, [-8, 1, 12]),
        (SClamp, 3, [1, 1, 9]),
        (UClamp, 3, [9, 1, 9]),
    ] {
        gives(function, &wholes[..count], i32s(&expected));
    }
}

#[test]
fn floats_split_and_scale_down_to_the_least_subnormal() {
    check(Operation::Glsl(ModfStruct), &[f32s(&[-2.25, -3.0])], &[f32s(&[-0.25, -0.0]), f32s(&[-2.0, -3.0])]);
    for (ty, least, greatest) in [(F16, -24, 15), (F32, -149, 127), (F64, -1074, 1023)] {
        let (tiny, huge) = (Data(ty, vec![1]), floats(ty, &[2f64.powi(greatest as i32)]));
        let frexp = |x: &Data, fraction, power| {
            check(
                Operation::Glsl(FrexpStruct),
                std::slice::from_ref(x),
                &[floats(ty, &[fraction]), i32s(&[power])],
            );
        };
        frexp(&tiny, 0.5, least + 1);
        frexp(&floats(ty, &[-12.0]), -0.75, 4);
        frexp(&floats(ty, &[-0.0]), -0.0, 0);
        gives(Ldexp, &[tiny.clone(), i32s(&[greatest - least])], huge.clone());
        gives(Ldexp, &[huge, i32s(&[least - greatest])], tiny);
        // 1.375 would become 1.5 and then 2 if it were rounded twice.
        gives(
            Ldexp,
            &[floats(ty, &[1.375, 1.0, 1.0]), i32s(&[least, -99_999, 2])],
            Data(ty, [vec![1, 0], floats(ty, &[4.0]).1].concat()),
        );
        gives(Ldexp, &[floats(ty, &[-1.0]), i32s(&[99_999])], floats(ty, &[f64::NEG_INFINITY]));
    }
}

#[test]
fn packing_puts_the_first_component_lowest() {
    for (pack, unpack, given, word, unpacked) in [
        (PackUnorm4x8, UnpackUnorm4x8, &[-1.0, 0.2, 1.0, 7.0][..], 0xffff_3300, &[0.0, 0.2, 1.0, 1.0][..]),
        (PackSnorm4x8, UnpackSnorm4x8, &[-2.0, 0.0, 0.5, 1.0], 0x7f40_0081, &[-1.0, 0.0, 64.0 / 127.0, 1.0]),
        (PackUnorm2x16, UnpackUnorm2x16, &[0.2, 1.0], 0xffff_3333, &[0.2, 1.0]),
        (PackSnorm2x16, UnpackSnorm2x16, &[-1.0, 1.0], 0x7fff_8001, &[-1.0, 1.0]),
        (PackHalf2x16, UnpackHalf2x16, &[1.0, -2.0], 0xc000_3c00, &[1.0, -2.0]),
    ] {
        gives(pack, &[f32s(given)], i32s(&[word]));
        gives(unpack, &[i32s(&[word])], f32s(unpacked));
    }
    gives(UnpackSnorm2x16, &[i32s(&[0x8000])], f32s(&[-1.0, 0.0]));
    gives(PackDouble2x32, &[i32s(&[0, 0x4000_0000])], floats(F64, &[2.0]));
}

#[test]
fn geometry_and_matrices() {
    let (slant, up) = (f32s(&[3.0, -4.0]), f32s(&[0.0, 1.0]));
    gives(Length, std::slice::from_ref(&slant), f32s(&[5.0]));
    gives(Normalize, std::slice::from_ref(&slant), f32s(&[0.6, -0.8]));
    gives(Distance, &[slant.clone(), f32s(&[-2.0, 8.0])], f32s(&[13.0]));
    gives(Cross, &[f32s(&[1.0, 2.0, 3.0]), f32s(&[4.0, 5.0, 7.0])], f32s(&[-1.0, 5.0, -3.0]));
    gives(Reflect, &[slant.clone(), up.clone()], f32s(&[3.0, 4.0]));
    gives(FaceForward, &[slant.clone(), up.clone(), up.clone()], f32s(&[-3.0, 4.0]));
    gives(Refract, &[f32s(&[0.6, -0.8]), up.clone(), f32s(&[0.5])], f32s(&[0.3, -(0.91f64.sqrt())]));
    gives(Refract, &[f32s(&[0.6, -0.8]), up, f32s(&[2.0])], f32s(&[0.0, 0.0]));

    // The importer sees a matrix as its columns end to end, so a long vector can stand for one.
    let matrix = [f32s(&[1.0, 2.0, 3.0, 0.0, 1.0, 4.0, 5.0, 6.0, 0.0])];
    gives(MatrixInverse, &matrix, f32s(&[-24.0, 18.0, 5.0, 20.0, -15.0, -4.0, -5.0, 4.0, 1.0]));
    let matrix = [1, 0, 2, -1, 3, 0, 0, 5, 2, 1, 4, -3, 1, 0, 5, 0].map(f64::from);
    gives(Determinant, &[f32s(&matrix)], f32s(&[30.0]));
}
