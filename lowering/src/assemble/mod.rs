//! What a vendor's assembler does to clean code, so that the instructions that are timed are the machine's.

mod aliases;
mod alignment;
mod conditions;
mod fold;
mod merge;
mod multiply_add;
mod order;
mod predicate;
mod schedule;
mod unroll;

use lanesim_configs::Target;
use lanesim_isa::{Alu, Flags, Inst, Kernel, Mode, Op};

use crate::analysis::Uniformity;
use crate::{passes, registers};

/// Gives the registers that a thread needs. The schedule keeps within `given` ones where it can.
pub fn run(kernel: &mut Kernel, target: &Target, given: Option<u32>) -> u32 {
    let (assembler, lanes) = (&target.assembler, target.lanes);
    if unroll::run(kernel, assembler.unrolled_instructions) {
        passes::tidy(kernel, lanes);
    }
    multiply_add::run(kernel, assembler);
    passes::prune(kernel);
    fold::run(kernel, assembler);
    predicate::run(kernel, assembler.predicated_instructions);
    conditions::run(kernel, assembler.condition_registers);
    merge::run(kernel, assembler.merged_bytes);
    let uniformity = Uniformity::of(kernel, target, lanes);
    passes::drop_joins(kernel, |selector| uniformity.is_uniform(selector));
    passes::prune(kernel);

    let spare = assembler.spare_registers;
    let unscheduled = registers::most_live(kernel) + spare;
    let budget = given.unwrap_or_else(|| registers::budget(target, unscheduled));
    schedule::run(kernel, target, budget.saturating_sub(spare));
    kernel.renumber_values();
    (registers::most_live(kernel) + spare).min(budget.max(unscheduled))
}

/// The arithmetic of an instruction that may be combined with others.
fn plain(inst: &Inst) -> Option<Alu> {
    let Op::Alu(alu) = inst.op else { return None };
    let is_plain = inst.guard.is_none() && inst.mode == Mode::Active && inst.collective.is_none();
    (is_plain && !alu.flags.contains(Flags::SATURATE)).then_some(alu)
}
