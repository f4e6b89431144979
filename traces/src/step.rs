//! What a trace says of one operation of one warp.

use bitflags::bitflags;

use crate::{Lanes, Memory, Pc};

/// What a warp does in a cycle, as an index into the header's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Activity(pub u8);

impl Activity {
    pub const ISSUE: Activity = Activity(0);
    /// It is ready, but the scheduler or the pipe is busy.
    pub const QUEUE: Activity = Activity(1);
    pub(crate) const FIXED: usize = 2;
    pub const MOST: usize = 16;
}

/// A step without its values. The warp stalls from `start`, then queues, and then issues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub pc: Pc,
    /// The lanes that came to the operation.
    pub reached: Lanes,
    /// The lanes that it ran in: fewer under a guard, and more in whole-wave mode.
    pub ran: Lanes,
    pub time: Time,
    pub flags: Flags,
    pub lds: Traffic,
    pub global: Traffic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Time {
    pub start: u64,
    pub stall: Stall,
    pub queue_cycles: u32,
    pub issue_cycles: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stall {
    pub cycles: u32,
    pub activity: Activity,
    /// The operation that it waited for.
    pub cause: Pc,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Flags: u8 {
        /// The warp's lanes parted here.
        const DIVERGED = 1;
        const FINDING = 1 << 1;
        /// Its lanes wait here for others, and get their results in a later step.
        const BLOCKED = 1 << 2;
        /// That later step. It is not another instruction.
        const RESUMED = 1 << 3;
        /// Its results come with the lanes in which they are undefined.
        const UNDEFINED = 1 << 4;
    }
}

/// What the report counts of an access. That leaves out atomics, constants and private memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    /// Passes through the banks, or sectors.
    pub units: u32,
    pub conflicts: u32,
    pub bytes: u32,
}

/// Lanes that are not running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiters {
    pub lanes: Lanes,
    pub pc: Pc,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// They are ready, but another side of a branch has the warp.
    Turn,
    Join,
    Barrier,
    /// For the other lanes that their member mask names.
    Members,
}

/// What one lane is sent in an exchange.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// That lane's entry of that operand.
    Lane {
        lane: u8,
        operand: u8,
    },
    Zero,
    /// Nothing, so it keeps its old value.
    Kept,
    Undefined,
}

/// The part of a load, store or atomic that went to one memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    pub memory: Memory,
    /// Its rank among its workgroup's accesses.
    pub order: u64,
    /// For each lane.
    pub bytes: u32,
    /// The size of the machine accesses that it is made of.
    pub piece_bytes: u32,
    pub lanes: Lanes,
    /// For each lane, the byte of `memory` at which it starts.
    pub offsets: Vec<u32>,
    /// In shared memory, the lanes that the banks serve together.
    pub phases: Vec<Lanes>,
}

impl Time {
    /// The cycle of the issue.
    #[inline]
    pub fn cycle(&self) -> u64 {
        self.start + u64::from(self.stall.cycles) + u64::from(self.queue_cycles)
    }

    #[inline]
    pub fn end(&self) -> u64 {
        self.cycle() + u64::from(self.issue_cycles)
    }

    /// Each stretch that is not empty, with its first cycle and the one after its last.
    #[inline]
    pub fn stretches(&self) -> impl Iterator<Item = (Activity, u64, u64)> + use<> {
        let (ready, cycle) = (self.start + u64::from(self.stall.cycles), self.cycle());
        [
            (self.stall.activity, self.start, ready),
            (Activity::QUEUE, ready, cycle),
            (Activity::ISSUE, cycle, self.end()),
        ]
        .into_iter()
        .filter(|(_, from, to)| from < to)
    }
}

impl Step {
    /// The lanes whose results it holds.
    #[inline]
    pub fn written(&self) -> Lanes {
        if self.flags.contains(Flags::BLOCKED) { 0 } else { self.ran }
    }

    /// Whether it issues, and so has a time of its own.
    #[inline]
    pub fn is_instruction(&self, header: &crate::Header) -> bool {
        !header.op(self.pc).free && !self.flags.contains(Flags::RESUMED)
    }
}
