//! `<lanesim/cross_lane.h>`: in lanesim against a plain reference, and compiled for AMD's GPUs.

use std::process::Command;

use lanesim::{Array, Kernel, Launch, Target, Verdict};
use lanesim_oracle::has_programs;

use crate::folder::Folder;

const TOOLS: &[&str] = &["clang-15", "llvm-spirv-15"];
/// The results of each thread of `header.cl`, of which the last two are DPP moves.
const RESULTS: usize = 24;

/// What `header.cl` gives in the active `lane` of a subgroup that holds `input`, where that is defined.
fn reference(input: &[i64], lane: usize) -> [Option<i64>; RESULTS] {
    let size = input.len();
    let read = |source: usize| input.get(source).copied().filter(|&x| x != 0);
    // The lanes below `end` that belong with this one.
    let among = |end: usize, cluster: usize, stride: usize| {
        (0..end)
            .filter(move |l| l / cluster == lane / cluster && l % stride == lane % stride)
            .filter_map(read)
    };
    let written = lane / 16 != 1 && lane % 16 < 12 && lane % 16 >= 2;
    [
        Some((lane + 1000 * size) as i64),
        Some(among(size, size, 1).sum()),
        among(size, size, 1).map(|x| x as i8).min().map(i64::from),
        among(size, size, 1).map(|x| x as u32).max().map(i64::from),
        Some(among(size, 8, 1).sum::<i64>() << 20),
        among(size, 32, 1).min(),
        among(size, 6, 1).reduce(|a, b| a ^ b),
        among(size, size, 4).max(),
        among(size, size, 8).map(|x| x | 0x1ef).reduce(|a, b| a & b),
        Some(among(lane + 1, size, 1).sum()),
        among(lane + 1, 4, 1).max(),
        among(lane + 1, 32, 1).map(|x| x as u8 | 1).reduce(u8::wrapping_mul).map(i64::from),
        Some(among(lane + 1, size, 2).sum()),
        Some(among(lane, size, 1).sum()),
        Some(among(lane, 16, 1).fold(i32::MAX.into(), i64::min)),
        Some(among(lane, size, 16).fold(0, |a, b| a | b & 0xff)),
        read(lane * 5 % size),
        read(lane ^ 4),
        read(lane ^ 15).and(read(lane)),
        read(lane.wrapping_sub(3)).map(|x| (x as i8).into()),
        read(lane + 17),
        read(9),
        Some(read(lane & !3 | [3, 3, 0, 1][lane % 4]).unwrap_or(0)),
        Some(read(lane.wrapping_sub(2)).filter(|_| written).unwrap_or(-7)),
    ]
}

