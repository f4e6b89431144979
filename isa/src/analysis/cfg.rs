//! Predecessors, block order, cycles and dominators.

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use smallvec::SmallVec;

use crate::{BlockId, Edge, Id, IdVec, Kernel};

/// The control-flow graph of the blocks that the entry reaches.
pub struct Cfg {
    predecessors: IdVec<BlockId, SmallVec<[BlockId; 4]>>,
    order: Vec<BlockId>,
    rank: IdVec<BlockId, Option<u32>>,
}

impl Cfg {
    pub fn of(kernel: &Kernel) -> Self {
        let count = kernel.blocks.len();
        let mut seen = IdVec::filled(count, false);
        let mut order = Vec::new();
        // Later edges are followed first, so that earlier ones come first in the reversed order.
        let mut stack = vec![(BlockId::ENTRY, kernel.blocks[BlockId::ENTRY].successors())];
        seen[BlockId::ENTRY] = true;
        while let Some((block, successors)) = stack.last_mut() {
            match successors.rfind(|&next| !seen[next]) {
                Some(next) => {
                    seen[next] = true;
                    stack.push((next, kernel.blocks[next].successors()));
                }
                None => {
                    order.push(*block);
                    stack.pop();
                }
            }
        }
        order.reverse();

        let mut predecessors: IdVec<BlockId, SmallVec<_>> = IdVec::filled(count, SmallVec::new());
        let mut rank = IdVec::filled(count, None);
        for (position, &block) in order.iter().enumerate() {
            rank[block] = Some(position as u32);
            for next in kernel.blocks[block].successors() {
                if predecessors[next].last() != Some(&block) {
                    predecessors[next].push(block);
                }
            }
        }
        Self { predecessors, order, rank }
    }

    pub fn reaches(&self, block: BlockId) -> bool {
        self.rank[block].is_some()
    }

    /// Each block comes after all that dominate it.
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// Each of them once, however many of its edges lead here.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    pub fn edges_into<'a>(&'a self, kernel: &'a Kernel, block: BlockId) -> impl Iterator<Item = &'a Edge> {
        let edges = self.predecessors[block].iter().flat_map(|&from| &kernel.blocks[from].end.edges);
        edges.filter(move |edge| edge.to == block)
    }

    /// Whether an edge goes backwards in the reverse postorder. Every cycle has such an edge.
    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// The largest sets of blocks that can all reach each other: the outermost loops.
    pub fn cycles(&self) -> Vec<Vec<BlockId>> {
        let blocks =
            |nodes: Vec<NodeIndex>| nodes.into_iter().map(|node| BlockId::new(node.index())).collect();
        let components = kosaraju_scc(&self.graph()).into_iter().map(blocks);
        components
            .filter(|set: &Vec<_>| set.len() > 1 || self.predecessors[set[0]].contains(&set[0]))
            .collect()
    }

    pub fn dominators(&self) -> Dominators {
        let found = dominators::simple_fast(&self.graph(), NodeIndex::new(0));
        let parent = |block: BlockId| found.immediate_dominator(NodeIndex::new(block.index()));
        let parent: IdVec<BlockId, _> =
            self.rank.ids().map(|block| parent(block).map(|node| BlockId::new(node.index()))).collect();

        let mut size = IdVec::filled(parent.len(), 1);
        for &block in self.order.iter().rev() {
            if let Some(parent) = parent[block] {
                size[parent] += size[block];
            }
        }
        let (mut first, mut next) = (IdVec::filled(parent.len(), 0), IdVec::filled(parent.len(), 1));
        for &block in &self.order {
            if let Some(parent) = parent[block] {
                first[block] = next[parent];
                next[parent] += size[block];
                next[block] = first[block] + 1;
            }
        }
        Dominators { parent, first, size }
    }

    fn graph(&self) -> DiGraph<(), ()> {
        let edges =
            self.predecessors.iter().flat_map(|(to, from)| from.iter().map(move |from| (from.0, to.0)));
        graph(self.rank.len(), edges)
    }
}

pub(super) fn graph(nodes: usize, edges: impl Iterator<Item = (u32, u32)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges);
    graph
}

/// The dominator tree of the reachable blocks.
pub struct Dominators {
    parent: IdVec<BlockId, Option<BlockId>>,
    /// A block's subtree is `size` consecutive numbers of a preorder walk, from `first`.
    first: IdVec<BlockId, u32>,
    size: IdVec<BlockId, u32>,
}

impl Dominators {
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parent[block]
    }

    /// `block`, and then each of its dominators up to the entry.
    pub fn upwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&below| self.parent[below])
    }

    /// For each block, the first ones after it that can also be reached without it.
    pub fn frontiers(&self, cfg: &Cfg) -> IdVec<BlockId, Vec<BlockId>> {
        let mut frontiers = IdVec::filled(self.parent.len(), Vec::new());
        for &merge in cfg.reverse_postorder() {
            for &from in cfg.predecessors(merge) {
                for block in self.upwards(from) {
                    if Some(block) == self.parent[merge] || frontiers[block].last() == Some(&merge) {
                        break;
                    }
                    frontiers[block].push(merge);
                }
            }
        }
        frontiers
    }

    /// A block dominates itself.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.first[below].wrapping_sub(self.first[above]) < self.size[above]
    }
}
