//! Comparisons and selections.

use lanesim_isa::semantics::float;
use lanesim_isa::{Alu, AluOp, Flags, Operand, Type};

use super::modifiers::{BITS, FLOATS, HALVES, SIGNED, Types, UNSIGNED};
use super::operands::Written;
use super::{Family, Step};
use crate::ptx::Result;

const COMPARABLE: Types = &[BITS, UNSIGNED, SIGNED, FLOATS, HALVES];
const SELECTABLE: Types = &[BITS, UNSIGNED, SIGNED, FLOATS];

pub const RELATIONS: [(&str, AluOp); 6] = [
    ("eq", AluOp::Eq),
    ("ne", AluOp::Ne),
    ("lt", AluOp::Lt),
    ("le", AluOp::Le),
    ("gt", AluOp::Gt),
    ("ge", AluOp::Ge),
];
const UNSIGNED_RELATIONS: [(&str, AluOp); 4] =
    [("lo", AluOp::Lt), ("ls", AluOp::Le), ("hi", AluOp::Gt), ("hs", AluOp::Ge)];

pub const OPCODES: Family =
    &[("setp", set_predicate), ("set", set_number), ("selp", select), ("slct", select_by_sign)];

/// A comparison's result, or one for each half of a pair, before they meet the operand `c`.
struct Compared<'a> {
    destination: Written<'a>,
    results: Vec<Operand>,
    combine: Option<(AluOp, Operand)>,
}

impl Compared<'_> {
    fn combined(&self, step: &mut Step, result: Operand) -> Operand {
        self.combine.map_or(result, |(op, c)| step.alu(op.of(Type::Bool), &[result, c]))
    }
}

fn compare<'a>(step: &mut Step<'_, 'a>) -> Result<Compared<'a>> {
    let ty = step.ty(COMPARABLE)?;
    let ordered = ty.is_float() && step.take("num");
    let alu = relation(step, ty.pair_element().unwrap_or(ty), ordered)?;
    let combine = step.pick(&[("and", AluOp::And), ("or", AluOp::Or), ("xor", AluOp::Xor)]);
    let (destination, args) = step.read_all(&[ty, ty, Type::Bool][..2 + usize::from(combine.is_some())])?;
    let mut pairs = vec![[args[0], args[1]]];
    if ty.pair_element().is_some() {
        let [a, b] = pairs[0].map(|word| step.halves(word));
        pairs = vec![[a[0], b[0]], [a[1], b[1]]];
    }
    let results = pairs.iter().map(|pair| {
        let result = step.alu(alu, pair);
        if ordered { step.alu(AluOp::Not.of(Type::Bool), &[result]) } else { result }
    });
    Ok(Compared { destination, results: results.collect(), combine: combine.zip(args.get(2).copied()) })
}

fn relation(step: &mut Step, ty: Type, ordered: bool) -> Result<Alu> {
    if !ty.is_float() {
        let unsigned = step.pick(&UNSIGNED_RELATIONS).map(|op| Ok(op.of(ty.bits().unsigned())));
        return unsigned.unwrap_or_else(|| Ok(step.require(&RELATIONS)?.of(ty)));
    }
    let or_unordered =
        |name: &str| RELATIONS.iter().find(|(plain, _)| Some(*plain) == name.strip_suffix('u'));
    let alu = match step.take_with(or_unordered) {
        Some((_, op)) => op.of(ty).with(Flags::NAN),
        None if ordered || step.take("nan") => AluOp::Unordered.of(ty),
        None => step.require(&RELATIONS)?.of(ty),
    };
    Ok(alu.with(step.flag("ftz", Flags::FLUSH)))
}

/// In `p|q`, `q` gets the opposite result, or that of the upper halves.
fn set_predicate(step: &mut Step) -> Result<()> {
    let compared = compare(step)?;
    let (first, second) = step.pair(compared.destination);
    let result = compared.combined(step, compared.results[0]);
    step.set(first, Type::Bool, result)?;
    let Some(second) = second else { return Ok(()) };
    let upper = compared.results.get(1).copied();
    let other = upper.unwrap_or_else(|| step.alu(AluOp::Not.of(Type::Bool), &compared.results));
    let result = compared.combined(step, other);
    step.set(second, Type::Bool, result)
}

/// True is all ones in an integer, and 1.0 in a float.
fn set_number(step: &mut Step) -> Result<()> {
    let ty = step.ty(&[&["u16", "s16", "u32", "s32", "f32"], HALVES])?;
    let compared = compare(step)?;
    let element = match compared.results.len() {
        1 if ty.pair_element().is_none() => ty,
        2 if ty.bytes() == 4 && ty != Type::F32 => ty.pair_element().unwrap_or(Type::U16),
        _ => {
            return Err(
                step.invalid(compared.destination, "the result's type does not go with the operands'")
            );
        }
    };
    let truth = if element.is_float() { float::from_f64(element, 1.0) } else { element.bits().mask() };
    let number = |&result: &Operand| {
        let holds = compared.combined(step, result);
        step.select(element, holds, Operand::Const(truth), Operand::Const(0))
    };
    let numbers: Vec<Operand> = compared.results.iter().map(number).collect();
    let result = if let [low, high] = numbers[..] { step.pack_halves([low, high]) } else { numbers[0] };
    step.set(compared.destination, ty, result)
}

fn select(step: &mut Step) -> Result<()> {
    let ty = step.ty(SELECTABLE)?;
    let (destination, [a, b, condition]) = step.read([ty, ty, Type::Bool])?;
    let result = step.select(ty, condition, a, b);
    step.set(destination, ty, result)
}

fn select_by_sign(step: &mut Step) -> Result<()> {
    let (ty, tested) = (step.ty(SELECTABLE)?, step.ty(&[&["s32", "f32"]])?);
    let flush = step.flag("ftz", Flags::FLUSH);
    let (destination, [a, b, c]) = step.read([ty, ty, tested])?;
    let condition = step.alu(AluOp::Ge.of(tested).with(flush), &[c, 0.into()]);
    let result = step.select(ty, condition, a, b);
    step.set(destination, ty, result)
}
