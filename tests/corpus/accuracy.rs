//! The estimates stay as near the H100 as `docs/accuracy.md` says, and keep its surprises.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};

use crate::Entry;
use crate::score::{Score, counters, mean_error, pairs};

const PAGE: &str = include_str!("../../docs/accuracy.md");
const GROUPS: [&str; 5] = ["micro", "mechanism", "app", "unseen", "reserve"];
/// In percentage points: room for a change that only moves the schedule's luck.
const SLACK: f64 = 0.3;

/// Each is the faster case, the slower one, and the least factor between them, here and on the hardware.
const SURPRISES: [(&str, &str, f64); 3] = [
    ("cluster_reduce_lds_gather", "cluster_reduce_shuffle", 1.1),
    ("cluster_reduce_shuffle", "cluster_reduce_redux", 2.5),
    ("strided_reduce_shuffle", "strided_reduce_lds", 1.05),
];

pub fn trials(entries: &[Arc<Entry>]) -> Vec<Trial> {
    let those = |wanted: &dyn Fn(&Entry) -> bool| {
        Vec::from_iter(entries.iter().filter(|entry| wanted(entry)).cloned())
    };
    let groups = GROUPS.map(|group| {
        let entries = those(&|entry| entry.case.group == group);
        Trial::test(format!("h100::accuracy::{group}"), move || is_no_worse(group, &scores(&entries)?))
    });
    let surprises = SURPRISES.map(|(fast, slow, factor)| {
        let entries = [fast, slow].map(|name| those(&|entry| entry.case.name == name)).concat();
        Trial::test(format!("h100::surprise::{fast}_beats_{slow}"), move || {
            let [fast, slow] = &scores(&entries)?[..] else { return Err("a case is missing".into()) };
            let ratios =
                [slow.measured as f64 / fast.measured as f64, slow.estimated as f64 / fast.estimated as f64];
            let holds = ratios.iter().all(|&ratio| ratio >= factor);
            holds
                .then_some(())
                .ok_or_else(|| format!("the hardware's factor and the estimate's: {ratios:.2?}").into())
        })
    });
    groups.into_iter().chain(surprises).collect()
}

fn scores(entries: &[Arc<Entry>]) -> Result<Vec<Score>, Failed> {
    entries.iter().filter_map(|entry| entry.score().transpose()).collect()
}

/// Holds a group against its row of the page's summary.
fn is_no_worse(group: &str, scores: &[Score]) -> Result<(), Failed> {
    let row = PAGE
        .lines()
        .find(|row| row.starts_with(&format!("| `{group}` ")))
        .ok_or("the page has no such row")?;
    let number = |cell: &str| cell.trim().split([' ', '%']).next()?.parse::<f64>().ok();
    let cells: Vec<f64> = row.split('|').skip(2).map(|cell| number(cell).unwrap_or(0.0)).collect();
    let [count, mean, _, _, ranked, near, ..] = cells[..] else { return Err("the row is short".into()) };
    let worst = scores
        .iter()
        .max_by(|a, b| a.error().abs().total_cmp(&b.error().abs()))
        .map_or("", |score| &score.name);
    let found = (scores.len(), mean_error(scores), pairs(scores).0, counters(scores).0);
    match found.0 as f64 == count
        && found.1 <= mean + SLACK
        && found.2 as f64 >= ranked
        && found.3 as f64 >= near
    {
        true => Ok(()),
        false => {
            Err(format!("the cases, mean error, pairs and counters are {found:.1?}, with {worst} worst. The page has\n{row}")
                .into())
        }
    }
}
