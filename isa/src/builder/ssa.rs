//! Turns variables into values and block parameters.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Var;
use crate::analysis::{Cfg, Dominators};
use crate::{Bits, BlockId, IdVec, Kernel, Operand};

/// Variables over a kernel's blocks. Each block's reads and writes must come in their order.
#[derive(Default)]
pub struct Variables {
    bits: IdVec<Var, Bits>,
    /// What each variable holds at the end of a block, or at the point that the block has reached.
    latest: FxHashMap<(BlockId, Var), Operand>,
    /// The block parameters that reads have made, in order. Edges do not supply them yet.
    params: Vec<(BlockId, Var)>,
}

impl Variables {
    pub fn declare(&mut self, bits: Bits) -> Var {
        self.bits.push(bits)
    }

    pub fn bits(&self, var: Var) -> Bits {
        self.bits[var]
    }

    pub fn write(&mut self, block: BlockId, var: Var, value: Operand) {
        self.latest.insert((block, var), value);
    }

    /// A variable that the block has not written becomes one of its parameters.
    pub fn read(&mut self, kernel: &mut Kernel, block: BlockId, var: Var) -> Operand {
        *self.latest.entry((block, var)).or_insert_with(|| {
            if block == BlockId::ENTRY {
                return Operand::Undef;
            }
            let param = kernel.values.push(self.bits[var]);
            kernel.blocks[block].params.push(param);
            self.params.push((block, var));
            param.into()
        })
    }

    /// The variables that each block reads before it writes them.
    pub(super) fn early_reads(&self) -> &[(BlockId, Var)] {
        &self.params
    }

    /// Whether `block` reads or writes `var`.
    pub(super) fn touches(&self, block: BlockId, var: Var) -> bool {
        self.latest.contains_key(&(block, var))
    }

    /// Gives every edge its arguments. Most of the parameters are trivial, and are removed later.
    pub fn into_ssa(mut self, kernel: &mut Kernel) {
        let cfg = Cfg::of(kernel);
        let dominators = cfg.dominators();
        let sources = self.sources(&cfg, &dominators);
        // Reading in an earlier block may add a parameter there, so the list grows as it is walked.
        let mut next = 0;
        while let Some(&(block, var)) = self.params.get(next) {
            next += 1;
            for &from in cfg.predecessors(block) {
                let source = dominators.upwards(from).find(|&above| sources[var].contains(&above));
                let value = self.read(kernel, source.unwrap_or(BlockId::ENTRY), var);
                let edges = kernel.blocks[from].end.edges.iter_mut();
                edges.filter(|edge| edge.to == block).for_each(|edge| edge.args.push(value));
            }
        }
    }

    /// For each variable that crosses blocks, those that touch it and those where ways from them meet.
    ///
    /// Any other block passes on what its dominator had, and so needs no parameter for it.
    fn sources(&self, cfg: &Cfg, dominators: &Dominators) -> IdVec<Var, FxHashSet<BlockId>> {
        let crossing: FxHashSet<Var> = self.params.iter().map(|&(_, var)| var).collect();
        let mut work: Vec<_> =
            self.latest.keys().copied().filter(|(_, var)| crossing.contains(var)).collect();
        let frontiers = dominators.frontiers(cfg);
        let mut sources = IdVec::filled(self.bits.len(), FxHashSet::default());
        while let Some((block, var)) = work.pop() {
            if sources[var].insert(block) {
                work.extend(frontiers[block].iter().map(|&merge| (merge, var)));
            }
        }
        sources
    }
}
