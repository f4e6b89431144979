//! Identities of extending, cutting, packing and splitting integers.

use lanesim_isa::Operand::Const;
use lanesim_isa::{AluOp, Operand, Type};

use super::Simplifier;

impl Simplifier<'_> {
    pub(super) fn resize(&mut self, op: AluOp, ty: Type, [a, b, _]: [Operand; 3]) -> Option<Operand> {
        use AluOp::*;
        if let Convert(from) = op {
            return self.convert(from, ty, a);
        }
        let wide = ty.bits().doubled()?.unsigned();
        match (op, self.facts.integer(a), self.facts.integer(b)) {
            (High, ..) if self.facts.most(a) <= ty.bits().mask() => Some(Const(0)),
            (High, Some((Pack, _, [_, high, _])), _) => Some(high),
            (Pack, ..) if b == Const(0) => Some(self.alu(Convert(ty).of(wide), &[a])),
            (Pack, Some((Convert(_), _, [low, ..])), Some((High, _, [high, ..]))) if low == high => Some(low),
            _ => None,
        }
    }

    fn convert(&mut self, from: Type, to: Type, value: Operand) -> Option<Operand> {
        use AluOp::*;
        if from.bits() == to.bits() {
            return Some(value);
        }
        if from.is_signed() && self.facts.is_natural(from, value) {
            return Some(self.alu(Convert(from.bits().unsigned()).of(to), &[value]));
        }
        let cuts = to.bits() < from.bits();
        let (source, operand) = match self.facts.integer(value)? {
            (Pack, half, [low, ..]) if cuts => (half, low),
            (Select, _, [condition, then @ Const(_), otherwise @ Const(_)]) => {
                let [then, otherwise] = [then, otherwise].map(|side| self.alu(Convert(from).of(to), &[side]));
                return Some(self.alu(Select.of(to), &[condition, then, otherwise]));
            }
            (Convert(source), _, [operand, ..]) => {
                // The size in between matters only if it lost bits, or its sign is read differently.
                let same_extension = source.bits() < from.bits() && (from.is_signed() || !source.is_signed());
                (cuts || same_extension || self.facts.is_natural(from, operand) && !source.is_signed())
                    .then_some((source, operand))?
            }
            _ => return None,
        };
        Some(self.alu(Convert(source).of(to), &[operand]))
    }
}
