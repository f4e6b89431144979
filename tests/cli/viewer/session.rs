//! The real command in a pseudo-terminal.

use std::process::Command;

use vt100::{Color, MouseProtocolMode};

use super::terminal::Terminal;
use super::{RACE, SUM};
use crate::folder::Folder;

const SMALL: (u16, u16) = (80, 24);

fn is_coloured(terminal: &Terminal) -> bool {
    let (screen, (columns, rows)) = (terminal.parser.screen(), SMALL);
    let mut cells = (0..rows).flat_map(|row| (0..columns).filter_map(move |column| screen.cell(row, column)));
    cells.any(|cell| (cell.fgcolor(), cell.bgcolor()) != (Color::Default, Color::Default))
}

/// Whether the terminal echoes and takes whole lines, as a shell leaves it.
fn is_cooked(terminal: &Terminal) -> bool {
    format!("{:?}", terminal.master.get_termios().unwrap().local_flags).contains("ICANON")
}

#[track_caller]
fn assert_restored(terminal: &mut Terminal) {
    assert_eq!(terminal.ends(), 0);
    assert_plain(terminal);
}

fn assert_plain(terminal: &mut Terminal) {
    let screen = terminal.parser.screen();
    assert!(!screen.alternate_screen() && !screen.hide_cursor() && is_cooked(terminal));
    assert_eq!(screen.mouse_protocol_mode(), MouseProtocolMode::None);
}

#[test]
fn a_reduction_is_followed_with_keys_and_the_mouse_at_two_sizes() {
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder, &format!("view {SUM}"), SMALL, &[]);
    terminal.sees("sum on vega64, 64 lanes").sees("q quit");
    assert!(terminal.parser.screen().alternate_screen() && is_coloured(&terminal) && !is_cooked(&terminal));
    terminal.press("x").sees("the one 1 lane below it in its row of 16");
    terminal.press("xxxxx").sees("= 2016").sees("lanes 0-63");
    terminal.press("\x1b[D").sees("lane 62");
    terminal.press("?").sees("where the value came from").press("q").sees("[1 lanes]");

    let (row, line) = terminal
        .text()
        .lines()
        .enumerate()
        .find(|(_, line)| line.contains("4 timeline"))
        .map(|(row, line)| (row, line.to_owned()))
        .unwrap();
    let column = line[..line.find("4 timeline").unwrap()].chars().count();
    terminal.press(&format!("\x1b[<0;{};{}M", column + 1, row + 1)).sees("[4 timeline]");
    terminal.resize((160, 48)).sees("[2 route]").sees("4 timeline").press("loz").sees("in global memory");
    assert_restored(terminal.press("q"));
}

#[test]
fn an_interrupt_or_a_signal_restores_the_terminal() {
    let folder = Folder::new();
    for signal in [None, Some("-TERM"), Some("-HUP"), Some("-INT")] {
        let mut terminal = Terminal::start(&folder, &format!("view {SUM}"), SMALL, &[]);
        let id = terminal.sees("q quit").child.process_id().unwrap();
        match signal {
            Some(signal) => assert!(
                Command::new("sh").args(["-c", &format!("kill {signal} {id}")]).status().unwrap().success()
            ),
            None => _ = terminal.press("\x03"),
        }
        terminal.ends();
        assert_plain(&mut terminal);
    }
}

#[test]
fn a_trace_opens_without_its_kernel_at_its_finding_and_without_colour() {
    let folder = Folder::new();
    assert_eq!(folder.run(&format!("check {RACE} --trace race.trace")).status, 1);
    std::fs::remove_file(folder.path("viewed.lane")).unwrap();
    let mut terminal = Terminal::start(&folder, "view race.trace", SMALL, &[("NO_COLOR", "1")]);
    terminal.sees("data-race").sees("slots[local_index]").sees("q quit");
    assert!(!is_coloured(&terminal));
    assert_restored(terminal.press("q"));
}

#[test]
fn a_kernel_cannot_send_escape_codes() {
    let folder = Folder::new();
    folder.write(
        "evil.lane",
        "kernel k(out: global u32[]) block(4) { // \x1b]0;owned\x07\u{9b}2J\u{202e}!\n out[lane] = 1 }",
    );
    let mut terminal = Terminal::start(&folder, "view evil.lane --arg out=u32[4]", (160, 48), &[]);
    terminal.sees("]0;owned").press("q").ends();
    assert!(!String::from_utf8_lossy(&terminal.output).contains(['\x07', '\u{9b}', '\u{202e}']));
}
