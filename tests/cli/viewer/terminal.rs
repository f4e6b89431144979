//! Runs the command in a pseudo-terminal, and reads its screen.

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::folder::Folder;

/// It only keeps a broken viewer from hanging the tests.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Terminal {
    pub parser: vt100::Parser,
    /// Every byte that the command has written.
    pub output: Vec<u8>,
    pub child: Box<dyn Child + Send + Sync>,
    pub master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    chunks: Receiver<Vec<u8>>,
}

fn size((cols, rows): (u16, u16)) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn positive(count: u16) -> std::num::NonZeroU16 {
    count.try_into().unwrap()
}

impl Terminal {
    pub fn start(
        folder: &Folder,
        line: &str,
        (columns, rows): (u16, u16),
        variables: &[(&str, &str)],
    ) -> Self {
        let pair = native_pty_system().openpty(size((columns, rows))).unwrap();
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_lanesim"));
        command.args(line.split_whitespace());
        command.cwd(folder.path(""));
        command.env_remove("NO_COLOR");
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut screen, (sender, chunks)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut chunk) {
                _ = sender.send(chunk[..count].to_vec());
            }
        });
        let (parser, keys) =
            (vt100::Parser::new(positive(rows), positive(columns), 0), pair.master.take_writer().unwrap());
        Self { parser, output: Vec::new(), child, master: pair.master, keys, chunks }
    }

    pub fn text(&self) -> String {
        self.parser.screen().contents()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).and_then(|()| self.keys.flush()).unwrap();
        self
    }

    pub fn resize(&mut self, (columns, rows): (u16, u16)) -> &mut Self {
        self.parser.screen_mut().set_size(positive(rows), positive(columns));
        self.master.resize(size((columns, rows))).unwrap();
        self
    }

    /// Reads on until `text` is on the screen.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        while !self.text().contains(text) {
            assert!(self.read(PATIENCE), "`{text}` never came to this screen:\n{}", self.text());
        }
        self
    }

    /// Says whether anything came within `patience`.
    pub fn read(&mut self, patience: Duration) -> bool {
        let Ok(chunk) = self.chunks.recv_timeout(patience) else { return false };
        self.parser.process(&chunk);
        self.output.extend(chunk);
        true
    }

    /// Reads all that is left, and gives the exit status.
    pub fn ends(&mut self) -> u32 {
        while self.read(PATIENCE) {}
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = self.child.kill();
        }
    }
}
