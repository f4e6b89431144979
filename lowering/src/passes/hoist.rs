//! Moves arithmetic that every iteration repeats to the block before its loop.

use lanesim_isa::{BlockId, Class, IdVec, Inst, Kernel, Operand};

use crate::analysis::{Flow, Loops};

pub fn run(kernel: &mut Kernel) -> bool {
    let flow = Flow::of(kernel);
    let loops = Loops::of(kernel, &flow);
    let mut home = IdVec::filled(kernel.values.len(), BlockId::ENTRY);
    for (id, block) in kernel.blocks.iter() {
        let results = block.insts.iter().flat_map(|inst| &inst.results);
        block.params.iter().chain(results).for_each(|&value| home[value] = id);
    }

    let mut changed = false;
    for cycle in &loops.inner_first {
        // Where one loop leads straight into another, that block would repeat the work too.
        let is_outside = |block: &BlockId| loops.around(*block) == &loops.around(cycle.header)[1..];
        let Some(before) = flow.dominators.immediate(cycle.header).filter(is_outside) else { continue };
        for &id in &cycle.blocks {
            let always_runs = cycle.always_runs(&flow, id);
            let moves = |inst: &mut Inst| {
                let is_free = inst.op.is_launch_constant();
                let varies = inst
                    .operands()
                    .filter_map(Operand::value)
                    .any(|value| loops.contains(cycle, home[value]));
                let moves = inst.op.class() == Class::Pure && (always_runs || is_free) && !varies;
                if moves {
                    home[inst.results[0]] = before;
                }
                moves
            };
            let moved: Vec<Inst> = kernel.blocks[id].insts.extract_if(.., moves).collect();
            changed |= !moved.is_empty();
            kernel.blocks[before].insts.extend(moved);
        }
    }
    changed
}
