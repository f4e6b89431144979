//! libFuzzer, on the subject that `LANESIM_FUZZ` names. It writes the seeds into `./corpus`, and panics into `./faults`.
#![no_main]

use std::sync::LazyLock;

use lanesim_fuzz::Fuzzer;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static FUZZER: LazyLock<Fuzzer> = LazyLock::new(|| Fuzzer::named(&std::env::var("LANESIM_FUZZ").unwrap()));

fuzz_target!(init: FUZZER.save_seeds("corpus".as_ref()), |input: &[u8]| FUZZER.feed_or_save(input, "faults".as_ref()));

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    FUZZER.mutate_in_place(input, (size, most), seed).unwrap_or_else(|| fuzzer_mutate(input, size, most))
});
