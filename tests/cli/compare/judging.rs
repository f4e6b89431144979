//! Which rows are right, and which wins.

use super::{edit, listing, sums};

#[test]
fn only_a_right_row_wins_and_the_others_say_why() {
    let folder = sums();
    let line =
        "compare lazy.ron reduce.ron dpp.ron overrun.ron endless.ron stray.ron --target h100 --budget 2000";
    let report = folder.json(1, line);
    assert_eq!(
        listing(&report, "status mark"),
        ["wrong -", "right best", "skipped -", "faulty -", "undecided -", "wrong -"]
    );
    let cycles = |row: usize| report["rows"][row]["costs"]["cycles"].as_u64().unwrap();
    assert!(cycles(0) < cycles(1), "the wrong row must be the faster, or this test shows nothing");
    insta::assert_snapshot!(listing(&report, "kernel reason").join("\n"));
}

#[test]
fn the_exit_status_is_the_worst_of_the_rows() {
    let folder = sums();
    edit(&folder, "atomic.lane", "atomic_add", "atomic_ad");
    for (other, status) in [("dpp", 0), ("lazy", 1), ("overrun", 1), ("atomic", 2), ("endless", 3)] {
        folder.json(status, &format!("compare reduce.ron {other}.ron --target h100 --budget 2000"));
    }
}

#[test]
fn a_lead_within_the_margin_is_marked() {
    let folder = sums();
    let line = "compare reduce.ron --target generic --set cores.count=1,64";
    let report = folder.json(0, line);
    let time = |row: usize| report["rows"][row]["costs"]["microseconds"].as_f64().unwrap();
    let ratio = time(0) / time(1);
    assert_eq!(report["rows"][0]["ratio"], ratio);
    let marks = |margin: f64| listing(&folder.json(0, &format!("{line} --margin {margin}")), "mark");
    assert_eq!(marks((ratio - 1.0) * 99.0), ["-", "best"]);
    assert_eq!(marks((ratio - 1.0) * 101.0), ["close", "best"]);
}

#[test]
fn different_jobs_are_ranked_apart() {
    let folder = sums();
    let line = "compare reduce.ron --target h100 -D COUNT=64,4096 -D BLOCK=64,128";
    let group = |flags: &str| folder.json(0, &format!("{line} {flags}"))["group"].to_string();
    assert_eq!(group(""), r#"["COUNT"]"#);
    assert_eq!(group("--set lds.banks=16,32"), r#"["lds.banks","COUNT"]"#);
    assert_eq!(group("--group BLOCK"), r#"["BLOCK"]"#);
    assert_eq!(group("--group none"), "[]");
    let marks = listing(&folder.json(0, line), "mark");
    assert!(marks.chunks(2).all(|job| job.contains(&"best".to_owned())), "{marks:?}");
}

#[test]
fn rows_that_expect_nothing_are_held_against_each_other() {
    let folder = sums();
    let rows = |status, line: &str| {
        listing(&folder.json(status, &format!("compare {line} --target h100")), "status")
    };
    assert_eq!(rows(0, "bare.ron"), ["unchecked"]);
    assert_eq!(rows(0, "bare.ron -D BLOCK=64,128"), ["agrees", "agrees"]);
    assert_eq!(rows(1, "stray.ron bare.ron atomic.ron"), ["wrong", "agrees", "right"]);
    assert_eq!(rows(0, "stray.ron bare.ron --may-differ total"), ["agrees", "agrees"]);
    let disputed = folder.json(1, "compare stray.ron bare.ron --target h100");
    assert_eq!(listing(&disputed, "status mark"), ["basis -", "differs -"]);

    // An output is found under another name, and one of another size is not taken to agree.
    edit(&folder, "lazy.lane", "total", "result");
    edit(&folder, "stray.ron", "total", "result");
    assert_eq!(rows(1, "bare.ron stray.ron"), ["basis", "differs"]);
    edit(&folder, "stray.ron", "u32[1]", "u32[2]");
    assert_eq!(rows(0, "bare.ron stray.ron"), ["unchecked", "unchecked"]);
}

#[test]
fn a_constant_that_breaks_the_output_is_wrong_though_run_would_not_judge_it() {
    let folder = sums();
    edit(&folder, "reduce.lane", "const BLOCK", "const BIAS: u32 = 0\nconst BLOCK");
    edit(&folder, "reduce.lane", "reduce_add(x)", "reduce_add(x) + BIAS");
    let report = folder.json(1, "compare reduce.ron --target h100 -D BIAS=1,0");
    assert_eq!(listing(&report, "status mark"), ["wrong -", "right best"]);
}
