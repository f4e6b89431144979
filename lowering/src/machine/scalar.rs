//! Gives the scalar unit the integer arithmetic that is the same in all lanes.

use lanesim_configs::Target;
use lanesim_isa::{AluOp, Builtin, Kernel, Mode, Op};

use crate::analysis::Uniformity;

pub fn run(kernel: &mut Kernel, target: &Target) {
    if !target.pipes.has_scalar {
        return;
    }
    let uniformity = Uniformity::of(kernel, target, target.lanes);
    for inst in kernel.instructions_mut() {
        let has_scalar_form = match inst.op {
            Op::Alu(alu) => match alu.op {
                AluOp::Move | AluOp::Select => true,
                AluOp::Convert(from) => !from.is_float() && !alu.ty.is_float(),
                op => !alu.ty.is_float() && !matches!(op, AluOp::Div | AluOp::Rem | AluOp::Dot4(_)),
            },
            op => matches!(op, Op::Builtin(Builtin::GroupId(_))),
        };
        if has_scalar_form && inst.mode == Mode::Active && uniformity.is_uniform(inst.results[0].into()) {
            inst.mode = Mode::Scalar;
        }
    }
}
