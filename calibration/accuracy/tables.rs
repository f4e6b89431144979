//! The scores as Markdown tables, which are aligned so that a terminal can show them too.

use crate::Group;
use crate::score::{Score, counters, mean_error, pairs};

pub const SUMMARY_HEADING: &str = "| group ";

pub fn summary(groups: &[Group]) -> String {
    let share = |(right, all)| if all == 0 { String::new() } else { format!("{right} of {all}") };
    let row = |Group { name, given, estimated }: &Group| {
        let worst = given.iter().map(|score| score.error().abs()).fold(0.0, f64::max);
        [
            format!("`{name}`"),
            given.len().to_string(),
            format!("{:.1}%", mean_error(given)),
            format!("{worst:.0}%"),
            format!("{:.1}%", mean_error(estimated)),
            share(pairs(given)),
            share(counters(given)),
        ]
    };
    table(["group", "cases", "mean", "worst", "unaided", "pairs", "counters"], groups.iter().map(row))
}

pub fn cases(groups: &[Group]) -> String {
    let row = |(given, estimated): (&Score, &Score)| {
        let [error, unaided] = [given, estimated].map(|score| format!("{:+.1}%", score.error()));
        [given.name.clone(), given.measured.to_string(), given.estimated.to_string(), error, unaided]
    };
    let section = |group: &Group| {
        let rows = group.given.iter().zip(&group.estimated).map(row);
        format!("## {}\n\n{}", group.name, table(["case", "hardware", "lanesim", "error", "unaided"], rows))
    };
    groups.iter().map(section).collect::<Vec<_>>().join("\n")
}

/// The first column is aligned to the left, and the others to the right.
fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut rows: Vec<[String; N]> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).fold(3, usize::max));
    rows.insert(
        1,
        std::array::from_fn(|column| "-".repeat(widths[column] - 1) + if column == 0 { "-" } else { ":" }),
    );
    let line = |row: &[String; N]| {
        let rest: String =
            row.iter().zip(widths).skip(1).map(|(cell, width)| format!(" {cell:>width$} |")).collect();
        format!("| {:1$} |{rest}\n", row[0], widths[0])
    };
    rows.iter().map(line).collect()
}
