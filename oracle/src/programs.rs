//! Tests that need another program.

use std::io::Write;
use std::process::Command;

/// Whether a test that needs these programs can go on. If not, it says so.
///
/// # Panics
/// If one is missing and `LANESIM_REQUIRE_TOOLS` is set, so that nothing is skipped in CI.
pub fn has_programs(programs: &[&str]) -> bool {
    let is_missing = |program: &&&str| Command::new(program).arg("--version").output().is_err();
    let Some(program) = programs.iter().find(is_missing) else { return true };
    assert!(std::env::var_os("LANESIM_REQUIRE_TOOLS").is_none(), "{program} is not on PATH");
    // The test harness would swallow `eprintln!`.
    let note =
        format!("skipped {}: {program} is not on PATH\n", std::thread::current().name().unwrap_or("a test"));
    std::io::stderr().write_all(note.as_bytes()).expect("standard error is open");
    false
}
