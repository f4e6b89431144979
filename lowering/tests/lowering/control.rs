//! Branches, joins, unrolling and hoisting.

use lanesim_isa::analysis::Cfg;
use lanesim_isa::{AluOp, BlockId, Kernel, Language, Op, ParamId, ParamKind, verify};

use crate::{compile, count, lower_checked, lowered};

fn loops(kernel: &Kernel) -> usize {
    Cfg::of(kernel).cycles().len()
}

#[test]
fn constant_branches_leave_one_block() {
    let body = "var x = n\nif subgroup_size == 32 { x = input[0] } else if subgroup_count == 2 { x += 1 }\nout[0] = x";
    assert_eq!(lowered(body).blocks.len(), 1);
}

#[test]
fn a_loop_over_the_width_unrolls() {
    let kernel = lowered(
        "var x = lane\nfor d = subgroup_size / 2; d > 0; d /= 2 { x += shuffle_xor(x, d) }\nout[lane] = x",
    );
    assert_eq!((kernel.blocks.len(), count(&kernel, |op| matches!(op, Op::Native(_)))), (1, 3));
}

#[test]
fn an_inner_count_may_depend_on_the_outer_counter() {
    let kernel = lowered("for i in 0..4 { for j in 0..i { atomic_add(out[j], i) } }");
    assert_eq!((kernel.blocks.len(), count(&kernel, |op| matches!(op, Op::Atomic(_)))), (1, 6));
}

#[test]
fn lanes_that_leave_an_unrolled_loop_early_still_meet() {
    let kernel = lowered(
        "var x = 0
        for i in 0..6 {
            if i == lane { x += reduce_add(1)\n break }
            if (i + lane) % 3 == 0 { continue }
            x += u32(ballot(true))
        }
        out[local_index] = x + inclusive_add(x)",
    );
    assert_eq!(loops(&kernel), 0);
}

#[test]
fn long_and_uncounted_loops_stay() {
    for limit in ["100", "n"] {
        assert_eq!(loops(&lowered(&format!("for i in 0..{limit} {{ out[i] = i }}"))), 1);
    }
}

#[test]
fn nested_loops_stop_growing() {
    let kernel = lowered("for i in 0..16 { for j in 0..16 { for k in 0..16 { out[k] += i * j } } }");
    assert!(loops(&kernel) == 1 && kernel.instructions().count() < 2000);
}

#[test]
fn ptx_loops_unroll_only_to_free_an_array() {
    let as_ptx = |body: &str| {
        let kernel = Kernel { language: Language::Ptx, ..compile(body).into_inner() };
        loops(&lower_checked(&verify(kernel).unwrap()).kernel)
    };
    assert_eq!(as_ptx("for i in 0..4 { out[i] = i }"), 1);
    assert_eq!(as_ptx("var a: u32[4] = 0\nfor i in 0..4 { a[i] = input[i] }\nout[0] = a[3]"), 0);
}

#[test]
fn only_what_every_iteration_computes_is_hoisted() {
    let kernel = lowered("for i in 0..n { out[i] = n * n\n if i == 9 { out[0] = 1000 / n } }");
    let cycle = Cfg::of(&kernel).cycles().concat();
    let repeats = |wanted| {
        cycle
            .iter()
            .flat_map(|&id| &kernel.blocks[id].insts)
            .any(|inst| matches!(inst.op, Op::Alu(alu) if alu.op == wanted))
    };
    assert!(!repeats(AluOp::Mul) && repeats(AluOp::Div));
}

#[test]
fn only_loads_that_cannot_fault_are_hoisted() {
    let mut kernel =
        compile("for i in 0..n { out[i] = input[3] + input[256 * (n / 4)] + input[64] }").into_inner();
    kernel.params[ParamId(0)].kind = ParamKind::Block { bytes: 256, fields: Vec::new() };
    let kernel = lower_checked(&verify(kernel).unwrap()).kernel;
    let hoisted = kernel.blocks[BlockId::ENTRY].insts.iter().filter(|inst| matches!(inst.op, Op::Load(_)));
    assert_eq!((hoisted.count(), count(&kernel, |op| matches!(op, Op::Load(_)))), (1, 3));
}

#[test]
fn a_loop_stays_if_lanes_meet_in_different_iterations() {
    let body = "for i in 0..3 {\nif lane == i { continue }\nout[local_index] += reduce_add(1) }";
    let mut kernel = compile(body).into_inner();
    // With only the join of the `if`, a lane that continues meets the others one iteration late.
    kernel
        .blocks
        .items_mut()
        .filter(|block| block.end.site.line != 3)
        .for_each(|block| block.end.join = None);
    assert_eq!(loops(&lower_checked(&verify(kernel).unwrap()).kernel), 1);
}

#[test]
fn a_join_stays_only_where_lanes_may_wait() {
    let joins = |body| lowered(body).blocks.items().filter(|block| block.end.join.is_some()).count();
    assert_eq!(joins("for i in 0..3 { if lane < n + i { out[local_index] += i } }"), 3, "one for each `if`");
}
