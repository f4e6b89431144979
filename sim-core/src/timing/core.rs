//! One SM, CU or Xe-core, and the issue of its warps' instructions.

use std::hint::select_unpredictable;
use std::ops::Range;

use fearless_simd::Simd;

use super::ahead::Note;
use super::chip::Chip;
use super::completion::Completion;
use super::costs::{Cost, Manner};
use super::fetch::InstructionCache;
use super::load_store::LoadStoreUnit;
use super::memory::Near;
use super::port::Moment;
use super::residents::Residents;
use super::scheduler::{NEVER, Scheduler};
use super::seat::Seat;
use super::warp::{Scoreboards, State, Wait, Warp};

use crate::Activity;
use crate::program::Pc;
use crate::simd::dispatch;
use crate::trace::Tracer;

/// How often a core that runs on fetches its warps' next notes.
const WARM_CYCLES: u64 = 256;

pub struct Core {
    /// The cycle of its next issue.
    pub next: u64,
    pub residents: Residents,
    /// Each in its seat. A workgroup's seats are in a row.
    warps: Vec<Warp>,
    scoreboards: Scoreboards,
    /// When it has started its last warp.
    started: u64,
    code: InstructionCache,
    pub schedulers: Vec<Scheduler>,
    pub unit: LoadStoreUnit,
}

impl Core {
    /// The core of that `index`, with `slots` for workgroups, which take `lds_bytes` between them.
    pub fn new(chip: &Chip, index: u64, slots: usize, lds_bytes: u32) -> Self {
        let (target, machine) = (chip.shared.target, &chip.runner.executor.machine);
        let argument_cycles =
            if machine.layout.params.is_empty() { 0.0 } else { target.dispatch.argument_cycles };
        Self {
            next: NEVER,
            residents: Residents::new(slots, machine.program.shape.subgroups() as usize),
            warps: Vec::new(),
            scoreboards: Scoreboards::new(machine.program.slots),
            started: (index as f64 * argument_cycles) as u64,
            code: InstructionCache::new(target, chip.costs),
            schedulers: (0..target.cores.schedulers).map(|_| Scheduler::new()).collect(),
            unit: LoadStoreUnit::new(Near::new(&target.memory, index, lds_bytes, machine.level)),
        }
    }

    pub fn start(&mut self, chip: &mut Chip, id: u64, now: u64) {
        let Some((seats, free)) = self.residents.admit(id) else { return };
        self.started = self.started.max(now).max(free);
        self.warps.resize_with(self.warps.len().max(seats.end), Warp::default);
        self.scoreboards.clear(seats.clone());
        for seat in seats.clone() {
            let emptiest =
                (0..self.schedulers.len()).min_by_key(|&at| self.schedulers[at].seats().len()).unwrap_or(0);
            let warp = &mut self.warps[seat];
            (warp.scheduler, warp.place) = (emptiest as u8, self.schedulers[emptiest].add(seat) as u16);
            warp.clock = self.started;
            self.started += u64::from(chip.shared.target.dispatch.warp_cycles);
        }
        self.residents.start(chip, seats.start, &mut self.warps);
        self.resume(chip, seats, None);
        self.next = soonest(&self.schedulers);
    }

    /// Issues all that it can before cycle `limit`. With `is_local`, it stops at what other cores could notice.
    pub fn run_until(&mut self, chip: &mut Chip, limit: u64, is_local: bool) {
        dispatch!(chip.runner.executor.machine.level, simd => self.run_cycles(simd, chip, limit, is_local));
        self.next = soonest(&self.schedulers);
    }

