//! Constants, spelt in the type that their operation reads them as.
//!
//! Hexadecimal always means the bits themselves.

use crate::semantics::float;
use crate::text::tokens::{Kind, Number};
use crate::text::{Cursor, Result};
use crate::{AluOp, Bits, LaneKind, Op, Operand, Type};

/// Constants from here up are usually masks or addresses, which read better in hexadecimal.
const FIRST_HEXADECIMAL: i128 = 1 << 16;

/// What a memory operation adds to its first operand. The two are spelt together, as in `[%3 + 16]`.
pub fn offset_of(op: &mut Op) -> Option<&mut i32> {
    match op {
        Op::Load(access) | Op::Store(access) => Some(&mut access.offset),
        Op::Atomic(atomic) => Some(&mut atomic.offset),
        _ => None,
    }
}

/// How `op` reads its argument at `index`, which has the size `bits`.
pub fn argument_type(op: Op, index: usize, bits: Bits) -> Type {
    let ty = match op {
        Op::Alu(alu) => Some(if let AluOp::Convert(from) = alu.op { from } else { alu.ty }),
        Op::Lanes(op) => {
            let values = if matches!(op.kind, LaneKind::WindowDown | LaneKind::WindowUp) { 2 } else { 1 };
            (index < values).then_some(op.ty)
        }
        _ => own_type(op).filter(|_| index > 0),
    };
    sized(ty, bits)
}

/// The type of a result of `op` that has the size `bits`.
pub fn result_type(op: Op, bits: Bits) -> Type {
    let gives_mask = matches!(op, Op::Lanes(op) if matches!(op.kind, LaneKind::Match { .. }));
    sized(own_type(op).filter(|_| !gives_mask), bits)
}

fn own_type(op: Op) -> Option<Type> {
    match op {
        Op::Alu(alu) => Some(alu.ty),
        Op::Load(access) | Op::Store(access) => Some(access.element),
        Op::Atomic(atomic) => Some(atomic.ty),
        Op::Lanes(op) => Some(op.ty),
        Op::Native(op) => Some(op.ty),
        _ => None,
    }
}

fn sized(ty: Option<Type>, bits: Bits) -> Type {
    ty.filter(|ty| ty.bits() == bits && ty.pair_element().is_none()).unwrap_or(bits.unsigned())
}

pub fn print(operand: Operand, ty: Type) -> String {
    match operand {
        Operand::Value(value) => format!("%{}", value.0),
        Operand::Undef => "undef".to_owned(),
        Operand::Const(bits) => decimal(bits, ty).unwrap_or_else(|| format!("{bits:#x}")),
    }
}

/// `None` where hexadecimal is clearer, or is the only exact spelling.
fn decimal(bits: u64, ty: Type) -> Option<String> {
    if ty.is_float() {
        let text = float_text(ty, bits);
        return text
            .parse()
            .is_ok_and(|read: f64| !read.is_nan() && float::from_f64(ty, read) == bits)
            .then_some(text);
    }
    match (ty, ty.integer(bits)) {
        (Type::Bool, value @ (0 | 1)) => Some((value == 1).to_string()),
        (_, value) => (value.abs() < FIRST_HEXADECIMAL).then(|| value.to_string()),
    }
}

/// The shortest decimal that stands for a float.
pub fn float_text(ty: Type, bits: u64) -> String {
    let value = float::to_f64(ty, bits);
    if ty == Type::F64 { format!("{value:?}") } else { format!("{:?}", value as f32) }
}

/// A constant or `undef`.
pub fn parse(cursor: &mut Cursor, ty: Type) -> Result<Operand> {
    let start = cursor.peek().span;
    let words = [("undef", Operand::Undef), ("true", Operand::TRUE), ("false", Operand::FALSE)];
    if let Some((_, operand)) = words.into_iter().find(|(word, _)| cursor.eat(word)) {
        return Ok(operand);
    }
    let sign: i8 = if cursor.eat("-") { -1 } else { 1 };
    let is_raw = cursor.peek().text.starts_with("0x") && sign > 0;
    let number = match cursor.peek().kind {
        Kind::Number => cursor.number()?,
        _ if cursor.eat("inf") => Number::Float(f64::INFINITY),
        _ => return Err(cursor.expected("an operand")),
    };
    let bits = match number {
        Number::Integer(bits) if is_raw => Some(bits).filter(|&bits| bits <= ty.bits().mask()),
        _ => number.bits(sign, ty),
    };
    let unfit = || cursor.source.error(cursor.since(start), format!("this does not fit in {ty}"));
    bits.map(Operand::Const).ok_or_else(unfit)
}
