//! Core instructions, one at a time.

use lanesim_isa::Type::{self, *};
use lanesim_oracle::{Arg, Launch};
use spirv::Op;

use crate::assembler::{Assembler, Data, Operation, check, f32s, floats, i32s, integers};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn gives(op: Op, args: &[Data], expected: Data) {
    check(Operation::Core(op), args, &[expected]);
}

fn truths(values: &[i64]) -> Data {
    integers(Bool, values)
}

#[test]
fn divisions_take_their_signs_from_the_opcode() {
    let args = [i32s(&[7, -7, 7, -6]), i32s(&[3, 3, -3, 3])];
    gives(Op::SDiv, &args, i32s(&[2, -2, -2, -2]));
    gives(Op::SRem, &args, i32s(&[1, -1, 1, 0]));
    gives(Op::SMod, &args, i32s(&[1, 2, -2, 0]));
    gives(Op::UDiv, &args, i32s(&[2, 0x5555_5553, 0, 0x5555_5553]));
    gives(Op::UMod, &args, i32s(&[1, 0, 7, 1]));
    let args = [f32s(&[7.5, -7.5, 7.5]), f32s(&[2.0, 2.0, -2.0])];
    gives(Op::FRem, &args, f32s(&[1.5, -1.5, 1.5]));
    gives(Op::FMod, &args, f32s(&[1.5, 0.5, -0.5]));
}

#[test]
fn comparisons_know_signs_and_nans() {
    let whole = [i32s(&[-1, 2, 3]), i32s(&[2, 2, 2])];
    let real = [f32s(&[1.0, 2.0, 3.0, NAN]), f32s(&[2.0; 4])];
    for ([signed, unsigned, ordered, unordered], [below, equal, above]) in [
        ([Op::IEqual, Op::IEqual, Op::FOrdEqual, Op::FUnordEqual], [0, 1, 0]),
        ([Op::INotEqual, Op::INotEqual, Op::FOrdNotEqual, Op::FUnordNotEqual], [1, 0, 1]),
        ([Op::SLessThan, Op::ULessThan, Op::FOrdLessThan, Op::FUnordLessThan], [1, 0, 0]),
        ([Op::SLessThanEqual, Op::ULessThanEqual, Op::FOrdLessThanEqual, Op::FUnordLessThanEqual], [1, 1, 0]),
        ([Op::SGreaterThan, Op::UGreaterThan, Op::FOrdGreaterThan, Op::FUnordGreaterThan], [0, 0, 1]),
        (
            [
                Op::SGreaterThanEqual,
                Op::UGreaterThanEqual,
                Op::FOrdGreaterThanEqual,
                Op::FUnordGreaterThanEqual,
            ],
            [0, 1, 1],
        ),
    ] {
        gives(signed, &whole, truths(&[below, equal, above]));
        gives(unsigned, &whole, truths(&[above, equal, above]));
        gives(ordered, &real, truths(&[below, equal, above, 0]));
        gives(unordered, &real, truths(&[below, equal, above, 1]));
    }
    let kinds = [f32s(&[NAN, -INFINITY, 1e-40, -1.0])];
    gives(Op::IsNan, &kinds, truths(&[1, 0, 0, 0]));
    gives(Op::IsInf, &kinds, truths(&[0, 1, 0, 0]));
    gives(Op::IsFinite, &kinds, truths(&[0, 0, 1, 1]));
    gives(Op::IsNormal, &kinds, truths(&[0, 0, 0, 1]));
    gives(Op::SignBitSet, &[f32s(&[0.0, -0.0])], truths(&[0, 1]));
    gives(Op::Any, &[truths(&[0, 1])], truths(&[1]));
    gives(Op::All, &[truths(&[0, 1])], truths(&[0]));
}

#[test]
fn conversions_extend_saturate_and_repack() {
    let bytes = [integers(I8, &[-2, 5])];
    gives(Op::SConvert, &bytes, i32s(&[-2, 5]));
    gives(Op::UConvert, &bytes, i32s(&[254, 5]));
    gives(Op::ConvertSToF, &bytes, floats(F16, &[-2.0, 5.0]));
    gives(Op::ConvertUToF, &bytes, floats(F64, &[254.0, 5.0]));
    gives(Op::ConvertFToS, &[f32s(&[-2.9, 2.9])], i32s(&[-2, 2]));
    gives(Op::SatConvertSToU, &[i32s(&[-2, 300])], integers(U8, &[0, 255]));
    gives(Op::SatConvertUToS, &[i32s(&[-2, 300])], i32s(&[0x7fff_ffff, 300]));
    gives(Op::QuantizeToF16, &[f32s(&[2049.0, -1e-6, 1e6])], f32s(&[2048.0, -0.0, INFINITY]));
    let (narrow, wide) = (integers(U16, &[1, 2, 3, 4]), integers(U64, &[0x0004_0003_0002_0001]));
    gives(Op::Bitcast, std::slice::from_ref(&narrow), wide.clone());
    gives(Op::Bitcast, &[wide], narrow);
}

