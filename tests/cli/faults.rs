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

#[test]
fn text_from_a_kernel_cannot_steer_the_terminal() {
    const PAYLOAD: &str = "\u{1b}]0;x\u{7}\u{9b}2J\u{202e}";
    let folder = Folder::new();
    let source = std::fs::read_to_string(folder.path("scale.lane")).unwrap();
    folder.write("scale.lane", source.replace("BIAS }", &format!("BIAS }} //{PAYLOAD}")));
    folder.write("bad.lane", format!("kernel {PAYLOAD}"));
    let ptx = std::fs::read_to_string(folder.path("small.ptx")).unwrap();
    folder.write("small.ptx", ptx.replace("small.cu", PAYLOAD));
    let second = "run small.ptx --entry second --block 1 --arg 0=u32[1] --arg 1=zero";
    for line in [OVERRUN, &format!("{OVERRUN} --lines"), "run bad.lane", second, &format!("{second} --json")]
    {
        // With colour forced on, nothing strips escape codes on the way out.
        let output = folder.command(line).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("2J"), "{line} does not quote the text:\n{text}");
        assert!(
            !text.contains("\u{1b}]") && !text.contains(['\u{7}', '\u{9b}', '\u{202e}']),
            "{line}: {text:?}"
        );
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Folder::new().command("run scale-v1.ron").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
