//! The vectors of `vectors.txt`, through each target's file, and then the definition and the executor.

use lanesim_configs::{Meaning, Target};
use lanesim_isa::semantics::lanes::LaneMask;
use lanesim_isa::semantics::native::{chosen_lane, evaluate};
use lanesim_isa::{Action, AluOp, Native, NativeCall, NativeOp, Op, Type, text, verify};

use crate::harness::{Job, target};

/// Lane `l` holds the first plus `l` as its value, and the second plus `l` in its destination.
const VALUE: u32 = 1000;
const OLD: u32 = 2000;
const SCALAR: u32 = 3000;

/// One line, on one of its targets.
struct Vector {
    line: String,
    target: Target,
    native: Native,
    active: LaneMask,
    /// For each lane: its value, its operand and `old`.
    args: Vec<[u32; 3]>,
    /// What each lane ends with, where that is known.
    expected: Vec<Option<u32>>,
    /// The lane that a scalar result comes from.
    scalar_from: Option<u32>,
}

fn lines() -> impl Iterator<Item = &'static str> {
    include_str!("vectors.txt").lines().filter(|line| !line.starts_with('#'))
}

fn vectors() -> impl Iterator<Item = Vector> {
    lines().flat_map(|line| {
        let (targets, rest) = line.split_once(" | ").unwrap();
        targets.split(' ').map(move |name| Vector::parse(name, rest))
    })
}

fn number(text: &str) -> u32 {
    text.parse().unwrap()
}

/// The words of `list`, with its runs written out.
fn expanded(list: &str) -> Vec<String> {
    let run = |word: &str| match (word.split_once(".."), word.split_once('*')) {
        (Some((first, last)), _) => (number(first)..=number(last)).map(|each| each.to_string()).collect(),
        (_, Some((word, count))) => vec![word.to_owned(); number(count) as usize],
        _ => vec![word.to_owned()],
    };
    list.split(' ').flat_map(run).collect()
}

fn bind(target: &Target, spelt: &str) -> Native {
    let mut words = spelt.split(' ');
    let mut call = NativeCall::named(words.next().unwrap());
    for word in words {
        let (name, numbers) = word.split_once(':').unwrap_or((word, ""));
        let numbers = numbers.trim_matches(['[', ']']).split_terminator(',').map(number);
        call.immediates.push((name.to_owned(), numbers.collect()));
    }
    match target.instruction(&call.name).map(|instruction| instruction.bind(&call)) {
        Some(Ok(Meaning::Native(native))) => native,
        other => panic!("`{spelt}` on {} is {other:?}", target.name),
    }
}

impl Vector {
    fn parse(name: &str, line: &str) -> Self {
        let [lanes, exec, call, operands, expected] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (target, active) =
            (target(name, number(lanes), &[]), LaneMask::from_str_radix(exec, 16).unwrap());
        let native = bind(&target, call);
        let operands = Vec::from_iter(expanded(operands).iter().map(|word| number(word)));
        let args = |lane: u32| match native.action {
            Action::CountBelow { .. } => [operands[0], operands[1], OLD + lane],
            Action::WriteLane => [SCALAR, operands[0], OLD + lane],
            Action::SetInactive => [VALUE + lane, 0, SCALAR],
            _ => [VALUE + lane, operands[lane as usize % operands.len()], OLD + lane],
        };
        let scalar_from = expected.strip_prefix('=').map(number);
        let words = expanded(expected);
        assert!(scalar_from.is_some() || words.len() == target.lanes as usize, "{line}");
        let result = |lane: u32| match scalar_from {
            Some(from) => Some(if active >> lane & 1 != 0 { VALUE + from } else { OLD + lane }),
            None => match words[lane as usize].as_str() {
                "?" => None,
                "-" => Some(OLD + lane),
                "z" => Some(0),
                "s" => Some(SCALAR),
                count if matches!(native.action, Action::CountBelow { .. }) => Some(number(count)),
                source => Some(VALUE + number(source)),
            },
        };
        let (args, expected) =
            ((0..target.lanes).map(args).collect(), (0..target.lanes).map(result).collect());
        Self { line: format!("{name} | {line}"), target, native, active, args, expected, scalar_from }
    }

    fn compare(&self, results: Vec<u32>) {
        let known =
            results.into_iter().zip(&self.expected).map(|(result, expected)| expected.and(Some(result)));
        assert_eq!(Vec::from_iter(known), self.expected, "{}", self.line);
    }

    /// What the destination holds once a kernel has run the instruction in the active lanes.
    fn execute(&self) -> Vec<u32> {
        // The first `mad` stands for the instruction, and the second for a `readlane` of its result.
        const SOURCE: &str = "kernel k(values: global u32[], operands: global u32[], out: global u32[],
                is_active: global u32[], whole: global u32[]) {
            let value = values[lane]
            let old = out[lane]
            if is_active[lane] != 0 {
                let result = mad(value, operands[lane], old)
                out[lane] = result
                for from in 0..subgroup_size { whole[from] = mad(result, from, old) }
            }
        }";
        let mut kernel = text::parse("vector.lane", SOURCE, &[]).unwrap().kernel(0).unwrap();
        let ids = [self.native.clone(), bind(&self.target, "readlane")].map(|native| kernel.intern(native));
        let stands_in = |op| op == Op::Alu(AluOp::Mad.of(Type::U32));
        let insts = kernel.blocks.items_mut().flat_map(|block| &mut block.insts);
        for (inst, id) in insts.filter(|inst| stands_in(inst.op)).zip(ids) {
            inst.op = Op::Native(NativeOp { id, ty: Type::U32, fused: None });
        }
        let lanes = self.target.lanes;
        let job = Job::of(verify(kernel).unwrap()).on(self.target.clone()).size(1, lanes);
        let job = (0..3).fold(job, |job, at| job.words(self.args.iter().map(|args| args[at]).collect()));
        let job = job.words((0..lanes).map(|lane| (self.active >> lane & 1) as u32).collect()).zeros(lanes);
        job.run().words(if self.native.writes_inactive() { 4 } else { 2 })
    }
}

#[test]
fn the_definition_passes_all_230() {
    assert_eq!(lines().count(), 230);
    for vector in vectors() {
        let Vector { native, active, args, .. } = &vector;
        let wide =
            Vec::from_iter(args.iter().map(|&[value, operand, old]| [value, operand, old, 0].map(u64::from)));
        let mut results = Vec::from_iter(wide.iter().map(|args| Some([args[2], 0, 0, 0])));
        evaluate(native, None, *active, &wide, &mut results);
        vector.compare(results.iter().map(|result| result.expect(&vector.line)[0] as u32).collect());
        // With no lane active, no lane shows a scalar result.
        if let Some(lane) = vector.scalar_from {
            let chosen = chosen_lane(&native.action, *active, |lane| args[lane][1], vector.target.lanes);
            assert_eq!(chosen, lane, "{}", vector.line);
        }
    }
}

#[test]
fn the_executor_passes_those_with_an_active_lane() {
    vectors().filter(|vector| vector.active != 0).for_each(|vector| vector.compare(vector.execute()));
}
