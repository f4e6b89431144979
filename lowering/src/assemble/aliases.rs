//! Whether two accesses may touch the same bytes.

use lanesim_isa::analysis::Cfg;
use lanesim_isa::{Access, AluOp, IdVec, Inst, Kernel, Language, Op, Operand, ParamKind, Space, Value};

pub struct Aliases {
    /// For each address, the operation that gave the variable or buffer that it points into.
    roots: IdVec<Value, Option<Op>>,
    /// Only PTX lets a compiler forget that a warp's other lanes may use neighbouring addresses.
    by_offset: bool,
}

impl Aliases {
    pub fn of(kernel: &Kernel) -> Self {
        let has_pointers = matches!(kernel.language, Language::Ptx | Language::OpenCl | Language::Sycl);
        let mut roots = IdVec::filled(kernel.values.len(), None);
        let cfg = Cfg::of(kernel);
        let insts = cfg.reverse_postorder().iter().flat_map(|&id| &kernel.blocks[id].insts);
        for inst in insts.filter(|inst| inst.guard.is_none() && inst.results.len() == 1) {
            let root = |operand: Operand| roots[operand.value()?];
            roots[inst.results[0]] = match inst.op {
                // Dynamic shared variables all overlap.
                Op::Address(id) => kernel.variables[id].bytes.as_ref().map(|_| inst.op),
                Op::Param(id) => (matches!(kernel.params[id].kind, ParamKind::Buffer { .. })
                    && !has_pointers)
                    .then_some(inst.op),
                Op::Alu(alu) if alu.op == AluOp::Add => root(inst.args[0]).xor(root(inst.args[1])),
                Op::Alu(alu) if matches!(alu.op, AluOp::Mad | AluOp::MadWide) => root(inst.args[2]),
                _ => None,
            };
        }
        Self { roots, by_offset: kernel.language == Language::Ptx }
    }

    pub fn may_overlap(&self, first: &Inst, second: &Inst) -> bool {
        let (Some(a), Some(b)) = (first.op.access(), second.op.access()) else { return false };
        if [a, b].iter().any(|access| access.read_only || access.space == Space::Constant) {
            return false;
        } else if a.space != b.space {
            return a.space == Space::Generic || b.space == Space::Generic;
        }
        let ends_before =
            |a: Access, b: Access| i64::from(a.offset) + i64::from(a.bytes()) <= b.offset.into();
        let root = |inst: &Inst| self.roots[inst.args[0].value()?];
        match first.args[0] == second.args[0] {
            true => !(self.by_offset && (ends_before(a, b) || ends_before(b, a))),
            false => root(first).zip(root(second)).is_none_or(|(a, b)| a == b),
        }
    }
}
