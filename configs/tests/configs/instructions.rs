//! The instructions of a target file.

use lanesim_configs::{BlockRules, Description, Does, Meaning, Pipe, Provenance, Target, built_in};
use lanesim_isa::{Action, Addressing, Combine, Fallback, Native, NativeCall, Route, Type};

type Immediates<'a> = &'a [(&'a str, &'a [u32])];

fn call(name: &str, immediates: Immediates) -> NativeCall {
    let immediates = immediates.iter().map(|&(name, numbers)| (name.to_owned(), numbers.to_vec())).collect();
    NativeCall { name: name.to_owned(), immediates }
}

fn bound(target: &Target, name: &str, immediates: Immediates) -> Native {
    match target.instruction(name).unwrap().bind(&call(name, immediates)).unwrap() {
        Meaning::Native(native) => native,
        other => panic!("{other:?}"),
    }
}

fn routes(target: &Target, name: &str, immediates: Immediates) -> Vec<Route> {
    let Action::Map(routes) = bound(target, name, immediates).action else { panic!("{name} is no map") };
    routes
}

/// Its count, issue cycles and latency.
fn cost(target: &Target, name: &str, immediates: Immediates, ty: Type) -> [u32; 3] {
    let cost = target.cost_of(&call(name, immediates), ty).unwrap();
    [cost.count, cost.issue_cycles, cost.latency_cycles]
}

fn version_1(lanes: u32) -> Target {
    Description::parse("version-1.ron", crate::VERSION_1).unwrap().at_width(lanes).unwrap()
}

#[test]
fn the_lane_maps_of_a_version_1_file_keep_their_meaning() {
    use Route::{From, NoSource, Unwritten};
    let target = &version_1(24);
    assert_eq!(routes(target, "slide", &[("by", &[2])])[21..], [From(23), NoSource, NoSource]);
    assert_eq!(routes(target, "twist", &[])[21..], [From(22), From(23), NoSource]);
    assert_eq!(routes(target, "row", &[("pick", &[1, 1])])[..3], [From(1), From(1), From(3)]);
    let masked = routes(target, "row", &[("up", &[1]), ("row_mask", &[2])]);
    assert_eq!(masked[7..10], [Unwritten, NoSource, From(8)]);

    let fallbacks = |switch| {
        let native = bound(target, "row", &[("mirror", &[]), switch]);
        (native.no_source, native.inactive_source)
    };
    assert_eq!(fallbacks(("zero", &[0])), (Fallback::Old, Fallback::Own));
    assert_eq!(fallbacks(("zero", &[1])), (Fallback::Zero, Fallback::Zero));
    assert_eq!(fallbacks(("fetch", &[1])), (Fallback::Old, Fallback::Fetch));
    let row = target.instruction("row").unwrap();
    assert_eq!(
        (row.fuses, row.wait_states, row.pipe, row.provenance),
        (true, 2, Pipe::Float, Provenance::Measured)
    );
    assert_eq!(row.forms[2].claimed_source(&vec![vec![]], 1), Some(6));
    let [fold] = &target.folds[..] else { panic!("{:?}", target.folds) };
    assert_eq!(
        (fold.combine, fold.cluster, &fold.types[..], fold.steps.len()),
        (Some(Combine::Add), 4, &[Type::U32][..], 3)
    );
    assert_eq!(cost(target, "slide", &[("by", &[4])], Type::U64), [2, 3, 5]);
    assert_eq!(cost(target, "row", &[("mirror", &[])], Type::U64), [8, 5, 6]);
}

#[test]
fn the_other_instructions_of_a_version_1_file_keep_their_meaning() {
    let target = &version_1(48);
    let by = Addressing { reach: 24, unit: 4, offset: 0 };
    assert_eq!(bound(target, "permute", &[]).action, Action::Gather(by));
    let tree = target.instruction("tree").unwrap();
    assert_eq!(
        (&tree.combines[..], &tree.types[..], tree.reach),
        (&[Combine::Add, Combine::Max][..], &[Type::F32][..], 8)
    );
    let block = target.doing(Does::Block).next().unwrap().block;
    assert_eq!(block, BlockRules { max_bytes: 64, read_align: 8, write_align: 32 });
    assert_eq!(cost(target, "set_inactive", &[], Type::U32)[0], 3);
    assert_eq!(["vote_ballot", "twist"].map(|name| target.instruction(name)), [None; 2]);
}

