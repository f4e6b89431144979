//! `--baseline`.

use super::{edit, read, sums};

const LINE: &str = "compare reduce.ron --target h100 --set cores.count=1 -D BLOCK=64,128";

#[test]
fn a_rise_past_the_threshold_fails() {
    let folder = sums();
    let mut saved = folder.json(0, LINE);
    let cycles = saved["rows"][1]["costs"]["cycles"].as_f64().unwrap();
    saved["rows"][1]["costs"]["cycles"] = ((cycles / 1.05).round() as u64).into();
    folder.write("old.json", saved.to_string());
    let changes = &folder.json(1, &format!("{LINE} --baseline old.json --threshold 4.9"))["baseline"];
    assert_eq!(changes["worse"].as_array().unwrap().len(), 1);
    assert_eq!(changes["worse"][0]["settings"]["BLOCK"], "128");
    folder.json(0, &format!("{LINE} --baseline old.json --threshold 5.1%"));
    assert!(folder.run(&format!("{LINE} --baseline old.json")).stdout.contains("1 of 2 rows got worse"));
}

#[test]
fn a_row_that_no_longer_runs_fails_and_a_new_one_does_not() {
    let folder = sums();
    folder.json(0, &format!("{LINE} --results old.jsonl"));
    let before = read(&folder, "old.jsonl");
    let changes = &folder.json(0, &format!("{LINE},256 --baseline old.jsonl --threshold 0"))["baseline"];
    assert_eq!([&changes["compared"], &changes["added"], &changes["removed"]], [2, 1, 0]);
    edit(&folder, "reduce.ron", "version: 1,", r#"version: 1, when: "BLOCK < 100","#);
    let changes = &folder.json(1, &format!("{LINE} --baseline old.jsonl"))["baseline"];
    assert_eq!(changes["worse"][0]["message"], "excluded, but was right");
    assert_eq!(read(&folder, "old.jsonl"), before);

    let unrelated = folder.run("compare atomic.ron --baseline old.jsonl");
    assert!(
        unrelated.status == 2 && unrelated.stderr.contains("none of this sweep's rows"),
        "{}",
        unrelated.stderr
    );
}
