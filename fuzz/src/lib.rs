//! Internal to lanesim, for tests only: feeds damaged input to each parser, and uses what it accepts.
//!
//! `cargo test` tries a few hundred seeded mutations of each [`Subject`]. `fuzz/run` lets libFuzzer
//! steer the same code for as long as it is told.

mod kernels;
mod mutations;
mod seeds;
mod traces;
mod values;

use std::backtrace::Backtrace;
use std::path::Path;

use lanesim_oracle::Rng;
use strum::{Display, EnumString, VariantArray};

#[derive(Clone, Copy, Debug, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    /// As people write it, and as `inspect --ir` prints it.
    Lane,
    Ptx,
    Spirv,
    Trace,
    /// The values of flags, and the files that buffers come from.
    Value,
}

impl Subject {
    /// Whether `input` was accepted, and used to the end. A fault in lanesim is a panic.
    pub fn feed(self, input: &[u8]) -> bool {
        match self {
            Subject::Lane => kernels::feed("fuzz.lane", input),
            Subject::Ptx => kernels::feed("fuzz.ptx", input),
            Subject::Spirv => kernels::feed("fuzz.spv", input),
            Subject::Trace => traces::feed(input),
            Subject::Value => values::feed(input),
        }
    }
}

pub struct Fuzzer {
    pub subject: Subject,
    seeds: Vec<Vec<u8>>,
}

impl Fuzzer {
    pub fn new(subject: Subject) -> Self {
        Self { subject, seeds: seeds::of(subject) }
    }

    pub fn named(name: &str) -> Self {
        Self::new(name.parse().unwrap_or_else(|_| panic!("`{name}` is not one of {:?}", Subject::VARIANTS)))
    }

    pub fn save_seeds(&self, folder: &Path) {
        std::fs::create_dir_all(folder).unwrap();
        for seed in &self.seeds {
            std::fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(seed))), seed).unwrap();
        }
    }

    /// Feeds `input`, and if that panics, saves it in `folder` under the name of the line that did.
    pub fn feed_or_save(&self, input: &[u8], folder: &Path) {
        let (kept, folder) = (input.to_vec(), folder.to_owned());
        std::panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(|place| place.to_string().replace('/', "-")).unwrap_or_default();
            let path = folder.join(place.trim_start_matches('-'));
            if !path.exists() {
                eprintln!("{panic}\n{}", Backtrace::force_capture());
                _ = std::fs::write(path, &kept);
            }
        }));
        _ = std::panic::catch_unwind(|| self.subject.feed(input));
    }

    /// Changes the first `size` bytes of `input` and gives their new size, or leaves the turn to libFuzzer.
    pub fn mutate_in_place(
        &self,
        input: &mut [u8],
        (size, most): (usize, usize),
        seed: u32,
    ) -> Option<usize> {
        let rng = &mut Rng(seed.into());
        let changed = rng.percent(70).then(|| self.mutate(&input[..size], rng))?;
        input[..most].get_mut(..changed.len())?.copy_from_slice(&changed);
        Some(changed.len())
    }

    fn mutate(&self, input: &[u8], rng: &mut Rng) -> Vec<u8> {
        let donor = self.any_seed(rng);
        match self.subject {
            Subject::Spirv => mutations::of_words(input, donor, rng),
            Subject::Trace => mutations::of_bytes(input, rng),
            Subject::Value if !input.is_ascii() && rng.percent(50) => mutations::of_bytes(input, rng),
            _ => mutations::of_text(input, donor, rng),
        }
    }

    fn any_seed(&self, rng: &mut Rng) -> &[u8] {
        &self.seeds[rng.below(self.seeds.len() as u32) as usize]
    }
}

/// Choices that follow from the input alone, so that a saved input fails again.
fn choices(input: &[u8]) -> Rng {
    Rng(crc32fast::hash(input).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUNDS: u64 = 150;

    /// Some mutations must get through and some must not, or the fuzzer has lost its grip.
    #[test]
    fn seeded_mutations_are_refused_or_used_but_never_a_panic() {
        for &subject in Subject::VARIANTS {
            let fuzzer = Fuzzer::new(subject);
            let is_accepted = |&round: &u64| {
                let rng = &mut Rng(round);
                subject.feed(&fuzzer.mutate(fuzzer.any_seed(rng), rng))
            };
            let accepted = (0..ROUNDS).filter(is_accepted).count() as u64;
            println!("{subject}: {accepted} of {ROUNDS} accepted, from {} seeds", fuzzer.seeds.len());
            assert!((ROUNDS / 20..ROUNDS).contains(&accepted));
        }
    }
}
