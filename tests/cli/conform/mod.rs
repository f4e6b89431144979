//! `lanesim conform`.

mod export;
mod implementations;
mod targets;

use serde_json::Value;

/// The rows of a report's matrix that have a failure.
fn failing_rows(report: &Value) -> Vec<&str> {
    report["failures"].as_array().unwrap().iter().map(|failure| failure["row"].as_str().unwrap()).collect()
}

/// One row of a vector's numbers, with `None` for an undefined one.
fn numbers(row: &Value) -> Vec<Option<u64>> {
    let number = |value: &Value| Some(u64::from_str_radix(&value.as_str()?[2..], 16).unwrap());
    row.as_array().unwrap().iter().map(number).collect()
}
