//! The LDS of an MI300X.

use crate::harness::{Job, Ran, target};

/// One wave, which loads `words` words at `index` on line 3 and stores them there on line 4.
fn access(words: u32, index: &str) -> Ran {
    let source = format!(
        "kernel k() {{
            shared tile: u32[4096]
            let values: u32[{words}] = load(tile, {index})
            store(tile, {index}, values)
        }}"
    );
    Job::new(&source).on(target("mi300x", 64, &[])).size(1, 64).run()
}

#[test]
fn strided_loads_have_the_conflicts_that_its_counter_gave() {
    for (words, published) in
        [(1, &[0, 2, 6, 14, 30, 62][..]), (2, &[0, 4, 12, 28, 60]), (4, &[0, 8, 24, 56])]
    {
        let conflicts =
            |doublings| access(words, &format!("lane * {}", words << doublings)).line(3).lds_load_conflicts;
        assert_eq!(Vec::from_iter((0..published.len()).map(conflicts)), published, "{words} words");
    }
}

#[test]
fn a_128_bit_load_pairs_lanes_0_to_3_with_20_to_23_and_a_store_does_not() {
    let conflicts = |index| {
        let ran = access(4, index);
        (ran.line(3).lds_load_conflicts, ran.line(4).lds_store_conflicts)
    };
    // Bit 4 of a word's index picks one half of the banks.
    assert_eq!(conflicts("(lane & 3) * 4 + (lane & 16) + (lane >> 2) * 32"), (0, 8));
    assert_eq!(conflicts("(lane & 3) * 4 + ((lane * 4 ^ lane) & 16) + (lane >> 2) * 32"), (8, 0));
}

#[test]
fn stores_take_the_time_of_the_port() {
    // AMD gives 8, 12 and 20 cycles at the port of a pair of SIMDs, and a CU has two pairs.
    for (words, at_port) in [(1, 8), (2, 12), (4, 20)] {
        let cycles = |stores: u64| {
            let source = format!(
                "kernel k() {{
                    shared tile: u32[4096]
                    let at = local_id.x * {words}
                    let values: u32[{words}] = load(tile, at)
                    {}
                }}",
                "store(tile, at, values)\n".repeat(stores as usize)
            );
            Job::new(&source).on(target("mi300x", 64, &[])).lowered().size(1, 1024).timed().run().cycles()
        };
        let each = (cycles(40) - cycles(20)) as f64 / (20.0 * 16.0);
        assert!((2.0 * each - f64::from(at_port)).abs() < 0.2, "{words} words take {each} cycles");
    }
}
