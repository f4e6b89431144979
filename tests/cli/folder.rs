//! Runs the command in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A temporary copy of `tests/cli/files` and `tests/frozen`.
pub struct Folder(TempDir);

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.add("tests/cli/files").add("tests/frozen");
        folder
    }

    /// Copies in the files of a folder of the repository.
    pub fn add(&self, source: &str) -> &Self {
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(source)).unwrap() {
            let entry = entry.unwrap();
            fs::copy(entry.path(), self.path(entry.file_name())).unwrap();
        }
        self
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanesim"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    /// [`Self::command`], from a shell that has first done `setup`, such as a `ulimit`.
    pub fn after(&self, setup: &str, line: &str) -> Command {
        let (inner, mut shell) = (self.command(line), Command::new("sh"));
        shell
            .args(["-c", &format!("{setup}; exec \"$0\" \"$@\"")])
            .arg(inner.get_program())
            .args(inner.get_args());
        shell.current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        shell
    }

    pub fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The JSON report of a run that must end with `status`.
    #[track_caller]
    pub fn json(&self, status: i32, line: &str) -> Value {
        let run = self.run(&format!("{line} --json"));
        assert_eq!((run.status, run.stderr.as_str()), (status, ""), "{line}\n{}", run.stdout);
        serde_json::from_str(&run.stdout).unwrap()
    }

    /// Each command with what it printed. All must end with `status`.
    #[track_caller]
    pub fn transcript<S: AsRef<str>>(&self, status: i32, lines: impl IntoIterator<Item = S>) -> String {
        let mut transcript = String::new();
        for line in lines {
            let (line, run) = (line.as_ref(), self.run(line.as_ref()));
            assert_eq!(run.status, status, "{line}\n{}{}", run.stdout, run.stderr);
            assert!(run.stdout.is_empty() != run.stderr.is_empty(), "{line} must use just one stream");
            transcript += &format!("$ lanesim {line}\n{}{}\n", run.stdout, run.stderr);
        }
        transcript
    }

    /// The `result` row of a run that must end with `status`, unwrapped.
    #[track_caller]
    pub fn result(&self, status: i32, line: &str) -> String {
        let transcript = self.transcript(status, [line]).replace("\n            ", " ");
        transcript.lines().find_map(|line| line.strip_prefix("result")).unwrap().trim().to_owned()
    }
}
