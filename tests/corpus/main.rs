//! Runs each recorded launch through the library, untimed and timed. `README.md` describes them.

mod case;
mod fill;
mod judge;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use case::Case;
use lanesim::Verdict;
use libtest_mimic::{Arguments, Failed, Trial};

const SUITES: [&str; 3] = ["h100", "portable", "speed"];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for suite in SUITES {
        let folder: Arc<Path> = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(suite).into();
        let text = std::fs::read_to_string(folder.join("cases.json")).expect("the suite has its cases");
        for case in serde_json::from_str::<Vec<Case>>(&text).expect("the cases are well formed") {
            let folder = folder.clone();
            trials.push(Trial::test(format!("{suite}::{}", case.name), move || check(&case, &folder)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(case: &Case, folder: &Path) -> Result<(), Failed> {
    let launch = case.launch(folder)?;
    for (mode, timing) in [("untimed", false), ("timed", true)] {
        // Only the default schedule can be timed.
        let progress = case.progress.as_deref().filter(|_| !timing).unwrap_or("lobe");
        let report = launch.clone().timing(timing).progress(progress).run()?;
        if report.verdict() != Verdict::Clean || report.cycles().is_some() != timing {
            return Err(format!("{mode}:\n{report}").into());
        }
        for expect in &case.expect {
            let judged = expect.judge(report.buffer(&expect.slot)?);
            judged.map_err(|why| format!("{mode}, slot {}: {why}", expect.slot))?;
        }
    }
    Ok(())
}
