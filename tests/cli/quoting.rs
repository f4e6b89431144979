//! Names and source lines stay text, wherever they are shown.
//!
//! `compilers.rs` does the same for a compiler's arguments, and `compare/slurm.rs` for job scripts.
#![cfg(unix)]

use std::fs;

use serde_json::Value;

use crate::folder::Folder;

/// It has no spaces, so that it can be a word of a command, and no slash, so that it can name a file.
const ODD: &str = "=\u{1b}]0;x\u{7}\u{9b}2J\u{202e}\u{ffff}<b>&'[a](b){0}";
const STEERING: [&str; 4] = ["\u{1b}]", "\u{7}", "\u{9b}", "\u{202e}"];

/// A faulty kernel, a sound one and a target, with `ODD` in their names and their lines.
fn prepared() -> Folder {
    let folder = Folder::new();
    let kernel = |index| format!("kernel k(out: global u32[]) block(4) {{\nout[{index}] = 1 // {ODD}\n}}");
    folder.write(&format!("{ODD}.lane"), kernel("lane")).write(&format!("bad{ODD}.lane"), kernel("lane + 9"));
    let fields = format!(r#"name: "{ODD}", summary: "{ODD}", extends: "generic", lanes: [4]"#);
    folder.write(&format!("t{ODD}.ron"), format!("(version: 1, {fields})"));
    folder.write("broken.lane", format!("kernel {ODD}"));
    let ptx = fs::read_to_string(folder.path("small.ptx")).unwrap();
    folder.write("small.ptx", ptx.replace("small.cu", ODD));
    let spirv = fs::read(folder.path("affine.spv")).unwrap();
    let named = |(at, _): (usize, _)| [&spirv[..at], b"\x072J!", &spirv[at + 4..]].concat();
    folder.write(
        "named.spv",
        spirv.windows(4).enumerate().find(|(_, word)| word == b"main").map(named).unwrap(),
    );
    folder
}

fn launch(kind: &str) -> String {
    format!("{kind}{ODD}.lane --arg out=u32[4] --target t{ODD}.ron")
}

#[test]
fn nothing_steers_the_terminal() {
    let (folder, sound, faulty) = (prepared(), launch(""), launch("bad"));
    let lines = [
        format!("run {sound} --lines --trace {ODD}"),
        format!("run {faulty}"),
        format!("run {faulty} --json"),
        format!("check {faulty} --lanes all"),
        format!("check {faulty} --json"),
        format!("compare bad{ODD}.lane {sound}"),
        format!("compare {sound} --markdown -"),
        format!("compare {sound} -D {ODD}=1,2"),
        format!("view {ODD} --print totals --perfetto {ODD}.pftrace"),
        format!("view {ODD} --print target"),
        format!("inspect {ODD}.lane"),
        format!("inspect {ODD}.lane --lowered"),
        format!("conform --target t{ODD}.ron --only elect"),
        format!("targets t{ODD}.ron"),
        format!("targets t{ODD}.ron --resolved"),
        format!("run reduce {ODD}"),
        format!("run reduce --registers {ODD}"),
        format!("run reduce --entry {ODD}"),
        ODD.into(),
        "run broken.lane".into(),
        "inspect named.spv".into(),
        "run small.ptx --entry second --block 1 --arg 0=u32[1] --arg 1=zero".into(),
    ];
    for line in lines {
        // With colour forced on, nothing strips escape codes on the way out.
        let output = folder.command(&line).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("2J"), "{line:?} does not quote the text: {text:?}");
        assert!(!STEERING.iter().any(|code| text.contains(code)), "{line:?}: {text:?}");
    }
}

#[test]
fn nothing_becomes_markup_or_a_formula() {
    let folder = prepared();
    let read = |name| fs::read_to_string(folder.path(name)).unwrap();
    folder.transcript(
        0,
        [
            format!("compare {} --svg plot --csv table", launch("")),
            format!("conform --target t{ODD}.ron --only elect --junit tests"),
        ],
    );
    for xml in ["plot", "tests"].map(read) {
        assert!(xml.contains("&lt;b&gt;&amp;") && !xml.contains("<b>"), "{xml}");
        assert!(!xml.contains(|c: char| c != '\n' && c.is_control() || c == '\u{ffff}'), "{xml:?}");
    }
    assert!(read("table").lines().nth(1).unwrap().starts_with("'=\u{fffd}]0"));
}

#[test]
fn sarif_has_no_link_or_placeholder_of_the_users() {
    let folder = prepared();
    folder.transcript(1, [format!("check {} --sarif log", launch("bad"))]);
    let log: Value = serde_json::from_slice(&fs::read(folder.path("log")).unwrap()).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[a\](b){{0}}"), "{result}");
    let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(uri.starts_with("bad%3D%1B%5D0%3B") && uri.ends_with("%7B0%7D.lane"), "{uri}");
}
