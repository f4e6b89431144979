//! Implementations in OpenCL C: faults from public code, and their repaired twins.

use lanesim_oracle::has_programs;
use serde_json::Value;

use super::{failing_rows, numbers};
use crate::folder::Folder;

const TOOLS: &[&str] = &["clang-15", "llvm-spirv-15"];

/// The one failure of `defects.cl` with that fault, at 4 lanes.
fn failure(fault: &str, row: &str) -> Value {
    let report =
        Folder::new().json(1, &format!("conform --impl defects.cl -D {fault} --lanes 4 --only {row}"));
    assert_eq!(failing_rows(&report), [row], "{fault}");
    report["failures"][0].clone()
}

#[test]
fn right_implementations_conform() {
    if has_programs(TOOLS) {
        let report = Folder::new().json(0, "conform --impl defects.cl --lanes 1,4,6,16");
        assert_eq!(report["tested"].as_array().unwrap().len(), 7);
        let report = Folder::new().json(0, "conform --impl built_ins.cl --lanes 4,35");
        assert_eq!(report["untested"], Value::Array(Vec::new()));
    }
}

#[test]
fn swapped_arms_shrink_to_one_lane() {
    if has_programs(TOOLS) {
        let command = "conform --impl defects.cl -D SWAPPED_ARMS --lanes 1,4 --only shuffle_down";
        insta::assert_snapshot!(Folder::new().transcript(1, [command]));
    }
}

#[test]
fn wrong_values_are_shown_by_lane() {
    if !has_programs(TOOLS) {
        return;
    }
    // It shows only where the actual size is not the largest.
    let short = failure("ACTUAL_SIZE", "intel_sub_group_shuffle_down");
    assert!(short["vector"]["lanes"].as_u64().unwrap() < 4);

    let vector = failure("ONE_WORD", "intel_sub_group_shuffle");
    let lane = vector["wrong_lane"].as_u64().unwrap() as usize;
    let differs =
        |at: usize| numbers(&vector["got"][at])[lane] != numbers(&vector["vector"]["expected"][at])[lane];
    assert_eq!([0, 1].map(differs), [false, true]);

    assert!(failure("VLOAD_ORDER", "sub_group_load2")["wrong_lane"].is_u64());
    assert!(failure("IGNORES_LANE_MASK", "sub_group_store2")["stray_element"].is_u64());
}

#[test]
fn the_checker_sees_what_values_do_not_show() {
    let faults = [
        ("WORKGROUP_BARRIER", "sub_group_barrier", "CL-BARRIER-WORKGROUP"),
        ("DROPPED_SCOPE", "sub_group_barrier", "MEM-"),
        ("ONE_BARRIER", "sub_group_broadcast", "MEM-RACE"),
        ("ANY_ALIGNMENT", "sub_group_store2", "INTEL-BLOCK-ALIGN"),
        ("ANY_SUBGROUP", "sub_group_load2", "INTEL-BLOCK-PARTIAL"),
        ("FIRST_PIECE_ONLY", "sub_group_store3", "INTEL-BLOCK-ALIGN"),
    ];
    for (fault, row, rule) in faults.into_iter().filter(|_| has_programs(TOOLS)) {
        let finding = &failure(fault, row)["findings"][0];
        assert!(finding["rule"].as_str().is_some_and(|found| found.starts_with(rule)), "{fault}: {finding}");
    }
}

#[test]
fn the_reference_never_stands_in_for_a_definition() {
    if !has_programs(TOOLS) {
        return;
    }
    // `any` is right but for the `all` that it calls, which comes later and is not to be inlined.
    let fragment = "OWN int sub_group_any(int p) { return !sub_group_all(!p); }
        OWN __attribute__((noinline)) int sub_group_all(int p) { return sub_group_reduce_max((uint)p); }";
    let folder = Folder::new();
    folder.write("votes.cl", fragment).write("own.h", "#define OWN __attribute__((overloadable))");
    let report = folder.json(1, "conform --impl votes.cl --include own.h --lanes 2");
    assert_eq!(failing_rows(&report), ["sub_group_all", "sub_group_any"]);
    assert_eq!(report["supplied"], Value::from_iter(["sub_group_reduce_max"]));
}

#[test]
fn a_file_with_nothing_to_test_fails() {
    if has_programs(TOOLS) {
        let folder = Folder::new();
        folder.write("none.cl", "int twice(int x) { return 2 * x; }");
        folder
            .write("odd.cl", "__attribute__((overloadable)) int sub_group_any(long p, long q) { return p; }");
        insta::assert_snapshot!(folder.transcript(2, ["conform --impl none.cl", "conform --impl odd.cl"]));
    }
}

#[test]
fn one_shfl_moves_only_part_of_a_vector() {
    let source = r#"
        static float moved(float x, uint lane) {
          asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+f"(x) : "r"(lane));
          return x;
        }
        __attribute__((overloadable)) float2 sub_group_broadcast(float2 v, uint lane) {
          return (float2)(moved(v.x, lane), SECOND);
        }"#;
    if has_programs(TOOLS) {
        let folder = Folder::new();
        folder.write("shfl.cl", source).json(0, "conform --impl shfl.cl -D SECOND=moved(v.y,lane)");
        let report = folder.json(1, "conform --impl shfl.cl -D SECOND=v.y");
        assert_eq!(report["lanes"], Value::from_iter([32]));
        assert!(report["failures"][0]["wrong_lane"].is_u64());
    }
}
