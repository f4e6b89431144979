//! Identities of comparisons, negations and selections.

use lanesim_isa::Operand::Const;
use lanesim_isa::{Alu, AluOp, Flags, Operand, Type, semantics};

use super::Simplifier;

impl Simplifier<'_> {
    /// The condition that `condition` is the negation of.
    pub(super) fn negated(&self, condition: Operand) -> Option<Operand> {
        self.facts.integer(condition).filter(|(op, ..)| *op == AluOp::Not).map(|(.., args)| args[0])
    }

    /// The negation of `condition`, where that needs no instruction on top of it.
    pub(super) fn invert(&mut self, condition: Operand) -> Option<Operand> {
        let (alu, [a, b, _]) = self.facts.alu(condition)?;
        if alu.op == AluOp::Not {
            return Some(a);
        }
        let op = alu.op.negated()?;
        let flags = if alu.ty.is_float() { alu.flags ^ Flags::NAN } else { alu.flags };
        Some(self.alu(Alu { op, flags, ..alu }, &[a, b]))
    }

    pub(super) fn select(&mut self, ty: Type, [condition, then, otherwise]: [Operand; 3]) -> Option<Operand> {
        if let Some(negated) = self.negated(condition) {
            return Some(self.alu(AluOp::Select.of(ty), &[negated, otherwise, then]));
        }
        Some(match (condition, then, otherwise) {
            (Const(0), ..) => otherwise,
            (Const(_), ..) => then,
            _ if then == otherwise => then,
            _ if ty != Type::Bool => return None,
            (_, Const(0), Const(_)) => self.alu(AluOp::Not.of(ty), &[condition]),
            (_, _, Const(0)) => self.alu(AluOp::And.of(ty), &[condition, then]),
            (_, Const(1), _) => self.alu(AluOp::Or.of(ty), &[condition, otherwise]),
            _ => return None,
        })
    }

    pub(super) fn compare(&mut self, op: AluOp, ty: Type, [a, b, _]: [Operand; 3]) -> Option<Operand> {
        let test = |value: u64, limit: u64| Const(semantics::fold(op.of(ty), &[value, limit]));
        if a == b {
            return Some(test(0, 0));
        }
        let (limit, most) = (b.constant()?, self.facts.most(a));
        // An order that holds at both ends of a range holds throughout.
        let is_decided = match op {
            AluOp::Eq | AluOp::Ne => limit > most,
            _ => self.facts.is_natural(ty, a) && test(0, limit) == test(most, limit),
        };
        if is_decided {
            return Some(test(0, limit));
        }
        // Unoptimised code keeps conditions as numbers, and tests those.
        let (condition, then, otherwise) = match self.facts.integer(a) {
            _ if ty == Type::Bool => (a, 1, 0),
            Some((AluOp::Convert(Type::Bool), _, [condition, ..])) => (condition, 1, 0),
            Some((AluOp::Select, _, [condition, Const(then), Const(otherwise)])) => {
                (condition, then, otherwise)
            }
            _ => return None,
        };
        Some(self.alu(AluOp::Select.of(Type::Bool), &[condition, test(then, limit), test(otherwise, limit)]))
    }
}
