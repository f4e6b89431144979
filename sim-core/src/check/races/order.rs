//! Happens-before: what each thread of a workgroup knows of the accesses of others.

use std::ops::Range;
use std::rc::Rc;

use lanesim_isa::semantics::Shape;
use lanesim_isa::{Fence, Order, Scope, Site, Spaces};
use rustc_hash::FxHashMap;

use super::clock::{Clock, Tick};
use crate::exec::Mask;

/// Shared and global memory are put in order separately, each with a clock at its index here.
const SPACES: [Spaces; 2] = [Spaces::SHARED, Spaces::GLOBAL];
pub const SHARED: usize = 0;
pub const GLOBAL: usize = 1;
/// The scopes that hold more than one thread.
const SCOPES: [Scope; 3] = [Scope::Subgroup, Scope::Workgroup, Scope::Device];

type Clocks = [Clock; SPACES.len()];

/// A thread of the launch.
#[derive(Clone, Copy)]
pub struct Agent {
    pub workgroup: u64,
    pub thread: usize,
}

impl Agent {
    /// The key in a clock for all threads that are within `scope` of this one.
    pub fn key(self, scope: Scope, shape: &Shape) -> u64 {
        let (workgroup, index) = match scope {
            Scope::Thread => (self.workgroup, self.thread),
            Scope::Subgroup => (self.workgroup, self.thread / shape.lanes as usize),
            Scope::Workgroup => (self.workgroup, 0),
            Scope::Device => (0, 0),
        };
        workgroup << 12 | (scope as u64) << 10 | index as u64
    }
}

/// What releases have left at one address, by the [key](Agent::key) of the threads that may acquire it.
pub type Released = FxHashMap<u64, Clocks>;

/// Threads that have done the same share one.
#[derive(Clone, Default)]
struct Knowledge {
    seen: Clocks,
    /// By scope: what it had seen at its last release fence, for a later atomic write to hand on.
    fenced: [Clocks; SCOPES.len()],
    /// Likewise, the tick of that fence, which stands for the thread's own accesses.
    fenced_at: [[Tick; SPACES.len()]; SCOPES.len()],
    /// By scope: what its relaxed atomic reads have found, for a later acquire fence to see.
    found: [Clocks; SCOPES.len()],
}

fn join(own: &mut [Clock], others: &[Clock]) {
    own.iter_mut().zip(others).for_each(|(own, other)| own.join(other));
}

/// The indices of the scopes up to `scope`.
fn within(scope: Scope) -> Range<usize> {
    0..SCOPES.partition_point(|&other| other <= scope)
}

pub fn indices(spaces: Spaces) -> impl Iterator<Item = usize> {
    (0..SPACES.len()).filter(move |&space| spaces.contains(SPACES[space]))
}

fn acquires(order: Order) -> bool {
    !matches!(order, Order::Relaxed | Order::Release)
}

fn releases(order: Order) -> bool {
    !matches!(order, Order::Relaxed | Order::Acquire)
}

/// Threads that meet at a barrier.
pub struct Party<'a> {
    /// A subgroup or a workgroup.
    pub scope: Scope,
    pub spaces: Spaces,
    pub site: Site,
    /// The threads that wait, and those that have exited.
    pub waiters: &'a Mask,
    /// The threads that only said that they had come, which counts as a release fence.
    pub passers: &'a Mask,
}

impl Party<'_> {
    /// Its waiters, if they are all the threads of their scope.
    pub fn whole(&self, shape: &Shape) -> Option<Range<usize>> {
        let (first, all) = (self.waiters.first()?, shape.threads() as usize);
        let size = if self.scope == Scope::Subgroup { shape.lanes as usize } else { all };
        let threads = first..all.min(first + size);
        (first % size == 0 && self.waiters.count() as usize == threads.len()).then_some(threads)
    }
}

