//! Cross-lane operations over a batch. Shuffles, votes and plain reductions have loops of their own.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;
use lanesim_isa::semantics::lanes::{self, LaneMask, Results, lanes_of, shfl_source, shuffle_source, teams};
use lanesim_isa::semantics::{Args, Shape, fold};
use lanesim_isa::{Alu, Fold, LaneKind, LaneOp, Reach, ShflMode, Shuffle};

use super::chunk::{Chunk, Source};
use super::mask::{Active, CHUNK};
use super::registers::{File, Writers};
use crate::program::{Op, Operand};
use crate::simd::dispatch;

/// Runs `$body` with the mode as a constant, so that its loop has no choice left in it and becomes vector code.
macro_rules! for_each_mode {
    ($mode:ident: $ty:ident [$($variant:ident),+] => $body:block as $constant:ident) => {
        match $mode {
            $($ty::$variant => {
                const $constant: $ty = $ty::$variant;
                $body
            })+
        }
    };
}

/// Working space, kept so that no operation allocates.
pub struct Scratch {
    lanes: usize,
    /// Each thread's lane.
    lane_of: Vec<Chunk>,
    /// The thread that each thread reads, and whether `shfl` found it in range.
    sources: Vec<(Chunk, Chunk)>,
    /// A value for each thread, and then the zero that an undefined source gives.
    values: Vec<u32>,
    args: Vec<Args>,
    results: Vec<Results>,
}

impl Scratch {
    pub fn new(shape: Shape) -> Self {
        let lanes = shape.lanes as usize;
        let chunks = (shape.subgroups() as usize * lanes).div_ceil(CHUNK);
        Self {
            lanes,
            lane_of: (0..chunks)
                .map(|chunk| Chunk::from_fn(|at| ((chunk * CHUNK + at) % lanes) as u32))
                .collect(),
            sources: vec![Default::default(); chunks],
            values: vec![0; chunks.next_multiple_of(2) * CHUNK + 1],
            args: vec![Args::default(); shape.subgroup_size() as usize],
            results: vec![None; lanes],
        }
    }

    pub fn run(&mut self, file: &File, kind: LaneOp, op: &Op, writers: Writers) {
        let one_team = !kind.members || op.args.last().is_some_and(|mask| file.source(mask.low).is_scalar());
        match kind.kind {
            LaneKind::Barrier(_) => {}
            LaneKind::Shuffle(mode) if one_team => self.shuffle(file, mode, op, writers),
            LaneKind::Shfl(mode) if one_team => self.shfl(file, mode, op, writers),
            LaneKind::All | LaneKind::Any | LaneKind::Ballot { .. } if one_team => {
                self.vote(file, kind.kind, op, writers)
            }
            LaneKind::Fold(Fold { combine, reach: Reach::Reduce, cluster: None, stride: 1 })
                if kind.ty.bytes() == 4 =>
            {
                self.reduce(file, combine.alu(kind.ty), op, op.args.last().filter(|_| !one_team), writers)
            }
            _ => {
                for (warp, active) in writers.active.each_warp(self.lanes) {
                    let first = warp * self.lanes;
                    if one_team {
                        self.by_definition(file, kind, first, active, |_| op);
                    } else {
                        let members = op.args.last().map(|mask| file.source(mask.low));
                        let each_team =
                            teams(active, |lane| members.map(|members| members.thread(first + lane)));
                        each_team.for_each(|team| self.by_definition(file, kind, first, team, |_| op));
                    }
                }
            }
        }
    }

