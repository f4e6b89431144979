//! Runs each recorded launch through the library, untimed, timed and checked. `README.md` describes them.

mod accuracy;
mod case;
mod fill;
mod judge;
mod score;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use case::Case;
use lanesim::{Array, Error, Finding, Launch, Report, Verdict};
use libtest_mimic::{Arguments, Failed, Trial};
use score::Score;

const SUITES: [&str; 3] = ["h100", "portable", "speed"];
/// These are there for their cycles, so they are not also run untimed.
const TIMED_ONLY: [&str; 3] = ["mechanism", "unseen", "reserve"];

/// A case, and its timed run, which the tests of accuracy share with its own.
struct Entry {
    case: Case,
    folder: PathBuf,
    timed: OnceLock<Result<Option<Score>, Failed>>,
}

fn main() -> ExitCode {
    let (mut trials, mut entries) = (Vec::new(), Vec::new());
    for suite in SUITES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(suite);
        for case in Case::load_all(&folder).unwrap() {
            let entry = Arc::new(Entry { case, folder: folder.clone(), timed: OnceLock::new() });
            entries.push(entry.clone());
            trials.push(Trial::test(format!("{suite}::{}", entry.case.name), move || entry.test()));
        }
    }
    trials.extend(accuracy::trials(&entries));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

impl Entry {
    fn test(&self) -> Result<(), Failed> {
        let Self { case, folder, .. } = self;
        if !TIMED_ONLY.contains(&&*case.group) {
            let launch = case.recorded_launch(folder)?.progress(case.progress.as_deref().unwrap_or("lobe"));
            if case.verdict.is_some() || case.group == "semantics" {
                check(case, launch.clone())?;
            }
            if case.verdict.as_deref().is_some_and(|verdict| verdict != "clean") {
                return Ok(());
            }
            run(case, launch, false)?;
        }
        self.score().map(drop)
    }

    /// Times it under the default schedule, which alone can be timed. `None` if it has no measurement.
    fn score(&self) -> Result<Option<Score>, Failed> {
        let Self { case, folder, timed } = self;
        timed.get_or_init(|| Ok(Score::of(case, &run(case, case.recorded_launch(folder)?, true)?))).clone()
    }
}

fn run(case: &Case, launch: Launch, timing: bool) -> Result<Report, Failed> {
    let (report, mode) = (launch.timing(timing).run()?, if timing { "timed" } else { "untimed" });
    if report.verdict() != Verdict::Clean || report.cycles().is_some() != timing {
        return Err(format!("{mode}:\n{report}").into());
    }
    judge(case, |slot| report.buffer(slot)).map_err(|why| format!("{mode}, {why}"))?;
    Ok(report)
}

fn check(case: &Case, launch: Launch) -> Result<(), Failed> {
    let report = launch.check()?;
    let outputs = judge(case, |slot| report.buffer(slot));
    let is_labelled = |finding: &Finding| {
        let lines = [finding.line, finding.related.first().and_then(|related| related.line)];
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
