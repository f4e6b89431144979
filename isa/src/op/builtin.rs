//! What a thread can ask about its place in the launch.

use strum::{Display, EnumIter, EnumString, VariantArray};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Axis {
    #[default]
    X,
    Y,
    Z,
}

/// Each has 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Builtin {
    LocalId(Axis),
    /// The local id as one number, with X varying fastest.
    LocalIndex,
    GroupId(Axis),
    GroupSize(Axis),
    GroupCount(Axis),
    Lane,
    /// How many lanes this subgroup really has. The last one may be short.
    LaneCount,
    SubgroupId,
    /// The largest size of a subgroup.
    SubgroupSize,
    SubgroupCount,
    /// The launch's bytes of dynamic shared memory.
    DynamicSharedBytes,
}

impl Builtin {
    /// Whether every thread of a launch gets the same value.
    pub const fn is_launch_constant(self) -> bool {
        use Builtin::*;
        matches!(self, GroupSize(_) | GroupCount(_) | SubgroupSize | SubgroupCount | DynamicSharedBytes)
    }
}
