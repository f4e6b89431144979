//! Brings the lanes of unstructured code together ahead of a collective that both sides of a branch lead to.
//!
//! A `break` inside a branch, or the `||` of a condition, puts the branch's post-dominator after code
//! that the source has all lanes run together. They would run it apart, though none may ever take the
//! way round it.

use std::collections::VecDeque;

use lanesim_isa::{Block, BlockId, Class, Kernel, Terminator};
use rustc_hash::FxHashMap;

/// Gives each such branch an earlier join, inside the one that it had.
pub fn rejoin(kernel: &mut Kernel) {
    if kernel.instructions().all(|inst| inst.class() != Class::Convergent) {
        return;
    }
    let (ids, mut order) = (kernel.blocks.ids(), Vec::new());
    for id in ids {
        order.push(id);
        let Some(inner) = earlier_join(kernel, id) else { continue };
        let old = std::mem::take(&mut kernel.blocks[id].end);
        let (join, site) = (old.join, old.site);
        let branch =
            kernel.blocks.push(Block { end: Terminator { join: Some(inner), ..old }, ..Block::default() });
        kernel.blocks[id].end = Terminator { join, ..Terminator::jump(branch.into(), site) };
        order.push(branch);
    }
    kernel.arrange_blocks(order);
}

/// The first block on all ways to the nearest collective that two sides reach before their join.
fn earlier_join(kernel: &Kernel, branch: BlockId) -> Option<BlockId> {
    let outer = kernel.blocks[branch].end.join?;
    let mut sides = Vec::from_iter(kernel.blocks[branch].successors());
    sides.sort_unstable();
    sides.dedup();
    if sides.iter().filter(|&&side| side != outer).count() < 2 {
        return None;
    }
    let walks = Vec::from_iter(sides.iter().map(|&side| Walk::new(kernel, side, &[branch, outer])));
    let is_common = |&&block: &&BlockId| {
        let is_convergent = kernel.blocks[block].insts.iter().any(|inst| inst.class() == Class::Convergent);
        is_convergent && walks.iter().filter(|walk| walk.reaches(block)).count() > 1
    };
    let (walk, goal) = walks.iter().find_map(|walk| Some((walk, *walk.order.iter().find(is_common)?)))?;
    let is_unavoidable = |&block: &BlockId| {
        sides.iter().all(|&side| !Walk::new(kernel, side, &[branch, outer, block]).reaches(goal))
    };
    walk.way_back(goal).filter(is_unavoidable).last()
}

/// The blocks that can be reached from one.
#[derive(Default)]
struct Walk {
    /// The nearest first.
    order: Vec<BlockId>,
    came_from: FxHashMap<BlockId, Option<BlockId>>,
}

impl Walk {
    fn new(kernel: &Kernel, start: BlockId, avoided: &[BlockId]) -> Self {
        let (mut walk, mut queue) = (Self::default(), VecDeque::from([(None, start)]));
        while let Some((before, block)) = queue.pop_front() {
            if !avoided.contains(&block) && !walk.reaches(block) {
                walk.order.push(block);
                walk.came_from.insert(block, before);
                queue.extend(kernel.blocks[block].successors().map(|next| (Some(block), next)));
            }
        }
        walk
    }

    fn reaches(&self, block: BlockId) -> bool {
        self.came_from.contains_key(&block)
    }

    fn way_back(&self, from: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(from), |block| self.came_from[block])
    }
}
