//! Built-in variables.

use lanesim_isa::{AluOp, Axis, Builtin, Type};
use spirv::BuiltIn;
use strum::VariantArray;

use super::Importer;
use super::pointers::Pointer;
use crate::spirv::emitter::{Like, Scalar, Scalars};
use crate::spirv::{Result, unsupported};

impl Importer<'_> {
    pub(super) fn load_builtin(&self, builtin: BuiltIn, pointer: &Pointer) -> Result<Scalars> {
        let (e, mut scalars) = (self.emit, Scalars::new());
        for leaf in self.leaves(&pointer.object)? {
            let (ty, size) = (leaf.ty.bits().unsigned(), leaf.ty.bytes());
            let component =
                |index: u64| self.component(builtin, index as usize, ty).map(|a| e.convert(a, ty));
            scalars.push(match pointer.address {
                None => component(leaf.offset / u64::from(size))?,
                Some(address) => {
                    let all: Result<Scalars> = (0..4).map(component).collect();
                    e.pick(&all?, e.shr(e.add(address, leaf.offset as i64), i64::from(size.ilog2())))
                }
            });
        }
        Ok(scalars)
    }

    /// One component. Sums that may not fit in 32 bits are worked out in `ty`.
    fn component(&self, builtin: BuiltIn, index: usize, ty: Type) -> Result<Scalar> {
        let (e, axis) = (self.emit, Axis::VARIANTS[index.min(2)]);
        let global_size = |axis| self.scaled(Builtin::GroupCount(axis), axis, Scalar::word(0), ty);
        let global_id =
            |axis| self.scaled(Builtin::GroupId(axis), axis, e.builtin(Builtin::LocalId(axis)), ty);
        Ok(match builtin {
            BuiltIn::LocalInvocationId => e.builtin(Builtin::LocalId(axis)),
            BuiltIn::LocalInvocationIndex => e.builtin(Builtin::LocalIndex),
            BuiltIn::WorkgroupId => e.builtin(Builtin::GroupId(axis)),
            BuiltIn::NumWorkgroups => e.builtin(Builtin::GroupCount(axis)),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => self.group_size(axis),
            BuiltIn::GlobalInvocationId => global_id(axis),
            BuiltIn::GlobalSize => global_size(axis),
            BuiltIn::GlobalLinearId => [Axis::Y, Axis::X]
                .into_iter()
                .fold(global_id(Axis::Z), |sum, axis| e.mad(sum, global_size(axis), global_id(axis))),
            BuiltIn::GlobalOffset | BuiltIn::DeviceIndex => Scalar::word(0),
            BuiltIn::WorkDim => {
                [(Axis::Y, 2), (Axis::Z, 3)].into_iter().fold(Scalar::word(1), |fewer, (axis, count)| {
                    e.select(e.gt(global_size(axis), 1), Scalar::word(count), fewer)
                })
            }
            // OpenCL counts the lanes that a subgroup has, and Vulkan those that it could have.
            BuiltIn::SubgroupSize if self.entry.is_kernel => e.builtin(Builtin::LaneCount),
            BuiltIn::SubgroupSize | BuiltIn::SubgroupMaxSize => e.builtin(Builtin::SubgroupSize),
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => e.builtin(Builtin::SubgroupCount),
            BuiltIn::SubgroupId => e.builtin(Builtin::SubgroupId),
            BuiltIn::SubgroupLocalInvocationId => e.builtin(Builtin::Lane),
            _ => self
                .lane_mask(builtin, index.min(3))
                .ok_or_else(|| unsupported(format!("the built-in `{builtin:?}`")))?,
        })
    }

    /// `groups` workgroups along `axis`, and `threads` more.
    fn scaled(&self, groups: Builtin, axis: Axis, threads: Scalar, ty: Type) -> Scalar {
        let e = self.emit;
        let (op, ty) = if ty == Type::U64 { (AluOp::MadWide, ty) } else { (AluOp::Mad, Type::U32) };
        e.apply(op, &[e.builtin(groups), self.group_size(axis), e.convert(threads, ty)])
    }

    fn group_size(&self, axis: Axis) -> Scalar {
        let fixed = self.emit.builder().kernel.workgroup_size;
        fixed.map_or_else(
            || self.emit.builtin(Builtin::GroupSize(axis)),
            |size| Scalar::word(size[axis as usize]),
        )
    }

    pub(super) fn workgroup_threads(&self) -> Scalar {
        Axis::VARIANTS
            .iter()
            .fold(1.like(Type::U32), |product, &axis| self.emit.mul(product, self.group_size(axis)))
    }

    /// One word of a mask that sets this lane among the others.
    fn lane_mask(&self, builtin: BuiltIn, word: usize) -> Option<Scalar> {
        let e = self.emit;
        let below = |extra: i64| self.lanes_below(e.add(e.builtin(Builtin::Lane), extra), word);
        let mask = match builtin {
            BuiltIn::SubgroupEqMask => e.xor(below(1), below(0)),
            BuiltIn::SubgroupLtMask => below(0),
            BuiltIn::SubgroupLeMask => below(1),
            BuiltIn::SubgroupGeMask => e.not(below(0)),
            BuiltIn::SubgroupGtMask => e.not(below(1)),
            _ => return None,
        };
        Some(self.within_subgroup(mask, word))
    }
}
