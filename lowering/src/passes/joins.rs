//! Removes joins at which no lanes can have to wait for others.

use lanesim_isa::{IdVec, Kernel};

use crate::analysis::OpenJoins;

pub fn run(kernel: &mut Kernel) {
    let Some(open) = OpenJoins::of(kernel) else { return };
    let mut needed = IdVec::filled(kernel.blocks.len(), false);
    for (id, block) in kernel.blocks.iter() {
        for &stack in open.leaving(id) {
            let Some(innermost) = open.frames(stack).next() else { continue };
            let mut staying = 0;
            for to in block.successors() {
                // Lanes that skip the innermost join leave others behind, and must wait for them.
                match open.frames(stack).skip(1).any(|outer| outer.join == to) {
                    true => needed[to] = true,
                    false => staying += 1,
                }
            }
            needed[innermost.join] |= staying > 1;
        }
    }
    for block in kernel.blocks.items_mut() {
        block.end.join = block.end.join.filter(|&join| needed[join]);
    }
}
