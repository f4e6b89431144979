use crate::harness::{BLOCK, THREADS, check, group, sum};

const FILE: &str = "control.cu";

#[test]
fn a_big_switch_falls_through() {
    check(FILE, "big_switch", |input, id| {
        let mut x = input[id];
        for case in x % 29..24 {
            x = x.wrapping_mul(2 * case + 3).wrapping_add(x >> case);
            if case % 3 != 0 {
                return x;
            }
        }
        !x
    });
}

#[test]
fn a_local_array_sorts() {
    check(FILE, "local_sort", |input, id| {
        let mut keys: Vec<u16> = (0..12).map(|k| input[(id + k) % THREADS] as u16).collect();
        keys.sort_unstable();
        keys[id % 12].into()
    });
}

#[test]
fn generic_pointers_reach_every_space() {
    check(FILE, "address_spaces", |input, id| {
        let (x, bit) = (input[id], |at: u32| (input[id] >> at & 1) as usize);
        let space = x as usize % 3;
        let fetched =
            [[3, 7][bit(8)], input[id ^ 37], x.wrapping_add(1)][space].wrapping_mul(8) + (1 << space);
        fetched.wrapping_mul([[-3, 5, 0], [7, -11, 13i32]][bit(9)][space] as u32)
    });
}

#[test]
fn barriers_do_not_wait_for_threads_that_returned() {
    check(FILE, "early_returns", |input, id| {
        let (block, thread) = (&input[group(id, BLOCK)][..80], id % BLOCK);
        let odd = block.iter().map(|x| x & 1).sum();
        if thread >= 80 || thread % 4 == 3 { 0 } else { block[79 - thread].wrapping_add(odd) }
    });
}

#[test]
fn named_barriers_pace_a_producer() {
    check(FILE, "named_barriers", |input, id| {
        let sent = input[id ^ (BLOCK - 1)];
        if id % BLOCK < 64 { 0 } else { sum(&[sent, sent >> 1, sent >> 2]) }
    });
}

#[test]
fn lanes_of_one_warp_take_turns_at_a_lock() {
    check(FILE, "spin_lock", |input, id| sum(&input[group(id, BLOCK)]));
}
