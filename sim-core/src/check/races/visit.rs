//! Holds one thread's access against the history of each word that it touches.

use lanesim_isa::Scope;
use lanesim_isa::semantics::Shape;
use smallvec::SmallVec;

use super::clock::Tick;
use super::history::{History, Stamp};
use super::order::{Agent, Ordering, SHARED};
use super::{Accessor, Manner};
use crate::exec::Mask;

/// The threads of one access that race with one line, and the first of them.
pub struct Clash {
    pub earlier: Stamp,
    pub agent: Agent,
    pub distance: Scope,
    pub byte: u32,
    pub threads: Mask,
}

/// One thread's access, on its way over the words that it touches.
pub(super) struct Visit<'a> {
    pub accessors: &'a [Accessor],
    pub turns: &'a [(Tick, u64)],
    pub ordering: &'a Ordering,
    pub shape: &'a Shape,
    pub agent: Agent,
    /// The tick at which its workgroup started.
    pub start: Tick,
    pub space: usize,
    pub manner: Manner,
    pub peers: usize,
}

impl Visit<'_> {
    #[inline]
    pub fn stamp(&self, history: &mut History, word: usize, new: Stamp, clashes: &mut SmallVec<[Clash; 1]>) {
        let stamps = history.of(word);
        let overwrites = self.manner.writes && self.manner.scope == Scope::Thread;
        let (mut free, mut peers, mut nearest) = (None, 0, (Scope::Device, 0));
        for (index, old) in stamps.iter_mut().enumerate() {
            let (common, manner) = (old.bytes() & new.bytes(), self.accessors[old.accessor()].manner);
            let (conflicts, alike) = (manner.writes || self.manner.writes, manner == self.manner);
            if common != 0 && (conflicts || alike) {
                let (distance, ordered) = self.relate(*old, new.tick());
                if conflicts && !ordered && !self.is_atomic_with(manner, distance) {
                    self.note(*old, distance, 4 * word as u32 + common.trailing_zeros(), clashes);
                }
                if overwrites || alike && ordered {
                    old.forget(common);
                } else if alike && old.bytes() == new.bytes() {
                    peers += 1;
                    nearest = if distance <= nearest.0 { (distance, index) } else { nearest };
                }
            }
            free = free.or((old.bytes() == 0).then_some(index));
        }
        match (peers >= self.peers).then_some(nearest.1).or(free) {
            Some(index) => stamps[index] = new,
            None => history.push(word, new),
        }
    }

    fn is_atomic_with(&self, other: Manner, distance: Scope) -> bool {
        let in_step =
            other.volatile && self.manner.volatile && self.space == SHARED && distance == Scope::Subgroup;
        distance <= other.scope.min(self.manner.scope) && !in_step
    }

    fn agent_of(&self, stamp: Stamp) -> Agent {
        let turn = self.turns.partition_point(|&(start, _)| start <= stamp.tick()) - 1;
        Agent { workgroup: self.turns[turn].1, thread: stamp.thread() }
    }

    /// The narrowest scope that holds both threads, and whether `old` happens before this access.
    #[inline]
    fn relate(&self, old: Stamp, now: Tick) -> (Scope, bool) {
        let (tick, Agent { workgroup, thread }) = (old.tick(), self.agent);
        let knows = |other| tick < now && self.ordering.knows(thread, self.space, other, tick);
        let this_turn = self.turns.last().is_some_and(|&(start, _)| start <= tick);
        if self.space != SHARED
            && !this_turn
            && (tick < self.start || self.agent_of(old).workgroup != workgroup)
        {
            return (Scope::Device, self.ordering.has_acquired && knows(self.agent_of(old)));
        }
        if old.thread() == thread || tick < self.ordering.floor[self.space] {
            return (Scope::Thread, true);
        }
        let together = old.thread() as u32 / self.shape.lanes == thread as u32 / self.shape.lanes;
        (
            if together { Scope::Subgroup } else { Scope::Workgroup },
            knows(Agent { workgroup, thread: old.thread() }),
        )
    }

    #[cold]
    fn note(&self, earlier: Stamp, distance: Scope, byte: u32, clashes: &mut SmallVec<[Clash; 1]>) {
        let is_alike =
            |clash: &Clash| (clash.earlier.accessor(), clash.distance) == (earlier.accessor(), distance);
        let index = clashes.iter().position(is_alike).unwrap_or_else(|| {
            clashes.push(Clash {
                earlier,
                agent: self.agent_of(earlier),
                distance,
                byte,
                threads: Mask::EMPTY,
            });
            clashes.len() - 1
        });
        clashes[index].threads.insert(self.agent.thread);
    }
}
