use crate::harness::{BLOCK, check, group, sum};

const FILE: &str = "blocks.cu";

#[test]
fn cub_scans() {
    check(FILE, "block_scan", |input, id| sum(&input[group(id, BLOCK).start..id]));
}

#[test]
fn cub_reduces() {
    check(FILE, "block_reduce", |input, id| {
        let total: u64 = input[group(id, BLOCK)].iter().copied().map(u64::from).sum();
        if id % BLOCK == 0 { (total >> 16) as u32 } else { 0 }
    });
}

#[test]
fn cub_sorts() {
    check(FILE, "block_sort", |input, id| {
        let mut keys = input[group(id, BLOCK)].to_vec();
        keys.sort_unstable();
        keys[id % BLOCK]
    });
}
