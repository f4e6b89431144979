//! Names in any case, odd paths, and slips of the hand.

use std::fs;

use lanesim::Array;

use crate::folder::Folder;

#[test]
fn targets_types_and_extensions_ignore_case() {
    let folder = Folder::new();
    for name in ["scale.lane", "wide48.ron", "c-order.npy"] {
        fs::copy(folder.path(name), folder.path(name.to_uppercase())).unwrap();
    }
    let line = "run scale.lane --target wide48.ron --arg data=c-order.npy --arg factor=f32:2 --arg n=u32:24 --out data=out.npy";
    let is_name = |word: &str| !word.starts_with("--") && word != "run";
    let shouted = line.split(' ').map(|word| match word.split_once('=') {
        Some((slot, value)) => format!("{slot}={}", value.to_uppercase()),
        None if is_name(word) => word.to_uppercase(),
        None => word.to_owned(),
    });
    assert_eq!(folder.json(0, &Vec::from_iter(shouted).join(" "))["cycles"], folder.json(0, line)["cycles"]);
    assert_eq!(fs::read(folder.path("OUT.NPY")).unwrap(), fs::read(folder.path("out.npy")).unwrap());

    let report = folder
        .json(0, "run Reduce/DPP --target VEGA64 --subgroup Native --progress LOBE --arg total=U32[1]:Zero");
    assert_eq!(report["target"]["name"], "vega64");
    for (line, expected) in [("kernels REDUCE.RON", "shuffle.lane"), ("targets H100.RON", "name: \"h100\"")] {
        assert!(folder.run(line).stdout.contains(expected), "{line}");
    }
}

#[test]
fn a_path_may_hold_spaces_signs_and_other_scripts() {
    let (folder, place) = (Folder::new(), "мои ядра (1)/データ=[2] x");
    let copy = |from: &str, to: &str| {
        _ = folder.write(&format!("{place}/{to}"), fs::read(folder.path(from)).unwrap())
    };
    copy("scale.lane", "μ kernel.lane.txt");
    copy("wide48.ron", "my machine");
    let launch =
        r#"(version: 1, kernel: "μ kernel.lane.txt", target: "my machine", args: { "factor": 2, "n": 2 })"#;
    folder.write(&format!("{place}/a b.ron"), launch).write(&format!("{place}/é, 1.csv"), "1.5\n2\n");
    let mut command = folder.command("run");
    command.arg(format!("{place}/a b.ron")).args([
        "--arg",
        &format!("data={place}/é, 1.csv"),
        "--out",
        "data=~/o ut.npy",
    ]);
    let output =
        command.env("HOME", folder.path(place)).env("USERPROFILE", folder.path(place)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(Array::open(folder.path(place).join("o ut.npy")).unwrap(), Array::new(&[3f32, 4.0]));
}

#[test]
fn a_misspelling_gets_the_word_that_was_meant() {
    let folder = Folder::new();
    folder.write("field.ron", r#"(version: 1, kernel: "reduce", tolerance: (relativ: 0.1))"#);
    folder.write("choice.ron", r#"(version: 1, extends: "reduce", expect: { "total": Value([1]) })"#);
    folder.write("target.ron", r#"(version: 1, name: "t", extends: "genric")"#);
    for (line, meant) in [
        ("run redcue", "reduce"),
        ("run reduce/shufle", "reduce/shuffle"),
        ("run scael.lane", "scale.lane"),
        ("run field.ron", "relative"),
        ("run choice.ron", "Values"),
        ("run small.ptx --entry vots", "votes"),
        ("run reduce --target vega46", "vega64"),
        ("run reduce --target target.ron", "generic"),
        ("run reduce --language opnecl", "opencl"),
        ("run reduce --language glsl", "vulkan"),
        ("run reduce --progress unfiar", "unfair"),
        ("run reduce --subgroup splt:16", "split:16"),
        ("run reduce --subgroup split=8", "split:8"),
        ("run reduce --set lds.bank=64", "lds.banks"),
        ("run reduce --set banks=64", "lds.banks"),
        ("run reduce --set instruction.shfl.pipe=float", "instructions.shfl.pipe"),
        ("run reduce --set reconvergence=lockstp", "lockstep"),
        ("run reduce --set l1.holds_lds=ture", "true"),
        ("run reduce -D BLCOK=64", "BLOCK"),
        ("run reduce --grid COUTN/256", "COUNT"),
        ("run reduce --grid ceildiv(COUNT,256)", "ceil_div"),
        ("run reduce --arg inptu=u32[4]", "input"),
        ("run reduce --arg input=uint32[4]", "u32"),
        ("run reduce --arg input=u32[4]:itoa", "iota"),
        ("run reduce --arg input=locl:4", "local"),
        ("run reduce --out totl=a.npy", "total"),
        ("run affine.spv --spec NEGAET=true", "NEGATE"),
        ("run affine.spv --arg data=f32[4] --arg params=zero --arg push=zeor", "zero"),
        ("check reduce --unusual revrsed", "reversed"),
        ("check reduce --allow data-rcae", "data-race"),
        ("check reduce --lanes 8,16 --may-differ totl", "total"),
        ("check --explain MEM-RCAE", "MEM-RACE"),
        ("compare reduce --target h100,vega46", "vega64"),
        ("compare reduce --group lnaes --lanes 32", "lanes"),
        ("conform --target arc-a707", "arc-a770"),
        ("inspect small.ptx --entry secnd", "second"),
        ("kernels colatz", "collatz"),
        ("targets h10", "h100"),
    ] {
        let run = folder.run(line);
        assert!(
            run.status == 2 && run.stderr.contains(&format!("did you mean `{meant}`")),
            "{line}\n{}",
            run.stderr
        );
    }
}
