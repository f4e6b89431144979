//! Takes the operations that cost nothing out of a warp's way, where that changes no time.

use super::{Cost, Registers};
use crate::program::{Code, Op, Program};

/// How far on it looks for the readers of a result.
const REACH: usize = 24;

/// Lets each operation lead straight to the next that matters.
pub fn take(program: &Program, costs: &mut [Cost]) {
    let mut is_idle = vec![false; costs.len()];
    for (pc, op) in program.ops.iter().enumerate() {
        let is_plain = op.free && !costs[pc].course.has_notes;
        is_idle[pc] =
            is_plain && (op.results.is_empty() || fold_into_readers(program, op, &mut costs[pc..], pc));
    }
    // Only jumps that the executor notes lead backwards in time, so these walks end.
    let leads_to = Vec::from_iter(costs.iter().map(|cost| cost.course.next));
    let mut firsts = Vec::from_iter(0..costs.len() as u32);
    for pc in (0..costs.len()).rev() {
        while is_idle[firsts[pc] as usize] {
            firsts[pc] = firsts[leads_to[firsts[pc] as usize] as usize];
        }
    }
    for (pc, cost) in costs.iter_mut().enumerate() {
        cost.course.first = firsts[pc];
        cost.course.next = firsts.get(cost.course.next as usize).copied().unwrap_or(0);
        cost.join = cost.join.map(|join| firsts[join as usize]);
    }
}

/// Has those who read the result of `op`, at `pc`, wait for its operands instead. Says whether they can.
fn fold_into_readers(program: &Program, op: &Op, costs: &mut [Cost], pc: usize) -> bool {
    let ([own, later @ ..], true) = (costs, op.scratch) else { return false };
    let slots = program.slots as u32;
    let (sources, mut results) = own.registers.lists(slots);
    let (mut readers, mut are_sources_intact) = (Vec::new(), true);
    for (distance, (cost, op)) in later.iter().zip(&program.ops[pc + 1..]).enumerate() {
        let (reads, writes) = cost.registers.lists(slots);
        if reads.iter().any(|(slot, _)| results.contains(slot)) {
            readers.push((distance, results.clone()));
            if !are_sources_intact {
                return false;
            }
        }
        results.retain(|slot| !writes.contains(slot));
        are_sources_intact &= sources.iter().all(|(slot, _)| !writes.contains(slot));
        // A scratch slot holds nothing past the end of a block.
        if results.is_empty() || matches!(op.code, Code::Control(_)) {
            break;
        } else if distance == REACH {
            return false;
        }
    }
    for (distance, results) in readers {
        let (reads, writes) = later[distance].registers.lists(slots);
        let through = |&(slot, delay): &(u32, u32)| match results.contains(&slot) {
            true => sources.iter().map(|&(source, _)| (source, delay)).collect(),
            false => vec![(slot, delay)],
        };
        let mut reads: Vec<_> = reads.iter().flat_map(through).collect();
        reads.sort_unstable();
        reads.dedup();
        later[distance].registers = Registers::new(reads, writes, slots);
    }
    true
}
