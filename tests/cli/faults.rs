//! Findings, traps, endless loops and unsupported input, and the exit status of each.

use serde_json::json;

use crate::folder::Folder;

const OVERRUN: &str = "run scale.lane --grid 2 --arg data=f32[100] --arg factor=2 --arg n=103";
const SPIN: &str =
    "kernel spin(flag: global u32[]) block(1) {\n    while atomic_add(flag[0], 2) != 1 {}\n}\n";

#[test]
fn a_fault_names_the_buffer_the_thread_and_the_line() {
    let lines = [
        OVERRUN,
        "run small.ptx --entry second --block 1 --arg 0=u64:0 --arg 1=zero",
        "run small.ptx --entry second --block 1 --arg 0=u8[3] --arg 1=zero",
        "run small.ptx --entry traps --grid 1,2 --block 1",
    ];
    insta::assert_snapshot!(Folder::new().transcript(1, lines));
}

#[test]
fn a_finding_is_data_in_json() {
    let report = Folder::new().json(1, OVERRUN);
    let finding = json!({
        "kind": "out-of-bounds", "rule": "MEM-BOUNDS", "message": "out-of-bounds load from `data[100]`",
        "file": "scale.lane", "line": 6, "workgroup": [1, 0, 0], "subgroup": 1, "lane": 4,
        "lanes": [4, 5, 6], "count": 6, "related": [],
    });
    assert_eq!((&report["verdict"], &report["findings"][0]), (&json!("faulty"), &finding));
}

#[test]
fn a_spent_budget_or_an_unsupported_instruction_is_no_verdict() {
    let folder = Folder::new();
    let spin = "run spin.lane --arg flag=u32[1] --budget 1e4";
    let report = folder.write("spin.lane", SPIN).json(3, spin);
    assert_eq!((&report["end"]["status"], &report["end"]["line"]), (&json!("budget-spent"), &json!(2)));
    assert_eq!((&report["cycles"], &report["findings"]), (&json!(null), &json!([])));
    insta::assert_snapshot!(folder.transcript(3, [spin, "run small.ptx --entry fences --json"]));
}
