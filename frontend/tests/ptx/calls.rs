//! Direct, indirect and recursive calls.

use lanesim_isa::Space;
use lanesim_oracle::FaultKind;

use crate::{check, import, module, run};

const FUNCTIONS: &str = "
    .func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; }
    .func (.reg .b32 y) next(.reg .b32 x) { .local .u32 cell; st.local.u32 [cell], x; ld.local.u32 y, [cell]; add.u32 y, y, 1; ret; }
    .func (.reg .b32 y) other(.reg .b32 x);
    .alias other, next;
    .global .u64 table[] = {twice, next};";

/// Adds up `n`, `n - 2` and so on for an odd `n`, keeping a predicate and a long value across the call.
const RECURSIVE: &str = "
    .func (.reg .b32 sum) odds(.reg .b32 n) {
        .reg .pred zero, even; .reg .b32 less; .reg .b64 long;
        mov.b32 sum, 0; setp.eq.u32 zero, n, 0; @zero ret;
        and.b32 less, n, 1; setp.eq.u32 even, less, 0; mov.b64 long, {0, n}; sub.u32 less, n, 1;
        call (sum), odds, (less);
        mov.b64 {_, less}, long; @!even add.u32 sum, sum, less;
    }";

#[test]
fn registers_and_constants_pass_under_a_guard() {
    let body = "setp.lt.u32 p, i, 3; call (d), other, (9); @p call (d), twice, (i);";
    check(FUNCTIONS, body, |i| if i < 3 { 2 * i } else { 10 });
}

#[test]
fn all_copies_of_a_function_share_its_local_memory() {
    let kernel = import(&module(FUNCTIONS, "call (d), next, (i); call (d), next, (d);")).unwrap();
    assert_eq!(kernel.variables.items().map(|variable| variable.space).collect::<Vec<_>>(), [Space::Private]);
}

#[test]
fn the_two_sides_may_cut_a_struct_differently() {
    // The second function reads its parameter through an address.
    for read in [
        "ld.param.u8 low, [x+5]; ld.param.u16 high, [x+2];",
        "mov.u64 a, x; ld.local.u8 low, [a+5]; ld.param.u16 high, [x+2];",
    ] {
        let function = format!(
            ".func (.param .align 8 .b8 y[8]) pick(.param .align 8 .b8 x[8]) {{
                .reg .b32 low, high; .reg .b64 a; {read} st.param.b16 [y+4], low; st.param.b16 [y+6], high; }}"
        );
        let body = ".param .align 8 .b8 arg[8]; .param .align 8 .b8 result[8];
            st.param.b64 [arg], 0x8877665544332211; st.param.b8 [arg+5], i;
            call (result), pick, (arg); ld.param.v2.b32 {_, d}, [result];";
        check(&function, body, |i| 0x4433_0000 | i);
    }
}

#[test]
fn an_indirect_call_may_name_its_targets_in_three_ways() {
    let pointer =
        "and.b32 %r0, i, 1; mov.u64 %rd0, table; mad.wide.u32 %rd0, %r0, 8, %rd0; ld.global.u64 %rd0, [%rd0];
        listed: .calltargets twice, next; shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);";
    for targets in ["listed", "shape", "table"] {
        let body = format!("{pointer} call (d), %rd0, (i), {targets};");
        check(FUNCTIONS, &body, |i| if i % 2 == 0 { 2 * i } else { i + 1 });
    }
    let null = run(FUNCTIONS, &format!("{pointer} mov.b64 %rd0, 0; call (d), %rd0, (i), shape;"));
    assert_eq!(null.map_err(|fault| fault.kind), Err(FaultKind::Trap));
}

#[test]
fn a_recursive_call_keeps_its_caller_s_registers() {
    let odds = |n: u32| (1..=n).step_by(2).sum::<u32>();
    check(RECURSIVE, "call (%r0), odds, (i); call (d), odds, (%r0); add.u32 d, d, %r0;", |i| {
        odds(odds(i)) + odds(i)
    });
}

#[test]
fn the_stack_holds_over_a_hundred_frames_and_no_run_goes_past_it() {
    check(RECURSIVE, "call (d), odds, (120);", |_| 3600);
    let overflow = run(RECURSIVE, "call (d), odds, (100000);");
    assert_eq!(overflow.map_err(|fault| fault.kind), Err(FaultKind::OutOfBounds));
}
