//! What a trace of ten million warp instructions costs to record, to open and to move in.
//!
//! It prints a table and is no criterion benchmark, as it wants the worst key, and memory too.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use lanesim_traces::Trace;
use lanesim_tui::{Colours, Viewer};
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::{Event, KeyCode};
use ratatui::layout::Rect;

const INSTRUCTIONS: u64 = 10_000_000;
const THREADS: u64 = 256;

/// The kernels of the executor's benchmark, then one workgroup that runs for long, and many that do not.
const KERNELS: [&str; 6] = ["arithmetic", "divergent", "lds", "shuffles", "long", "short"];
const STEPS: &str = "jjjjjjjjkkkkJJKK....,,,,llhhwwWW";
/// A `@` is a random cycle of the warp.
const JUMPS: &str = "@xX@aA@cC@dD@bB@]][G@g@t@o^@/shl\nnN@:12\n@+++++-----W@";

/// The wall time and the CPU time, and the warp instructions.
fn run(entry: &str, workgroups: u64, trace: Option<&Path>) -> ([f64; 2], u64) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lanesim"));
    command.args([
        "run",
        concat!(env!("CARGO_MANIFEST_DIR"), "/benches/kernels.lane"),
        "--json",
        "--entry",
        entry,
    ]);
    let sizes = format!("--block {THREADS} --grid {workgroups} --arg out=u32[{}]", workgroups * THREADS);
    command.args(sizes.split(' '));
    if let Some(path) = trace {
        command.args(["--trace-workgroups", "all", "--trace"]).arg(path);
    }
    trace.iter().for_each(|path| _ = std::fs::remove_file(path));
    let (start, cpu) = (Instant::now(), children_cpu_seconds());
    let report: serde_json::Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
    (
        [start.elapsed().as_secs_f64(), children_cpu_seconds() - cpu],
        report["warp_instructions"].as_u64().unwrap(),
    )
}

/// The time that `work` takes, less any that Linux says it spent waiting for a core.
fn timed(work: impl FnOnce()) -> Duration {
    let waited = || {
        let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        Duration::from_nanos(stat.split(' ').nth(1).and_then(|number| number.parse().ok()).unwrap_or(0))
    };
    let (start, before) = (Instant::now(), waited());
    work();
    let after = waited();
    start.elapsed().saturating_sub(after - before)
}

/// These two ask Linux, and are not a number elsewhere.
fn children_cpu_seconds() -> f64 {
    let Ok(stat) = std::fs::read_to_string("/proc/self/stat") else { return f64::NAN };
    stat.split(' ').skip(15).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
}

fn peak_megabytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "VmHWM:").nth(1);
    kibibytes.and_then(|number| number.parse().ok()).unwrap_or(f64::NAN) * 1024e-6
}

/// Opens a trace at 160 by 48. Each time runs from the start or the key to the finished screen.
fn browse(path: &Path) {
    let (mut opened, mut screen) = (None, Buffer::empty(Rect::new(0, 0, 160, 48)));
    let opening = timed(|| {
        let trace = Trace::open(path).unwrap();
        let cycles = trace.warps[0].cycles.end;
        let mut viewer = Viewer::new(trace, Colours::On).unwrap().unwrap();
        viewer.draw(&mut screen);
        opened = Some((viewer, cycles));
    });
    let ((mut viewer, cycles), mut seed) = (opened.unwrap(), 1u64);
    let mut slowest = |keys: &str| {
        let typed = keys.repeat(2).chars().fold(String::new(), |typed, key| {
            seed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
            typed + &if key == '@' { format!(":cycle {}\n", (seed >> 20) % cycles) } else { key.to_string() }
        });
        let press = |key| {
            let named = [('\n', KeyCode::Enter), ('^', KeyCode::Esc)];
            let code =
                named.iter().find(|(own, _)| *own == key).map_or(KeyCode::Char(key), |(_, code)| *code);
            timed(|| {
                viewer.handle(&Event::Key(code.into()));
                screen.reset();
                viewer.draw(&mut screen);
            })
        };
        typed.chars().map(press).max().unwrap_or_default()
    };
    let [opening, jump, step] =
        [opening, slowest(JUMPS), slowest(STEPS)].map(|time: Duration| time.as_secs_f64() * 1e3);
    println!("{opening:8.0} {:8.0} {step:8.1} {jump:8.1}", peak_megabytes());
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, path] = &words[..]
        && flag == "--browse"
    {
        return browse(Path::new(path));
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bench.trace");
    println!(
        "kernel      millions    run s  traced s   wall x    CPU x  file MB  open ms  peak MB  step ms  jump ms"
    );
    for entry in
        KERNELS.into_iter().filter(|entry| words.is_empty() || words.iter().any(|word| word == entry))
    {
        let workgroups = INSTRUCTIONS.div_ceil(run(entry, 1, None).1);
        let (([plain, plain_cpu], instructions), ([traced, traced_cpu], _)) =
            (run(entry, workgroups, None), run(entry, workgroups, Some(&path)));
        let (millions, megabytes) = (instructions as f64 / 1e6, path.metadata().unwrap().len() as f64 / 1e6);
        print!(
            "{entry:11} {millions:8.1} {plain_cpu:8.2} {traced_cpu:9.2} {:8.1} {:8.1} {megabytes:8.0} ",
            traced / plain,
            traced_cpu / plain_cpu
        );
        // A process of its own, so that its peak of memory is its own too.
        let browsed =
            Command::new(std::env::current_exe().unwrap()).arg("--browse").arg(&path).output().unwrap();
        print!("{}{}", String::from_utf8_lossy(&browsed.stdout), String::from_utf8_lossy(&browsed.stderr));
    }
}
