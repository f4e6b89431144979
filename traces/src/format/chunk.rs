//! A chunk on its way from a log to the file: its steps get their times, and are cut to the cycles asked for.

use std::ops::Range;

use super::{Details, Steps};
use crate::{Header, Result, Time};

/// Some steps of one warp, which can be decoded without any others.
#[derive(Default)]
pub struct Chunk {
    pub workgroup: u64,
    pub warp: u32,
    pub steps: Vec<u8>,
    pub details: Vec<u8>,
    /// One for each instruction. Where a launch was cut short, those that never issued have none, and are dropped.
    pub(super) times: Vec<Time>,
    /// When the step before its first ended, or else when the warp started.
    pub(super) start: u64,
}

impl Chunk {
    /// Makes it ready to store, and leaves its steps in `steps`. There may be none in the `window`.
    pub fn complete(&mut self, header: &Header, window: &Range<u64>, steps: &mut Steps) -> Result<()> {
        steps.decode(&self.steps, header)?;
        let (mut times, mut end) = (self.times.iter(), self.start);
        let mut timed = 0;
        for step in &mut steps.list {
            let at_once = Time { start: end, ..Time::default() };
            let Some(&time) = (if step.is_instruction(header) { times.next() } else { Some(&at_once) })
            else {
                break;
            };
            (step.time, end, timed) = (time, time.end(), timed + 1);
        }
        let last_cycle = |time: &Time| time.end() - u64::from(time.issue_cycles > 0);
        let first = steps.list[..timed].partition_point(|step| last_cycle(&step.time) < window.start);
        let kept = first..steps.list[..timed].partition_point(|step| step.time.start < window.end).max(first);
        if !kept.is_empty() && kept.len() < steps.list.len() {
            self.details = Details::decode(&self.details, &steps.list, header)?.encode(
                &steps.list,
                kept.clone(),
                header,
            );
        }
        steps.keep(kept);
        steps.encode(&mut self.steps, header.lanes());
        Ok(())
    }
}
