//! Removes joins at which no lanes can have to wait for others.

use lanesim_isa::{IdVec, Kernel, Operand};

use crate::analysis::OpenJoins;

/// Lanes do not part where a selector `is_uniform`.
pub fn run(kernel: &mut Kernel, is_uniform: impl Fn(Operand) -> bool) {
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
            needed[innermost.join] |= staying > 1 && !block.end.selector().is_some_and(&is_uniform);
        }
    }
    for block in kernel.blocks.items_mut() {
        block.end.join = block.end.join.filter(|&join| needed[join]);
    }
}
