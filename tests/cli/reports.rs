//! The text and JSON reports of runs that go well.

use serde_json::Value;

use crate::folder::Folder;

#[test]
fn counters_are_those_of_the_accesses_and_the_lines_sum_to_them() {
    let folder = Folder::new();
    let line = "run transpose -D WIDTH=64 -D HEIGHT=32";
    let (timed, untimed) = (folder.json(0, line), folder.json(0, &format!("{line} --no-timing")));
    assert!(timed["cycles"].as_u64() > timed["launch_cycles"].as_u64() && untimed["cycles"].is_null());
    let bytes = 64 * 32 * 4;
    for (path, wanted) in
        [("/lds/bytes_stored", bytes), ("/lds/store_passes", 64), ("/global/load_sectors", bytes / 32)]
    {
        for report in [&timed, &untimed] {
            let lines = report["lines"].as_array().unwrap().iter();
            assert_eq!(report.pointer(path).unwrap(), wanted, "{path}");
            assert_eq!(
                lines.map(|line| line.pointer(path).unwrap().as_u64().unwrap()).sum::<u64>(),
                wanted,
                "{path}"
            );
        }
    }
}

#[test]
fn the_report_is_the_same_for_any_number_of_threads() {
    let folder = Folder::new();
    let overrun = "scale.lane --grid 300 --arg data=f32[5000] --arg factor=2 --arg n=19000";
    for input in [
        "collatz --no-timing",
        "histogram --no-timing",
        "reduce -D COUNT=9999",
        &format!("{overrun} --no-timing"),
    ] {
        let report = |threads| folder.run(&format!("run {input} --json --threads {threads}")).stdout;
        let alone = report(1);
        assert!(alone.starts_with('{') && alone == report(2) && alone == report(7), "{input}");
    }
}

/// The layout is pinned, and not the figures, which change as the model improves.
#[test]
fn the_text_report_has_its_rows() {
    let folder = Folder::new();
    let transcript =
        folder.transcript(0, ["run transpose -D WIDTH=32 -D HEIGHT=32 --no-timing --registers 16"]);
    let rows = transcript.lines().filter(|row| !row.starts_with("  ") || row.starts_with("      "));
    let mask = |row: &str| {
        row.split(' ')
            .map(|word| if word.starts_with(char::is_numeric) { "N" } else { word })
            .collect::<Vec<_>>()
            .join(" ")
    };
    let rows: Vec<String> =
        rows.map(|row| if row.starts_with("executed") { mask(row) } else { row.to_owned() }).collect();
    insta::assert_snapshot!(rows.join("\n"));
}

#[test]
fn the_timed_report_gives_the_figures_of_the_json() {
    let folder = Folder::new();
    let (text, json) =
        (folder.run("run scale-v1.ron").stdout.replace(',', ""), folder.json(0, "run scale-v1.ron"));
    let time = format!(
        "cycles      {} ({:.2} us) of which launch {};",
        json["cycles"],
        json["microseconds"].as_f64().unwrap(),
        json["launch_cycles"]
    );
    let lines = json["lines"].as_array().unwrap().iter();
    let cycles = |line: &&Value| {
        line["warp_cycles"].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>()
    };
    let costliest =
        format!("share  mostly\n  {}  if i < n {{ data[i]", lines.max_by_key(cycles).unwrap()["line"]);
    for wanted in [&time, json["bound"].as_str().unwrap(), "estimate", "\nwarp time   ", &costliest] {
        assert!(text.contains(wanted), "no `{wanted}` in\n{text}");
    }
}

#[test]
fn lines_lists_every_line_that_ran() {
    let folder = Folder::new();
    let line = "run reduce -D COUNT=500";
    let text = folder.run(&format!("{line} --lines")).stdout;
    let rows = text.lines().skip_while(|row| !row.starts_with("line ")).skip(1);
    let listed: Vec<u64> = rows.map_while(|row| row.split_whitespace().next()?.parse().ok()).collect();
    let ran = folder.json(0, line)["lines"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line["line"].as_u64().unwrap())
        .collect::<Vec<_>>();
    assert!(ran.len() > 5 && listed == ran, "{text}");
}

#[test]
fn a_hint_names_a_plain_cause_and_goes_with_it() {
    let folder = Folder::new();
    folder.write(
        "gather.lane",
        "const STEP: u32 = 8\nkernel gather(a: global u32[]) block(32) { a[global_id.x * STEP] += 1 }",
    );
    for (input, cure, hint) in [
        ("transpose -D WIDTH=64", "-D PAD=1", "tiled.lane:22 takes 32 times the LDS passes"),
        ("gather.lane --arg a=u32[256]", "-D STEP=1", "gather.lane:2 uses 12% of the sectors"),
        ("gather.lane --arg a=u32[256] -D STEP=1 --lanes 48", "--lanes 16", "a workgroup of 32 leaves 33%"),
        ("collatz -D COUNT=999", "--lanes 1", "lanes part at collatz.lane:"),
    ] {
        let report = |line: String| folder.transcript(0, [format!("run {line} --no-timing")]);
        let (before, after) =
            (report(input.to_owned()), report(format!("{} {cure}", input.trim_end_matches("--lanes 48"))));
        assert!(before.contains(&format!("hint: {hint}")) && !after.contains("hint:"), "{before}{after}");
    }
}

#[test]
fn contended_atomics_get_a_hint() {
    let folder = Folder::new();
    let source = "const BINS: u32 = 2\nkernel add(a: global u32[]) block(256) { atomic_add(a[global_id.x % BINS], lane) }";
    folder.write("add.lane", source);
    let report =
        |flags: &str| folder.transcript(0, [format!("run add.lane --grid 64 --arg a=u32[16384] {flags}")]);
    assert!(report("").contains("hint: atomics wait") && !report("-D BINS=16384").contains("hint: atomics"));
}
