//! The examples in the manual.

use crate::folder::Folder;

/// The first fenced block of that language.
fn example<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn the_commands_run() {
    let folder = Folder::new();
    for line in example(include_str!("../../docs/cli.md"), "sh").replace('\'', "").lines() {
        let (command, file) = line.split_once(" > ").unwrap_or((line, "output.txt"));
        let run = folder.run(command.strip_prefix("lanesim ").unwrap());
        assert_eq!(run.status, 0, "{line}\n{}", run.stderr);
        folder.write(file, run.stdout);
    }
}

#[test]
fn the_launch_file_is_right() {
    let folder = Folder::new();
    folder.write("sum.ron", example(include_str!("../../docs/launch.md"), "ron"));
    assert_eq!(folder.result(0, "run sum.ron"), "right: total is as expected");
}

#[test]
fn every_flag_is_in_the_manual() {
    let help = Folder::new().transcript(0, ["run -h", "inspect -h"]);
    let flags = help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help");
    let missing = flags.filter(|flag| !include_str!("../../docs/cli.md").contains(&format!("| `{flag}")));
    assert_eq!(missing.collect::<Vec<_>>(), [""; 0]);
}
