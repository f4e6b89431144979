//! Folds a lane map into the arithmetic that uses it, as DPP and register regions allow.

use lanesim_configs::{Instruction, Target};
use lanesim_isa::semantics::lanes::identity;
use lanesim_isa::{Action, Alu, AluOp, Bits, Combine, Fallback, Inst, Kernel, NativeOp, Op, Operand, Route};
use rustc_hash::FxHashMap;
use strum::VariantArray;

use crate::analysis::count_uses;

/// Whether `alu` is simple enough to take `instruction` as its first operand.
pub fn can_fuse(instruction: &Instruction, alu: Alu) -> bool {
    use AluOp::*;
    let is_simple =
        matches!(alu.op, Add | Sub | Min | Max | And | Or | Xor) || alu.op == Mul && alu.ty.is_float();
    instruction.fuses
        && is_simple
        && alu.ty.bits() != Bits::B1
        && alu.ty.bits().count() <= instruction.bits
        && alu.ty.pair_element().is_none()
}

pub fn run(kernel: &mut Kernel, target: &Target) {
    if !target.instructions.iter().any(|instruction| instruction.fuses) {
        return;
    }
    let uses = count_uses(kernel);
    for id in kernel.blocks.ids() {
        let mut insts = std::mem::take(&mut kernel.blocks[id].insts);
        let mut maps: FxHashMap<Operand, Inst> = FxHashMap::default();
        for inst in insts.iter_mut().filter(|inst| inst.guard.is_none()) {
            match inst.op {
                Op::Native(NativeOp { fused: None, .. })
                    if inst.results.iter().any(|&result| uses[result] == 1) =>
                {
                    maps.insert(inst.results[0].into(), inst.clone());
                }
                Op::Alu(alu) if inst.args.len() == 2 => {
                    let orders = [(0, 1), (1, 0)].into_iter().take(if alu.op == AluOp::Sub { 1 } else { 2 });
                    let mut fused = orders.filter_map(|(moved, other)| {
                        fuse(kernel, target, maps.get(&inst.args[moved])?, inst, inst.args[other])
                    });
                    // The map itself is left unused, for the next pass to drop.
                    if let Some(fused) = fused.next() {
                        *inst = fused;
                    }
                }
                _ => {}
            }
        }
        kernel.blocks[id].insts = insts;
    }
}

fn fuse(kernel: &Kernel, target: &Target, map: &Inst, user: &Inst, other: Operand) -> Option<Inst> {
    let (Op::Native(op), Op::Alu(alu)) = (map.op, user.op) else { return None };
    let native = &kernel.natives[op.id];
    let Action::Map(routes) = &native.action else { return None };
    if map.mode != user.mode || !can_fuse(target.instruction(&native.call.name)?, alu) {
        return None;
    }
    // An unwritten lane skips the arithmetic too, so that must have made no difference.
    let skips = routes.contains(&Route::Unwritten)
        || [native.no_source, native.inactive_source].contains(&Fallback::Old);
    let combine = Combine::VARIANTS.iter().find(|combine| combine.alu(alu.ty).op == alu.op);
    let old = match map.args[2] {
        old if !skips || old == Operand::Undef => Operand::Undef,
        Operand::Const(old) if alu.ty.is_integer() && old == identity(*combine?, alu.ty) => other,
        old if old == other
            && alu.ty.is_integer()
            && matches!(alu.op, AluOp::Min | AluOp::Max | AluOp::And | AluOp::Or) =>
        {
            other
        }
        _ => return None,
    };
    let op = Op::Native(NativeOp { fused: Some(alu), ty: alu.ty, ..op });
    Some(Inst { op, args: [map.args[0], other, old].into(), results: user.results.clone(), ..map.clone() })
}
