//! Holds timed runs against what the hardware measured.

use lanesim::Report;

use crate::case::Case;

/// Two variants are a pair to rank only where the hardware separates them by this factor.
const RANKING_MARGIN: f64 = 1.1;
const COUNTER_TOLERANCE: f64 = 0.05;

#[derive(Clone)]
pub struct Score {
    pub name: String,
    family: Option<String>,
    pub measured: u64,
    pub estimated: u64,
    /// For each count of LDS passes or global sectors that is not zero on the hardware, whether it is near.
    counters: Vec<bool>,
}

impl Score {
    pub fn of(case: &Case, report: &Report) -> Option<Score> {
        let (measured, counters) = (case.measured.as_ref()?, report.counters());
        let pairs = [
            (counters.lds.load_passes, measured.lds_load_passes),
            (counters.lds.store_passes, measured.lds_store_passes),
            (counters.global.load_sectors, measured.global_load_sectors),
            (counters.global.store_sectors, measured.global_store_sectors),
        ];
        let is_near = |(own, real): (u64, u64)| own.abs_diff(real) as f64 <= COUNTER_TOLERANCE * real as f64;
        Some(Score {
            name: case.name.clone(),
            family: case.family.clone(),
            measured: measured.cycles,
            estimated: report.cycles()?,
            counters: pairs.into_iter().filter(|&(_, real)| real > 0).map(is_near).collect(),
        })
    }

    /// In percent, and negative where the estimate is too low.
    pub fn error(&self) -> f64 {
        100.0 * (self.estimated as f64 / self.measured as f64 - 1.0)
    }
}

pub fn mean_error(scores: &[Score]) -> f64 {
    scores.iter().map(|score| score.error().abs()).sum::<f64>() / scores.len() as f64
}

/// How many pairs of variants are in the right order, and of how many.
pub fn pairs(scores: &[Score]) -> (usize, usize) {
    let all = scores.iter().flat_map(|fast| scores.iter().map(move |slow| (fast, slow)));
    let variants = all.filter(|(fast, slow)| fast.family.is_some() && fast.family == slow.family);
    let apart = variants.filter(|(fast, slow)| slow.measured as f64 > RANKING_MARGIN * fast.measured as f64);
    tally(apart.map(|(fast, slow)| fast.estimated < slow.estimated))
}

/// How many counters are near the hardware's, and of how many.
pub fn counters(scores: &[Score]) -> (usize, usize) {
    tally(scores.iter().flat_map(|score| score.counters.iter().copied()))
}

fn tally(verdicts: impl Iterator<Item = bool>) -> (usize, usize) {
    verdicts.fold((0, 0), |(right, all), verdict| (right + usize::from(verdict), all + 1))
}
