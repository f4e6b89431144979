//! How long a kernel takes from its file's bytes to the IR, and from there to a target's instructions.

use std::path::Path;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use lanesim_configs::built_in;
use lanesim_frontend::{Options, load};
use lanesim_isa::{Verified, verify};
use lanesim_lowering::lower;

/// Each has subgroup operations, so that lowering has to search the target's instructions.
const FILES: [(&str, &str); 4] = [
    ("PTX", "tests/corpus/h100/kernels/block_scan.ptx"),
    ("SPIR-V", "tests/corpus/portable/kernels/lookback_fixed.spv"),
    ("WGSL", "tests/corpus/portable/kernels/fallback_scan.wgsl"),
    (".lane", "kernels/matvec/subgroup-add.lane"),
];
const TARGETS: [&str; 3] = ["h100", "rx7900xtx", "arc-b580"];
const LANES: u32 = 32;

fn read(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The file's first kernel.
fn import(path: &str, bytes: &[u8]) -> Verified {
    let module = load(Path::new(path), bytes, &Options::default()).unwrap();
    module.kernel(0).and_then(verify).unwrap()
}

fn importing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("import");
    for (language, path) in FILES {
        let bytes = read(path);
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function(language, |bencher| bencher.iter(|| import(path, &bytes)));
    }
}

/// Each run starts with no knowledge of the target's lane maps, as a command does.
fn lowering(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("lower");
    for (language, path) in FILES {
        let kernel = import(path, &read(path));
        for name in TARGETS {
            let target = built_in(name).unwrap().at_width(LANES).unwrap();
            let run = || lower(&kernel, &target).unwrap();
            group.bench_function(format!("{language}/{name}"), |bencher| bencher.iter(run));
        }
    }
}

criterion_group!(benches, importing, lowering);
criterion_main!(benches);
