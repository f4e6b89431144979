//! Video instructions: arithmetic on the bytes and halves of words, wide enough never to wrap.

use lanesim_isa::{AluOp, Bits, Flags, Operand, Type};

use super::bits::limit;
use super::compare::RELATIONS;
use super::modifiers::WORDS;
use super::operands::{Element, Written};
use super::{Family, Step};
use crate::ptx::Result;
use crate::ptx::syntax::OperandKind;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Alu(AluOp),
    AbsDiff,
    Average,
    Compare,
}

use Operation::{AbsDiff, Alu, Average, Compare};

pub const OPCODES: Family = &[
    ("vadd", |step| scalar(step, Alu(AluOp::Add))),
    ("vsub", |step| scalar(step, Alu(AluOp::Sub))),
    ("vmin", |step| scalar(step, Alu(AluOp::Min))),
    ("vmax", |step| scalar(step, Alu(AluOp::Max))),
    ("vshl", |step| scalar(step, Alu(AluOp::Shl))),
    ("vshr", |step| scalar(step, Alu(AluOp::Shr))),
    ("vabsdiff", |step| scalar(step, AbsDiff)),
    ("vset", |step| scalar(step, Compare)),
    ("vmad", multiply_add),
    ("vadd2", |step| packed(step, Alu(AluOp::Add), 2)),
    ("vsub2", |step| packed(step, Alu(AluOp::Sub), 2)),
    ("vmin2", |step| packed(step, Alu(AluOp::Min), 2)),
    ("vmax2", |step| packed(step, Alu(AluOp::Max), 2)),
    ("vavrg2", |step| packed(step, Average, 2)),
    ("vabsdiff2", |step| packed(step, AbsDiff, 2)),
    ("vset2", |step| packed(step, Compare, 2)),
    ("vadd4", |step| packed(step, Alu(AluOp::Add), 4)),
    ("vsub4", |step| packed(step, Alu(AluOp::Sub), 4)),
    ("vmin4", |step| packed(step, Alu(AluOp::Min), 4)),
    ("vmax4", |step| packed(step, Alu(AluOp::Max), 4)),
    ("vavrg4", |step| packed(step, Average, 4)),
    ("vabsdiff4", |step| packed(step, AbsDiff, 4)),
    ("vset4", |step| packed(step, Compare, 4)),
];

/// The parts of a word that a suffix such as `.b1` or `.h10` names, lowest first.
struct Parts {
    bits: Bits,
    indices: Vec<u32>,
}

/// What the modifiers ask for.
struct Form {
    operation: Operation,
    /// Of `d`, `a` and `b`.
    types: [Type; 3],
    saturate: bool,
}

impl Form {
    fn take(step: &mut Step, mut operation: Operation) -> Result<Self> {
        let mut result = Type::U32;
        if operation == Compare {
            operation = Alu(step.require(&RELATIONS)?);
        } else {
            result = step.ty(&[WORDS])?;
        }
        Ok(Self {
            operation,
            types: [result, step.ty(&[WORDS])?, step.ty(&[WORDS])?],
            saturate: step.take("sat"),
        })
    }

    /// The result in the signed type `wide`, saturated to `bits` if that was asked for.
    fn compute(&self, step: &mut Step, wide: Type, args: [Operand; 2], bits: Bits) -> Operand {
        let result = match self.operation {
            Alu(op) if op.is_comparison() => {
                let holds = step.alu(op.of(wide), &args);
                step.resize(holds, Type::Bool, wide.bits())
            }
            Alu(op) => step.alu(op.of(wide), &args),
            Average => {
                // Halves round away from zero.
                let sum = step.alu(AluOp::Add.of(wide), &args);
                let half = step.alu(AluOp::Div.of(wide), &[sum, 2.into()]);
                step.alu(AluOp::Sub.of(wide), &[sum, half])
            }
            AbsDiff | Compare => step.alu(AluOp::AbsDiffAdd.of(wide), &[args[0], args[1], 0.into()]),
        };
        if !self.saturate {
            return result;
        }
        let narrow = if self.types[0].is_signed() { bits.signed() } else { bits.unsigned() };
        let clamped = step.alu(AluOp::Convert(wide).of(narrow).with(Flags::SATURATE), &[result]);
        step.resize(clamped, narrow, wide.bits())
    }
}

/// The parts that an operand's suffix names. Each is one of the `words` words' parts.
fn parts<'a>(step: &Step<'_, 'a>, operand: Written<'a>, words: u32) -> Result<Option<Parts>> {
    let OperandKind::Name { component: Some(suffix), .. } = operand.kind else { return Ok(None) };
    let bits = if suffix.starts_with('h') { Bits::B16 } else { Bits::B8 };
    let digits = suffix.strip_prefix(['b', 'h']).filter(|digits| !digits.is_empty());
    let indices = digits.and_then(|digits| {
        digits.chars().rev().map(|digit| digit.to_digit(words * 32 / bits.count())).collect()
    });
    let indices =
        indices.ok_or_else(|| step.invalid(operand, format!("`.{suffix}` names no bytes or halves")))?;
    Ok(Some(Parts { bits, indices }))
}

fn field(step: &mut Step, ty: Type, word: Operand, bits: Bits, index: u32) -> Operand {
    step.alu(AluOp::ExtractBits.of(ty), &[word, (index * bits.count()).into(), bits.count().into()])
}

