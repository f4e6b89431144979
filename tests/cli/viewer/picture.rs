//! Draws the README's picture from the viewer's real screen.

use std::fmt::Write;
use std::time::Duration;

use vt100::{Cell, Color, Screen};

use super::terminal::Terminal;
use crate::folder::Folder;

const SIZE: (u16, u16) = (120, 40);
/// Of one character, in pixels.
const CELL: (usize, usize) = (8, 17);
const MARGIN: usize = 12;
const PAPER: &str = "#15181e";
const INK: &str = "#d7dae0";
const PALETTE: [&str; 8] = [PAPER, "#f07178", "#98d27b", "#e5c07b", "#61afef", "#c792ea", "#56d4dd", INK];

#[test]
#[ignore = "it rewrites docs/viewer.svg"]
fn draw() {
    let line = "view viewed.lane --entry sum --target vega64 --grid 6 --arg input=u32[384]:iota --arg total=u32[1] --trace-workgroups all";
    let folder = Folder::new();
    let mut terminal = Terminal::start(&folder, line, SIZE, &[]);
    terminal.sees("q quit").press("xxx").sees("4 lanes below");
    while terminal.read(Duration::from_secs(1)) {}
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/viewer.svg"), svg(terminal.parser.screen()))
        .unwrap();
}

fn svg(screen: &Screen) -> String {
    let (width, height) =
        (usize::from(SIZE.0) * CELL.0 + 2 * MARGIN, usize::from(SIZE.1) * CELL.1 + 2 * MARGIN);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-size=\"13.3\" \
         font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\">\n\
         <rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{PAPER}\"/>\n"
    );
    for row in 0..SIZE.1 {
        let cells: Vec<(usize, &Cell)> =
            (0..SIZE.0).filter_map(|column| Some((column.into(), screen.cell(row, column)?))).collect();
        let look = |cell: &Cell| (cell.fgcolor(), cell.bold(), cell.dim(), cell.inverse());
        for run in cells.chunk_by(|(_, a), (_, b)| look(a) == look(b)) {
            draw_run(&mut svg, MARGIN + usize::from(row) * CELL.1, run).unwrap();
        }
    }
    svg + "</svg>\n"
}

/// Each character is placed on its own, so that the columns line up in any font.
fn draw_run(svg: &mut String, top: usize, run: &[(usize, &Cell)]) -> std::fmt::Result {
    let (left, cell) = (|column: usize| MARGIN + column * CELL.0, run[0].1);
    let mut colour =
        if let Color::Idx(index) = cell.fgcolor() { PALETTE[usize::from(index % 8)] } else { INK };
    if cell.inverse() {
        let (x, width) = (left(run[0].0), run.len() * CELL.0);
        writeln!(
            svg,
            "<rect x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{}\" fill=\"{colour}\"/>",
            CELL.1
        )?;
        colour = PAPER;
    }
    let inked = || run.iter().filter(|(_, cell)| !cell.contents().trim().is_empty());
    let places = Vec::from_iter(inked().map(|&(column, _)| left(column).to_string())).join(" ");
    let text = String::from_iter(inked().map(|(_, cell)| cell.contents()))
        .replace('&', "&amp;")
        .replace('<', "&lt;");
    let weight = if cell.bold() { " font-weight=\"bold\"" } else { "" };
    let opacity = if cell.dim() && !cell.inverse() { " opacity=\".55\"" } else { "" };
    if text.is_empty() {
        return Ok(());
    }
    writeln!(svg, "<text x=\"{places}\" y=\"{}\" fill=\"{colour}\"{weight}{opacity}>{text}</text>", top + 13)
}
