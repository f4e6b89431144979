//! Control flow, scopes and memory, in forms that nvcc seldom writes.

use lanesim_isa::{AluOp, Flags, Op};
use lanesim_oracle::FaultKind;

use crate::{check, import, module, run};

#[test]
fn braces_scope_registers_and_labels() {
    let count_up = "{ .reg .b32 %r<2>; mov.b32 %r1, i; again: add.u32 d, d, %r2; sub.u32 %r1, %r1, 1;
        setp.ge.s32 p, %r1, 0; @p bra again; }";
    let body =
        format!("mov.b32 d, 0; mov.b32 %r1, 100; mov.b32 %r2, 2; {count_up} {count_up} add.u32 d, d, %r1;");
    check("", &body, |i| 4 * (i + 1) + 100);
}

#[test]
fn an_index_picks_a_label_or_traps() {
    let body = |limit: u32| {
        format!(
            "list: .branchtargets one, two, one; mov.b32 d, 0; setp.ge.u32 p, i, {limit};
            @!p brx.idx i, list; bra done; one: add.u32 d, d, 1; two: add.u32 d, d, 10; done:"
        )
    };
    assert_eq!(run("", &body(3)), Ok(vec![11, 10, 11, 0, 0, 0, 0, 0]));
    assert_eq!(run("", &body(4)).map_err(|fault| fault.kind), Err(FaultKind::Trap));
}

#[test]
fn guards_hold_back_exits_and_traps() {
    let body = "setp.eq.u32 p, i, 2; @p exit; setp.ne.u32 q, i, 5; @!q ret; @p trap; mov.b32 d, 7;";
    assert_eq!(run("", body), Ok(vec![7, 7, 0, 7, 7, 0, 7, 7]));
}

#[test]
fn a_guard_keeps_each_register_of_a_repeated_or_copied_result() {
    let body = "setp.lt.u32 p, i, 4; mov.b32 d, 1; mov.b32 %r0, 2; mov.b64 %rd0, {i, i};
        @p mov.b64 {d, %r0}, %rd0; ld.param.u64 at, [out]; @p ld.global.v2.u32 {%r0, %r0}, [at];
        mad.lo.u32 d, d, 10, %r0;";
    check("", body, |i| if i < 4 { 10 * i } else { 12 });
}

#[test]
fn initialisers_fill_rows_and_hold_addresses() {
    let declarations = "
        .const .s16 rows[][3] = {{1, -2}, {3}};
        .global .v2 .f32 pair = {1.5, 0f40400000};
        .global .u32 word[2] = {0, 1000};
        .global .u64 pointer = generic(word) + 4;
        .global .align 8 .b8 packed[] = {0xFF(word+4), 0xFF00(word+4), 0xFF0000(word+4), 0, 0, 0, 0, 0};";
    let rows =
        "rem.u32 %r0, i, 6; mov.u64 %rd0, rows; mad.wide.u32 %rd0, %r0, 2, %rd0; ld.const.s16 d, [%rd0];";
    check(declarations, rows, |i| [1, -2i32, 0, 3, 0, 0][i as usize % 6] as u32);
    check(declarations, "ld.b32 d, [pair+4];", |_| 3f32.to_bits());
    for holder in ["pointer", "packed"] {
        check(declarations, &format!("ld.global.u64 %rd0, [{holder}]; ld.u32 d, [%rd0];"), |_| 1000);
    }
}

#[test]
fn short_addresses_may_lie_in_long_registers() {
    for space in ["shared", "local"] {
        let body = format!(
            ".{space} .u32 cells[9]; mov.u64 %rd0, cells+4; mad.wide.u32 %rd0, i, 4, %rd0;
            cvta.{space}.u64 %rd1, %rd0; st.u32 [%rd1+-4], i; cvta.to.{space}.u64 %rd2, %rd1; ld.{space}.u32 d, [%rd2-4];"
        );
        check("", &body, |i| i);
    }
}

