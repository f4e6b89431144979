//! The exported vectors, against definitions that are written out here.

use std::fs;

use serde_json::Value;

use super::numbers;
use crate::folder::Folder;

/// Holds each lane of each vector to `expect`, which gets the lane, its operand, and the active lanes' values.
fn assert_vectors(operation: &str, expect: impl Fn(usize, u64, &[Option<u64>]) -> Option<u64>) {
    let folder = Folder::new();
    let command = format!("conform --lanes 6 --deep --only {operation} --export");
    assert_eq!(folder.run(&format!("{command} out.json")).status, 0);
    let text = fs::read_to_string(folder.path("out.json")).unwrap();
    assert!(text == folder.run(&command).stdout);
    let file: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(file["format"], 1);

    let is_wanted = |vector: &&Value| vector["operation"] == operation && vector["type"] == "u32";
    let vectors = Vec::from_iter(file["vectors"].as_array().unwrap().iter().filter(is_wanted));
    assert!(
        vectors.iter().any(|vector| vector["lanes"] != 6)
            && vectors.iter().any(|vector| vector["active"] == "0x2a")
    );
    for vector in vectors {
        let active = u64::from_str_radix(&vector["active"].as_str().unwrap()[2..], 16).unwrap();
        let mut values = numbers(&vector["inputs"]["value"][0]);
        values
            .iter_mut()
            .zip(0..)
            .for_each(|(value, lane)| *value = value.filter(|_| active >> lane & 1 != 0));
        let of_lane = |lane: usize| {
            values[lane].and(expect(lane, vector["operand"]["values"][lane].as_u64().unwrap_or(0), &values))
        };
        assert_eq!(
            numbers(&vector["expected"][0]),
            Vec::from_iter((0..values.len()).map(of_lane)),
            "{vector}"
        );
    }
}

#[test]
fn a_shuffle_is_undefined_without_an_active_source() {
    assert_vectors("shuffle_down", |lane, delta, values| *values.get(lane + delta as usize)?);
}

#[test]
fn a_scan_skips_inactive_lanes() {
    assert_vectors("exclusive_add", |lane, _, values| {
        Some(values[..lane].iter().flatten().sum::<u64>() % (1 << 32))
    });
}
