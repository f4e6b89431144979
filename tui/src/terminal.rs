//! Takes over the terminal, and gives it back however the viewer ends.

use std::io::{self, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{self, DisableMouseCapture, EnableMouseCapture};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, execute};

use crate::Viewer;

/// How long a signal may go unnoticed.
const TICK: Duration = Duration::from_millis(100);
/// A held key is never more than this many steps ahead of the screen.
const EVENTS_PER_FRAME: usize = 16;

/// Runs the viewer until it quits or the process is told to stop.
pub fn show(mut viewer: Viewer) -> io::Result<()> {
    let stopped = watch_signals()?;
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        restore();
        report_panic(panic);
    }));
    let ended = run(&mut viewer, &stopped);
    restore();
    ended
}

fn watch_signals() -> io::Result<Arc<AtomicBool>> {
    let stopped = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGHUP, stopped.clone())?;
    for &signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(signal, stopped.clone())?;
    }
    Ok(stopped)
}

fn run(viewer: &mut Viewer, stopped: &AtomicBool) -> io::Result<()> {
    enable_raw_mode()?;
    execute!(stdout(), EnterAlternateScreen, EnableMouseCapture)?;
    let mut terminal = Terminal::new(CrosstermBackend::new(stdout()))?;
    terminal.draw(|frame| viewer.draw(frame.buffer_mut()))?;
    // Reading has a thread of its own, as it never returns once the terminal has hung up.
    let (sender, events) = sync_channel(EVENTS_PER_FRAME);
    std::thread::Builder::new().spawn(move || while sender.send(event::read()).is_ok() {})?;
    while !viewer.has_quit() && !stopped.load(Ordering::Relaxed) {
        let first = match events.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => continue,
            event => event.map_err(io::Error::other)?,
        };
        for event in [first].into_iter().chain(events.try_iter().take(EVENTS_PER_FRAME)) {
            viewer.handle(&event?);
        }
        terminal.draw(|frame| viewer.draw(frame.buffer_mut()))?;
    }
    Ok(())
}

/// Nothing more can be done for a terminal that refuses.
fn restore() {
    _ = execute!(stdout(), DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    _ = disable_raw_mode();
}
