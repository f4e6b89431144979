//! Follows undefined bits from where they arise, and reports those that are used.

mod alu;
mod memory;
mod native;
mod shadow;
mod words;

use lanesim_isa::semantics::Args;
use lanesim_isa::{Alu, AluOp, Flags, Language, Mode, Space, Transfer};

pub use shadow::{Reader, Registers, Taint};
use words::Words;

use super::{Verdicts, rulebook};
use crate::exec::{Event, Machine, Mask};
use crate::memory::Memory;
use crate::program::{Code, Op, Operand, Program, Reg};
use crate::{Breach, Cause, Rule, Use};

/// What is undefined in one workgroup. Global memory never is: a store there is a finding.
pub struct Undefined {
    pub registers: Registers,
    shared: Words,
    private: Words,
    /// The results of one operation, which may replace its operands. It is kept to save allocating it.
    pending: Vec<(usize, Taint)>,
}

/// Whether `op` can make or use an undefined value even though no register holds one.
pub fn is_a_source(op: &Op, program: &Program) -> bool {
    let may_overshift = |alu: Alu| match op.args[1].low {
        Reg::Constant(index) => program.constants[index as usize] >= alu.ty.bits().count(),
        Reg::Slot(_) => true,
    };
    let names_undefined = op.args.iter().any(|arg| arg.low == Reg::UNDEFINED);
    names_undefined
        || reads_inactive(op)
        || op.guard.is_some_and(|(condition, _)| condition == Reg::UNDEFINED)
        || matches!(op.code, Code::Alu(alu, _) if limits_shift(alu, program.language) && may_overshift(alu))
}

fn reads_inactive(op: &Op) -> bool {
    op.mode == Mode::WholeWave || matches!(op.code, Code::Native(..))
}

/// SPIR-V leaves a shift by the size or more undefined. WGSL's importer has made it wrap.
fn limits_shift(alu: Alu, language: Language) -> bool {
    matches!(alu.op, AluOp::Shl | AluOp::Shr)
        && matches!(language, Language::Vulkan | Language::OpenCl | Language::Sycl)
}

impl Undefined {
    pub fn new(machine: &Machine) -> Self {
        Self {
            registers: Registers::new(machine.program),
            shared: Words::new(machine, Space::Shared),
            private: Words::new(machine, Space::Private),
            pending: Vec::new(),
        }
    }

    /// For a workgroup that starts.
    pub fn restart(&mut self, machine: &Machine) {
        self.registers.define_all();
        self.shared.restart(machine);
        self.private.restart(machine);
    }

    /// Looks at the operands of `event`, and sets its results unless memory or other lanes give them.
    pub fn step(&mut self, event: &Event, verdicts: &mut Verdicts) {
        let (op, mut active) = (event.op, event.who.in_workgroup(event.active));
        self.pending.clear();
        if reads_inactive(op) {
            self.registers.idle =
                Some(Mask::first_threads(Mask::THREADS).without(&event.who.in_workgroup(event.running)));
        }
        match &op.code {
            Code::Alu(alu, _) => self.arithmetic(*alu, event, &active, verdicts.machine.program.language),
            Code::Native(how, native) => {
                active = native::results(event, (*how, native), &self.registers, &mut self.pending)
            }
            Code::Load(_) | Code::Store(_) | Code::Atomic(_) => {
                self.demand(op, op.args[0], u64::MAX, &active, Use::Address, verdicts);
            }
            Code::Control(control) => {
                let bits = if matches!(control.transfer, Transfer::Branch(_)) { 1 } else { u64::MAX };
                op.args
                    .iter()
                    .for_each(|&selector| self.demand(op, selector, bits, &active, Use::Branch, verdicts));
            }
            Code::Barrier(barrier) if barrier.named => {
                op.args[..2]
                    .iter()
                    .for_each(|&name| self.demand(op, name, u64::MAX, &active, Use::Meeting, verdicts));
            }
            Code::Lanes(lanes) if lanes.members => {
                self.demand(op, op.args[op.args.len() - 1], u64::MAX, &active, Use::Meeting, verdicts);
            }
            _ => {}
        }
        if let Some((condition, _)) = op.guard {
            self.guard(event, Operand::narrow(condition), verdicts);
        }
        self.registers.idle = None;
        self.registers.define(&op.results, &active);
        for &(thread, taint) in &self.pending {
            self.registers.set(op.results[0], thread, taint);
        }
    }

    /// A guard on arithmetic is a select, and on anything else a branch.
    fn guard(&mut self, event: &Event, condition: Operand, verdicts: &mut Verdicts) {
        let (op, reached) = (event.op, event.who.in_workgroup(event.reached));
        if !matches!(op.code, Code::Alu(..) | Code::Native(..)) || op.results.is_empty() {
            return self.demand(op, condition, 1, &reached, Use::Branch, verdicts);
        }
        for thread in self.registers.suspects(&[condition], &reached).iter() {
            let taint =
                self.registers.get(condition, verdicts.reader(op, thread)).and_then(|taint| taint.within(1));
            self.pending.extend(taint.map(|taint| (thread, taint.spread())));
        }
    }