#[test]
fn a_generic_address_knows_its_space() {
    let spaces = ["global", "shared", "local", "const"];
    let declarations: String = spaces.map(|space| format!(".{space} .u32 in_{space};")).concat();
    for (home, tested) in spaces.into_iter().flat_map(|home| spaces.map(|tested| (home, tested))) {
        let body =
            format!("cvta.{home}.u64 %rd0, in_{home}; isspacep.{tested} p, %rd0; selp.u32 d, 1, 0, p;");
        check(&declarations, &body, |_| (home == tested || (home, tested) == ("const", "global")).into());
    }
}

#[test]
fn hints_change_nothing_and_sinks_are_skipped() {
    let body = ".local .align 8 .u32 two[2]; .reg .b64 policy;
        createpolicy.fractional.L2::evict_last.b64 policy, 1.0;
        st.local.v2.u32 [two], {5, 6}; st.local.v2.u32 [two], {_, i}; nanosleep.u32 9; prefetch.local.L1 [two];
        ld.L1::no_allocate.L2::cache_hint.L2::128B.v2.u32 {d, %r0}, [two], policy; mad.lo.u32 d, d, 10, %r0;";
    check("", body, |i| 50 + i);
}

#[test]
fn warp_operations_without_a_mask_use_the_active_lanes() {
    let body = "mov.b32 d, 0; setp.ge.u32 p, i, 6; @p bra done; activemask.b32 d; setp.eq.u32 q, i, 1;
        vote.ballot.b32 %r0, q; shfl.bfly.b32 %r1, i, 1, 31; mad.lo.u32 d, %r0, 100, d; mad.lo.u32 d, %r1, 1000, d; done:";
    check("", body, |i| if i < 6 { 63 + 200 + 1000 * (i ^ 1) } else { 0 });
}

#[test]
fn a_machine_like_instruction_stays_one_instruction() {
    let added = |body: &str| {
        let all = |body| import(&module("", body)).unwrap().instructions().cloned().collect::<Vec<_>>();
        let (with, without) = (all(body), all(""));
        with[1..=with.len() - without.len()].to_vec()
    };
    assert_eq!(added("mov.b32 %r0, i; mov.b32 d, %r0; cvta.to.global.u64 %rd0, %rd1;"), []);
    let [load] = &added("mov.b32 d, i; @!p ld.shared.u32 d, [i+12];")[..] else { panic!("not one") };
    assert!(matches!(load.op, Op::Load(access) if access.offset == 12));
    assert_eq!(load.guard.as_ref().map(|guard| (guard.when, &guard.old)), Some((false, &load.args)));

    let product = AluOp::Mul.of(lanesim_isa::Type::F32);
    let ops: Vec<Op> = added("mul.f32 d, i, i; mul.rn.f32 d, i, i;").iter().map(|inst| inst.op).collect();
    assert_eq!(ops, [product.with(Flags::CONTRACT).into(), product.into()]);
}

/// An H100 lacks these, so the values are from the manual.
#[test]
fn forms_from_later_gpus_compute() {
    let two_words = "mov.b64 %rd0, {1.5, 2.0}; mov.b64 %rd1, {4.0, 8.0}; fma.rn.f32x2 %rd0, %rd0, %rd1, %rd0;
        mov.b64 {%r0, %r1}, %rd0; sub.f32 d, %r1, %r0;";
    let eight_words =
        ".local .align 32 .f32 row[8]; st.v8.f32 [row], {0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0};
        ld.v8.f32 {_, _, _, _, _, _, d, _}, [row];";
    for (body, expected) in [
        (two_words, 10.5f32),
        (eight_words, 6.0),
        (".reg .b16 h; mov.b16 h, 0x4200; fma.rn.f32.f16 d, h, h, 0.25;", 9.25),
        ("max.abs.f32 d, 1.0, 2.0, -3.0;", 3.0),
        ("cvt.rn.f32.u32 d, i; sub.f32 d, d, 6.0; redux.sync.max.abs.NaN.f32 d, d, 0xff;", 6.0),
    ] {
        check("", body, |_| expected.to_bits());
    }
}
