//! The steps of one warp, on their way into a chunk.

use super::bytes::put_lanes;
use super::steps::{Last, put_step};
use super::{column, details};
use crate::{Access, Lanes, Source, Step, Waiters, first_lanes};

/// Some steps of one warp, which can be decoded without any others.
#[derive(Default)]
pub struct Chunk {
    pub workgroup: u64,
    pub warp: u32,
    pub steps: Vec<u8>,
    pub details: Vec<u8>,
}

/// Takes each step as its accesses or its route, then its results, and last the [`Step`] itself.
pub struct Log {
    chunk: Chunk,
    width: usize,
    count: u32,
    last: Last,
    waiters: Vec<Waiters>,
    waiters_changed: bool,
}

impl Log {
    pub fn new(width: usize) -> Self {
        Self {
            chunk: Chunk::default(),
            width,
            count: 0,
            last: Last::default(),
            waiters: Vec::new(),
            waiters_changed: false,
        }
    }

    /// Makes it the log of a new warp. What it held must have been flushed.
    pub fn restart(&mut self, workgroup: u64, warp: u32) {
        (self.chunk.workgroup, self.chunk.warp, self.waiters_changed) = (workgroup, warp, false);
        self.waiters.clear();
    }

    /// Whether the next step starts a chunk, so that [`Self::begin`] must come first.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.chunk.details.is_empty()
    }

    /// Starts a chunk. Unless the warp has yet to run, [`Self::register`] must follow for every slot.
    pub fn begin(&mut self, has_run: bool) {
        self.chunk.details.push(has_run.into());
    }

    pub fn register(&mut self, words: &[u32], undefined: Lanes) {
        self.result(first_lanes(self.width), words, Some(undefined));
    }

    /// Says who waits where, from the next step on.
    #[inline]
    pub fn waiters(&mut self, waiters: impl Iterator<Item = Waiters> + Clone) {
        if !self.waiters.iter().copied().eq(waiters.clone()) {
            self.waiters.clear();
            self.waiters.extend(waiters);
            self.waiters_changed = true;
        }
    }

    pub fn access(&mut self, access: &Access) {
        details::put_access(&mut self.chunk.details, access, self.width);
    }

    /// Every load, store and atomic ends with this, even if it touched nothing.
    pub fn end_accesses(&mut self) {
        details::end_accesses(&mut self.chunk.details);
    }

    /// For every exchange that writes some lane.
    #[inline]
    pub fn route(&mut self, route: &[Source]) {
        details::put_route(&mut self.chunk.details, route);
    }

    /// One slot of the results of a step that writes some `lanes`. A lone word stands for all of them.
    #[inline]
    pub fn result(&mut self, lanes: Lanes, words: &[u32], undefined: Option<Lanes>) {
        column::put(&mut self.chunk.details, lanes, words);
        if let Some(undefined) = undefined {
            put_lanes(&mut self.chunk.details, undefined, self.width);
        }
    }

    /// It may not start before the one before it has ended.
    #[inline]
    pub fn step(&mut self, step: &Step) {
        let waiters = std::mem::take(&mut self.waiters_changed).then_some(&self.waiters[..]);
        put_step(&mut self.chunk.steps, &mut self.last, step, waiters, self.width);
        self.count += 1;
    }

    /// The steps and the bytes in the chunk so far.
    #[inline]
    pub(crate) fn size(&self) -> (u32, usize) {
        (self.count, self.chunk.details.len())
    }

    /// Ends the chunk. The next one takes over the allocations of `spare`.
    pub(crate) fn take(&mut self, mut spare: Chunk) -> Chunk {
        (spare.workgroup, spare.warp) = (self.chunk.workgroup, self.chunk.warp);
        spare.steps.clear();
        spare.details.clear();
        (self.count, self.last, self.waiters_changed) = (0, Last::default(), !self.waiters.is_empty());
        std::mem::replace(&mut self.chunk, spare)
    }
}