    /// Reports the threads in which any of `bits` of `operand` are undefined.
    fn demand(
        &self,
        op: &Op,
        operand: Operand,
        bits: u64,
        threads: &Mask,
        used: Use,
        verdicts: &mut Verdicts,
    ) {
        let suspects = self.registers.suspects(&[operand], threads);
        let taint = |thread| self.registers.get(operand, verdicts.reader(op, thread))?.within(bits);
        let tainted: Vec<_> = suspects.iter().filter_map(|thread| Some((thread, taint(thread)?))).collect();
        report(op, &tainted, |_| used.clone(), verdicts);
    }

    fn arithmetic(&mut self, alu: Alu, event: &Event, active: &Mask, language: Language) {
        let Event { who, op, file, .. } = event;
        let reader = |thread| Reader { site: op.site, thread, lanes: who.shape.lanes };
        let value = |arg: Operand, thread: usize| file.get(arg, thread - who.first_thread);
        let suspects = self.registers.suspects(&op.args, active);
        if let Some(signature) = (!suspects.is_empty()).then(|| alu.signature()).flatten() {
            for thread in suspects.iter() {
                let (mut values, mut taints) = (Args::default(), [None; 4]);
                for (at, (&arg, bits)) in op.args.iter().zip(&signature.args).enumerate() {
                    values[at] = value(arg, thread);
                    taints[at] = match arg.low == Reg::UNDEFINED && alu.flags.contains(Flags::BALLOT) {
                        true => Some(reader(thread).taint(rulebook::ballot(language).range, Cause::Ballot)),
                        false => self.registers.get(arg, reader(thread)),
                    }
                    .and_then(|taint| taint.within(bits.mask()));
                }
                let result = result_of(alu, values, taints)
                    .and_then(|taint| taint.within(signature.results[0].mask()));
                self.pending.extend(result.map(|taint| (thread, taint)));
            }
        }
        if limits_shift(alu, language) {
            let (amounts, bits) = (file.source(op.args[1].low), alu.ty.bits().count());
            let may_be_large =
                |index| amounts.chunk(index).0.iter().fold(0, |all, amount| all | amount) >= bits;
            if !event.active.chunks.clone().any(may_be_large) {
                return;
            }
            for thread in event.active.each_thread() {
                let (amount, thread) = (amounts.thread(thread), who.first_thread + thread);
                if amount >= bits {
                    let taint =
                        reader(thread).taint(Rule::SpvShiftRange, Cause::Shift { amount, bits: bits as u8 });
                    self.pending.extend(taint.within(alu.ty.bits().mask()).map(|taint| (thread, taint)));
                }
            }
        }
    }
}

/// The taint of an arithmetic result, with the origin of an operand that it depends on.
pub fn result_of(alu: Alu, values: Args, mut taints: [Option<Taint>; 4]) -> Option<Taint> {
    if alu.op == AluOp::Select && taints[0].is_none() {
        taints[if values[0] != 0 { 2 } else { 1 }] = None;
    }
    let blamed = taints.iter().find_map(|taint| *taint)?;
    // A copy of a struct takes its padding along, and that was never meant to be written.
    if alu.flags.contains(Flags::PADDED) && blamed.origin.rule == Rule::MemUninit {
        return None;
    }
    use AluOp::*;
    let is_copy = blamed.is_copy && matches!(alu.op, Move | Select | Pack | High | PermuteBytes | InsertBits);
    Taint { is_copy, ..blamed }.with(alu::undefined_bits(
        alu,
        values,
        taints.map(|taint| taint.map_or(0, |taint| taint.bits)),
    ))
}

/// One finding for each line and rule that the undefined values of `tainted` threads came from.
fn report(op: &Op, tainted: &[(usize, Taint)], used: impl Fn(usize) -> Use, verdicts: &mut Verdicts) {
    let mut sources: Vec<(usize, Taint, Mask)> = Vec::new();
    for &(thread, taint) in tainted {
        let source = |taint: &Taint| (taint.origin.site, taint.origin.rule);
        let index =
            sources.iter().position(|(_, first, _)| source(first) == source(&taint)).unwrap_or_else(|| {
                sources.push((thread, taint, Mask::EMPTY));
                sources.len() - 1
            });
        sources[index].2.insert(thread);
    }
    for (first, Taint { origin, .. }, threads) in sources {
        let unwritten = match origin.cause {
            Cause::Unwritten(space, offset) => {
                let memory = if space == Space::Shared { Memory::Shared } else { Memory::Private };
                Some(verdicts.machine.layout.locate(memory, offset))
            }
            _ => None,
        };
        verdicts.report(
            op.site,
            &threads,
            origin.rule,
            Breach::Undefined { used: used(first), origin, unwritten },
        );
    }
}
