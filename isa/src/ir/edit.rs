//! Edits to a whole kernel that the builder and the passes share.

use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::{BlockId, Id, IdVec, Kernel, Operand, Value};

/// Values that are to be replaced. A replacement may itself be replaced.
pub type Replacements = FxHashMap<Value, Operand>;

/// What stands for `operand` once all of `replacements` are made.
pub fn resolve(replacements: &Replacements, mut operand: Operand) -> Operand {
    while let Some(&next) = operand.value().and_then(|value| replacements.get(&value)) {
        operand = next;
    }
    operand
}

impl Kernel {
    pub fn replace_uses(&mut self, replacements: &Replacements) {
        if replacements.is_empty() {
            return;
        }
        for operand in self.blocks.items_mut().flat_map(|block| block.operands_mut()) {
            *operand = resolve(replacements, *operand);
        }
    }

    /// Keeps the blocks of `order` that the entry reaches, in that order. The entry comes first.
    pub fn arrange_blocks(&mut self, order: impl IntoIterator<Item = BlockId>) {
        let cfg = Cfg::of(self);
        let mut renamed = IdVec::filled(self.blocks.len(), None);
        let mut old = std::mem::take(&mut self.blocks);
        for id in order.into_iter().filter(|&id| cfg.reaches(id)) {
            renamed[id] = Some(self.blocks.push(std::mem::take(&mut old[id])));
        }
        for block in self.blocks.items_mut() {
            block.end.join = block.end.join.and_then(|join| renamed[join]);
            for edge in &mut block.end.edges {
                edge.to = renamed[edge.to].expect("the order holds every reachable block");
            }
        }
    }

    /// Keeps the block parameters that `keep` accepts, and their arguments on every edge.
    pub fn retain_block_params(&mut self, keep: impl Fn(Value) -> bool) {
        let kept: IdVec<BlockId, Vec<bool>> = self
            .blocks
            .items()
            .map(|block| block.params.iter().map(|&param| keep(param)).collect())
            .collect();
        for block in self.blocks.items_mut() {
            block.params.retain(|&param| keep(param));
            for edge in &mut block.end.edges {
                let mut kept = kept[edge.to].iter();
                edge.args.retain(|_| kept.next() == Some(&true));
            }
        }
    }

    /// Replaces each block parameter that can only receive one operand with that operand.
    pub fn remove_trivial_params(&mut self) {
        let cfg = Cfg::of(self);
        let mut replacements = Replacements::default();
        loop {
            let before = replacements.len();
            for &id in cfg.reverse_postorder() {
                for (position, &param) in self.blocks[id].params.iter().enumerate() {
                    if replacements.contains_key(&param) {
                        continue;
                    }
                    let mut received = cfg
                        .edges_into(self, id)
                        .map(|edge| resolve(&replacements, edge.args[position]))
                        .filter(|&arg| arg != param.into());
                    let only = received.next().unwrap_or(Operand::Undef);
                    if received.all(|arg| arg == only) {
                        replacements.insert(param, only);
                    }
                }
            }
            if replacements.len() == before {
                break;
            }
        }
        self.retain_block_params(|param| !replacements.contains_key(&param));
        self.replace_uses(&replacements);
    }

    /// Numbers the values in the order of their definitions, so that equal code compares equal.
    pub fn renumber_values(&mut self) {
        let old = std::mem::take(&mut self.values);
        // A use without a definition keeps an invalid number, for the verifier to find.
        let mut renamed = IdVec::filled(old.len(), Value::new(old.len()));
        for block in self.blocks.items_mut() {
            for value in block.definitions_mut() {
                renamed[*value] = self.values.push(old[*value]);
                *value = renamed[*value];
            }
        }
        for operand in self.blocks.items_mut().flat_map(|block| block.operands_mut()) {
            if let Operand::Value(value) = operand {
                *value = renamed[*value];
            }
        }
    }
}
