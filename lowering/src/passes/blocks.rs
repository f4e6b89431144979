//! Skips empty blocks, and merges blocks that always run one after the other. Joins stay blocks.

use lanesim_isa::analysis::Cfg;
use lanesim_isa::{Block, BlockId, Edge, IdVec, Kernel, Replacements, Transfer};

pub fn run(kernel: &mut Kernel) {
    let mut is_join = IdVec::filled(kernel.blocks.len(), false);
    kernel.blocks.items().filter_map(|block| block.end.join).for_each(|join| is_join[join] = true);
    skip_empty(kernel, &is_join);
    merge(kernel, &is_join);
    kernel.arrange_blocks(kernel.blocks.ids());
}

/// The edge of a block that does nothing at its end but go on.
fn only_edge(block: &Block) -> Option<&Edge> {
    block.end.edges.first().filter(|_| block.end.transfer == Transfer::Jump && block.end.join.is_none())
}

fn skip_empty(kernel: &mut Kernel, is_join: &IdVec<BlockId, bool>) {
    // Later blocks come first, so that a run of empty ones is skipped in one step.
    for &id in Cfg::of(kernel).reverse_postorder().iter().rev() {
        for index in 0..kernel.blocks[id].end.edges.len() {
            let to = kernel.blocks[id].end.edges[index].to;
            let block = &kernel.blocks[to];
            let is_empty = block.params.is_empty() && block.insts.is_empty() && !is_join[to];
            if let Some(onward) = only_edge(block).filter(|_| is_empty).cloned() {
                kernel.blocks[id].end.edges[index] = onward;
            }
        }
    }
}

fn merge(kernel: &mut Kernel, is_join: &IdVec<BlockId, bool>) {
    let cfg = Cfg::of(kernel);
    let mut replacements = Replacements::default();
    for &id in cfg.reverse_postorder() {
        let follows = |edge: &&Edge| cfg.predecessors(edge.to).len() == 1 && !is_join[edge.to];
        while let Some(edge) = only_edge(&kernel.blocks[id]).filter(follows).cloned() {
            let Block { params, insts, end } = std::mem::take(&mut kernel.blocks[edge.to]);
            replacements.extend(params.into_iter().zip(edge.args));
            kernel.blocks[id].insts.extend(insts);
            kernel.blocks[id].end = end;
        }
    }
    kernel.replace_uses(&replacements);
}