/// Runs subgroups that are full, nearly full, a prefix, scattered, and one lane.
fn assert_right(target: &str, lanes: usize, defines: &[(&str, usize)]) {
    let masks: [fn(usize) -> bool; 5] = [|_| true, |l| l != 15, |l| l < 21, |l| l * l % 7 < 2, |l| l == 9];
    let value = |index: usize| (index * index * 7919 % 20011) as i32 * 2 - 20011;
    let input: Vec<i32> =
        (0..masks.len() * lanes).map(|i| value(i) * i32::from(masks[i / lanes](i % lanes))).collect();
    let launch =
        Launch::new(Kernel::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/files/header.cl")).unwrap())
            .target(Target::built_in(target).unwrap())
            .lanes(lanes as u32)
            .grid(masks.len() as u32)
            .block(lanes as u32)
            .timing(false)
            .arg(0, Array::new(&input))
            .arg(1, Array::new(&vec![0i64; input.len() * RESULTS]));
    let report =
        defines.iter().fold(launch, |launch, (name, value)| launch.define(name, value)).run().unwrap();
    assert_eq!(report.verdict(), Verdict::Clean, "{report}");
    let output = report.buffer(1).unwrap().to_vec::<i64>().unwrap();
    let given = if defines.contains(&DPP) { RESULTS } else { RESULTS - 2 };
    let input: Vec<i64> = input.into_iter().map(i64::from).collect();
    for (thread, results) in output.chunks(RESULTS).enumerate().filter(|&(thread, _)| input[thread] != 0) {
        let (group, lane) = (thread / lanes, thread % lanes);
        let wanted = reference(&input[group * lanes..][..lanes], lane);
        for (index, (&result, wanted)) in results.iter().zip(wanted).enumerate().take(given) {
            let place =
                format!("result {index} in lane {lane} of mask {group}, on {target} with {defines:?}");
            assert_eq!(result, wanted.unwrap_or(result), "{place}");
        }
    }
}

const DPP: (&str, usize) = ("HAS_DPP", 1);

#[test]
fn it_is_right_in_lanesim() {
    if has_programs(TOOLS) {
        assert_right("vega64", 64, &[DPP]);
        assert_right("generic", 48, &[]);
    }
}

#[test]
fn it_is_right_beside_inline_ptx() {
    if has_programs(TOOLS) {
        assert_right("h100", 32, &[("INLINE_PTX", 1)]);
    }
}

#[test]
fn its_code_for_amd_is_right_under_any_mask() {
    if has_programs(TOOLS) {
        assert_right("vega64", 64, &[DPP, ("WAVE", 64), ("__GFX9__", 1)]);
        assert_right("rx7900xtx", 32, &[DPP, ("WAVE", 32)]);
        assert_right("rx7900xtx", 64, &[DPP, ("WAVE", 64)]);
    }
}

/// The cross-lane instructions of each kernel in `amd.cl`, as clang compiles it with the printed header.
fn disassembly(flags: &[&str]) -> Vec<String> {
    let folder = Folder::new();
    folder.write("lanesim/cross_lane.h", folder.run("header").stdout);
    let run = |program: &str, line: &str, more: &[&str]| {
        let output = Command::new(program)
            .args(line.split(' '))
            .args(more)
            .current_dir(folder.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let line =
        "-cl-std=CL2.0 -target amdgcn-amd-amdhsa -nogpulib -O2 -Wall -Wextra -Werror -I. -c amd.cl -o amd.o";
    run("clang-15", line, flags);
    let summary = |line: &str| {
        let words: Vec<&str> = line.split("//").next()?.split_whitespace().collect();
        let name = *words.first()?;
        let control =
            words.iter().find(|word| ["row_", "quad_", "wave_"].iter().any(|start| word.starts_with(start)));
        assert!(!["scratch_", "buffer_", "s_swappc"].iter().any(|start| name.starts_with(start)), "{line}");
        match control {
            _ if line.ends_with(">:") => Some(format!("\n{}", words[1])),
            Some(control) => Some(format!(" {}", control.trim_end_matches(','))),
            None => ["ds_", "v_permlane", "v_readlane"]
                .iter()
                .any(|start| name.starts_with(start))
                .then(|| format!(" {name}")),
        }
    };
    let text: String = run("llvm-objdump-15", "-d amd.o", &[]).lines().filter_map(summary).collect();
    text.trim().lines().map(str::to_owned).collect()
}

/// Each reduction and scan also has one `v_readlane`, in its loop for a wave that is not full.
/// In wave64 on gfx1100 a general shuffle is a loop of them too, which clang may unroll.
#[test]
fn it_compiles_to_amds_own_instructions() {
    if has_programs(&["clang-15", "llvm-objdump-15"]) {
        let targets = [&["-mcpu=gfx900"][..], &["-mcpu=gfx1100"], &["-mcpu=gfx1100", "-mwavefrontsize64"]];
        let listings =
            targets.map(|flags| format!("{}\n{}\n", flags.join(" "), disassembly(flags).join("\n")));
        insta::assert_snapshot!(listings.join("\n"));
    }
}

fn kernel(body: &str) -> String {
    format!(
        "#include <lanesim/cross_lane.h>\nkernel void k(global int *a) {{\n  int x = a[lane_id()];\n  a[lane_id()] = {body};\n}}\n"
    )
}

#[test]
fn a_targets_own_instructions_go_by_name() {
    if !has_programs(TOOLS) {
        return;
    }
    let folder = Folder::new();
    for (target, body, each) in [
        ("wide48.ron", r#"lane_native("slide by:%0", x, 2 * 2)"#, "i < 44 ? i - 6 : 0"),
        ("vega64", r#"lane_native("ds_bpermute offset:4", (long)x, 8 * lane_id())"#, "(2 * i + 1) % 64 - 10"),
        ("vega64", r#"lane_update_native("dpp wave_shr:1", 99, (int2)x).y"#, "i < 1 ? 99 : i - 11"),
        ("h100", r#"lane_native("redux min", x) + lane_native("vote_ballot", x < -7)"#, "-10 + 7"),
    ] {
        let lanes = [("wide48.ron", 48), ("h100", 32)]
            .iter()
            .find(|(name, _)| *name == target)
            .map_or(64, |known| known.1);
        let launch = format!(
            r#"(version: 1, kernel: "k.cl", target: "{target}", block: {lanes},
                args: {{ "a": "i32[lanes]:iota(-10,1)" }}, expect: {{ "a": Each("{each}") }})"#
        );
        folder.write("k.cl", kernel(body)).write("k.ron", launch);
        for level in ["-O2", "-O0"] {
            assert_eq!(
                folder.result(0, &format!("run k.ron --compiler-flag {level}")),
                "right: a is as expected"
            );
        }
    }
}

#[test]
fn a_mistake_names_its_line() {
    if !has_programs(TOOLS) {
        return;
    }
    let folder = Folder::new();
    let bodies = [
        "lane_dpp(x, DPP_ROW_SHR(1))",
        "lane_clustered_reduce(add, x, x)",
        r#"lane_native("shlf bfly", x, 1)"#,
        r#"lane_native("shfl bfly", x)"#,
        r#"lane_native("shfl bfly width:%1", x, 1)"#,
        r#"lane_native("shfl bfly width=8", x, 1)"#,
    ];
    let complaint =
        |body| folder.write("k.cl", kernel(body)).transcript(2, ["run k.cl --block 32 --arg a=i32[32]"]);
    insta::assert_snapshot!(bodies.map(complaint).concat());
    let said = complaint(r#"lane_native("shfl bfly", x, 1); asm("")"#);
    assert!(said.contains("a file without inline PTX") && said.contains(" lanesim/cross_lane.h:"), "{said}");
}