fn insert(step: &mut Step, value: Operand, word: Operand, bits: Bits, index: u32) -> Operand {
    step.word(AluOp::InsertBits, &[value, word, (index * bits.count()).into(), bits.count().into()])
}

/// A source, or the one part of it that its suffix names, as a word.
fn selected<'a>(step: &mut Step<'_, 'a>, source: Written<'a>, ty: Type) -> Result<Operand> {
    let word = step.get(Element::without_suffix(source), ty)?;
    Ok(parts(step, source, 1)?.map_or(word, |part| field(step, ty, word, part.bits, part.indices[0])))
}

fn scalar(step: &mut Step, operation: Operation) -> Result<()> {
    let form = Form::take(step, operation)?;
    let second = step.pick(&[("add", AluOp::Add), ("min", AluOp::Min), ("max", AluOp::Max)]);
    let [d, a, b, rest @ ..] = &step.instruction.operands[..] else { return Err(step.wrong_count(3)) };
    let merged = parts(step, d, 1)?;
    let c = match (rest, second.is_some() || merged.is_some()) {
        ([], false) => Operand::Undef,
        ([c], true) => step.get(c, Type::U32)?,
        (_, takes_c) => return Err(step.wrong_count(3 + usize::from(takes_c))),
    };
    let [result_type, a_type, b_type] = form.types;
    let (a, b) = (selected(step, a, a_type)?, selected(step, b, b_type)?);
    let b = match operation {
        Alu(AluOp::Shl | AluOp::Shr) => limit(step).map(|(op, bound)| step.word(op, &[b, bound]))?,
        _ => step.resize(b, b_type, Bits::B64),
    };
    let a = step.resize(a, a_type, Bits::B64);
    let mut result =
        form.compute(step, Type::I64, [a, b], merged.as_ref().map_or(Bits::B32, |part| part.bits));
    if let Some(op) = second {
        let c = step.resize(c, result_type, Bits::B64);
        result = step.alu(op.of(Type::I64), &[result, c]);
    }
    let result = step.resize(result, Type::I64, Bits::B32);
    let result = merged.map_or(result, |part| insert(step, result, c, part.bits, part.indices[0]));
    step.set(Element::without_suffix(d), Type::U32, result)
}

/// `count` results side by side, which replace those parts of `c` or are added to it.
fn packed(step: &mut Step, operation: Operation, count: u32) -> Result<()> {
    let (form, accumulate) = (Form::take(step, operation)?, step.take("add"));
    let bits = if count == 2 { Bits::B16 } else { Bits::B8 };
    let [d, a, b, c] = step.operands()?;
    // Either source may pick from the parts of both.
    let chosen = |operand, words, first: u32| match parts(step, operand, words)? {
        None => Ok((first..first + count).collect()),
        Some(parts) if parts.bits == bits && (words == 1 || parts.indices.len() == count as usize) => {
            Ok(parts.indices)
        }
        Some(_) => Err(step.invalid(operand, format!("expected {count} parts of {} bits", bits.count()))),
    };
    let (written, picks): (Vec<u32>, [Vec<u32>; 2]) =
        (chosen(d, 1, 0)?, [chosen(a, 2, 0)?, chosen(b, 2, count)?]);
    let words =
        [step.get(Element::without_suffix(a), Type::U32)?, step.get(Element::without_suffix(b), Type::U32)?];
    let mut total = step.get(c, Type::U32)?;
    for index in written {
        let args = [0, 1].map(|side| {
            let pick = picks[side][index as usize];
            field(step, form.types[1 + side], words[(pick / count) as usize], bits, pick % count)
        });
        let result = form.compute(step, Type::I32, args, bits);
        total = if accumulate {
            step.word(AluOp::Add, &[total, result])
        } else {
            insert(step, result, total, bits, index)
        };
    }
    step.set(Element::without_suffix(d), Type::U32, total)
}

fn multiply_add(step: &mut Step) -> Result<()> {
    let form = Form::take(step, Alu(AluOp::Mul))?;
    let [d, sources @ ..] = step.operands::<4>()?;
    let [(a, minus_a), (b, minus_b), (c, minus_c)] = sources.each_ref().map(|source| match &source.kind {
        OperandKind::Minus(inner) => (&**inner, true),
        _ => (source, false),
    });
    let signed = form.types[1..].iter().any(|ty| ty.is_signed()) || minus_a != minus_b || minus_c;
    let (word, wide) = if signed { (Type::I32, Type::I64) } else { (Type::U32, Type::U64) };
    let mut widened = |source, ty| selected(step, source, ty).map(|value| step.resize(value, ty, Bits::B64));
    let (a, b, c) = (widened(a, form.types[1])?, widened(b, form.types[2])?, widened(c, word)?);

    let mut total: Operand = u32::from(step.take("po")).into();
    for (term, minus) in [(step.alu(AluOp::Mul.of(wide), &[a, b]), minus_a != minus_b), (c, minus_c)] {
        total = step.alu(if minus { AluOp::Sub } else { AluOp::Add }.of(wide), &[total, term]);
    }
    if let Some(shift) = step.pick(&[("shr7", 7), ("shr15", 15)]) {
        total = step.alu(AluOp::Shr.of(wide), &[total, shift.into()]);
    }
    let flags = if form.saturate { Flags::SATURATE } else { Flags::empty() };
    step.compute(d, word, AluOp::Convert(wide).of(word).with(flags), &[total])
}