    /// Runs `kind` for `team` in the warp that starts at thread `first`, each lane at its own `op`.
    pub fn by_definition<'a>(
        &mut self,
        file: &File,
        kind: LaneOp,
        first: usize,
        team: LaneMask,
        op: impl Fn(usize) -> &'a Op,
    ) {
        let places = || {
            teams(team, |lane| std::ptr::from_ref(op(lane)))
                .map(|lanes| (op(lanes.trailing_zeros() as usize), lanes))
        };
        for (op, lanes) in places() {
            for (position, arg) in op.args.iter().enumerate().take(size_of::<Args>() / 8) {
                let (low, high) = (file.source(arg.low), file.source(arg.high));
                for lane in lanes_of(lanes) {
                    self.args[lane][position] =
                        u64::from(low.thread(first + lane)) | u64::from(high.thread(first + lane)) << 32;
                }
            }
        }
        lanes::evaluate(kind, team, &self.args, &mut self.results);
        for (op, lanes) in places() {
            for (position, &result) in op.results.iter().enumerate() {
                let value = |lane: usize| self.results[lane].map_or(0, |values| values[position]);
                file.set_each(result, lanes_of(lanes).map(|lane| (first + lane, value(lane))));
            }
        }
    }

    fn shuffle(&mut self, file: &File, mode: Shuffle, op: &Op, writers: Writers) {
        let size = self.lanes as u32;
        for_each_mode!(mode: Shuffle [Index, Broadcast, Xor, QuadSwap, Up, Down, QuadBroadcast] => {
            self.route(file, op, writers.active, #[inline(always)] move |lane, operand, _| {
                (shuffle_source(MODE, lane, operand, size).unwrap_or(size), false)
            });
        } as MODE);
        self.send(file, op, writers);
    }

    fn shfl(&mut self, file: &File, mode: ShflMode, op: &Op, writers: Writers) {
        for_each_mode!(mode: ShflMode [Up, Down, Bfly, Idx] => {
            self.route(file, op, writers.active, #[inline(always)] |lane, operand, control| {
                shfl_source(MODE, lane, operand, control)
            });
        } as MODE);
        self.send(file, op, writers);
        dispatch!(file.level, simd => for (_, slot) in op.results[1].slots() {
            let sources = &self.sources[..];
            file.write(simd, slot, writers, false, #[inline(always)] move |index| sources[index].1);
        });
    }

    /// Finds the thread that each thread reads. `source` gives a lane's source lane, which may be past the edge.
    #[inline(always)]
    fn route(
        &mut self,
        file: &File,
        op: &Op,
        active: &Active,
        source: impl Fn(u32, u32, u32) -> (u32, bool) + Copy,
    ) {
        dispatch!(file.level, _ => {
            let (operand, source) = (file.source(op.args[1].low), source);
            let control = op.args.get(2).map_or(operand, |control| file.source(control.low));
            let (size, nowhere, chunks) = (self.lanes as u32, self.values.len() as u32 - 1, active.chunks.clone());
            let each = self.sources[chunks.clone()].iter_mut().zip(&self.lane_of[chunks.clone()]);
            for ((own, lanes), index) in each.zip(chunks) {
                let (operand, control) = (operand.chunk(index), control.chunk(index));
                let (mut threads, mut in_range) = (Chunk::default(), Chunk::default());
                for at in 0..CHUNK {
                    let (lane, found) = source(lanes.0[at], operand.0[at], control.0[at]);
                    let thread = ((index * CHUNK + at) as u32 - lanes.0[at]).wrapping_add(lane);
                    (threads.0[at], in_range.0[at]) = (if lane < size { thread } else { nowhere }, found.into());
                }
                *own = (threads, in_range);
            }
        });
    }

    /// Moves the first operand along the route.
    fn send(&mut self, file: &File, op: &Op, writers: Writers) {
        for (half, slot) in op.results[0].slots() {
            self.offer(file, file.source(op.args[0].half(half)), writers.active);
            dispatch!(file.level, simd => self.gather(simd, file, slot, writers));
        }
    }

    /// Lays out what the warps of `active` can read: its threads' values, and zero for the others.
    fn offer(&mut self, file: &File, value: Source, active: &Active) {
        let offered = self.values.as_chunks_mut().0;
        let reach = self.lanes.div_ceil(CHUNK);
        let chunks = active.chunks.start.saturating_sub(reach)..offered.len().min(active.chunks.end + reach);
        dispatch!(file.level, simd => {
            let (value, mask) = (value.checked(), &active.mask);
            for (offered, index) in offered[chunks.clone()].iter_mut().zip(chunks) {
                *offered = value.chunk(index).over(simd, mask.chunk(index), Chunk::default()).0;
            }
        });
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, file: &File, slot: u32, writers: Writers) {
        let (values, sources, nowhere) = (&self.values[..], &self.sources[..], self.values.len() - 1);
        // A host with vectors of a whole chunk permutes two of them in one instruction.
        if size_of::<S::u32s>() == size_of::<Chunk>() && (2 * CHUNK).is_multiple_of(self.lanes) {
            let pairs = values.as_chunks::<CHUNK>().0.as_chunks::<2>().0;
            return file.write(
                simd,
                slot,
                writers,
                false,
                #[inline(always)]
                move |index| {
                    let ([low, high], threads) = (pairs[index / 2], sources[index].0.vector(simd));
                    let bytes = (threads & (2 * CHUNK as u32 - 1)) * 0x0404_0404 + 0x0302_0100;
                    let picked = Chunk(low)
                        .vector(simd)
                        .concat_swizzle_dyn(Chunk(high).vector(simd), bytes.bitcast::<u8x64<S>>());
                    Chunk(
                        threads
                            .simd_eq(nowhere as u32)
                            .select(Chunk::default().vector(simd), picked)
                            .to_array(),
                    )
                },
            );
        }
        file.write(
            simd,
            slot,
            writers,
            false,
            #[inline(always)]
            move |index| {
                let threads = sources[index].0;
                Chunk::from_fn(
                    #[inline(always)]
                    |at| values[nowhere.min(threads.0[at] as usize)],
                )
            },
        );
    }

    /// Lanes whose `members` differ reduce apart.
    fn reduce(&mut self, file: &File, alu: Alu, op: &Op, members: Option<&Operand>, writers: Writers) {
        let (value, members) = (file.source(op.args[0].low), members.map(|mask| file.source(mask.low)));
        for (warp, active) in writers.active.each_warp(self.lanes) {
            let first = warp * self.lanes;
            for team in teams(active, |lane| members.map(|members| members.thread(first + lane))) {
                let values = lanes_of(team).map(|lane| value.thread(first + lane).into());
                let total = values.reduce(|before, value| fold(alu, &[before, value])).unwrap_or(0);
                lanes_of(team).for_each(|lane| self.values[first + lane] = total as u32);
            }
        }
        op.results[0].slots().for_each(|(_, slot)| file.copy_from(slot, writers, &self.values));
    }

    fn vote(&mut self, file: &File, kind: LaneKind, op: &Op, writers: Writers) {
        let holding = file.where_equal(op.args[0].low, 1, writers.active);
        for (word, result) in op.results.iter().enumerate() {
            for (warp, active) in writers.active.each_warp(self.lanes) {
                let yes = holding.warp(warp, self.lanes);
                self.values[warp * self.lanes..][..self.lanes].fill(match kind {
                    LaneKind::All => (yes == active).into(),
                    LaneKind::Any => (yes != 0).into(),
                    _ => (yes >> (32 * word)) as u32,
                });
            }
            result.slots().for_each(|(_, slot)| file.copy_from(slot, writers, &self.values));
        }
    }
}