/// One workgroup's part of the order.
pub struct Ordering {
    shape: Shape,
    workgroup: u64,
    threads: Vec<Rc<Knowledge>>,
    /// By space: all of the workgroup's accesses before this tick happen before all since.
    pub floor: [Tick; SPACES.len()],
    /// Whether any thread has acquired anything, and so may know of another workgroup.
    pub has_acquired: bool,
    /// The last barrier of the workgroup and the last of any subgroup, whatever they ordered.
    pub last_barriers: [(Tick, Site); 2],
}

impl Ordering {
    pub fn new(shape: Shape, workgroup: u64) -> Self {
        let threads = std::iter::repeat_n(Rc::default(), shape.threads() as usize).collect();
        Self {
            shape,
            workgroup,
            threads,
            floor: [0; 2],
            has_acquired: false,
            last_barriers: Default::default(),
        }
    }

    fn key(&self, thread: usize, scope: Scope) -> u64 {
        Agent { workgroup: self.workgroup, thread }.key(scope, &self.shape)
    }

    /// Whether what `other` did to `space` at `tick` happens before what `thread` does now.
    pub fn knows(&self, thread: usize, space: usize, other: Agent, tick: Tick) -> bool {
        self.covers(&self.threads[thread].seen[space], other, tick)
    }

    /// Whether it would, if `thread` ran an acquire fence.
    pub fn could_know(&self, thread: usize, space: usize, other: Agent, tick: Tick) -> bool {
        self.threads[thread].found.iter().any(|found| self.covers(&found[space], other, tick))
    }

    fn covers(&self, clock: &Clock, other: Agent, tick: Tick) -> bool {
        let covers = |scope| tick < clock.get(other.key(scope, &self.shape));
        !clock.is_empty() && [Scope::Workgroup, Scope::Subgroup, Scope::Thread].into_iter().any(covers)
    }

    pub fn fence(&mut self, threads: &Mask, fence: Fence, now: Tick) {
        self.has_acquired |= acquires(fence.order);
        self.update(threads, |_, _| false, |own| own.after(fence, now));
    }

    /// Changes what `threads` know. Neighbours that know the same, or are `alike`, share the result.
    fn update(
        &mut self,
        threads: &Mask,
        alike: impl Fn(&Knowledge, &Knowledge) -> bool,
        change: impl Fn(&Knowledge) -> Knowledge,
    ) {
        let mut last: Option<[Rc<Knowledge>; 2]> = None;
        for thread in threads.iter() {
            let own = &mut self.threads[thread];
            last.take_if(|[before, _]| !Rc::ptr_eq(before, own) && !alike(before, own));
            *own = last.get_or_insert_with(|| [own.clone(), Rc::new(change(own))])[1].clone();
        }
    }

    pub fn barrier(&mut self, party: &Party, now: Tick) {
        if party.waiters.is_empty() {
            return;
        }
        let group = party.whole(&self.shape).map(|threads| self.key(threads.start, party.scope));
        let mut common = self.pool(party, group);
        let reach = within(party.scope).end - 1;
        for (space, seen) in common.seen.iter_mut().enumerate() {
            // A fence before a barrier lends it the fence's spaces, as GLSL's `memoryBarrier` does.
            seen.join(&common.fenced[reach][space]);
        }
        for space in indices(party.spaces) {
            match group {
                Some(key) => common.seen[space].raise(key, now),
                None => party
                    .waiters
                    .iter()
                    .for_each(|thread| common.seen[space].raise(self.key(thread, Scope::Thread), now)),
            }
            if group.is_some() && party.scope == Scope::Workgroup {
                self.floor[space] = now;
            }
        }
        self.last_barriers[usize::from(party.scope == Scope::Subgroup)] = (now, party.site);
        self.share(party, common);
    }

