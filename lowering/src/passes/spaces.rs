//! Gives a generic access its real space, where its address can have come from only one.
//!
//! As in C, a pointer plus an index is taken to stay in the pointer's space.

use lanesim_isa::address::{WINDOW_BYTES, window};
use lanesim_isa::analysis::Cfg;
use lanesim_isa::{
    Access, AluOp, Atomic, Bits, IdVec, Inst, Kernel, Op, Operand, ParamKind, Space, Type, Value,
};

/// Where a value points if it is used as a generic address.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// Nothing has been seen to reach it yet.
    Unset,
    /// [`Space::Global`] also stands for plain numbers, which lie in no window either.
    In(Space),
    /// Any number or pointer.
    Unknown,
    /// Perhaps the upper bits of a pointer, which scaling would restore.
    Shifted,
}

const PLAIN: Origin = Origin::In(Space::Global);

impl Origin {
    fn or(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Unset, only) | (only, Origin::Unset) => only,
            (Origin::Shifted, _) | (_, Origin::Shifted) => Origin::Shifted,
            _ if self == other => self,
            _ => Origin::Unknown,
        }
    }

    fn plus(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Unset, _) | (_, Origin::Unset) => Origin::Unset,
            (PLAIN, only) | (only, PLAIN) => only,
            _ => self.or(other).or(Origin::Unknown),
        }
    }

    /// A value that is scaled is an index, unless it was scaled down before.
    fn scaled(self) -> Origin {
        if matches!(self, Origin::Unset | Origin::Shifted) { self } else { PLAIN }
    }
}

struct Origins(IdVec<Value, Origin>);

impl Origins {
    fn of(kernel: &Kernel) -> Self {
        let cfg = Cfg::of(kernel);
        let start = |&bits: &Bits| if bits == Bits::B64 { Origin::Unset } else { PLAIN };
        let mut origins = Origins(kernel.values.items().map(start).collect());
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut widen = |origins: &mut Origins, value: Value, origin: Origin| {
                let wider = origins.0[value].or(origin);
                if kernel.values[value] == Bits::B64 {
                    changed |= std::mem::replace(&mut origins.0[value], wider) != wider;
                }
            };
            for block in cfg.reverse_postorder().iter().map(|&id| &kernel.blocks[id]) {
                for inst in &block.insts {
                    for (index, &result) in inst.results.iter().enumerate() {
                        let old = inst
                            .guard
                            .as_ref()
                            .map_or(Origin::Unset, |guard| origins.chosen(guard.old[index]));
                        let origin = origins.result(kernel, inst).or(old);
                        widen(&mut origins, result, origin);
                    }
                }
                for edge in &block.end.edges {
                    for (&param, &arg) in kernel.blocks[edge.to].params.iter().zip(&edge.args) {
                        let origin = origins.chosen(arg);
                        widen(&mut origins, param, origin);
                    }
                }
            }
        }
        origins
    }

    fn get(&self, operand: Operand) -> Origin {
        let Some(bits) = operand.constant() else {
            return operand.value().map_or(PLAIN, |value| self.0[value]);
        };
        // Folding may have added a displacement of either sign to a window's start.
        let is_near = |space: &Space| bits.abs_diff(window(*space)) < WINDOW_BYTES;
        let is_small = (bits as i64).unsigned_abs() < window(Space::Shared) / 2;
        let space = [Space::Shared, Space::Private].into_iter().find(is_near);
        space.map_or(if is_small { PLAIN } else { Origin::Unknown }, Origin::In)
    }

    /// One of several that a value may be. No valid access goes through an undefined one.
    fn chosen(&self, operand: Operand) -> Origin {
        if operand == Operand::Undef { Origin::Unset } else { self.get(operand) }
    }

    fn result(&self, kernel: &Kernel, inst: &Inst) -> Origin {
        match inst.op {
            Op::Alu(alu) if !alu.ty.is_float() => self.arithmetic(alu.op, &inst.args),
            Op::Address(id) => Origin::In(kernel.variables[id].space),
            Op::Param(id) => match kernel.params[id].kind {
                ParamKind::Buffer { space, .. } => Origin::In(space),
                ParamKind::Block { .. } => Origin::In(Space::Constant),
                _ => PLAIN,
            },
            // The host cannot point into a window.
            Op::Load(Access { space: Space::Constant, .. }) => PLAIN,
            _ => Origin::Unknown,
        }
    }

    fn arithmetic(&self, op: AluOp, args: &[Operand]) -> Origin {
        let [a, b, c] = std::array::from_fn(|index| args.get(index).map_or(PLAIN, |&arg| self.get(arg)));
        let constant = args.get(1).and_then(|arg| arg.constant());
        match op {
            AluOp::Select => self.chosen(args[1]).or(self.chosen(args[2])),
            AluOp::Convert(from) if from.bits() != Bits::B64 => PLAIN,
            AluOp::Add => a.plus(b),
            AluOp::Sub | AluOp::Or | AluOp::Xor if b == PLAIN && a != PLAIN => a,
            // A mask either rounds a pointer down, or leaves a small number.
            AluOp::And if constant.is_some_and(|mask| !mask < WINDOW_BYTES) => a,
            AluOp::And if constant.is_some_and(|mask| mask < WINDOW_BYTES) => PLAIN,
            AluOp::Shl if constant.is_some_and(|amount| amount < 32) => a.scaled(),
            AluOp::Shl | AluOp::Pack => Origin::Unknown,
            AluOp::Mul | AluOp::Mad | AluOp::MulWide | AluOp::MadWide => a.scaled().plus(b.scaled()).plus(c),
            _ => match a.plus(b).plus(c) {
                origin @ (Origin::Unset | PLAIN) => origin,
                _ if matches!(op, AluOp::Shr | AluOp::Div) => Origin::Shifted,
                origin => origin.or(Origin::Unknown),
            },
        }
    }
}

/// The space of an access that is still generic.
fn generic_space(op: &mut Op) -> Option<&mut Space> {
    match op {
        Op::Load(Access { space, .. })
        | Op::Store(Access { space, .. })
        | Op::Atomic(Atomic { space, .. }) => Some(space).filter(|space| **space == Space::Generic),
        _ => None,
    }
}

pub fn run(kernel: &mut Kernel) -> bool {
    if kernel.instructions().all(|inst| generic_space(&mut { inst.op }).is_none()) {
        return false;
    }
    let origins = Origins::of(kernel);
    let mut changed = false;
    for block in kernel.blocks.items_mut() {
        for mut inst in std::mem::take(&mut block.insts) {
            let is_load = matches!(inst.op, Op::Load(_));
            if let Some(space) = generic_space(&mut inst.op)
                && let Origin::In(found) = origins.get(inst.args[0])
                && (is_load || found != Space::Constant)
            {
                (*space, changed) = (found, true);
                if found.address_bits() == Bits::B32 {
                    // A window starts at a multiple of its size.
                    let truncate = AluOp::Convert(Type::U64).of(Type::U32);
                    let low = super::compute(&mut kernel.values, truncate, &inst.args[..1], inst.site);
                    inst.args[0] = low.results[0].into();
                    block.insts.push(low);
                }
            }
            block.insts.push(inst);
        }
    }
    changed
}
