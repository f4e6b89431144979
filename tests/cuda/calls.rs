use lanesim::{Array, Verdict};

use crate::harness::{check, check_reports, run, with_words};

const FILE: &str = "calls.cu";

#[test]
fn kernels_take_structs_by_value() {
    let (shift, offset, scales, mask) = (3, -300i16, [5u32, 7, 11, 13], 0x0fff_f0ff);
    let words = [&[shift | u32::from(offset as u16) << 16][..], &scales, &[0, 0, mask]].concat();
    for entry in ["struct_by_value", "grid_constant"] {
        check_reports(
            run(FILE, entry, |launch| with_words(launch).arg(2, Array::new(&words))),
            |input, id| {
                let x = input[id];
                x.wrapping_mul(scales[x as usize % 4]).wrapping_add_signed(offset.into()) >> shift & mask
            },
        );
    }
}

#[test]
fn functions_take_and_give_structs() {
    check(FILE, "struct_round_trip", |input, id| {
        let (x, mut halves) = (input[id], [1u16, 2, 3]);
        for at in [x % 3, (x >> 8) % 3] {
            halves[at as usize] = halves[at as usize].wrapping_add_signed((x as i8).into());
        }
        let [a, b, c] = halves.map(u32::from);
        a + 3 * b + 5 * c + x % 1000 * 4
    });
}

#[test]
fn templates_go_by_their_demangled_names() {
    for power in [3, 5] {
        check(FILE, &format!("powers::power<{power}, unsigned int>"), |input, id| {
            input[id].wrapping_pow(power)
        });
    }
}

#[test]
fn recursion_nests() {
    fn ackermann(m: u32, n: u32) -> u32 {
        if m == 0 { n + 1 } else { ackermann(m - 1, if n == 0 { 1 } else { ackermann(m, n - 1) }) }
    }
    check(FILE, "nested_recursion", |input, id| {
        ackermann(input[id] % 3, input[id] / 3 % 5) + 100 * ackermann(1, id as u32 % 7)
    });
}

#[test]
fn each_level_of_a_mutual_recursion_has_its_own_arrays() {
    fn branch(outer: [u32; 4], depth: usize) -> u64 {
        let own = std::array::from_fn(|k| outer[(k + depth) % 4].wrapping_mul(3).wrapping_add(k as u32));
        let below = descend(own, depth);
        below.wrapping_mul(7).wrapping_add(own[below as usize % 4].into())
    }
    fn descend(outer: [u32; 4], depth: usize) -> u64 {
        match depth {
            0 => outer[0].into(),
            _ if outer[1] & 1 == 1 => branch(outer, depth - 1) ^ branch(outer, depth / 2),
            _ => branch(outer, depth - 1),
        }
    }
    check(FILE, "mutual_recursion", |input, id| {
        let x = input[id];
        (descend([x, x >> 8, x >> 16, x >> 24], x as usize % 6) >> 4) as u32
    });
}

#[test]
fn a_stack_overflow_names_the_stack() {
    for (how, report) in run(FILE, "stack_overflow", with_words) {
        let text = report.to_string();
        assert!(report.verdict() != Verdict::Clean && text.contains("recursion_stack"), "{how}:\n{text}");
    }
}

#[test]
fn a_table_of_function_pointers_dispatches() {
    check(FILE, "function_pointers", |input, id| {
        (0..3).fold(input[id], |x, k| {
            [x.wrapping_mul(2), x.wrapping_mul(x), !x][(input[id] >> (4 * k)) as usize % 3]
        })
    });
}

#[test]
fn virtual_calls_may_recurse() {
    let node = |which: u32, x: u32| [7, x, x.wrapping_add(1).wrapping_mul(7)][which as usize % 3];
    check(FILE, "virtual_calls", |input, id| {
        let x = input[id];
        node(x, x).wrapping_mul(node(x / 3, x.wrapping_add(1)))
    });
}

#[test]
fn a_failed_assertion_names_its_line() {
    let line = include_str!("calls.cu").lines().position(|line| line.contains("assert(")).unwrap() + 1;
    for (how, report) in run(FILE, "failed_assertion", with_words) {
        let text = report.to_string();
        assert!(
            report.verdict() != Verdict::Clean && text.contains(&format!("calls.cu:{line}")),
            "{how}:\n{text}"
        );
    }
}
