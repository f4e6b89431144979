//! The checker's speed. Criterion's "elements" are the threads of the launch.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use lanesim::{Kernel, Launch};

const KERNELS: &str = include_str!("checker.lane");
const WORKGROUPS: u32 = 1024;
const THREADS: u32 = 256;

/// Each check goes the whole way from the kernel's text to its report.
fn measure(criterion: &mut Criterion, entry: &str, host_threads: usize) {
    let count = WORKGROUPS * THREADS;
    let launch = Launch::new(Kernel::from_bytes("checker.lane", KERNELS))
        .entry(entry)
        .grid(WORKGROUPS)
        .block(THREADS)
        .arg("data", format!("u32[{count}]:random").as_str())
        .arg("out", format!("u32[{count}]:zero").as_str())
        .threads(host_threads);
    let check = || launch.clone().check().unwrap().findings().len();
    assert_eq!(check() > 0, entry == "racing");
    let mut group = criterion.benchmark_group("check");
    group.throughput(Throughput::Elements(count.into())).sample_size(10);
    group.bench_function(format!("{entry}/{host_threads} host threads"), |bencher| bencher.iter(check));
}

fn check(criterion: &mut Criterion) {
    for entry in ["streaming", "tree", "scattered", "undefined", "racing"] {
        measure(criterion, entry, 1);
    }
    measure(criterion, "tree", 2);
}

criterion_group!(benches, check);
criterion_main!(benches);
