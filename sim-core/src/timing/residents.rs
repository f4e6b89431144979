//! The workgroups that one core holds. Each has a slot, and with that a row of seats for its warps.

use std::collections::VecDeque;
use std::ops::Range;

use super::chip::Chip;
use super::warp::Warp;
use crate::exec::Workgroup;

#[derive(Default)]
struct Resident {
    id: u64,
    /// Until the executor is through with it, which is often long before the clock is.
    workgroup: Option<Box<Workgroup>>,
    running: u32,
}

pub struct Residents {
    slots: Vec<Resident>,
    /// Each with the cycle from which it can hold another workgroup.
    free_slots: VecDeque<(usize, u64)>,
    /// In a workgroup.
    warps: u32,
}

impl Residents {
    pub fn new(slots: usize, warps: usize) -> Self {
        Self {
            slots: (0..slots).map(|_| Resident::default()).collect(),
            free_slots: (0..slots).map(|slot| (slot, 0)).collect(),
            warps: warps as u32,
        }
    }

    pub fn has_room(&self) -> bool {
        !self.free_slots.is_empty()
    }

    /// Those that the executor has not finished.
    pub fn workgroups(&self) -> impl Iterator<Item = &Workgroup> {
        self.slots.iter().filter_map(|resident| resident.workgroup.as_deref())
    }

    #[inline(always)]
    fn slot(&self, seat: usize) -> usize {
        (seat as u32 / self.warps) as usize
    }

    fn seats(&self, slot: usize) -> Range<usize> {
        slot * self.warps as usize..(slot + 1) * self.warps as usize
    }

    /// Those of the workgroup of the warp in `seat`.
    pub fn seats_around(&self, seat: usize) -> Range<usize> {
        self.seats(self.slot(seat))
    }

    /// The workgroup of the warp in `seat`, and its number there.
    pub fn who(&self, seat: usize) -> (u64, usize) {
        (self.slots[self.slot(seat)].id, (seat as u32 % self.warps) as usize)
    }

    /// How many warps of the workgroup of `warp` have neither exited nor stopped at a barrier.
    #[inline(always)]
    pub fn running(&mut self, warp: &Warp) -> &mut u32 {
        &mut self.slots[usize::from(warp.itinerary.slot)].running
    }

    /// Gives workgroup `id` its seats, and says from when they are free.
    pub fn admit(&mut self, id: u64) -> Option<(Range<usize>, u64)> {
        let (slot, free) = self.free_slots.pop_front()?;
        self.slots[slot].id = id;
        Some((self.seats(slot), free))
    }

    /// Has the executor start the workgroup of `seat`. `warps` are all of the core's.
    pub fn start(&mut self, chip: &mut Chip, seat: usize, warps: &mut [Warp]) {
        let (slot, mut workgroup) = (self.slot(seat), chip.spares.pop().unwrap_or_default());
        chip.runner.start(&mut workgroup, self.slots[slot].id, &mut warps[self.seats(slot)]);
        warps[self.seats(slot)].iter_mut().for_each(|warp| warp.itinerary.slot = slot as u16);
        self.slots[slot].workgroup = Some(workgroup);
        self.run_ahead(chip, seat, warps, 0);
    }

    /// Has the executor give the warp in `seat` a note, unless the launch is cut short.
    #[inline(never)]
    pub fn run_ahead(&mut self, chip: &mut Chip, seat: usize, warps: &mut [Warp], now: u64) {
        let (slot, seats) = (self.slot(seat), self.seats_around(seat));
        let own = &mut self.slots[slot].workgroup;
        if let (Some(workgroup), None) = (own.as_mut(), chip.cut_short) {
            chip.runner.executor.cycle = Some(now);
            chip.cut_short = chip.runner.run(workgroup, &mut warps[seats.clone()], seat - seats.start).err();
        }
        chip.spares.extend(own.take_if(|workgroup| workgroup.is_finished()));
    }

    /// Frees the slot of the workgroup of `seat`, none of whose warps can go on, from cycle `free`.
    pub fn retire(&mut self, chip: &mut Chip, seat: usize, free: u64) {
        let (slot, runner) = (self.slot(seat), &mut chip.runner);
        if let Some(mut stuck) = self.slots[slot].workgroup.take() {
            runner.executor.abandon(&mut stuck, &mut runner.profiler);
            chip.spares.push(stuck);
        }
        runner.tracer.iter_mut().for_each(|tracer| tracer.retire(self.slots[slot].id));
        self.free_slots.push_back((slot, free));
    }
}
