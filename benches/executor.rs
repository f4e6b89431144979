//! The executor's speed on one core. Criterion's "elements" are thread instructions.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use lanesim::{Kernel, Launch, Target};

const KERNELS: &str = include_str!("kernels.lane");
const WORKGROUPS: u32 = 64;

/// Each run goes the whole way from the kernel's text to its report.
fn measure(criterion: &mut Criterion, group: &str, entry: &str, lanes: u32, threads: u32, timing: bool) {
    let launch = Launch::new(Kernel::from_bytes("kernels.lane", KERNELS))
        .entry(entry)
        .target(Target::built_in("generic").unwrap())
        .lanes(lanes)
        .grid(WORKGROUPS)
        .block(threads)
        .arg("out", format!("u32[{}]:zero", WORKGROUPS * threads).as_str())
        .threads(1)
        .timing(timing);
    let run = || launch.clone().run().unwrap().counters();
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(run().thread_instructions)).sample_size(10);
    group.bench_function(format!("{entry}/{lanes} lanes/{threads} threads"), |bencher| bencher.iter(run));
}

fn untimed(criterion: &mut Criterion) {
    for (lanes, threads) in [(32, 256), (32, 32), (8, 256), (48, 240), (128, 256)] {
        measure(criterion, "untimed", "arithmetic", lanes, threads, false);
    }
    for entry in ["divergent", "lds", "shuffles"] {
        measure(criterion, "untimed", entry, 32, 256, false);
    }
}

fn timed(criterion: &mut Criterion) {
    for entry in ["arithmetic", "divergent", "lds", "shuffles"] {
        measure(criterion, "timed", entry, 32, 256, true);
    }
}

criterion_group!(benches, untimed, timed);
criterion_main!(benches);