#[test]
fn a_bad_instruction_gets_the_field_the_line_and_what_is_allowed() {
    let cases = [
        (r#"source: "lane""#, r#"pipe: "alus""#, "`pipe`", "integer, multiply"),
        (r#"pipe: "alu""#, r#"source: "lane + by""#, "`source`", "one of lane, lanes, none"),
        (r#"pipe: "alu""#, r#"source: "lane / 2""#, "`source`", "floor_div"),
        (r#"pipe: "alu""#, r#"source: "lane < 9 ? 0 : lane / 2""#, "`source`", "4.5 for lane 9"),
        (r#"pipe: "alu""#, "source: [0, 1]", "`source`", "2 entries for 32 lanes"),
        (MAP, r#"immediates: { "by": "1-4" }"#, "`immediates`", "\"1..15\""),
        (MAP, r#"immediates: { "by": [-1] }"#, "`immediates`", "negative"),
        (MAP, r#"immediates: { "lane": [1] }"#, "`immediates`", "cannot be an immediate's name"),
        (MAP, r#"immediates: { "by": "[1..3; 4]" }"#, "`immediates`", "from 0 to at most 127"),
        (MAP, r#"forms: [(source: "lane")]"#, "`forms`", "go in each form"),
        (r#"pipe: "alu""#, r#"forms: [(source: "lane"), (source: "0")]"#, "`forms`", "same immediates"),
        (MAP, "no_source: Fetch", "`no_source`", "Undefined, Zero, Own or Old"),
        (MAP, "no_source: Nothing", "`Nothing`", "Undefined, Zero, Own, Old"),
        (MAP, r#"write_masks: { "rows": "lane * 2" }"#, "`write_masks`", "a bit from 0 to 31"),
        (MAP, r#"zero_switch: "a b""#, "`zero_switch`", "letters, digits and `_`"),
        (MAP, "latency_cycles: 0", "`latency_cycles`", "1 to 65536"),
        (MAP, r#"immediates: { "by": "1..4" }, count: "3 - by""#, "`count`", "1 to 65536"),
        (MAP, "bits: 128", "`bits`", "8 to 64"),
        (MAP, "lanes: [200]", "`lanes`", "1 to 128"),
        (MAP, "reach: 8", "`reach`", "Gather, Scatter or Reduce"),
        (MAP, "latency: 2", "`latency`", "latency_cycles"),
        (r#"pipe: "alu""#, "does: Permute", "`Permute`", "Gather"),
        (r#"pipe: "alu", does: Gather"#, "reach: 0", "`reach`", "1 to 128"),
        (r#"pipe: "alu", does: Reduce"#, r#"combines: ["sum"]"#, "`combines`", "add, mul"),
        (r#"pipe: "alu", does: Reduce"#, r#"types: ["int"]"#, "`types`", "u32"),
        (BLOCK, "block: (max_bytes: 100, read_align: 4, write_align: 4)", "`block`", "powers of two"),
        (
            "does: Block, block: (max_bytes: 64, read_align: 4, write_align: 4)",
            r#"pipe: "alu""#,
            "`pipe`",
            "\"memory\"",
        ),
    ];
    const MAP: &str = r#"pipe: "alu", source: "lane""#;
    const BLOCK: &str = r#"pipe: "memory", does: Block"#;
    for (sound, bad, field, allowed) in cases {
        let message = refusal(&format!("instructions: [(name: \"mine\", {sound},\n{bad})]"));
        assert!([field, allowed, "mine.ron:3"].iter().all(|part| message.contains(part)), "{message}");
        let mut help = message.lines().skip_while(|line| !line.contains("help:"));
        assert!(help.all(|line| line.len() <= 80), "{message}");
    }
}

#[test]
fn a_bad_name_gets_its_line() {
    let cases = [
        (r#"remove: ["permut"]"#, "did you mean `permute`?"),
        (r#"instructions: [(name: "permut", extends: true)]"#, "did you mean `permute`?"),
        (r#"instructions: [(name: "a-b", does: Any, pipe: "vote")]"#, "letters, digits and `_`"),
        (r#"instructions: [(name: "a", does: Any)]"#, "integer, multiply"),
        (r#"instructions: [(name: "a", pipe: "alu")]"#, "a lane map needs one"),
        (r#"instructions: [(name: "a", does: Any), (name: "a", does: All)]"#, "two instructions `a`"),
        (r#"set: { "instructions.permute.latency": 1 }"#, "latency_cycles"),
        (r#"set: { "instructions.permute.latency_cycles": 0 }"#, "1 to 65536"),
    ];
    for (field, expected) in cases {
        let message = refusal(field);
        assert!(message.contains(expected) && message.contains("mine.ron:2"), "{message}");
    }
}

/// The error of a file that has `field` from its second line on.
fn refusal(field: &str) -> String {
    let source = format!("(version: 1, name: \"mine\", extends: \"generic\",\n{field},\n)");
    Description::parse("mine.ron", &source).expect_err(field).to_string()
}

#[test]
fn each_generation_has_only_its_own_dpp_controls() {
    let controls: [(&str, &[u32], [bool; 3]); 6] = [
        ("row_shr", &[0], [false; 3]),
        ("row_bcast", &[15], [true, true, false]),
        ("wave_shr", &[1], [true, true, false]),
        ("row_newbcast", &[3], [false, true, false]),
        ("row_share", &[3], [false, false, true]),
        ("row_xmask", &[3], [false, false, true]),
    ];
    let targets = ["vega64", "mi300x", "rx7900xtx"].map(|name| built_in(name).unwrap().at_width(64).unwrap());
    for (control, numbers, expected) in controls {
        let has = |target: &Target| target.cost_of(&call("dpp", &[(control, numbers)]), Type::U32).is_some();
        assert_eq!(targets.each_ref().map(has), expected, "{control}");
    }
}

#[test]
fn a_scan_by_intels_regions_takes_as_many_instructions_as_its_compilers() {
    for (lanes, instructions) in [(8u32, 4), (16, 6), (32, 13)] {
        let target = &built_in("arc-a770").unwrap().at_width(lanes).unwrap();
        let (mut sums, mut count) = (vec![1; lanes as usize], 0);
        for level in 0..lanes.ilog2() {
            let carry: Immediates = &[("carry", &[1 << level])];
            let sent =
                |route: &Route| if let Route::From(source) = route { sums[usize::from(*source)] } else { 0 };
            sums = routes(target, "region", carry)
                .iter()
                .zip(&sums)
                .map(|(route, own)| own + sent(route))
                .collect();
            count += cost(target, "region", carry, Type::U32)[0];
        }
        assert_eq!((sums, count), (Vec::from_iter(1..=lanes), instructions));
    }
}
