//! Runs a shader on three vendors' machines, and reads its result and its costs.
//!
//! `cargo run --example run_kernel`

use lanesim::{Array, Error, Kernel, Launch, Target, Verdict};

const COUNT: u32 = 1 << 14;

fn main() -> Result<(), Error> {
    let kernel = Kernel::open(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sum.wgsl"))?;
    let input = Vec::from_iter(0..COUNT);
    let launch = Launch::new(kernel)
        .grid(COUNT.div_ceil(128))
        .arg("input", Array::new(&input))
        .arg("total", "u32[1]:zero"); // Whatever `--arg` takes will do too.

    for name in ["vega64", "h100", "arc-a770"] {
        let report = launch.clone().target(Target::built_in(name)?).run()?;
        assert_eq!(report.verdict(), Verdict::Clean, "{report}");
        assert_eq!(report.buffer("total")?.to_vec::<u32>()?, [input.iter().sum::<u32>()]);

        let cycles = report.cycles().expect("a timed run that finished has cycles");
        let instructions = report.counters().warp_instructions;
        println!("{name:8}  about {cycles:5} cycles for {instructions:5} warp instructions");
    }
    Ok(())
}

#[test]
fn it_runs() -> Result<(), Error> {
    main()
}
