//! Cross-lane operations over a batch. Shuffles and votes have loops of their own.

use lanesim_isa::semantics::lanes::{self, LaneMask, Results, lanes_of, shfl_source, shuffle_source, teams};
use lanesim_isa::semantics::{Args, Shape};
use lanesim_isa::{LaneKind, LaneOp, ShflMode};

use super::mask::{Active, CHUNK};
use super::meeting::members;
use super::registers::{Chunk, File, Source, Writers};
use crate::program::Op;
use crate::simd::dispatch;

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
            values: vec![0; chunks * CHUNK + 1],
            args: vec![Args::default(); shape.subgroup_size() as usize],
            results: vec![None; lanes],
        }
    }

    pub fn run(&mut self, file: &File, kind: LaneOp, op: &Op, writers: Writers) {
        let one_team = !kind.members || op.args.last().is_some_and(|mask| file.source(mask.low).is_scalar());
        let size = self.lanes as u32;
        match kind.kind {
            LaneKind::Barrier(_) => {}
            LaneKind::Shuffle(mode) if one_team => self.shuffle(
                file,
                op,
                writers,
                #[inline(always)]
                |lane, operand, _| (shuffle_source(mode, lane, operand, size).unwrap_or(size), false),
            ),
            LaneKind::Shfl(mode) if one_team => self.shfl(file, mode, op, writers),
            LaneKind::All | LaneKind::Any | LaneKind::Ballot { .. } if one_team => {
                self.vote(file, kind.kind, op, writers)
            }
            _ => {
                for (warp, active) in writers.active.each_warp(self.lanes) {
                    let first = warp * self.lanes;
                    if one_team {
                        self.by_definition(file, kind, first, active, |_| op);
                    } else {
                        let each_team = teams(active, |lane| members(file, op, first + lane));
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
        for lane in lanes_of(team) {
            self.args[lane]
                .iter_mut()
                .zip(&op(lane).args)
                .for_each(|(arg, &operand)| *arg = file.get(operand, first + lane));
        }
        lanes::evaluate(kind, team, &self.args, &mut self.results);
        for lane in lanes_of(team) {
            let values = self.results[lane].unwrap_or_default();
            op(lane)
                .results
                .iter()
                .zip(values)
                .for_each(|(&result, value)| file.set(result, first + lane, value));
        }
    }

    fn shfl(&mut self, file: &File, mode: ShflMode, op: &Op, writers: Writers) {
        self.shuffle(
            file,
            op,
            writers,
            #[inline(always)]
            |lane, operand, control| shfl_source(mode, lane, operand, control),
        );
        dispatch!(file.level, simd => for (_, slot) in op.results[1].slots() {
            file.write(simd, [slot], writers, false, #[inline(always)] |index| [self.sources[index].1]);
        });
    }

    /// Moves the first operand. `source` gives a lane's source lane, which may be past the edge.
    #[inline(always)]
    fn shuffle(
        &mut self,
        file: &File,
        op: &Op,
        writers: Writers,
        source: impl Fn(u32, u32, u32) -> (u32, bool),
    ) {
        let operand = file.source(op.args[1].low);
        let control = op.args.get(2).map_or(operand, |control| file.source(control.low));
        let (size, nowhere) = (self.lanes as u32, self.values.len() as u32 - 1);
        dispatch!(file.level, _ => for index in writers.active.chunks.clone() {
            let (lanes, operand, control) = (self.lane_of[index], operand.chunk(index), control.chunk(index));
            let (mut threads, mut in_range) = (Chunk::default(), Chunk::default());
            for at in 0..CHUNK {
                let (lane, found) = source(lanes.0[at], operand.0[at], control.0[at]);
                let thread = ((index * CHUNK + at) as u32 - lanes.0[at]).wrapping_add(lane);
                (threads.0[at], in_range.0[at]) = (if lane < size { thread } else { nowhere }, found.into());
            }
            self.sources[index] = (threads, in_range);
        });
        for (half, slot) in op.results[0].slots() {
            self.offer(file, file.source(op.args[0].half(half)), writers.active);
            self.gather(file, slot, writers);
        }
    }

    /// Lays out what the warps of `active` can read: its threads' values, and zero for the others.
    fn offer(&mut self, file: &File, value: Source, active: &Active) {
        let offered = self.values.as_chunks_mut().0;
        let reach = self.lanes.div_ceil(CHUNK);
        let chunks = active.chunks.start.saturating_sub(reach)..offered.len().min(active.chunks.end + reach);
        dispatch!(file.level, simd => for index in chunks {
            offered[index] = match active.mask.chunk(index) {
                0 => [0; CHUNK],
                bits => value.chunk(index).over(simd, bits, Chunk::default()).0,
            };
        });
    }

    fn gather(&self, file: &File, slot: u32, writers: Writers) {
        let (values, last) = (&self.values[..], self.values.len() - 1);
        dispatch!(file.level, simd => file.write(simd, [slot], writers, false, #[inline(always)] |index| {
            let threads = self.sources[index].0;
            [Chunk::from_fn(#[inline(always)] |at| values[last.min(threads.0[at] as usize)])]
        }));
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
