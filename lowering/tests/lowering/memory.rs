//! Private arrays and repeated loads.

use lanesim_isa::{Op, Space};

use crate::{accesses, count, lowered};

#[test]
fn an_array_that_loops_index_goes_into_registers() {
    let kernel = lowered(
        "var sums: u32[8][8] = 0
        for k in 0..n { for i in 0..8 { for j in 0..8 { sums[i][j] += input[k + i] * j } } }
        for i in 0..64 { out[i] = sums[i / 8][i % 8] }",
    );
    assert_eq!((accesses(&kernel, Space::Private), kernel.variables.len()), (0, 0));
}

#[test]
fn a_run_time_index_pins_only_the_part_that_it_can_reach() {
    let left = |index| {
        let body = format!(
            "var a: u32[2][4] = 1\na[0][{index}] = 7\nif n == 3 {{ a[1][2] = 5 }}\nout[0] = a[0][3] + a[1][2]"
        );
        accesses(&lowered(&body), Space::Private)
    };
    assert_eq!(left("n % 4"), 6);
    assert_eq!(left("n"), 12);
}

#[test]
fn a_constant_index_out_of_bounds_still_faults() {
    for access in ["out[0] = a[subgroup_size]", "a[subgroup_size] = 1", "a[i32(subgroup_size) - 9] = 1"] {
        assert_eq!(accesses(&lowered(&format!("var a: u32[8] = 0\n{access}")), Space::Private), 1);
    }
}

#[test]
fn a_load_is_repeated_only_where_memory_may_have_changed() {
    for (between, loads) in [
        ("", 1),
        ("if lane < n { tile[local_index] = 1 }", 1),
        ("for i in 0..n { tile[local_index] = i }", 1),
        ("out[99] = 1", 2),
        ("if lane < n { out[99] = 1 }", 2),
        ("barrier()", 2),
        ("subgroup_barrier()", 2),
        ("fence()", 2),
        ("atomic_add(tile[0], 1)", 2),
        ("tile[local_index] = load(input, 1, volatile: true)", 3),
    ] {
        let kernel = lowered(&format!(
            "shared tile: u32[16]\nlet first = input[n]\n{between}\nout[0] = first + input[n]"
        ));
        assert_eq!(count(&kernel, |op| matches!(op, Op::Load(_))), loads, "{between}");
    }
}

#[test]
fn a_load_in_a_loop_sees_the_last_iterations_store() {
    let kernel = lowered("let first = out[local_index]\nfor i in 0..n { out[local_index] += first + 1 }");
    assert_eq!(count(&kernel, |op| matches!(op, Op::Load(_))), 2);
}

#[test]
fn shared_memory_is_kept_only_where_something_may_use_it() {
    for (condition, kept) in [("subgroup_size > 8", &["last"][..]), ("n > 8", &["first", "last"])] {
        let kernel = lowered(&format!(
            "shared first: u32[16]\nshared last: u32[16]\nif {condition} {{ first[lane] = 1 }}
            last[local_index] = n\nbarrier()\nout[local_index] = last[15 - local_index]"
        ));
        assert_eq!(kernel.variables.items().map(|variable| &variable.name).collect::<Vec<_>>(), kept);
    }
}
