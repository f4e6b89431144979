//! How often each value is read, and where in its block it is made.

use lanesim_isa::{Block, IdVec, Inst, Kernel, Operand, Value};
use rustc_hash::FxHashMap;

pub fn count_uses(kernel: &Kernel) -> IdVec<Value, u32> {
    let mut uses = IdVec::filled(kernel.values.len(), 0);
    let operands = kernel.blocks.items().flat_map(Block::operands);
    operands.filter_map(Operand::value).for_each(|value| uses[value] += 1);
    uses
}

/// The place of the instruction that gives each value that `insts` define.
pub fn positions(insts: &[Inst]) -> FxHashMap<Value, usize> {
    let results =
        insts.iter().enumerate().map(|(at, inst)| inst.results.iter().map(move |&value| (value, at)));
    results.flatten().collect()
}
