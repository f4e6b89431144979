//! How many registers a thread needs: the most that are live at once.

use lanesim_isa::analysis::{Cfg, Liveness};
use lanesim_isa::{Bits, IdVec, Kernel, Operand, Value};
use rustc_hash::FxHashSet;

/// Conditions have registers of their own, and launch constants are read from constant memory.
pub fn estimate(kernel: &Kernel) -> u32 {
    let mut words: IdVec<Value, u32> = kernel.values.items().map(|bits| bits.count().div_ceil(32)).collect();
    let constants = kernel.instructions().filter(|inst| inst.op.is_launch_constant() && inst.guard.is_none());
    let conditions = kernel.values.ids().filter(|&value| kernel.values[value] == Bits::B1);
    constants.map(|inst| inst.results[0]).chain(conditions).for_each(|value| words[value] = 0);

    let liveness = Liveness::of(kernel, &Cfg::of(kernel));
    let mut most = 1;
    for (id, block) in kernel.blocks.iter() {
        let mut live: FxHashSet<Value> = liveness.live_out(kernel, id).into_iter().collect();
        let mut used: u32 = live.iter().map(|&value| words[value]).sum();
        for inst in block.insts.iter().rev() {
            // A result needs a register even if nothing reads it.
            used += inst
                .results
                .iter()
                .filter(|result| !live.remove(result))
                .map(|&dead| words[dead])
                .sum::<u32>();
            most = most.max(used);
            used -= inst.results.iter().map(|&result| words[result]).sum::<u32>();
            let read = inst.operands().filter_map(Operand::value);
            used += read.filter(|&value| live.insert(value)).map(|value| words[value]).sum::<u32>();
        }
        most = most.max(used);
    }
    most
}