#[test]
fn bits_shift_and_move() {
    let args = [integers(I16, &[-16]), integers(U64, &[2])];
    gives(Op::ShiftRightArithmetic, &args, integers(I16, &[-4]));
    gives(Op::ShiftRightLogical, &args, integers(I16, &[0x3ffc]));
    let field = [i32s(&[0xa50, 0x350]), i32s(&[8]), i32s(&[4])];
    gives(Op::BitFieldUExtract, &field, i32s(&[10, 3]));
    gives(Op::BitFieldSExtract, &field, i32s(&[-6, 3]));
    gives(Op::BitFieldInsert, &[i32s(&[0xffff]), i32s(&[0x12]), i32s(&[4]), i32s(&[4])], i32s(&[0xff2f]));
    gives(Op::BitReverse, &[i32s(&[6])], i32s(&[0x6000_0000]));
    gives(Op::BitCount, &[integers(I64, &[-1])], integers(U8, &[64]));
    gives(Op::VectorInsertDynamic, &[i32s(&[1, 2, 3]), i32s(&[9]), i32s(&[1])], i32s(&[1, 9, 3]));
    gives(Op::VectorExtractDynamic, &[i32s(&[1, 2, 3]), integers(U64, &[2])], i32s(&[3]));
}

#[test]
fn extended_arithmetic_gives_both_halves() {
    let args = [i32s(&[-1, 2]), i32s(&[2, 3])];
    for (op, low, high) in [
        (Op::IAddCarry, [1, 5], [1, 0]),
        (Op::ISubBorrow, [-3, -1], [0, 1]),
        (Op::UMulExtended, [-2, 6], [1, 0]),
        (Op::SMulExtended, [-2, 6], [-1, 0]),
    ] {
        check(Operation::Core(op), &args, &[i32s(&low), i32s(&high)]);
    }
}

#[test]
fn dot_products_take_vectors_and_packed_words() {
    let forms = |ty: Type| [integers(ty, &[-1, 2, 3, 4]), integers(ty, &[5, -2, 0, 1])];
    for args in [forms(I8), [i32s(&[0x0403_02ff]), i32s(&[0x0100_fe05])]] {
        gives(Op::SDot, &args, integers(I64, &[-5]));
        gives(Op::UDot, &args, i32s(&[255 * 5 + 2 * 254 + 4]));
        gives(Op::SUDot, &args, i32s(&[-5 + 2 * 254 + 4]));
        gives(Op::SDotAccSat, &[&args[..], &[i32s(&[-0x7fff_fffe])]].concat(), i32s(&[-0x8000_0000]));
        gives(Op::UDotAccSat, &[&args[..], &[i32s(&[-9])]].concat(), i32s(&[-1]));
    }
    gives(Op::SDot, &forms(I16), i32s(&[-5]));
    gives(Op::Dot, &[f32s(&[1.0, 2.0]), f32s(&[3.0, 0.5])], f32s(&[4.0]));
}

#[test]
fn a_rotation_wraps_in_its_subgroup_or_cluster() {
    for (width, cluster) in [(6, None), (12, Some(4)), (128, None)] {
        let mut module = Assembler::default();
        let (entry, word) = (module.id(), module.ty(U32, 1));
        module.function(entry, &[word], |module, pointers| {
            let (subgroup, one) = (module.word(spirv::Scope::Subgroup as u32), module.word(1));
            let lane = module.value(
                Op::GroupIAdd,
                word,
                &[subgroup, spirv::GroupOperation::ExclusiveScan as u32, one],
            );
            let mut operands = vec![subgroup, lane, module.word(3)];
            operands.extend(cluster.map(|size| module.word(size)));
            let rotated = module.value(Op::GroupNonUniformRotateKHR, word, &operands);
            module.statement(Op::SubgroupBlockWriteINTEL, &[pointers[0], rotated]);
        });
        let launch = Launch::linear(1, width, width, [Arg::zeros(4 * width as usize)]);
        let size = cluster.unwrap_or(width);
        let expected: Vec<u32> = (0..width).map(|lane| lane / size * size + (lane + 3) % size).collect();
        assert_eq!(launch.run(&module.import(entry).unwrap()).unwrap().read::<u32>(0), expected);
    }
}
