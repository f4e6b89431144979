//! Finds the bytes of private variables that only plain accesses at constant places touch.

use std::ops::Range;

use lanesim_isa::analysis::Cfg;
use lanesim_isa::{
    Access, AluOp, Bits, IdVec, Inst, Kernel, Layout, Op, Operand, Space, Sync, Value, VariableId,
};
use rustc_hash::FxHashMap;

use crate::analysis::Facts;

/// An element of a variable. It lies at a multiple of its size, so cells nest or are apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Cell {
    pub variable: VariableId,
    pub offset: i64,
    pub bits: Bits,
}

impl Cell {
    pub fn halves(self) -> Option<[Cell; 2]> {
        let bits = Bits::from_count(self.bits.count() / 2)?;
        Some([0, bits.bytes()].map(|step| Cell { offset: self.offset + i64::from(step), bits, ..self }))
    }

    pub fn parent(self) -> Option<Cell> {
        let bits = self.bits.doubled()?;
        Some(Cell { offset: self.offset & -i64::from(bits.bytes()), bits, ..self })
    }
}

/// An address in a private variable.
#[derive(Clone, Copy)]
struct Pointer {
    variable: VariableId,
    /// The most bytes that have been added to the variable's address at run time.
    slack: u32,
}

/// The bytes that an access may touch.
struct Touch {
    bytes: Range<i64>,
    /// Whether they must stay in memory.
    pinned: bool,
}

pub struct Survey {
    pointers: FxHashMap<Value, Pointer>,
    /// For each variable, the sorted and disjoint ranges that can live in registers.
    free: IdVec<VariableId, Vec<Range<i64>>>,
}

impl Survey {
    pub fn of(kernel: &Kernel, lanes: u32) -> Self {
        let cfg = Cfg::of(kernel);
        let facts = Facts::of(kernel, &cfg, lanes);
        let mut survey = Self { pointers: FxHashMap::default(), free: IdVec::default() };
        let mut touches: IdVec<VariableId, Vec<Touch>> = kernel.variables.ids().map(|_| Vec::new()).collect();
        for block in cfg.reverse_postorder().iter().map(|&id| &kernel.blocks[id]) {
            let mut others: Vec<Operand> = block.end.operands().collect();
            for inst in &block.insts {
                let mut understood = None;
                if let Some((pointer, touch)) = survey.touch(kernel, inst) {
                    touches[pointer.variable].push(touch);
                    understood = Some(0);
                } else if let Some((position, pointer)) = survey.derive(kernel, &facts, inst) {
                    survey.pointers.insert(inst.results[0], pointer);
                    understood = Some(position);
                }
                let operands = inst.operands().enumerate();
                others.extend(
                    operands.filter(|&(position, _)| Some(position) != understood).map(|(_, other)| other),
                );
            }
            // An address that is used in any other way may come back as one to any part of its variable.
            for pointer in others.into_iter().filter_map(|operand| survey.pointer(operand)) {
                touches[pointer.variable].push(Touch { bytes: i64::MIN..i64::MAX, pinned: true });
            }
        }
        survey.free = touches.into_vec().into_iter().map(free_ranges).collect();
        survey
    }

    /// The cells of a load or store that need not be in memory.
    pub fn cells(&self, inst: &Inst) -> Option<impl Iterator<Item = Cell> + use<>> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let variable = self.pointer(inst.args[0])?.variable;
        let (start, size, free) = (i64::from(access.offset), access.element.bytes(), &self.free[variable]);
        free.get(free.partition_point(|range| range.end <= start)).filter(|range| range.contains(&start))?;
        let cell = move |index| Cell {
            variable,
            offset: start + i64::from(index * size),
            bits: access.element.bits(),
        };
        Some((0..access.count.into()).map(cell))
    }

    fn pointer(&self, operand: Operand) -> Option<Pointer> {
        self.pointers.get(&operand.value()?).copied()
    }

    /// The pointer that `inst` gives, and the position of the operand that it is made from.
    fn derive(&self, kernel: &Kernel, facts: &Facts, inst: &Inst) -> Option<(usize, Pointer)> {
        let result = Operand::from(*inst.results.first()?);
        if let Op::Address(variable) = inst.op {
            // The guarded form may give another address, so it counts as having an unknown index.
            let slack = if inst.guard.is_some() { u32::MAX } else { 0 };
            return (kernel.variables[variable].space == Space::Private)
                .then_some((0, Pointer { variable, slack }));
        }
        let (position, added) = match facts.integer(result)? {
            (AluOp::Add, _, [a, b, _]) if self.pointer(a).is_some() => (0, facts.most(b)),
            (AluOp::Add, _, [a, ..]) => (1, facts.most(a)),
            (AluOp::Mad, _, [a, b, _]) => (2, facts.most(a).saturating_mul(facts.most(b))),
            _ => return None,
        };
        let pointer = self.pointer(inst.args[position])?;
        let slack = u32::try_from(added.max(1)).map_or(u32::MAX, |added| added.saturating_add(pointer.slack));
        Some((position, Pointer { slack, ..pointer }))
    }

    fn touch(&self, kernel: &Kernel, inst: &Inst) -> Option<(Pointer, Touch)> {
        let (Op::Load(access) | Op::Store(access)) = inst.op else { return None };
        let Access { space: Space::Private, layout: Layout::Consecutive, .. } = access else { return None };
        // A larger index might wrap, and so be negative.
        let pointer = self.pointer(inst.args[0]).filter(|pointer| pointer.slack < 1 << 30)?;
        let start = i64::from(access.offset);
        let bytes = start..start + i64::from(pointer.slack + access.bytes());
        let size =
            kernel.variables[pointer.variable].bytes.as_ref().and_then(|bytes| bytes.evaluate(&|_| None));
        // An access that would fault stays, so that a run still reports it.
        let is_valid = start >= 0 && start % i64::from(access.align) == 0 && size >= Some(bytes.end as u64);
        Some((pointer, Touch { bytes, pinned: !is_valid || pointer.slack > 0 || access.sync != Sync::Plain }))
    }
}

/// Accesses that overlap share their fate.
fn free_ranges(mut touches: Vec<Touch>) -> Vec<Range<i64>> {
    touches.sort_unstable_by_key(|touch| touch.bytes.start);
    touches.dedup_by(|next, merged| {
        let overlaps = next.bytes.start < merged.bytes.end;
        if overlaps {
            merged.bytes.end = merged.bytes.end.max(next.bytes.end);
            merged.pinned |= next.pinned;
        }
        overlaps
    });
    touches.into_iter().filter(|touch| !touch.pinned).map(|touch| touch.bytes).collect()
}
