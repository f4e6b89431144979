//! The shapes that a reduction or scan can take when every lane is active.
//!
//! A template only proposes who reads whom. Following the set of inputs that each lane then holds
//! shows whether it is right at this width, which lanes matter, and what else they could read.

use lanesim_isa::semantics::lanes::{LaneMask, first_lanes, lanes_of};
use lanesim_isa::{AluOp, Fold, Reach};
use rustc_hash::FxHashMap;

use super::formula::Formula;
use super::maps::Wish;

/// The lanes that a fold brings together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Teams {
    lanes: u32,
    span: u32,
    pub cluster: u32,
    pub stride: u32,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Each reader combines its source's value with its own.
    Combine(Formula, Wish),
    /// Each reader takes its source's value. Kept lanes take the identity.
    Move(Formula, Wish),
    /// The hardware reduces each run of that many lanes.
    Reduce(u32),
}

/// A step as a template proposes it, with the lanes that read.
#[derive(Clone)]
enum Proposal {
    Combine(Formula, LaneMask),
    Move(Formula, LaneMask),
    Reduce(u32),
}

impl Teams {
    pub fn of(fold: Fold, lanes: u32, span: u32) -> Self {
        let cluster = fold.cluster.map_or(span, |cluster| cluster.min(span));
        Self { lanes, span, cluster, stride: fold.stride.min(cluster) }
    }

    /// The most lanes in one.
    pub fn size(&self) -> u32 {
        self.cluster.div_ceil(self.stride)
    }

    fn position(&self) -> Formula {
        Formula::Lane(self.lanes)
    }

    /// A lane's place in its cluster.
    pub fn place(&self) -> Formula {
        let aligned = self.span.is_multiple_of(self.cluster);
        if aligned { self.position() % self.cluster } else { self.position() % self.span % self.cluster }
    }

    /// The lanes of a lane's cluster, which the subgroup's end may cut short.
    pub fn length(&self) -> Formula {
        let left = Formula::Const(self.span) - (self.position() % self.span - self.place());
        if self.span.is_multiple_of(self.cluster) {
            self.cluster.into()
        } else {
            left.with(AluOp::Min, self.cluster)
        }
    }

    /// How many of its team are below `lane`, and how many there are.
    fn rank(&self, lane: u32) -> (u32, u32) {
        let (within, place) = (lane % self.span, lane % self.span % self.cluster);
        let length = self.cluster.min(self.span - (within - place));
        (place / self.stride, (length - place % self.stride).div_ceil(self.stride))
    }

    fn those(&self, test: impl Fn(u32, u32) -> bool) -> LaneMask {
        let passes = |&lane: &u32| {
            let (rank, count) = self.rank(lane);
            test(rank, count)
        };
        (0..self.lanes).filter(passes).map(|lane| 1 << lane).sum()
    }

    /// The inputs that count towards the result of `lane`.
    fn wanted(&self, reach: Reach, lane: u32) -> LaneMask {
        let (rank, count) = self.rank(lane);
        let end = match reach {
            Reach::Reduce => count,
            Reach::Inclusive => rank + 1,
            Reach::Exclusive => rank,
        };
        (0..end).map(|other| 1 << (lane - rank * self.stride + other * self.stride)).sum()
    }

    /// `from`, twice that, and so on, below `end`.
    fn doubling(from: u32, end: u32) -> impl DoubleEndedIterator<Item = u32> {
        (0..8).map(move |shift| from << shift).filter(move |&distance| distance < end)
    }

    fn butterfly(&self, distances: impl Iterator<Item = u32>) -> Vec<Proposal> {
        distances
            .map(|distance| {
                Proposal::Combine(self.position() ^ (distance * self.stride), first_lanes(self.lanes))
            })
            .collect()
    }

    /// Each lane takes in those above it, until the first has them all and hands that out.
    fn descent(&self, distances: impl Iterator<Item = u32>) -> Vec<Proposal> {
        let step = |distance| {
            Proposal::Combine(
                self.position() + distance * self.stride,
                self.those(|rank, count| rank + distance < count),
            )
        };
        let first = self.position() - self.place() + self.place() % self.stride;
        distances.map(step).chain([Proposal::Move(first, first_lanes(self.lanes))]).collect()
    }

    /// A scan of each row of `row` team members, by shifts.
    fn scan_rows(&self, row: u32) -> Vec<Proposal> {
        let step = |distance| {
            Proposal::Combine(
                self.position() - distance * self.stride,
                self.those(|rank, _| rank % row >= distance),
            )
        };
        Self::doubling(1, row).map(step).collect()
    }

    /// Carries each row's total into the next, then each pair's into the next pair, and so on.
    fn scan_across(&self, row: u32) -> Vec<Proposal> {
        let step = |block: u32| {
            let start = self.position() - self.place() % (block * self.stride) + self.place() % self.stride;
            Proposal::Combine(start - self.stride, self.those(|rank, _| rank / block % 2 == 1))
        };
        Self::doubling(row, self.size()).map(step).collect()
    }

