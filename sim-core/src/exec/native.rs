//! Native cross-lane instructions over a batch.

use lanesim_isa::semantics::Shape;
use lanesim_isa::semantics::lanes::lanes_of;
use lanesim_isa::semantics::native::{Pick, finish, route};

use super::chunk::Source;
use super::mask::{Active, CHUNK};
use super::registers::{File, Writers};
use crate::program::{Code, Op};

/// Working space, kept so that no operation allocates.
pub struct Scratch {
    picks: Vec<Pick>,
    /// The halves of each thread's result. All are computed before any is written.
    results: [Vec<u32>; 2],
}

impl Scratch {
    pub fn new(shape: Shape) -> Self {
        let threads = (shape.subgroups() * shape.lanes) as usize;
        let half = || vec![0; threads.next_multiple_of(CHUNK)];
        Self { picks: vec![Pick::Undefined; shape.lanes as usize], results: [half(), half()] }
    }

    /// Runs `op` in the threads of `active`. It may have more `writers`.
    pub fn run(&mut self, file: &File, op: &Op, active: &Active, writers: Writers) {
        let (Code::Native(how, native), &[value, operand, old]) = (&op.code, &*op.args) else { return };
        let lanes = self.picks.len();
        let [values, operands, olds] =
            [value, operand, old].map(|arg| [file.source(arg.low), file.source(arg.high)]);
        let read = |[low, high]: [Source; 2], thread| {
            u64::from(low.thread(thread)) | u64::from(high.thread(thread)) << 32
        };

        for (warp, active) in active.each_warp(lanes) {
            let first = warp * lanes;
            for lane in
                lanes_of(route(native, active, |lane| operands[0].thread(first + lane), &mut self.picks))
            {
                let sent = |value| finish(native, how.fused, lane, value, read(operands, first + lane));
                let result = match self.picks[lane] {
                    Pick::Lane(source) => sent(read(values, first + usize::from(source))),
                    Pick::Zero | Pick::Undefined => sent(0),
                    Pick::Old => read(olds, first + lane),
                };
                self.results[0][first + lane] = result as u32;
                self.results[1][first + lane] = (result >> 32) as u32;
            }
        }
        op.results[0].slots().for_each(|(half, slot)| file.copy_from(slot, writers, &self.results[half]));
    }
}
