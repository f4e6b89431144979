//! Compiles the kernels with nvcc, and runs each build with and without timing.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use lanesim::{Array, Kernel, Launch, Report, Verdict};

pub const BLOCK: usize = 128;
pub const THREADS: usize = 2 * BLOCK;
const BUILDS: [&[&str]; 2] = [&["-O3", "-lineinfo"], &["-G"]];

type Builds = Vec<(String, Kernel)>;

fn compile(file: &str) -> Builds {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cuda").join(file);
    let build = |flags: &[&str]| {
        let ptx = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{file}{}.ptx", flags[0]));
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-ptx", "-arch=sm_90", "-std=c++17"]).args(flags).arg(&source).arg("-o").arg(&ptx);
        let output = nvcc.output().expect("nvcc should run");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        (flags[0].to_owned(), Kernel::open(&ptx).unwrap())
    };
    BUILDS.map(build).into()
}

/// A report for each way of building and running `entry`, with words that say which. None without nvcc.
pub fn run(
    file: &'static str,
    entry: &str,
    with_arguments: impl Fn(Launch) -> Launch,
) -> Vec<(String, Report)> {
    static COMPILED: Mutex<BTreeMap<&str, Arc<OnceLock<Builds>>>> = Mutex::new(BTreeMap::new());
    if !lanesim_oracle::has_programs(&["nvcc"]) {
        return Vec::new();
    }
    let builds = COMPILED.lock().unwrap().entry(file).or_default().clone();
    let mut reports = Vec::new();
    for (flag, kernel) in builds.get_or_init(|| compile(file)) {
        for timing in [false, true] {
            let launch = Launch::new(kernel.clone()).entry(entry).grid(2).block(BLOCK as u32).timing(timing);
            let how = format!("{entry} at {flag}, timing {timing}");
            let report = with_arguments(launch).run().unwrap_or_else(|error| panic!("{how}: {error}"));
            reports.push((how, report));
        }
    }
    reports
}

/// A well-mixed word for each thread.
pub fn input() -> Vec<u32> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1 << 40), next)
        .skip(1)
        .take(THREADS)
        .map(|state| (state >> 32) as u32)
        .collect()
}

pub fn with_words(launch: Launch) -> Launch {
    launch.arg(0, Array::new(&input())).arg(1, Array::new(&[0u32; THREADS]))
}

/// Holds each thread's output to `expected`, which gets the whole input and the thread's number.
pub fn check(file: &'static str, entry: &str, expected: impl Fn(&[u32], usize) -> u32) {
    check_reports(run(file, entry, with_words), expected);
}

pub fn check_reports(reports: Vec<(String, Report)>, expected: impl Fn(&[u32], usize) -> u32) {
    let input = input();
    let expected: Vec<u32> = (0..THREADS).map(|thread| expected(&input, thread)).collect();
    for (how, report) in reports {
        assert_eq!(report.verdict(), Verdict::Clean, "{how}:\n{report}");
        assert_eq!(report.buffer(1).unwrap().to_vec::<u32>().unwrap(), expected, "{how}");
    }
}

/// The `size` threads around `thread`, such as its warp or its block.
pub fn group(thread: usize, size: usize) -> std::ops::Range<usize> {
    thread / size * size..(thread / size + 1) * size
}

pub fn sum(words: &[u32]) -> u32 {
    words.iter().fold(0, |total, &word| total.wrapping_add(word))
}
