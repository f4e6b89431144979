//! Every exit status of every command.

use crate::folder::Folder;
use crate::manual::Page;

/// Each command's launch for the statuses from 0 to 3.
const LAUNCHES: [&[&str]; 4] = [
    &["scale-v1.ron"],
    &[
        "scale.lane --arg data=f32[4] --arg factor=2 --arg n=9",
        "wrong.ron",
        "small.ptx --entry traps --block 1",
    ],
    &["missing.lane", "scale.lane", "scale-v1.ron --colour"],
    &["collatz -D COUNT=999 --budget 1", "small.ptx --entry fences --block 1"],
];

#[track_caller]
fn assert_status(folder: &Folder, status: i32, line: &str) {
    let run = folder.run(line);
    assert_eq!(run.status, status, "{line}\n{}{}", run.stdout, run.stderr);
}

#[test]
fn those_of_a_launch_are_the_same_for_run_check_and_compare() {
    let folder = Folder::new();
    folder.write("wrong.ron", r#"(version: 1, extends: "scale-v1.ron", expect: { "data": Each("i") })"#);
    for (status, launches) in (0..).zip(LAUNCHES) {
        for launch in launches {
            for command in ["run", "check", "compare", "sweep"] {
                assert_status(&folder, status, &format!("{command} {launch}"));
            }
        }
    }
}

#[test]
fn an_implementation_that_cannot_run_gets_no_verdict() {
    if lanesim_oracle::has_programs(&["clang-15"]) {
        let source = r#"__attribute__((overloadable)) int sub_group_any(int p) {
            asm volatile("wgmma.fence.sync.aligned;");
            return p;
        }"#;
        assert_status(Folder::new().write("k.cl", source), 3, "conform --impl k.cl --lanes 32");
    }
}

#[test]
fn those_of_the_other_commands() {
    let folder = Folder::new();
    Page::read("docs/conform.md").save_blocks(&folder);
    let lines: [&[&str]; 4] = [
        &[
            "--help",
            "--version",
            "conform --only elect",
            "inspect small.ptx",
            "targets",
            "kernels",
            "header",
            "man",
            "completions zsh",
            // It shows a fault, and does not judge it.
            "view small.ptx --entry traps --block 1 --print totals",
        ],
        &["conform --target ring6.ron --only sequences"],
        &[
            "",
            "walk",
            "conform --lanes 0",
            "inspect missing.ptx",
            "view missing.trace",
            "targets z80",
            "kernels z80",
            "completions cmd",
        ],
        &["inspect small.ptx --entry fences", "view small.ptx --entry fences --block 1 --print totals"],
    ];
    for (status, lines) in (0..).zip(lines) {
        lines.iter().for_each(|line| assert_status(&folder, status, line));
    }
}