    fn hand_out_last(&self) -> Proposal {
        let (start, residue) = (self.position() - self.place(), self.place() % self.stride);
        let last = match self.length() {
            Formula::Const(length) if length.is_multiple_of(self.stride) => {
                start + residue + (length - self.stride)
            }
            length => start + residue.clone() + (length - 1 - residue) / self.stride * self.stride,
        };
        Proposal::Move(last, first_lanes(self.lanes))
    }

    /// Every template that is right for `reach`. The hardware can reduce runs of each of `runs` lanes.
    pub fn templates(&self, reach: Reach, runs: &[u32]) -> Vec<Vec<Step>> {
        let size = self.size();
        let rows = (1..=size).filter(|&row| row.is_power_of_two() || size.is_multiple_of(row));
        let scans = rows.rev().map(|row| [self.scan_rows(row), self.scan_across(row)].concat());
        let up = || Self::doubling(1, size);
        let proposals: Vec<Vec<Proposal>> = match reach {
            Reach::Inclusive => scans.collect(),
            Reach::Exclusive => {
                let shift = Proposal::Move(self.position() - self.stride, self.those(|rank, _| rank > 0));
                scans.map(|scan| [vec![shift.clone()], scan].concat()).collect()
            }
            Reach::Reduce => {
                let after_hardware = runs.iter().flat_map(|&run| {
                    let across = [self.scan_across(run), vec![self.hand_out_last()]].concat();
                    [self.butterfly(Self::doubling(run, size)), across]
                        .map(|rest| [vec![Proposal::Reduce(run)], rest].concat())
                });
                let trees = [
                    self.butterfly(up()),
                    self.butterfly(up().rev()),
                    self.descent(up()),
                    self.descent(up().rev()),
                ];
                let scans = scans.map(|scan| [scan, vec![self.hand_out_last()]].concat());
                after_hardware.chain(trees).chain(scans).collect()
            }
        };
        proposals.into_iter().filter_map(|proposal| self.follow(proposal, reach)).collect()
    }

    /// Works out each step's wish, from the last back. `None` if a lane would miss an input or count one twice.
    fn follow(&self, proposals: Vec<Proposal>, reach: Reach) -> Option<Vec<Step>> {
        let mut held: Vec<Vec<Option<LaneMask>>> =
            vec![(0..self.lanes).map(|lane| Some(1 << lane)).collect()];
        for proposal in &proposals {
            held.push(
                (0..self.lanes).map(|lane| self.after(proposal, &held[held.len() - 1], lane)).collect(),
            );
        }
        if !held.pop()?.into_iter().zip(0..).all(|(found, lane)| found == Some(self.wanted(reach, lane))) {
            return None;
        }
        let mut needed = first_lanes(self.lanes);
        let mut steps = Vec::new();
        for (proposal, before) in proposals.into_iter().zip(held).rev() {
            let (source, readers, combines) = match proposal {
                Proposal::Combine(source, readers) => (source, readers & needed, true),
                Proposal::Move(source, readers) => (source, readers & needed, false),
                Proposal::Reduce(run) => {
                    steps.push(Step::Reduce(run));
                    continue;
                }
            };
            let chosen = |lane: usize| source.at(lane as u32).unwrap_or(0) as usize;
            let kept = needed & !readers;
            needed = lanes_of(readers)
                .fold(if combines { needed } else { 0 }, |needed, lane| needed | 1 << chosen(lane));
            let mut holders = FxHashMap::<Option<LaneMask>, LaneMask>::default();
            lanes_of(needed).for_each(|lane| *holders.entry(before[lane]).or_default() |= 1 << lane);
            let mut sources = vec![0; self.lanes as usize];
            lanes_of(readers).for_each(|lane| sources[lane] = holders[&before[chosen(lane)]]);
            steps.push(if combines { Step::Combine } else { Step::Move }(source, Wish { sources, kept }));
        }
        steps.reverse();
        Some(steps)
    }

    /// The inputs that `lane` holds after `proposal`. `None` is a value of no use.
    fn after(&self, proposal: &Proposal, held: &[Option<LaneMask>], lane: u32) -> Option<LaneMask> {
        let read = |source: &Formula| *held.get(source.at(lane)? as usize)?;
        let joined = |a: LaneMask, b: LaneMask| (a & b == 0).then_some(a | b);
        match proposal {
            Proposal::Combine(source, readers) if readers >> lane & 1 != 0 => {
                joined(held[lane as usize]?, read(source)?)
            }
            Proposal::Combine(..) => held[lane as usize],
            Proposal::Move(source, readers) => {
                if readers >> lane & 1 != 0 {
                    read(source)
                } else {
                    Some(0)
                }
            }
            Proposal::Reduce(run) => held
                .chunks(*run as usize)
                .nth((lane / run) as usize)?
                .iter()
                .try_fold(0, |all, &set| joined(all, set?)),
        }
    }
}
