//! Puts copies of loops' iterations in front of the loops, which is right for any number of copies.

use lanesim_isa::{Block, BlockId, IdVec, Kernel, Operand, Value, Var, Variables};
use rustc_hash::FxHashMap;

use crate::analysis::Loop;

/// Makes that many copies of each loop. No two of the loops share a block.
pub fn peel(kernel: &mut Kernel, plans: &[(&Loop, usize)]) {
    let originals = kernel.blocks.ids();
    let mut copier = Copier::new(kernel, plans);
    let mut copies_before: IdVec<BlockId, Vec<BlockId>> =
        IdVec::filled(copier.kernel.blocks.len(), Vec::new());
    let mut new_entries = FxHashMap::default();
    for &(cycle, count) in plans {
        let mut blocks = cycle.blocks.clone();
        blocks.sort_unstable_by_key(|&block| (block != cycle.header, block));
        let (start, length) = (copier.kernel.blocks.len() as u32, blocks.len() as u32);
        let header = |copy: usize| BlockId(start + copy as u32 * length);
        for copy in 1..=count {
            copier.copy_iteration(&blocks, if copy == count { cycle.header } else { header(copy) });
        }
        copies_before[cycle.header].extend((start..header(count).0).map(BlockId));
        new_entries.insert(cycle.header, header(0));
    }
    copier.reconnect(&new_entries);
    kernel.arrange_blocks(
        originals.flat_map(|id| std::mem::take(&mut copies_before[id]).into_iter().chain([id])),
    );
}

struct Copier<'a> {
    kernel: &'a mut Kernel,
    /// The header of the loop that each block is in or was copied from.
    owner: IdVec<BlockId, Option<BlockId>>,
    /// The values that are read outside their loops: those loops, and variables that each copy assigns.
    escaping: FxHashMap<Value, (BlockId, Var)>,
    variables: Variables,
}

impl<'a> Copier<'a> {
    fn new(kernel: &'a mut Kernel, plans: &[(&Loop, usize)]) -> Self {
        let mut owner = IdVec::filled(kernel.blocks.len(), None);
        let mut homes = FxHashMap::default();
        for (cycle, _) in plans {
            for &id in &cycle.blocks {
                owner[id] = Some(cycle.header);
                homes.extend(kernel.blocks[id].definitions().map(|value| (value, (cycle.header, id))));
            }
        }
        let (mut escaping, mut variables) = (FxHashMap::default(), Variables::default());
        for (id, block) in kernel.blocks.iter() {
            for value in block.operands().filter_map(Operand::value) {
                if let Some(&(header, home)) =
                    homes.get(&value).filter(|(header, _)| owner[id] != Some(*header))
                {
                    let (_, var) = *escaping
                        .entry(value)
                        .or_insert_with(|| (header, variables.declare(kernel.values[value])));
                    variables.write(home, var, value.into());
                }
            }
        }
        Self { kernel, owner, escaping, variables }
    }

    /// Copies `blocks`, of which the first is the header, with `next` in its place as a destination.
    fn copy_iteration(&mut self, blocks: &[BlockId], next: BlockId) {
        let Kernel { blocks: all, values, .. } = &mut *self.kernel;
        let mut new_blocks: FxHashMap<_, _> =
            blocks.iter().copied().zip((all.len() as u32..).map(BlockId)).collect();
        new_blocks.insert(blocks[0], next);
        let defined = blocks.iter().flat_map(|&id| all[id].definitions());
        let new_values: FxHashMap<Value, Value> =
            defined.map(|value| (value, values.push(values[value]))).collect();

        for &id in blocks {
            let mut block = all[id].clone();
            let copy = self.owner.push(self.owner[id]);
            for value in block.definitions_mut() {
                let old = std::mem::replace(value, new_values[value]);
                if let Some(&(_, var)) = self.escaping.get(&old) {
                    self.variables.write(copy, var, (*value).into());
                }
            }
            for operand in block.operands_mut() {
                *operand =
                    operand.value().and_then(|old| new_values.get(&old)).map_or(*operand, |&new| new.into());
            }
            redirect(&mut block, |to| new_blocks.get(&to).copied());
            all.push(block);
        }
    }

    /// Enters each loop by its first copy, and reads its values from whichever copy was left.
    fn reconnect(mut self, new_entries: &FxHashMap<BlockId, BlockId>) {
        for id in self.kernel.blocks.ids() {
            let is_foreign = |header: &BlockId| self.owner[id] != Some(*header);
            redirect(&mut self.kernel.blocks[id], |to| {
                new_entries.get(&to).filter(|_| is_foreign(&to)).copied()
            });
            let var = |operand: Operand| {
                self.escaping.get(&operand.value()?).filter(|(header, _)| is_foreign(header))
            };
            let operands = self.kernel.blocks[id].operands();
            let used: Vec<(Operand, Var)> =
                operands.filter_map(|operand| Some((operand, var(operand)?.1))).collect();
            let read = |(operand, var)| (operand, self.variables.read(self.kernel, id, var));
            let reads: FxHashMap<Operand, Operand> = used.into_iter().map(read).collect();
            for operand in self.kernel.blocks[id].operands_mut() {
                *operand = reads.get(operand).copied().unwrap_or(*operand);
            }
        }
        self.variables.into_ssa(self.kernel);
    }
}

/// Changes the destinations and the join for which `new` has another block.
fn redirect(block: &mut Block, new: impl Fn(BlockId) -> Option<BlockId>) {
    for to in block.end.edges.iter_mut().map(|edge| &mut edge.to).chain(&mut block.end.join) {
        *to = new(*to).unwrap_or(*to);
    }
}
