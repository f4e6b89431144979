//! Integers of widths such as 24 and 33, which LLVM makes of bit fields, small structs and loop sums.
//!
//! Each is held in the next larger type, with its spare bits zero.

use lanesim_isa::Type;
use spirv::Op;

use super::memory::Hints;
use super::pointers::Pointer;
use super::values::Form;
use super::{Expression, Importer};
use crate::spirv::emitter::{Scalar, Scalars};
use crate::spirv::types::{Sequence, Shape, Ty};
use crate::spirv::{Id, Result, unsupported};

/// What an instruction needs in an operand's spare bits.
#[derive(PartialEq)]
enum Fill {
    Zero,
    Sign,
}

/// An instruction that is not here has a meaning that depends on the width in some other way.
fn fill(op: Op) -> Result<Fill> {
    use Op::*;
    match op {
        SDiv | SRem | SMod | ShiftRightArithmetic | SConvert | ConvertSToF => Ok(Fill::Sign),
        SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => Ok(Fill::Sign),
        IAdd | ISub | IMul | UDiv | UMod | SNegate | ShiftLeftLogical | ShiftRightLogical => Ok(Fill::Zero),
        BitwiseAnd | BitwiseOr | BitwiseXor | Not | BitCount | IEqual | INotEqual => Ok(Fill::Zero),
        ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => Ok(Fill::Zero),
        UConvert | ConvertUToF | ConvertFToU | ConvertFToS | Select => Ok(Fill::Zero),
        Load | Undef | CopyObject | VectorShuffle | VectorExtractDynamic | VectorInsertDynamic => {
            Ok(Fill::Zero)
        }
        CompositeConstruct | CompositeExtract | CompositeInsert => Ok(Fill::Zero),
        _ => Err(unsupported(format!("`Op{op:?}` on an integer that does not have 8, 16, 32 or 64 bits"))),
    }
}

impl Importer<'_> {
    /// The value `id`, as the arithmetic instruction `op` must see it.
    pub(super) fn operand(&self, op: Op, id: Id) -> Result<Scalars> {
        let (e, spare) = (self.emit, i64::from(self.value(id)?.ty.spare_bits));
        if spare == 0 || fill(op)? == Fill::Zero {
            return self.scalars(id);
        }
        Ok(self.scalars(id)?.into_iter().map(|a| e.shr(e.shl(a, spare).signed(), spare)).collect())
    }

    /// An instruction's result, with any spare bits cleared.
    pub(super) fn trim(&self, expression: &Expression, form: Form) -> Result<Form> {
        let (Form::Scalars(scalars), spare @ 1..) = (&form, expression.ty.spare_bits) else {
            return Ok(form);
        };
        fill(expression.op)?;
        let mask = (expression.element().bits().mask() >> spare) as i64;
        Ok(scalars.iter().map(|&scalar| self.emit.and(scalar, mask)).collect::<Scalars>().into())
    }

    pub(super) fn load_odd(&self, pointer: &Pointer, hints: Hints) -> Result<Scalars> {
        let ty = &pointer.object.ty;
        let mut bytes = self.load(&pointer.clone().retyped(bytes_of(ty)?), hints)?;
        bytes.resize(ty.size as usize, Scalar::constant(Type::U8, 0));
        Ok(self.emit.repack(&bytes, ty.element().unwrap_or_default()))
    }

    pub(super) fn store_odd(&self, pointer: &Pointer, scalars: &[Scalar], hints: Hints) -> Result<()> {
        let (stored, mut bytes) = (bytes_of(&pointer.object.ty)?, self.emit.repack(scalars, Type::U8));
        bytes.truncate(stored.size as usize);
        self.store(&pointer.clone().retyped(stored), &bytes, hints)
    }
}

/// The bytes that an access touches. Those after them may belong to something else.
fn bytes_of(ty: &Ty) -> Result<Ty> {
    if ty.is(Sequence::Vector) {
        return Err(unsupported("vectors in memory whose integers do not have 8, 16, 32 or 64 bits"));
    }
    Shape::array_of(Type::U8, ty.size - u64::from(ty.spare_bits / 8))
}
