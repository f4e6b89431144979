//! Lowered programs, with their native instructions and whole-wave mode, against the plain interpreter.

use lanesim_configs::{Subgroup, built_in, built_in_names};
use lanesim_lowering::lower;
use lanesim_oracle::{random_at, seeds};

use crate::harness::Job;
use crate::random::job;

#[test]
fn lowered_programs_give_what_the_portable_ones_do() {
    let targets: Vec<_> = built_in_names().map(|name| built_in(name).unwrap()).collect();
    let mut compared = 0;
    for seed in seeds(500..600) {
        let mut description = targets[seed as usize % targets.len()].clone();
        let lanes = description.widths[seed as usize * 7 / 10 % description.widths.len()];
        let size = if seed % 3 == 0 && lanes % 2 == 0 { lanes / 2 } else { lanes };
        description.subgroup = Subgroup::Split(size);
        description.set("lds.workgroup_bytes", "1 << 19");
        description.set("lds.bytes", "1 << 20");
        let (target, program) = (description.at_width(lanes).unwrap(), random_at(seed, Some(size)));
        let Ok(lowered) = lower(&program.kernel, &target) else { continue };
        let expected = program.launch.run(&program.kernel).unwrap();
        let job = Job { kernel: lowered.kernel, target, ..job(&program, "lockstep") };
        // Not every machine holds a workgroup of 1024 threads.
        let (Ok(together), Ok(apart)) = (job.try_run(), job.clone().timed().try_run()) else { continue };
        for (position, buffer) in expected.buffers.iter().enumerate() {
            assert!(together.bytes(position) == *buffer, "seed {seed}: buffer {position} differs");
            assert!(apart.bytes(position) == *buffer, "seed {seed}, timed: buffer {position} differs");
        }
        compared += 1;
    }
    assert!(compared * 3 > seeds(500..600).count() * 2, "only {compared} programs ran");
}
