//! Broken rules, as data.

use lanesim_isa::{Space, Type};
use strum::Display;

use crate::Place;

/// The first breach of one rule at one line in one buffer, and how often it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub place: Place,
    pub breach: Breach,
    /// Faulty accesses or stuck workgroups, over the whole launch.
    pub count: u64,
}

/// A run drops a faulty store, gives a faulty load zeros, and goes on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breach {
    OutOfBounds(BadAccess),
    Misaligned {
        access: BadAccess,
        align: u32,
    },
    /// Threads wait at a barrier that can never open.
    DivergentBarrier,
    /// Lanes wait for members that never come to a matching operation.
    DivergentCollective,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadAccess {
    pub direction: Direction,
    pub space: Space,
    pub bytes: u32,
    pub address: u64,
    /// `None` where the address is near no buffer, as a null pointer is.
    pub within: Option<Location>,
}

/// An address, relative to the buffer or variable that it is nearest to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub name: String,
    /// The position of the parameter that it was passed for.
    pub param: Option<usize>,
    pub element: Option<Type>,
    pub size: u64,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

impl Breach {
    /// The name of the buffer or variable that it concerns.
    pub(crate) fn buffer(&self) -> Option<&str> {
        match self {
            Breach::OutOfBounds(access) | Breach::Misaligned { access, .. } => {
                access.within.as_ref().map(|location| location.name.as_str())
            }
            Breach::DivergentBarrier | Breach::DivergentCollective => None,
        }
    }

    /// The report's name for its kind.
    pub fn kind(&self) -> &'static str {
        match self {
            Breach::OutOfBounds(_) => "out-of-bounds",
            Breach::Misaligned { .. } => "misaligned-access",
            Breach::DivergentBarrier => "divergent-barrier",
            Breach::DivergentCollective => "divergent-collective",
        }
    }

    /// The id of the rule that it breaks.
    pub fn rule(&self) -> &'static str {
        match self {
            Breach::OutOfBounds(_) => "MEM-BOUNDS",
            Breach::Misaligned { .. } => "MEM-ALIGN",
            Breach::DivergentBarrier => "PTX-BARRIER",
            Breach::DivergentCollective => "PTX-MASK-ARRIVE",
        }
    }
}
