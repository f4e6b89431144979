//! The passes, and the order in which they run.

mod blocks;
mod builtins;
mod dead_code;
mod hoist;
mod joins;
mod loads;
mod promote;
mod simplify;
mod spaces;
mod unroll;

pub use blocks::join_blocks;
pub use joins::run as drop_joins;
use lanesim_isa::{Alu, Bits, IdVec, Inst, Kernel, Operand, Site, Value};

/// Each round frees one more level of pointers to pointers, or of nested loops.
const MAX_ROUNDS: usize = 32;

pub fn run(kernel: &mut Kernel, lanes: u32) {
    builtins::run(kernel, lanes);
    let mut growth = unroll::MAX_GROWTH;
    // Half of unoptimised code only moves scalars to and from memory, so the rest need not see that.
    promote::run(kernel, lanes);
    tidy(kernel, lanes);
    for _ in 0..MAX_ROUNDS {
        // Unrolling comes last, so that it judges a loop by its clean size.
        let changed = (spaces::run(kernel) | promote::run(kernel, lanes) | loads::run(kernel))
            || unroll::run(kernel, lanes, &mut growth);
        if !changed {
            break;
        }
        tidy(kernel, lanes);
    }
    leave_loops(kernel, lanes);
}

/// Shares and hoists the arithmetic that a later stage has added.
pub fn finish(kernel: &mut Kernel, lanes: u32) {
    builtins::run(kernel, lanes);
    tidy(kernel, lanes);
    leave_loops(kernel, lanes);
}

fn leave_loops(kernel: &mut Kernel, lanes: u32) {
    // What leaves different loops may be the same.
    if hoist::run(kernel, lanes) {
        tidy(kernel, lanes);
    }
    dead_code::remove_variables(kernel);
    kernel.renumber_values();
}

/// The passes that only shrink the code.
pub fn tidy(kernel: &mut Kernel, lanes: u32) {
    fold(kernel, lanes);
    prune(kernel);
}

/// Drops the branches that constants and the width rule out. A call stays even if nothing reads it.
pub fn drop_unreachable(kernel: &mut Kernel, lanes: u32) {
    builtins::run(kernel, lanes);
    fold(kernel, lanes);
}

fn fold(kernel: &mut Kernel, lanes: u32) {
    let params = |kernel: &Kernel| kernel.blocks.items().map(|block| block.params.len()).sum::<usize>();
    for _ in 0..MAX_ROUNDS {
        simplify::run(kernel, lanes);
        let before = params(kernel);
        kernel.remove_trivial_params();
        if params(kernel) == before {
            break;
        }
    }
}

/// Drops the instructions, joins and blocks that are not needed, and rewrites nothing.
pub fn prune(kernel: &mut Kernel) {
    dead_code::run(kernel);
    joins::run(kernel, |_| false);
    blocks::run(kernel);
    kernel.renumber_values();
}

/// An instruction that gives `alu` of `args` as a new value.
pub fn compute(values: &mut IdVec<Value, Bits>, alu: Alu, args: &[Operand], site: Site) -> Inst {
    let signature = alu.signature().expect("passes write only well-formed operations");
    Inst::new(alu, args, &[values.push(signature.results[0])], site)
}