    /// All that the party's threads bring. `group` is their key, if they are all of their scope.
    ///
    /// Fences are pooled too, so that one thread may raise or read a flag on behalf of all.
    fn pool(&self, party: &Party, group: Option<u64>) -> Knowledge {
        let mut common = Knowledge::default();
        let mut earliest = [[if group.is_some() { Tick::MAX } else { 0 }; SPACES.len()]; SCOPES.len()];
        let mut everyone = *party.waiters;
        everyone |= party.passers;
        let (mut last, mut any_fence) = (None, false);
        for thread in everyone.iter() {
            let (own, waits) = (&self.threads[thread], party.waiters.contains(thread));
            if last.replace((Rc::as_ptr(own), waits)) != Some((Rc::as_ptr(own), waits)) {
                join(common.fenced.as_flattened_mut(), own.fenced.as_flattened());
                if waits {
                    join(common.found.as_flattened_mut(), own.found.as_flattened());
                    indices(party.spaces).for_each(|space| common.seen[space].join(&own.seen[space]));
                }
                for (earliest, &tick) in
                    earliest.as_flattened_mut().iter_mut().zip(own.fenced_at.as_flattened())
                {
                    (*earliest, any_fence) = (tick.min(*earliest), any_fence || tick > 0);
                }
            }
        }
        let clocks = common.fenced.as_flattened_mut().iter_mut().zip(earliest.as_flattened()).enumerate();
        for (index, (clock, &earliest)) in clocks.filter(|_| any_fence) {
            group.into_iter().for_each(|key| clock.raise(key, earliest));
            for thread in everyone.iter() {
                let tick = self.threads[thread].fenced_at.as_flattened()[index];
                if tick > earliest {
                    clock.raise(self.key(thread, Scope::Thread), tick);
                }
            }
        }
        common
    }

    /// Gives the waiters what is `common`. Of a space that the barrier leaves out, each keeps its own too.
    fn share(&mut self, party: &Party, common: Knowledge) {
        let left_out = || indices(!party.spaces);
        let alike = |a: &Knowledge, b: &Knowledge| left_out().all(|space| a.seen[space].is(&b.seen[space]));
        self.update(party.waiters, alike, |own| {
            let mut after = common.clone();
            left_out().for_each(|space| after.seen[space].join(&own.seen[space]));
            after
        });
    }

    /// `thread` reads the value that came with `released`.
    pub fn read(&mut self, thread: usize, order: Order, scope: Scope, released: &Released) {
        for (index, &domain) in SCOPES.iter().enumerate() {
            let Some(clocks) = released.get(&self.key(thread, domain)) else { continue };
            let own = Rc::make_mut(&mut self.threads[thread]);
            if acquires(order) && domain <= scope {
                self.has_acquired = true;
                join(&mut own.seen, clocks);
            } else {
                join(&mut own.found[index], clocks);
            }
        }
    }

    /// `thread` writes a value, and adds to what comes with it.
    pub fn write(&self, thread: usize, order: Order, scope: Scope, now: Tick, released: &mut Released) {
        let own = &self.threads[thread];
        for (index, &domain) in SCOPES.iter().enumerate() {
            let (clocks, ticks) = match releases(order) && domain <= scope {
                true => (&own.seen, [now; SPACES.len()]),
                false => (&own.fenced[index], own.fenced_at[index]),
            };
            for space in (0..SPACES.len()).filter(|&space| ticks[space] > 0 || !clocks[space].is_empty()) {
                let left = &mut released.entry(self.key(thread, domain)).or_default()[space];
                left.join(&clocks[space]);
                left.raise(self.key(thread, Scope::Thread), ticks[space]);
            }
        }
    }
}

impl Knowledge {
    fn after(&self, Fence { order, scope, spaces }: Fence, now: Tick) -> Knowledge {
        let mut after = self.clone();
        for space in indices(spaces) {
            if acquires(order) {
                within(scope).for_each(|index| after.seen[space].join(&self.found[index][space]));
            }
            for index in within(scope).filter(|_| releases(order)) {
                after.fenced[index][space].join(&after.seen[space]);
                after.fenced_at[index][space] = now;
            }
        }
        after
    }
}
