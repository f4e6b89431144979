//! What a launch must give an entry point: bindings and sizes.

use std::collections::BTreeMap;

use lanesim_isa::{Flags, Param, ParamKind, Slot, Space};
use spirv::{Decoration, ExecutionMode, Op, StorageClass};

use super::Importer;
use super::pointers::{Origin, Pointer};
use super::values::{Form, Value};
use crate::spirv::binary::Subject;
use crate::spirv::emitter::{FloatMode, Scalar};
use crate::spirv::types::{Sequence, Ty};
use crate::spirv::{Id, Result, malformed, unsupported};

/// What the address of a launch's buffer is a multiple of.
const BUFFER_ALIGN: u64 = 16;

/// A variable on a binding, or a block of push constants.
struct Resource {
    id: Id,
    block: Ty,
    is_storage: bool,
}

impl Importer<'_> {
    pub(super) fn declare_bindings(&mut self) -> Result<()> {
        let mut slots: BTreeMap<(bool, u32, u32), Vec<Resource>> = BTreeMap::new();
        let annotations = &self.module.annotations;
        for instruction in self.module.declarations.iter().filter(|instruction| instruction.is(Op::Variable))
        {
            let (id, class) =
                (instruction.operands.at(1)?, StorageClass::from_u32(instruction.operands.at(2)?));
            let (Some(class), Ok(Pointer { origin: Origin::Unknown, object, .. })) =
                (class, self.pointer(id))
            else {
                continue;
            };
            if object.ty.is(Sequence::Array) {
                self.values.insert(id, Err(unsupported("arrays of buffers on one binding")));
                continue;
            }
            let is_storage = class == StorageClass::StorageBuffer
                || annotations.has(object.ty.id, Decoration::BufferBlock);
            let number = |kind| annotations.number(id, kind).unwrap_or(0);
            let key = (
                class == StorageClass::PushConstant,
                number(Decoration::DescriptorSet),
                number(Decoration::Binding),
            );
            slots.entry(key).or_default().push(Resource { id, block: object.ty, is_storage });
        }
        for ((is_push, set, binding), resources) in slots {
            let param =
                self.binding(if is_push { Slot::Push } else { Slot::Binding { set, binding } }, &resources)?;
            let param = self.emit.builder().kernel.params.push(param);
            for Resource { id, block, is_storage } in resources {
                let space = if is_storage { Space::Global } else { Space::Constant };
                let mut pointer =
                    Pointer { align: Some(BUFFER_ALIGN), ..Pointer::new(Origin::Param(param), space, block) };
                self.qualify(&mut pointer, id.into());
                self.values.insert(id, Ok(Value { ty: self.value(id)?.ty, form: Form::Pointer(pointer) }));
            }
        }
        Ok(())
    }

    /// Other entry points may put other variables on a slot, so those that ours lists decide.
    fn binding(&self, slot: Slot, all: &[Resource]) -> Result<Param> {
        let is_listed = |resource: &&Resource| self.entry.interface.contains(&resource.id);
        let any_listed = all.iter().any(|resource| is_listed(&resource));
        let own: Vec<&Resource> = all.iter().filter(|resource| !any_listed || is_listed(resource)).collect();
        let mut elements = own.iter().map(|resource| resource.block.uniform_element());
        let kind = if own.iter().any(|resource| resource.is_storage) {
            let element =
                elements.next().flatten().filter(|&first| elements.all(|other| other == Some(first)));
            ParamKind::Buffer { space: Space::Global, element }
        } else {
            self.block(&own.iter().map(|resource| resource.block.clone()).collect::<Vec<_>>())?
        };
        let mut aliases = Vec::new();
        for name in own.iter().flat_map(|resource| self.names_of(resource)) {
            self.spend(aliases.len())?;
            if !aliases.contains(&name) {
                aliases.push(name);
            }
        }
        let name = match slot {
            _ if !aliases.is_empty() => aliases.remove(0),
            Slot::Binding { set, binding } => format!("binding{set}_{binding}"),
            _ => "push".to_owned(),
        };
        Ok(Param { name, aliases, slot, kind })
    }

    /// GLSL code knows a block without an instance name by its members.
    fn names_of(&self, Resource { id, block, is_storage }: &Resource) -> impl Iterator<Item = String> {
        let annotations = &self.module.annotations;
        let member =
            || annotations.name(Subject::member(block.id, 0)).filter(|_| *is_storage && block.length() == 1);
        annotations.name(*id).or_else(member).into_iter().chain(annotations.name(block.id))
    }

    pub(super) fn apply_execution_modes(&self) -> Result<()> {
        let modes = |mode| self.module.modes(self.entry, mode);
        let literals =
            modes(ExecutionMode::LocalSize).map(|size| Ok(size.iter().map(|&n| Scalar::word(n)).collect()));
        let constants =
            modes(ExecutionMode::LocalSizeId).map(|ids| self.arguments(&ids).map(|size| size.concat()));
        // A constant that is decorated as the workgroup's size overrides these.
        let is_open = self.emit.builder().kernel.workgroup_size.is_none();
        if let Some(size) = literals.chain(constants).next().filter(|_| is_open) {
            let size: Vec<Scalar> = size?;
            self.fix_workgroup_size(&size)?;
        }
        let firsts = |mode| modes(mode).filter_map(|words| words.first().copied());
        let kernel = &mut self.emit.builder().kernel;
        kernel.widths = firsts(ExecutionMode::SubgroupSize).take(1).collect();
        let product = |size: &[u32]| size.iter().fold(1u32, |product, &n| product.saturating_mul(n));
        kernel.max_threads = modes(ExecutionMode::MaxWorkgroupSizeINTEL).next().map(|size| product(&size));

        let mut allowed = if self.entry.is_kernel { Flags::empty() } else { Flags::APPROX };
        allowed.set(Flags::CONTRACT, modes(ExecutionMode::ContractionOff).next().is_none());
        let sizes = |mode| firsts(mode).fold(0, |sizes, size| sizes | size);
        let (flushed, truncated) =
            (sizes(ExecutionMode::DenormFlushToZero), sizes(ExecutionMode::RoundingModeRTZ));
        self.emit.float_mode.set(FloatMode { allowed, flushed, truncated });
        Ok(())
    }

    pub(super) fn fix_workgroup_size(&self, size: &[Scalar]) -> Result<()> {
        let size: Option<Vec<u32>> = size.iter().map(|n| n.operand.constant()?.try_into().ok()).collect();
        let size = size
            .and_then(|size| size.try_into().ok())
            .ok_or_else(|| malformed("the workgroup size is not three constants"))?;
        self.emit.builder().kernel.workgroup_size = Some(size);
        Ok(())
    }
}
