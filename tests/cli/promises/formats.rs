//! The samples in `tests/frozen` keep their meaning, and files from a later lanesim are told apart.
//!
//! `configs` tests the target's instructions further, `cross_lane.rs` runs `natives-v1.lane`, and
//! `compare/outputs.rs` prints the results in every form.

use std::fs;

use lanesim::{Array, Launch};
use serde_json::json;

use crate::folder::Folder;

#[test]
fn a_lane_file_runs_as_source_and_as_a_listing() {
    let launch = Launch::open(Folder::new().path("kernels-v1.lane")).unwrap().lanes(4);
    let written = launch.clone().entry("written").arg("input", "u32[1024]:iota").arg("out", "u32[8]");
    let sums = Array::new(&[40u32, 91, 153, 226, 128, 267, 417, 578]);
    assert_eq!(written.run().unwrap().buffer("out").unwrap(), &sums);
    let listed = launch.entry("listed").arg("out", "f32[4]").run().unwrap();
    assert_eq!(listed.buffer("out").unwrap(), &Array::new(&[1.5f32, 0.5, 4.5, 3.5]));
}

#[test]
fn a_target_file_describes_its_machine() {
    let report = Folder::new().json(0, "run reduce -D COUNT=1000 --target target-v1.ron");
    let target = ["name", "lanes", "subgroup"].map(|key| &report["target"][key]);
    assert_eq!(json!(target), json!(["wide48", 48, "split:8"]));
    assert_eq!(report["expectations"][0]["result"], "right");
}

#[test]
fn launch_files_give_what_they_expect() {
    let folder = Folder::new();
    for (file, slots, dispatches) in [("scale", 1, 0), ("steps", 1, 2), ("forms", 3, 3)] {
        let report = folder.json(0, &format!("run {file}-v1.ron"));
        let results = report["expectations"].as_array().unwrap().iter().map(|each| &each["result"]);
        assert_eq!(Vec::from_iter(results), vec!["right"; slots], "{file}");
        assert_eq!(report["dispatches"].as_array().map_or(0, Vec::len), dispatches, "{file}");
    }
    assert_eq!(Array::open(folder.path("scaled.npy")).unwrap().to_vec::<f32>().unwrap()[20], 2.0);

    let sweep = folder.json(0, "compare steps-v1.ron");
    let rows =
        sweep["rows"].as_array().unwrap().iter().map(|row| [&row["settings"]["BLOCK"], &row["status"]]);
    assert_eq!(json!(Vec::from_iter(rows)), json!([["48", "excluded"], ["96", "right"]]));
}

/// The baseline is of the same sweep, with one row's cycles halved.
#[test]
fn results_are_held_against_a_baseline() {
    let report = Folder::new().json(1, "compare --merge results-v1.jsonl --baseline baseline-v1.json");
    let changes = &report["baseline"];
    assert_eq!([&changes["compared"], &changes["added"], &changes["removed"]], [20, 0, 0]);
    assert_eq!(json!([changes["worse"].as_array().unwrap().len(), changes["better"]]), json!([1, []]));
    assert!(changes["worse"][0]["message"].as_str().unwrap().ends_with("(+100.0%)"), "{changes}");
}

#[test]
fn a_newer_file_is_refused_for_its_version_whatever_else_it_holds() {
    let folder = Folder::new();
    let ron =
        r#"(shape: Torus(rings: [1, 2], twist: Some(0.5)), lanes: { "least": 4 }, version: 99, more: ())"#;
    let results = "{\"sweep\":{\"axes\":{},\"version\":99}}\n{\"note\":[]}\n";
    for (name, content, line) in [
        ("new.lane", "// From later.\nversion 99\n\n@tuned struct Pair<T> { § }".as_bytes(), "run new.lane"),
        ("new.ron", ron.as_bytes(), "run new.ron"),
        ("new.ron", ron.as_bytes(), "run reduce --target new.ron"),
        ("new.trace", b"lanesim trace\n\x63\0 and then anything", "view new.trace --print totals"),
        ("new.jsonl", results.as_bytes(), "compare --merge new.jsonl"),
        ("new.jsonl", results.as_bytes(), "compare scale-v1.ron --results new.jsonl"),
        ("new.jsonl", results.as_bytes(), "compare scale-v1.ron --baseline new.jsonl"),
        (
            "new.json",
            br#"{ "rows": { "by_kernel": {} }, "format": 99 }"#,
            "compare scale-v1.ron --baseline new.json",
        ),
    ] {
        let said = folder.write(name, content).transcript(2, [line]);
        let (_, message) = said.split_once('\n').unwrap();
        assert!(
            ["version 99", name, "upgrade lanesim"].iter().all(|words| message.contains(words)),
            "{said}"
        );
        assert_eq!(fs::read(folder.path(name)).unwrap(), content);
    }
}
