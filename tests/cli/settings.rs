//! Inputs, targets, widths and sizes.

use crate::folder::Folder;

const VOTES: &str = "run small.ptx --entry votes --block 32 --arg 0=u32[1]";
const NARROW: &str = "kernel narrow() block(16) lanes(8, 16) {}";

#[test]
fn the_target_and_width_suit_the_kernel() {
    let folder = Folder::new();
    folder.write("narrow.lane", NARROW);
    folder.write(
        "mine.ron",
        r#"(version: 1, name: "mine", extends: "generic", lanes: [8, 32, 64], default_lanes: 64)"#,
    );
    let choices = [
        ("run reduce", "h100", 32),
        ("run reduce --lanes 32", "h100", 32),
        ("run reduce --lanes 7", "generic", 7),
        ("run reduce --target GENERIC", "generic", 32),
        ("run reduce --target mine.ron", "mine", 64),
        ("run narrow.lane", "generic", 16),
        ("run narrow.lane --target mine.ron --block 16", "mine", 8),
        (&format!("{VOTES} --target mine.ron"), "mine", 32),
    ];
    for (line, name, lanes) in choices {
        let target = &folder.json(0, &format!("{line} --no-timing"))["target"];
        assert_eq!((&target["name"], &target["lanes"]), (&name.into(), &lanes.into()), "{line}");
    }
}

#[test]
fn set_changes_the_machine() {
    let folder = Folder::new();
    let conflicts = |flags| {
        folder.json(0, &format!("run transpose -D WIDTH=32 -D HEIGHT=32 {flags}"))["lds"]["load_conflicts"]
            .clone()
    };
    // Each of 32 warps reads a column of 32 words, which lie in one bank of 32, or in two of 64.
    assert_eq!(conflicts(""), 32 * 31);
    assert_eq!(conflicts("--set lds.banks=64"), 32 * 15);
    assert_eq!(conflicts("-D PAD=1"), 0);
}

#[test]
fn a_bad_setting_says_what_would_do() {
    let folder = Folder::new();
    folder.write("narrow.lane", NARROW);
    let flags = [
        "--target h1000",
        "--target missing.ron",
        "--lanes 0",
        "--lanes 129",
        "--set lds.bank=64",
        "--block 128",
        "--grid 0",
        "--grid 4x4",
        "--grid 1,2,3,4",
        "--progress lobr",
        "--language cobol",
        "--budget 0",
        "-D CONUT=5",
        "-D COUNT=many",
        "--arg n",
        "--spec BLOCK=8",
        "--lanes 8,16",
    ];
    let others = [
        "run redcue",
        "run scale.lan",
        "run small.ptx",
        "run small.ptx --entry vote",
        "run small.ptx --entry votes --arg 0=u32[1]",
        &format!("{VOTES} --lanes 64"),
    ];
    let lines = flags.map(|flags| format!("run reduce {flags}")).into_iter().chain(others.map(String::from));
    insta::assert_snapshot!(folder.transcript(2, lines));
}

#[test]
fn a_width_that_the_target_lacks_names_the_targets_that_have_it() {
    let folder = Folder::new();
    folder.write("narrow.lane", NARROW);
    for (line, message) in [
        ("run narrow.lane --target h100", "`narrow` needs 8 or 16 lanes, but `h100` has 32 lanes"),
        ("run reduce --target h100 --lanes 48", "`h100` has 32 lanes, not 48"),
    ] {
        let transcript = folder.transcript(2, [line]);
        let (error, help) = transcript.rsplit_once(" --target ").unwrap();
        assert!(
            error.contains(message) && help.contains("generic") && !help.contains("h100"),
            "{transcript}"
        );
    }
}

#[test]
fn a_tip_for_an_unknown_word_is_one_that_helps() {
    let folder = Folder::new();
    assert!(folder.transcript(2, ["scale.lane"]).contains("write 'lanesim run INPUT'"));
    assert!(folder.transcript(2, ["run reduce --lane 8"]).contains("'--lanes'"));
    assert!(!folder.transcript(2, ["run reduce --width 8"]).contains("tip"));
}
