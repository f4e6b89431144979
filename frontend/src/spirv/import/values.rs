//! What each id stands for.

use std::rc::Rc;

use lanesim_isa::Type;

use super::pointers::Pointer;
use super::{Expression, Importer};
use crate::spirv::emitter::{Scalar, Scalars};
use crate::spirv::types::{Kind, Leaf, Part, Ty};
use crate::spirv::{Id, Result, malformed, unsupported};

#[derive(Clone)]
pub struct Value {
    pub ty: Ty,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Scalars(Rc<[Scalar]>),
    Pointer(Pointer),
    /// These two may be of any size, so they are spelt out only where they are used.
    Null,
    Undefined,
}

impl From<Scalars> for Form {
    fn from(scalars: Scalars) -> Self {
        Form::Scalars(scalars.into())
    }
}

impl From<Scalar> for Form {
    fn from(scalar: Scalar) -> Self {
        Form::Scalars([scalar].into())
    }
}

impl Importer<'_> {
    pub(super) fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().unwrap_or_else(|| Err(malformed(format!("%{id} is not a type"))))
    }

    pub(super) fn value(&self, id: Id) -> Result<Value> {
        self.values.get(&id).cloned().unwrap_or_else(|| Err(malformed(format!("%{id} is not a value"))))
    }

    pub(super) fn leaves(&self, object: &Part) -> Result<Vec<Leaf>> {
        let leaves = object.leaves()?;
        self.spend(leaves.len())?;
        Ok(leaves)
    }

    /// The types of the scalars of a value.
    pub(super) fn scalar_types(&self, ty: &Ty) -> Result<Vec<Type>> {
        Ok(self.leaves(&Part::whole(ty.clone()))?.iter().map(|leaf| leaf.ty).collect())
    }

    pub(super) fn flatten(&self, Value { ty, form }: &Value) -> Result<Scalars> {
        let filled =
            |fill: fn(&Leaf) -> Scalar| Ok(self.leaves(&Part::whole(ty.clone()))?.iter().map(fill).collect());
        match form {
            Form::Scalars(scalars) => self.spend(scalars.len()).map(|()| scalars.to_vec()),
            Form::Pointer(pointer) => Ok(vec![self.address_in(pointer, self.target(ty)?.0)?]),
            Form::Null => filled(|leaf| Scalar::constant(leaf.ty, 0)),
            Form::Undefined => filled(|leaf| Scalar::undefined(leaf.ty)),
        }
    }

    pub(super) fn scalars(&self, id: Id) -> Result<Scalars> {
        self.flatten(&self.value(id)?)
    }

    pub(super) fn arguments(&self, ids: &[Id]) -> Result<Vec<Scalars>> {
        ids.iter().map(|&id| self.scalars(id)).collect()
    }

    pub(super) fn scalar(&self, id: Id) -> Result<Scalar> {
        match self.scalars(id)?[..] {
            [scalar] => Ok(scalar),
            _ => Err(malformed(format!("%{id} is not a scalar"))),
        }
    }

    /// An integer of any size, in 32 bits.
    pub(super) fn word(&self, id: Id) -> Result<Scalar> {
        Ok(self.emit.to_word(self.scalar(id)?))
    }

    /// The bits of an operand that must be a constant. `what` names it.
    pub(super) fn constant(&self, id: Id, what: &str) -> Result<u64> {
        self.scalar(id)?
            .operand
            .constant()
            .ok_or_else(|| unsupported(format!("{what} that is not a constant")))
    }

    /// Gives each scalar the type that `ty` has for it. Whatever is kept has passed through here.
    pub(super) fn conform(&self, ty: &Ty, form: Form) -> Result<Value> {
        let form = match form {
            Form::Scalars(scalars) if scalars.len() as u64 == ty.scalars => {
                let cast = |(&scalar, ty): (&Scalar, Type)| self.emit.cast(scalar, ty);
                Form::Scalars(scalars.iter().zip(self.scalar_types(ty)?).map(cast).collect())
            }
            Form::Pointer(_) if matches!(ty.kind, Kind::Pointer { .. }) => form,
            Form::Null | Form::Undefined => form,
            Form::Scalars(_) | Form::Pointer(_) => {
                self.emit.misfit(Type::Bool);
                Form::Undefined
            }
        };
        Ok(Value { ty: ty.clone(), form })
    }

    pub(super) fn define(&mut self, expression: &Expression, form: Form) -> Result<()> {
        let value = self.conform(&expression.ty, form)?;
        self.check_fit(expression.op)?;
        self.values.insert(expression.id, Ok(value));
        Ok(())
    }
}
