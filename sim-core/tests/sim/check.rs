//! The checker on random programs: silent on sound ones, and exact about races.

use lanesim_oracle::{Rng, random, seeds};
use lanesim_sim_core::{Breach, Cause, End, Finding, Kind};

use crate::harness::{Job, target};

#[test]
fn sound_programs_have_no_races_and_give_the_same_buffers() {
    for seed in seeds(500..700) {
        let program = random(seed);
        let expected = program.launch.run(&program.kernel).unwrap();
        let (checked, buffers) = crate::random::job(&program, "lockstep").check();
        assert_eq!(checked.end, End::Finished, "seed {seed}");
        assert!(buffers == expected.buffers, "seed {seed}");
        // The generator uses undefined operands, and keeps no one language's rules for clusters.
        let is_false = |finding: &&Finding| match &finding.breach {
            Breach::Undefined { origin, .. } => !matches!(origin.cause, Cause::Unassigned | Cause::Ballot),
            breach => matches!(breach.kind(), Kind::DataRace | Kind::OutOfBounds),
        };
        assert_eq!(checked.findings.iter().find(is_false), None, "seed {seed}");
    }
}

const LANES: u32 = 3;
const THREADS: u32 = 9;

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// By that thread of the launch, to `size` bytes.
    Access {
        thread: u32,
        start: u32,
        size: u32,
        writes: bool,
    },
    Barrier,
    SubgroupBarrier(u32),
}

impl Step {
    fn random(rng: &mut Rng, threads: u32, subgroup_barriers: u32) -> Step {
        let size = rng.pick(&[1, 2, 4, 8]);
        let access = Step::Access {
            thread: rng.below(threads),
            start: rng.below(8 / size) * size,
            size,
            writes: rng.percent(15),
        };
        let subgroup = Step::SubgroupBarrier(rng.below(THREADS / LANES));
        rng.weighted(&[(6, access), (2, Step::Barrier), (subgroup_barriers, subgroup)])
    }

    fn source(self) -> String {
        match self {
            Step::Access { thread, start, size, writes: true } => {
                format!("if global_id.x == {thread} {{ var v: u8[{size}] = 1; store(data, {start}, v) }}\n")
            }
            Step::Access { thread, start, size, .. } => {
                format!("if global_id.x == {thread} {{ let v: u8[{size}] = load(data, {start}) }}\n")
            }
            Step::Barrier => "barrier()\n".into(),
            Step::SubgroupBarrier(subgroup) => {
                format!("if subgroup_id == {subgroup} {{ subgroup_barrier() }}\n")
            }
        }
    }
}

/// By the definition, for the first and last of `steps`.
fn ends_race(steps: &[Step]) -> bool {
    let &[
        Step::Access { thread, start, size, writes },
        ref between @ ..,
        Step::Access { thread: other, start: from, size: length, writes: other_writes },
    ] = steps
    else {
        return false;
    };
    let orders = |step: &Step| match *step {
        Step::Barrier => thread / THREADS == other / THREADS,
        Step::SubgroupBarrier(subgroup) => {
            thread / LANES == other / LANES && thread % THREADS / LANES == subgroup
        }
        Step::Access { .. } => false,
    };
    let overlap = start < from + length && from < start + size;
    overlap && (writes || other_writes) && thread != other && !between.iter().any(orders)
}

#[test]
fn a_race_is_found_exactly_where_some_pair_of_accesses_has_one() {
    let mut outcomes = [0; 2];
    for seed in seeds(0..600) {
        let rng = &mut Rng(seed);
        let (threads, subgroup_barriers) = (rng.pick(&[LANES, THREADS, THREADS + 1]), rng.pick(&[0, 6]));
        let steps = Vec::from_iter((0..16).map(|_| Step::random(rng, threads, subgroup_barriers)));
        let source = format!(
            "kernel k(data: global u8[]) {{\n{}}}",
            String::from_iter(steps.iter().map(|step| step.source()))
        );
        let (checked, _) =
            Job::new(&source).on(target("generic", LANES, &[])).size(2, THREADS).zeros(2).check();
        let races = (2..=steps.len()).any(|length| steps.windows(length).any(ends_race));
        assert_eq!(!checked.findings.is_empty(), races, "seed {seed}:\n{source}");
        outcomes[usize::from(races)] += 1;
    }
    assert!(outcomes[0] * 5 > outcomes[1] && outcomes[1] * 5 > outcomes[0], "{outcomes:?}");
}
