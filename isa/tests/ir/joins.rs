//! Where branches reconverge when the source does not say.

use lanesim_isa::analysis::{Cfg, reconvergence_points};
use lanesim_isa::{Block, BlockId, Edge, Inst, Kernel, Op, Operand, Site, Terminator, Transfer};

/// Blocks are separated by commas. Each has a `+` for each instruction, then its successors or `trap`.
fn graph(text: &str) -> Kernel {
    let mut kernel = crate::builder().kernel;
    let work = Inst::new(Op::Clock, &[], &[], Site::default());
    let block = |text: &str| {
        let targets: Vec<Edge> =
            text.split(' ').filter_map(|word| word.parse().ok()).map(|to| BlockId(to).into()).collect();
        let transfer = match targets.len() {
            0 if text.contains("trap") => Transfer::Trap,
            0 => Transfer::Exit,
            1 => Transfer::Jump,
            count => Transfer::Switch(Operand::Undef, (1..count as u32).collect()),
        };
        let end = Terminator { transfer, edges: targets.into(), ..Terminator::default() };
        Block { insts: vec![work.clone(); text.matches('+').count()], end, ..Block::default() }
    };
    kernel.blocks = text.split(',').map(block).collect();
    kernel
}

/// `branch>join` for each branch.
fn joins(text: &str) -> String {
    let kernel = graph(text);
    let points = reconvergence_points(&kernel);
    let branches = kernel.blocks.iter().filter(|(_, block)| block.end.edges.len() > 1);
    let show = |(id, _): (BlockId, _)| {
        format!("{}>{}", id.0, points[id].map_or("none".into(), |join| join.0.to_string()))
    };
    branches.map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn nested_branches_meet_at_their_post_dominators() {
    assert_eq!(joins("1 5, 2 3, + 4, + 4, + 5, +"), "0>5 1>4");
    assert_eq!(joins("1 2 3, + 2, + 4, + 4, +"), "0>4");
}

#[test]
fn an_early_return_does_not_move_the_joins_around_it() {
    assert_eq!(joins("1 3, 4 2, + 3, + 4, "), "0>3 1>2", "to a shared empty block");
    assert_eq!(joins("1 3, 4 2, + 3, +, +++"), "0>3 1>2", "with code of its own");
    assert_eq!(joins("1 3, 4 2, + 3, + 5, + 5, "), "0>3 1>2", "with both");
}

#[test]
fn returns_may_share_a_way_out() {
    assert_eq!(joins("1 4, 5 2, 5 3, + 4, + 6, 6, "), "0>4 1>2 2>3", "of empty blocks");
    assert_eq!(joins("1 4, 5 2, 5 3, + 4, +, ++ trap"), "0>4 1>2 2>3", "that traps");
}

#[test]
fn a_loop_with_several_exits_meets_where_they_do() {
    assert_eq!(joins("1, + 2 4, + 3 5, + 1 4, + 5, +"), "1>5 2>5 3>5");
}

#[test]
fn a_return_from_a_loop_is_not_its_end() {
    assert_eq!(joins("1, + 4 2, + 1 3, +++, +"), "1>2 2>3");
    assert_eq!(joins("1, 2 3, + 3, + 1 4, "), "1>3 3>4", "but its only way out is");
}

#[test]
fn a_cycle_with_two_entries_meets_after_it() {
    assert_eq!(joins("1 2, + 2 3, + 1 3, +"), "0>3 1>3 2>3");
    let cfg = Cfg::of(&graph("1 2, + 2 3, + 1 3, +"));
    assert_eq!(cfg.cycles().iter().map(Vec::len).collect::<Vec<_>>(), [2]);
    assert_eq!(cfg.dominators().immediate(BlockId(2)), Some(BlockId::ENTRY));
}

#[test]
fn branches_in_a_loop_that_never_exits_have_no_join() {
    assert_eq!(joins("1, 2 3, + 3, + 1"), "1>none");
}
