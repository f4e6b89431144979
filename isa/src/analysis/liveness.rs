//! Which values a thread may still read when it enters or leaves each block.

use super::Cfg;
use crate::{BlockId, IdVec, Kernel, Operand, Value};

pub struct Liveness {
    live_in: IdVec<BlockId, Vec<Value>>,
}

impl Liveness {
    pub fn of(kernel: &Kernel, cfg: &Cfg) -> Self {
        let home = kernel.homes();
        let mut users: IdVec<Value, Vec<BlockId>> = IdVec::filled(kernel.values.len(), Vec::new());
        for &id in cfg.reverse_postorder() {
            let read = kernel.blocks[id].operands().filter_map(Operand::value);
            for value in read.filter(|&value| home[value] != id) {
                users[value].push(id);
            }
        }

        // A value is live from each use back to its definition.
        let mut live_in: IdVec<BlockId, Vec<Value>> = IdVec::filled(kernel.blocks.len(), Vec::new());
        for value in kernel.values.ids() {
            let stack = &mut users[value];
            while let Some(block) = stack.pop() {
                if block != home[value] && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    stack.extend(cfg.predecessors(block));
                }
            }
        }
        Self { live_in }
    }

    /// In rising order, without the block's own parameters.
    pub fn live_in(&self, block: BlockId) -> &[Value] {
        &self.live_in[block]
    }

    /// In rising order, with all that the block's terminator reads.
    pub fn live_out(&self, kernel: &Kernel, block: BlockId) -> Vec<Value> {
        let block = &kernel.blocks[block];
        let later = block.successors().flat_map(|next| self.live_in[next].iter().copied());
        let mut live: Vec<Value> = later.chain(block.end.operands().filter_map(Operand::value)).collect();
        live.sort_unstable();
        live.dedup();
        live
    }
}
