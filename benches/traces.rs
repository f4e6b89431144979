//! Recording a trace of 300,000 warp instructions, opening it, and finding a step with its values.

use std::process::Command;

use criterion::{Criterion, criterion_group, criterion_main};
use lanesim_traces::Trace;

const KERNELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels.lane");
const LAUNCH: &str = "--entry lds --block 256 --grid 16 --arg out=u32[4096] --trace-workgroups all --trace";

fn traces(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("bench.trace");
    let mut record = Command::new(env!("CARGO_BIN_EXE_lanesim"));
    record.args(["run", KERNELS]).args(LAUNCH.split(' ')).arg(path);
    let mut record = || assert!(record.output().unwrap().status.success());
    record();

    let mut group = criterion.benchmark_group("trace");
    group.sample_size(10);
    group.bench_function("record", |bencher| bencher.iter(&mut record));
    group.bench_function("open", |bencher| bencher.iter(|| Trace::open(path).unwrap()));

    // Going from warp to warp gets past the reader's cache of chunks.
    let trace = Trace::open(path).unwrap();
    let mut warps = trace.warps.iter().enumerate().cycle();
    let mut jump = || {
        let (index, warp) = warps.next().unwrap();
        trace.state(trace.at_cycle(index, warp.cycles.end / 2).unwrap().unwrap()).unwrap()
    };
    group.bench_function("jump", |bencher| bencher.iter(&mut jump));
}

criterion_group!(benches, traces);
criterion_main!(benches);