    #[inline(always)]
    fn run_cycles<S: Simd>(&mut self, simd: S, chip: &mut Chip, limit: u64, is_local: bool) {
        let (mut now, mut warm_until, is_traced) = (self.next, 0, chip.runner.tracer.is_some());
        let (costs, mut issued) = (chip.costs, 0);
        'cycles: while now < limit {
            if now >= warm_until {
                warm_until = now + WARM_CYCLES;
                self.warm_up(warm_until.min(limit));
            }
            // Branching on each scheduler, where a minimum would not, lets the host overlap their work.
            let (mut index, before) = (0, issued);
            while let Some(Scheduler { next, .. }) = self.schedulers.get(index) {
                if next.cycle <= now {
                    let cost = &costs[next.pc as Pc];
                    if cost.is_plain & !is_traced {
                        self.issue::<S, true>(simd, chip, index, cost);
                    } else if cost.course.is_local | !is_local {
                        self.issue::<S, false>(simd, chip, index, cost);
                    } else {
                        break 'cycles;
                    }
                    issued += 1;
                }
                index += 1;
            }
            now = if issued == before { soonest(&self.schedulers) } else { now + 1 };
        }
        chip.issued += issued;
    }

    /// Has the host fetch what the warps that are ready by then will need.
    /// Its cache misses overlap here, and would not later.
    #[inline(never)]
    fn warm_up(&mut self, until: u64) {
        for (seat, ready) in self.schedulers.iter().flat_map(Scheduler::wishes) {
            // The first seat stands in for the others, as a branch would be mispredicted.
            let seat = select_unpredictable(ready < until, seat, 0);
            self.warps[seat].itinerary.warm_up();
            self.scoreboards.warm_up(seat);
        }
    }

    /// Issues the next instruction of scheduler `index`. Most are `PLAIN`, and get a copy with fewer tests in it.
    #[inline(always)]
    fn issue<S: Simd, const PLAIN: bool>(&mut self, simd: S, chip: &mut Chip, index: usize, cost: &Cost) {
        let (scheduler, costs, target) = (&mut self.schedulers[index], chip.costs, chip.shared.target);
        let (now, pc, seat) =
            (scheduler.next.cycle, scheduler.next.pc as Pc, usize::from(scheduler.next.seat));
        let mut warp = &mut self.warps[seat];
        if !PLAIN && cost.course.has_notes & warp.itinerary.is_empty() {
            self.residents.run_ahead(chip, seat, &mut self.warps, now);
            warp = &mut self.warps[seat];
        }
        if !PLAIN && let Some(tracer) = &mut chip.runner.tracer {
            stamp(tracer, self.residents.who(seat), warp, now, cost);
        }
        let Completion { result, held, blocks } = match PLAIN || cost.is_fixed {
            true => Completion {
                result: cost.result.later(now),
                held: now,
                blocks: !PLAIN && cost.manner == Manner::Blocking,
            },
            false => self.unit.complete(&mut chip.shared, cost, warp, Moment { epoch: chip.epoch, now }),
        };
        let rivals = scheduler.issue(simd, cost, held);
        chip.ledger.charge(warp, pc, now, cost.warp_cycles);
        let mut own =
            Seat { warp, scoreboard: self.scoreboards.of(seat), code: &mut self.code, costs, target };
        let wish = own.move_on(cost, !PLAIN && cost.course.may_jump, result, blocks);
        scheduler.follow(wish, rivals);
        if wish.ready == NEVER || !PLAIN && cost.manner == Manner::Barrier {
            self.settle(chip, seat, now);
        }
    }

    /// Takes a warp that is lost to its next instruction, or to a halt.
    fn find_way(&mut self, chip: &mut Chip, seat: usize) {
        while self.warps[seat].state == State::Lost {
            if self.warps[seat].itinerary.is_empty() {
                let now = self.warps[seat].clock;
                self.residents.run_ahead(chip, seat, &mut self.warps, now);
            }
            let (warp, scoreboard, code) = (&mut self.warps[seat], self.scoreboards.of(seat), &mut self.code);
            let Some(&Note::Go { pc, .. }) = warp.itinerary.pop() else { return warp.state = State::Halted };
            let (resumes, scheduler, place) = (warp.wait, usize::from(warp.scheduler), warp.place.into());
            warp.state = State::Running;
            let wish = Seat { warp, scoreboard, code, costs: chip.costs, target: chip.shared.target }
                .prepare(pc as Pc, resumes);
            self.schedulers[scheduler].wake(place, wish);
        }
    }

    /// After warps have been woken.
    fn choose(&mut self, chip: &Chip) {
        dispatch!(chip.runner.executor.machine.level, simd => for scheduler in &mut self.schedulers {
            scheduler.choose(simd);
        });
    }

    /// Restarts the stopped warps of a workgroup that have more to do, once their barrier `opens`.
    fn resume(&mut self, chip: &mut Chip, seats: Range<usize>, opens: Option<u64>) {
        let mut running = 0;
        for seat in seats.clone() {
            let warp = &mut self.warps[seat];
            if warp.may_resume() {
                (warp.state, warp.wait) = (
                    State::Lost,
                    opens.map_or(Wait::default(), |opens| Wait::new(opens, warp.pc(), Activity::Barrier)),
                );
                self.find_way(chip, seat);
            }
            running += usize::from(self.warps[seat].state == State::Running);
        }
        *self.residents.running(seats.start) = running;
        self.choose(chip);
    }

    /// For a warp that has halted, is lost, or has come to a barrier. It may be the last there, or the last to exit.
    #[inline(never)]
    fn settle(&mut self, chip: &mut Chip, seat: usize, now: u64) {
        if self.warps[seat].state == State::Lost {
            self.find_way(chip, seat);
            self.choose(chip);
        }
        let running = self.residents.running(seat);
        *running -= usize::from(self.warps[seat].state == State::Halted);
        if *running > 0 && !chip.has_quorums {
            return;
        }
        let (target, seats) = (chip.shared.target, self.residents.seats_around(seat));
        let opens = self.unit.barrier_counted.max(now) + u64::from(target.barrier.latency_cycles);
        while chip.cut_short.is_none() {
            let may_resume = self.warps[seats.clone()].iter().any(Warp::may_resume);
            if may_resume {
                self.resume(chip, seats.clone(), Some(opens));
            }
            if *self.residents.running(seat) > 0 {
                return;
            } else if !may_resume {
                return self.retire(chip, seats, now);
            }
        }
    }

    fn retire(&mut self, chip: &mut Chip, seats: Range<usize>, now: u64) {
        for scheduler in &mut self.schedulers {
            scheduler.remove(seats.clone());
            scheduler.seats().zip(0..).for_each(|(seat, place)| self.warps[seat].place = place);
        }
        let free = now + u64::from(chip.shared.target.dispatch.turnover_cycles);
        self.residents.retire(chip, seats.start, free);
        (chip.finished, chip.last_end) = (chip.finished + 1, chip.last_end.max(now + 1));
    }
}

#[inline(always)]
fn soonest(schedulers: &[Scheduler]) -> u64 {
    schedulers.iter().map(|scheduler| scheduler.next.cycle).fold(NEVER, u64::min)
}

/// Gives the tracer the time of the instruction that `warp` issues `now`.
#[inline(never)]
fn stamp(tracer: &mut Tracer, who: (u64, usize), warp: &Warp, now: u64, cost: &Cost) {
    tracer.issued(who, [warp.clock, warp.wait.until(), now], warp.wait.cause(), cost.warp_cycles);
}
