//! Targets that conform, and each way in which a target's file can be wrong.

use std::fs;

use super::{failing_rows, numbers};
use crate::folder::Folder;
use crate::manual::Page;

fn with_target(base: &str, fields: &str) -> Folder {
    let folder = Folder::new();
    folder.write("mine.ron", format!(r#"(version: 1, name: "mine", extends: "{base}", {fields})"#));
    folder
}

/// The whole suite takes too long without optimisation, so each target runs another part of it.
#[test]
fn built_in_targets_conform() {
    let parts = [
        ("h100", "shfl"),
        ("h100", "reduce_max"),
        ("gtx1080", "match"),
        ("vega64", "exclusive_min"),
        ("mi300x", "instructions"),
        ("rx7900xtx --lanes 32", "window_up"),
        ("hd530", "block_"),
        ("arc-b580", "subgroup_barrier"),
        ("generic --lanes 6,33,128", "ballot"),
        ("generic --lanes 6", "rotate"),
    ];
    for (target, part) in parts {
        let report = Folder::new().json(0, &format!("conform --target {target} --only {part}"));
        assert!(report["tests"].as_u64().unwrap() > 5, "{target} {part}");
    }
}

#[test]
fn a_width_of_48_needs_a_remedy_for_vulkan() {
    let folder = Folder::new();
    insta::assert_snapshot!(folder.transcript(0, ["conform --lanes 48 --only elect"]));
    let report = folder.json(0, "conform --lanes 7 --only elect");
    let meets = |machine: usize, name: &str| report["machines"][machine]["meets"][name].as_str().unwrap();
    // Native, split into single lanes, and padded to 8.
    assert_eq!([0, 1, 2].map(|machine| meets(machine, "opencl")), ["yes", "yes", "no"]);
    assert_eq!([0, 1, 2].map(|machine| meets(machine, "vulkan")), ["no", "yes", "partly"]);
    assert_eq!([0, 1, 2].map(|machine| meets(machine, "wgsl")), ["no", "no", "yes"]);
}

#[test]
fn a_built_in_name_must_keep_its_meaning() {
    let row_shr = |source: &str| {
        let form = format!(r#"(immediates: {{ "row_shr": "1..15" }}, source: "{source}")"#);
        with_target("vega64", &format!(r#"instructions: [(name: "dpp", extends: true, forms: [{form}])]"#))
    };
    let command = "conform --target mine.ron --only row_shr";
    row_shr("(lane & 15) < row_shr ? none : lane - row_shr").json(0, command);
    // It crosses from one row of 16 into the next.
    let report = row_shr("lane - row_shr").json(1, command);
    assert_eq!(report["failures"][0]["test"], "dpp row_shr:1");
    assert_eq!(report["failures"][0]["wrong_lane"], 16);

    let changes = [
        ("vega64", "ds_bpermute", "extends: true, address_bytes: 1"),
        ("vega64", "ds_bpermute", "extends: true, inactive_source: Own"),
        ("vega64", "readlane", r#"source: "0", pipe: "alu""#),
        ("h100", "redux", "extends: true, reach: 16"),
        ("h100", "vote_all", r#"does: Any, pipe: "vote""#),
    ];
    for (base, name, fields) in changes {
        let folder = with_target(base, &format!(r#"instructions: [(name: "{name}", {fields})]"#));
        assert_eq!(
            failing_rows(&folder.json(1, &format!("conform --target mine.ron --only {name}"))),
            [name]
        );
    }
}

#[test]
fn a_lane_map_must_be_what_it_implements() {
    let slide = |source: &str| {
        let fields =
            format!(r#"immediates: {{ "by": [1, 2] }}, source: "{source}", implements: "shuffle_down(by)""#);
        with_target(
            "generic",
            &format!(r#"lanes: [4], instructions: [(name: "slide", {fields}, pipe: "alu")]"#),
        )
    };
    slide("lane + by").json(0, "conform --target mine.ron --only slide");
    let wrong = slide("lane ^ by");
    insta::assert_snapshot!(wrong.transcript(1, ["conform --target mine.ron --only slide"]));
    // Lowering believes the file, so portable kernels go wrong too.
    wrong.json(1, "conform --target mine.ron --only shuffle_down");
}

#[test]
fn a_sequence_must_compute_its_fold() {
    let scan = |last: &str| {
        let rows = [1, 2, 4, 8].map(|by| format!(r#""combine dpp row_shr:{by}", "#)).concat();
        let steps = format!(r#"{rows} "combine dpp row_bcast:15 row_mask:0xa", "combine dpp {last}""#);
        with_target(
            "vega64",
            &format!(r#"sequences: [(operation: "inclusive", types: ["u32", "f64"], steps: [{steps}])]"#),
        )
    };
    let command = "conform --target mine.ron --only sequences";
    scan("row_bcast:31 row_mask:0xc").json(0, command);
    let report = scan("row_bcast:31 row_mask:0x4").json(1, command);
    let failure = &report["failures"][0];
    assert_eq!((&failure["test"], &failure["wrong_lane"]), (&"inclusive_add".into(), &48.into()));
    assert_eq!(
        (numbers(&failure["vector"]["expected"][0])[48], numbers(&failure["got"][0])[48]),
        (Some(49), Some(17))
    );

    // A butterfly that leaves out its last step, in clusters.
    for (status, steps) in [(0, &[1, 2, 4][..]), (1, &[1, 2])] {
        let steps: String = steps.iter().map(|mask| format!(r#""combine shuffle_xor({mask})", "#)).collect();
        let fields =
            format!(r#"lanes: [24], sequences: [(operation: "reduce_max", cluster: 8, steps: [{steps}])]"#);
        with_target("generic", &fields).json(status, command);
    }
}

#[test]
fn junit_has_the_failures_of_the_report() {
    let (folder, command) = (Folder::new(), "conform --target ring6.ron --only sequences");
    Page::read("docs/conform.md").save_blocks(&folder);
    let report = folder.json(1, &format!("{command} --junit out.xml --threads 1"));
    assert_eq!(report, folder.json(1, &format!("{command} --threads 3")));
    let (xml, cells) =
        (fs::read_to_string(folder.path("out.xml")).unwrap(), report["matrix"].as_array().unwrap());
    assert_eq!(xml.matches("<testcase ").count(), cells.len());
    assert_eq!(xml.matches("<failure ").count(), cells.iter().filter(|cell| cell["failed"] != 0).count());
    assert!(xml.contains("gives a wrong result") && !xml.contains('\x1b'));
    assert_eq!(folder.run(&format!("{command} --junit -")).stdout, xml);
}

#[test]
fn bad_input_says_what_to_do() {
    let folder = Folder::new();
    let files = [
        r#"sequences: [(operation: "sum", steps: [])]"#,
        r#"sequences: [(operation: "reduce", steps: ["add shuffle_xor(1)"])]"#,
        r#"sequences: [(operation: "reduce", steps: ["combine ddp row_shr:1"])]"#,
        r#"sequences: [(operation: "reduce", steps: ["combine dpp row_shr:16"])]"#,
        r#"instructions: [(name: "up", source: "lane - 1", implements: "up(1)", pipe: "alu")]"#,
    ];
    let mut commands = Vec::new();
    for (index, fields) in files.iter().enumerate() {
        let text = format!("(version: 1, name: \"mine\", extends: \"vega64\",\n{fields})");
        folder.write(&format!("{index}.ron"), text);
        commands.push(format!("conform --target {index}.ron"));
    }
    let flags = [
        "--only shufle",
        "--target vega64 --lanes 32",
        "--lanes 0",
        "--junit none/out.xml",
        "--impl none.cl",
    ];
    commands.extend(flags.map(|flags| format!("conform {flags}")));
    insta::assert_snapshot!(folder.transcript(2, commands));
}
