//! Slots and values.

use lanesim::{Array, Launch, Value};

use crate::folder::Folder;

#[test]
fn a_missing_or_misspelt_argument_lists_what_the_kernel_takes() {
    insta::assert_snapshot!(Folder::new().transcript(
        2,
        [
            "run scale.lane",
            "run scale.lane --arg dtaa=f32[4]",
            "run scale.lane --arg 3=u32:1",
            "run scale.lane --arg data=f32[4] --arg 0=f32[8]",
            "run small.ptx --entry second --arg 0=u32[1]",
            "run small.ptx --entry traps --arg 0=u32[1]",
        ]
    ));
}

#[test]
fn a_value_that_contradicts_its_parameter_is_refused() {
    let scale = [
        "data=doubles.npy",
        "data=i32[4]",
        "data=f32:1",
        "data=u64:8",
        "factor=u32:2",
        "n=u64:2",
        "n=u32[1]",
        "n=local:4",
    ];
    let second =
        ["0=u32:0 --arg 1=zero", "0=7 --arg 1=zero", "0=u32[1] --arg 1=u32[1]", "0=u32[1] --arg 1=u32[3]"];
    let lines = scale.map(|arg| format!("run scale-v1.ron --arg {arg}")).into_iter();
    let lines = lines.chain(second.map(|args| format!("run small.ptx --entry second --arg {args}")));
    insta::assert_snapshot!(Folder::new().transcript(2, lines));
}

#[test]
fn a_bad_value_says_what_is_wrong_with_it() {
    let args = [
        "data=fortrna.npy",
        "data=words.npy",
        "data=numbers",
        "data=float[4]",
        "data=[1,2]",
        "data=f32[4]:randm",
        "data=f32[4]:1,2",
        "data=f32[]:iota",
        "data=f32[SIZE]",
        "data=f32[COUNT/3]",
        "data=f32[1<<20,1<<20]",
        "data=f32[4]:random(1..1)",
        "data=f32[4]:random(7)",
        "factor=f32:1e39",
        "n=u32:-1",
        "n=1.5",
    ];
    insta::assert_snapshot!(
        Folder::new().transcript(2, args.map(|arg| format!("run scale-v1.ron --arg {arg}")))
    );
}

#[test]
fn signed_and_unsigned_are_alike() {
    Folder::new().json(0, "run reduce --arg input=i32[COUNT]:iota --arg n=i32:COUNT");
}

#[test]
fn a_struct_takes_raw_bytes_of_any_type() {
    let folder = Folder::new();
    let second = |pair: Value| {
        let launch = Launch::open(folder.path("small.ptx")).unwrap().entry("second").block(1);
        let report = launch.arg(0, Array::new(&[9u32])).arg(1, pair).run().unwrap();
        report.buffer(0).unwrap().to_vec::<u32>().unwrap()[0]
    };
    assert_eq!(second(Array::new(&[3u32, 4]).into()), 4);
    assert_eq!(second("f32[]:0,1".into()), 1f32.to_bits());
    assert_eq!(second("zero".into()), 0);
}

/// What `affine.spv` makes of 0, 1, 2, 3 with these flags.
fn affine(flags: &str) -> Vec<f32> {
    let folder = Folder::new();
    folder.json(0, &format!("run affine.spv --arg 0.1=f32[4]:iota --out Data=out.npy {flags}"));
    Array::open(folder.path("out.npy")).unwrap().to_vec().unwrap()
}

#[test]
fn a_block_is_given_whole_by_field_or_both() {
    for flags in [
        "--arg push=u32[]:1,3 --arg scale=2 --arg params.n=4 --arg bias=f32[]:10,20",
        "--arg push.n=u32:3 --arg first=1 --arg 1.0.scale=2 --arg Params.n=9 --arg bias.x=10 --arg params.bias.y=20",
        "--arg push.n=3 --arg push=i32[]:1,0,0,0 --arg params=f32[]:2,0,10,20 --arg params.n=4",
    ] {
        assert_eq!(affine(&format!("--spec 0=4 {flags}")), [0.0, 22.0, 14.0, 3.0], "{flags}");
    }
}

#[test]
fn a_specialization_constant_may_follow_the_width() {
    let negated = "--arg push=u32[]:0,4 --arg params=zero --arg scale=1 --arg params.n=4 --spec NEGATE=true";
    assert_eq!(affine(&format!("{negated} --spec 0=lanes --lanes 3")), [0.0, -1.0, -2.0, 3.0]);
    assert_eq!(affine(&format!("{negated} --spec 0=lanes/16")), [0.0, -1.0, 2.0, 3.0]);
}

#[test]
fn a_field_is_never_guessed() {
    let flags = [
        "",
        "--arg push.n=1",
        "--arg n=1",
        "--arg push.frist=1",
        "--arg push=u32[1]",
        "--arg push=zero --arg scale=u32:1",
        "--arg push=zero --arg bias=f32:1",
        "-D WIDTH=8",
    ];
    let lines = flags.map(|flags| {
        format!("run affine.spv --arg data=f32[4] --arg params=zero {flags}").trim_end().to_owned()
    });
    insta::assert_snapshot!(Folder::new().transcript(2, lines));
}
