use crate::harness::{check, group, sum};

const FILE: &str = "groups.cu";

#[test]
fn tiles_reduce_and_scan() {
    check(FILE, "tiles", |input, id| sum(&input[group(id, 64)]) ^ sum(&input[group(id, 8).start..=id]));
}

#[test]
fn labelled_partitions_scan_apart() {
    check(FILE, "partitions", |input, id| {
        let alike: Vec<usize> = group(id, 32).filter(|&other| input[other] % 3 == input[id] % 3).collect();
        let before = alike.iter().filter(|&&other| other < id);
        before.fold(alike.len() as u32, |total, &other| total.wrapping_add(input[other]))
    });
}

#[test]
fn a_grid_synchronises() {
    check(FILE, "grid_sync", |input, _| *input.iter().max().unwrap());
}
