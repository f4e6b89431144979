//! Where lanes that part at a branch meet again, for code that does not say so itself.

use petgraph::algo::dominators;
use petgraph::graph::NodeIndex;

use super::cfg::{Cfg, graph};
use crate::{BlockId, Id, IdVec, Kernel, Transfer};

/// Each block's immediate post-dominator, ignoring paths that only exit.
///
/// Counting an early return would push the join of every branch around it to the kernel's end.
pub fn reconvergence_points(kernel: &Kernel) -> IdVec<BlockId, Option<BlockId>> {
    let cfg = Cfg::of(kernel);
    let mut successors: IdVec<BlockId, Vec<BlockId>> =
        kernel.blocks.items().map(|block| block.successors().collect()).collect();
    for (from, to) in side_exits(kernel, &cfg) {
        // A loop's last way out is its real end, and stays.
        let all = successors[from].clone();
        successors[from].retain(|&next| next != to);
        if !reaches_an_exit(kernel, &successors, from) {
            successors[from] = all;
        }
    }

    let end = kernel.blocks.len() as u32;
    let reversed = successors.iter().flat_map(|(from, targets)| {
        targets.iter().map(|to| to.0).chain(targets.is_empty().then_some(end)).map(move |to| (to, from.0))
    });
    let found = dominators::simple_fast(&graph(end as usize + 1, reversed), end.into());
    let point = |block: BlockId| found.immediate_dominator(NodeIndex::new(block.index()));
    kernel
        .blocks
        .ids()
        .map(|id| point(id).filter(|&node| node != end.into()).map(|node| BlockId::new(node.index())))
        .collect()
}

/// The branch edges into code that meets no other code before it exits, shortest code first.
fn side_exits(kernel: &Kernel, cfg: &Cfg) -> Vec<(BlockId, BlockId)> {
    let dominators = cfg.dominators();
    let ends = only_ends(kernel, cfg);
    let only_exits = |block: BlockId| ends[block];

    // `length` is the code that a block dominates, and `leaks` whether any edge leaves that code.
    let mut length = IdVec::filled(kernel.blocks.len(), 0);
    let mut leaks = IdVec::filled(kernel.blocks.len(), false);
    for &block in cfg.reverse_postorder().iter().rev() {
        length[block] += kernel.blocks[block].insts.len();
        if let Some(parent) = dominators.immediate(block) {
            length[parent] += length[block];
        }
        for to in kernel.blocks[block].successors().filter(|&to| !only_exits(to)) {
            dominators
                .upwards(block)
                .take_while(|&above| !dominators.dominates(above, to))
                .for_each(|above| leaks[above] = true);
        }
    }

    let is_side_exit = |from: BlockId, to: BlockId| {
        let entered_once =
            || cfg.predecessors(to).iter().all(|&other| other == from || dominators.dominates(to, other));
        only_exits(to) || !leaks[to] && !dominators.dominates(to, from) && entered_once()
    };
    let branches = cfg.reverse_postorder().iter().filter(|&&from| kernel.blocks[from].end.edges.len() > 1);
    let edges = branches.flat_map(|&from| kernel.blocks[from].successors().map(move |to| (from, to)));
    let mut exits: Vec<_> = edges.filter(|&(from, to)| is_side_exit(from, to)).collect();
    exits.sort_by_key(|&(_, to)| length[to]);
    exits
}

/// The blocks from which a lane runs straight into a trap, or exits with nothing left to do.
///
/// Returns and failed assertions often share such blocks, but lanes gain nothing by meeting there.
fn only_ends(kernel: &Kernel, cfg: &Cfg) -> IdVec<BlockId, bool> {
    let mut ends = IdVec::filled(kernel.blocks.len(), false);
    for &id in cfg.reverse_postorder().iter().rev() {
        let block = &kernel.blocks[id];
        ends[id] = match block.end.transfer {
            Transfer::Trap => true,
            Transfer::Exit | Transfer::Jump => {
                block.insts.is_empty() && block.successors().all(|to| ends[to])
            }
            Transfer::Branch(_) | Transfer::Switch(..) => false,
        };
    }
    ends
}

fn reaches_an_exit(kernel: &Kernel, successors: &IdVec<BlockId, Vec<BlockId>>, from: BlockId) -> bool {
    let mut seen = IdVec::filled(kernel.blocks.len(), false);
    let mut stack = vec![from];
    while let Some(block) = stack.pop() {
        if kernel.blocks[block].end.edges.is_empty() {
            return true;
        }
        stack.extend(successors[block].iter().filter(|&&next| !std::mem::replace(&mut seen[next], true)));
    }
    false
}
