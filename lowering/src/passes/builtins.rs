//! Makes constants of the built-ins that the width and a fixed workgroup size decide.

use lanesim_isa::semantics::{Shape, Thread};
use lanesim_isa::{AluOp, Builtin, Kernel, Op, Type};

pub fn run(kernel: &mut Kernel, lanes: u32) {
    let shape = kernel.workgroup_size.map(|block| Shape::new([1; 3], block, lanes));
    for inst in kernel.instructions_mut() {
        let Op::Builtin(builtin) = inst.op else { continue };
        let value = match (builtin, shape) {
            (Builtin::SubgroupSize, _) => lanes,
            (Builtin::GroupSize(_) | Builtin::SubgroupCount, Some(shape)) => {
                shape.builtin(builtin, Thread::default())
            }
            (Builtin::LaneCount, Some(shape))
                if shape.subgroups() == 1 || shape.threads().is_multiple_of(lanes) =>
            {
                shape.builtin(builtin, Thread::default())
            }
            _ => continue,
        };
        inst.op = AluOp::Move.of(Type::U32).into();
        inst.args.push(value.into());
    }
}
