//! `ldmatrix` and `stmatrix`, with which Triton moves data between lanes even where no tensor core runs.
//!
//! Lanes `8k` to `8k + 7` give the addresses of the rows of matrix `k`, which has 8 x 8 elements of
//! 16 bits. Lane `l` holds elements `2(l % 4)` and the next of row `l / 4`, or of that column.

use lanesim_isa::{Access, AluOp, Builtin, LaneKind, Op, Operand, ShflMode, Space, Type};

use super::operands::{Element, Written};
use super::{Family, Step};
use crate::ptx::Result;

pub const OPCODES: Family = &[("ldmatrix", load), ("stmatrix", store)];

/// A lane's register for one matrix, and where it lies: at one word, or at two halves.
struct Fragment<'a> {
    register: Element<'a>,
    access: Access,
    addresses: Vec<Operand>,
}

fn fragments<'a>(
    step: &mut Step<'_, 'a>,
    registers: Written<'a>,
    rows: Written<'a>,
) -> Result<Vec<Fragment<'a>>> {
    for modifier in ["sync", "aligned", "m8n8", "b16"] {
        step.require_any(&[modifier])?;
    }
    let (count, transposed) = (step.require(&[("x1", 1), ("x2", 2), ("x4", 4)])?, step.take("trans"));
    let registers = step.elements(registers, count)?;
    let space = step.take_any(&["shared", "shared::cta"]).map_or(Space::Generic, |_| Space::Shared);
    let rows = step.address(rows, space)?;
    // A generic address is its window's start, which has no low bits, plus the shared one.
    let row = step.resize(rows.base, rows.space.address_bits().unsigned(), Space::Shared.address_bits());
    let access = Access {
        offset: rows.offset,
        ..Access::of(Space::Shared, if transposed { Type::U16 } else { Type::U32 })
    };

    let lane = step.value(Builtin::Lane, &[]);
    let (quad, member) = (step.word(AluOp::Shr, &[lane, 2.into()]), step.word(AluOp::And, &[lane, 3.into()]));
    let (first_row, column) =
        if transposed { (step.word(AluOp::Shl, &[member, 1.into()]), quad) } else { (quad, member) };
    let fragment = |(register, matrix): (Element<'a>, u32)| {
        let address = |below: u32| {
            let source = step.word(AluOp::Add, &[first_row, (8 * matrix + below).into()]);
            let shuffled = [row, source, 31.into()];
            let start =
                step.across_lanes(LaneKind::Shfl(ShflMode::Idx), Type::U32, &shuffled, Some(u32::MAX.into()))
                    [0];
            step.word(AluOp::Mad, &[column, access.bytes().into(), start])
        };
        Fragment { register, access, addresses: (0..4 / access.bytes()).map(address).collect() }
    };
    Ok(registers.into_iter().zip(0..).map(fragment).collect())
}

fn load(step: &mut Step) -> Result<()> {
    let [registers, rows] = step.operands()?;
    for Fragment { register, access, addresses } in fragments(step, registers, rows)? {
        let parts: Vec<Operand> =
            addresses.iter().map(|&address| step.value(Op::Load(access), &[address])).collect();
        let word = if let [low, high] = parts[..] { step.pack_halves([low, high]) } else { parts[0] };
        step.set(register, Type::U32, word)?;
    }
    Ok(())
}

fn store(step: &mut Step) -> Result<()> {
    let [rows, registers] = step.operands()?;
    for Fragment { register, access, addresses } in fragments(step, registers, rows)? {
        let word = step.get(register, Type::U32)?;
        let parts = if addresses.len() == 2 { step.halves(word).to_vec() } else { vec![word] };
        for (address, part) in addresses.into_iter().zip(parts) {
            step.emit(Op::Store(access), &[address, part]);
        }
    }
    Ok(())
}
