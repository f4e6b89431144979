//! Lowering never changes what a random program computes, or where its lanes part.

use lanesim_lowering::lower;
use lanesim_oracle::{Program, random, seeds};

#[test]
fn lowered_programs_give_the_same_results_in_fewer_instructions() {
    let (mut before, mut after) = (0, 0);
    for seed in seeds(0..200) {
        let Program { kernel, launch } = random(seed);
        let lowered = lower(&kernel, &crate::generic(launch.shape.lanes))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let expected = launch.run(&kernel).unwrap();
        let found = launch.run(&lowered.kernel).unwrap_or_else(|fault| panic!("seed {seed}: {fault:?}"));
        assert!(found.buffers == expected.buffers, "seed {seed} gives other results");
        assert!(
            found.counts.divergent_branches <= expected.counts.divergent_branches,
            "seed {seed} diverges more"
        );
        before += expected.counts.instructions;
        after += found.counts.instructions;
    }
    assert!(after < before * 2 / 3, "{before} instructions became {after}");
}
