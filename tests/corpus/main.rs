//! Runs each recorded launch through the library, untimed, timed and checked. `README.md` describes them.

mod case;
mod fill;
mod judge;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use case::Case;
use lanesim::{Array, Error, Finding, Launch, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};

const SUITES: [&str; 3] = ["h100", "portable", "speed"];

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for suite in SUITES {
        let folder: Arc<Path> = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(suite).into();
        let text = std::fs::read_to_string(folder.join("cases.json")).expect("the suite has its cases");
        for case in serde_json::from_str::<Vec<Case>>(&text).expect("the cases are well formed") {
            let folder = folder.clone();
            trials.push(Trial::test(format!("{suite}::{}", case.name), move || test(&case, &folder)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn test(case: &Case, folder: &Path) -> Result<(), Failed> {
    let launch = case.launch(folder)?;
    if case.verdict.is_some() || case.group == "semantics" {
        check(case, launch.clone())?;
    }
    if case.verdict.as_deref().is_none_or(|verdict| verdict == "clean") { run(case, &launch) } else { Ok(()) }
}

fn run(case: &Case, launch: &Launch) -> Result<(), Failed> {
    for (mode, timing) in [("untimed", false), ("timed", true)] {
        // Only the default schedule can be timed.
        let progress = case.progress.as_deref().filter(|_| !timing).unwrap_or("lobe");
        let report = launch.clone().timing(timing).progress(progress).run()?;
        if report.verdict() != Verdict::Clean || report.cycles().is_some() != timing {
            return Err(format!("{mode}:\n{report}").into());
        }
        judge(case, |slot| report.buffer(slot)).map_err(|why| format!("{mode}, {why}"))?;
    }
    Ok(())
}

fn check(case: &Case, launch: Launch) -> Result<(), Failed> {
    let report = launch.progress(case.progress.as_deref().unwrap_or("lobe")).check()?;
    let outputs = judge(case, |slot| report.buffer(slot));
    let is_labelled = |finding: &Finding| {
        let lines = [finding.line, finding.related.as_ref().and_then(|related| related.line)];
        Some(finding.kind) == case.finding.as_deref() && lines.contains(&case.line)
    };
    let as_labelled = match case.verdict.as_deref() {
        Some("finding") => report.findings().iter().any(is_labelled),
        verdict => {
            report.verdict() == Verdict::Clean && outputs.is_err() == (verdict == Some("wrong-output"))
        }
    };
    if as_labelled { Ok(()) } else { Err(format!("checked, with outputs {outputs:?}:\n{report}").into()) }
}

fn judge<'a>(case: &Case, buffer: impl Fn(&str) -> Result<&'a Array, Error>) -> Result<(), String> {
    case.expect.iter().try_for_each(|expect| {
        let array = buffer(&expect.slot).map_err(|error| error.to_string())?;
        expect.judge(array).map_err(|why| format!("slot {}: {why}", expect.slot))
    })
}
