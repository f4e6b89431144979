//! Sets of a batch's threads.

use std::ops::{BitAnd, BitOrAssign, Range};

use crate::simd::dispatch;
use fearless_simd::Level;
use lanesim_isa::semantics::lanes::{LaneMask, first_lanes, lanes_of};
use lanesim_isa::{MAX_LANES, MAX_WORKGROUP_THREADS};

/// The threads that one vector operation covers.
pub const CHUNK: usize = 16;
const WORDS: usize = MAX_WORKGROUP_THREADS as usize / 64;

/// Warps lie end to end with no gaps, so narrow ones share a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask([u64; WORDS]);

impl Mask {
    pub const EMPTY: Mask = Mask([0; WORDS]);

    pub const THREADS: usize = 64 * WORDS;

    /// Threads `0..count`.
    pub fn first_threads(count: usize) -> Mask {
        Mask(std::array::from_fn(|word| !u64::MAX.unbounded_shl(count.saturating_sub(64 * word) as u32)))
    }

    /// The lanes of a batch's first warp.
    pub fn of_lanes(lanes: LaneMask) -> Mask {
        Mask::of_warp(0, lanes)
    }

    /// The lanes of the warp that starts at thread `first`, as far as a mask has room.
    pub fn of_warp(first: usize, lanes: LaneMask) -> Mask {
        let (mut mask, shift) = (Mask::EMPTY, (first % 64) as u32);
        let parts = [lanes << shift, lanes << shift >> 64, lanes.unbounded_shr(128 - shift)];
        mask.0.iter_mut().skip(first / 64).zip(parts).for_each(|(word, part)| *word = part as u64);
        mask
    }

    #[inline(always)]
    pub fn contains(&self, thread: usize) -> bool {
        self.0.get(thread / 64).is_some_and(|word| word >> (thread % 64) & 1 != 0)
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(word, &bits)| lanes_of(bits.into()).map(move |bit| 64 * word + bit))
    }

    pub fn insert(&mut self, thread: usize) {
        self.0[thread / 64] |= 1 << (thread % 64);
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    #[inline(always)]
    pub fn without(&self, other: &Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    #[inline(always)]
    pub fn chunk(&self, index: usize) -> u16 {
        self.0.get(index / 4).map_or(0, |word| (word >> (index % 4 * CHUNK)) as u16)
    }

    #[inline(always)]
    pub fn insert_chunk(&mut self, index: usize, bits: u16) {
        self.0[index / 4] |= u64::from(bits) << (index % 4 * CHUNK);
    }

    pub fn remove(&mut self, thread: usize) {
        self.0[thread / 64] &= !(1 << (thread % 64));
    }

    #[inline(always)]
    pub fn first(&self) -> Option<usize> {
        let word = self.0.iter().position(|&word| word != 0)?;
        Some(64 * word + self.0[word].trailing_zeros() as usize)
    }

    /// The lanes of warp `index`, in a batch whose warps have `lanes` lanes.
    #[inline(always)]
    pub fn warp(&self, index: usize, lanes: usize) -> LaneMask {
        let (word, shift) = (index * lanes / 64, (index * lanes % 64) as u32);
        let at = |word: usize| LaneMask::from(self.0.get(word).copied().unwrap_or(0));
        ((at(word) | at(word + 1) << 64) >> shift | at(word + 2).unbounded_shl(128 - shift))
            & first_lanes(lanes as u32)
    }
}

impl BitAnd for Mask {
    type Output = Mask;

    #[inline(always)]
    fn bitand(self, other: Mask) -> Mask {
        Mask(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOrAssign<&Mask> for Mask {
    #[inline(always)]
    fn bitor_assign(&mut self, other: &Mask) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

/// The threads that run an operation, with what the executor asks about them again and again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Active {
    pub mask: Mask,
    /// From the first chunk with a thread to the last.
    pub chunks: Range<usize>,
    pub threads: u32,
    pub warps: u32,
    /// Every thread of the batch that has not exited is among them.
    pub whole: bool,
}

impl Active {
    /// In rising order.
    #[inline(always)]
    pub fn each_thread(&self) -> impl Iterator<Item = usize> {
        self.chunks
            .clone()
            .flat_map(|chunk| lanes_of(self.mask.chunk(chunk).into()).map(move |lane| chunk * CHUNK + lane))
    }

    /// The index and the active lanes of each warp that has any.
    #[inline(always)]
    pub fn each_warp(&self, lanes: usize) -> impl Iterator<Item = (usize, LaneMask)> {
        let warps = self.chunks.start * CHUNK / lanes..(self.chunks.end * CHUNK).div_ceil(lanes);
        warps.map(move |warp| (warp, self.mask.warp(warp, lanes))).filter(|&(_, active)| active != 0)
    }
}

/// Counts the warps of a mask without visiting them, at any width.
pub struct Warps {
    /// The highest lane of every warp, which for the last may be the end of the mask.
    tops: Mask,
    lanes: usize,
}

impl Warps {
    pub fn new(lanes: u32) -> Self {
        let mut tops = Mask::EMPTY;
        for top in (lanes as usize - 1..64 * WORDS).step_by(lanes as usize).chain([64 * WORDS - 1]) {
            tops.0[top / 64] |= 1 << (top % 64);
        }
        Self { tops, lanes: lanes as usize }
    }

    /// The top lane of each warp that has a thread in `mask`, word by word from the first.
    ///
    /// Adding all ones to a warp's lower lanes carries into its top lane if any of them is set.
    #[inline(always)]
    fn occupied(&self, mask: &Mask, words: usize) -> impl Iterator<Item = u64> {
        let mut carry = false;
        mask.0.iter().zip(&self.tops.0).take(words).map(move |(&word, &tops)| {
            let sum;
            (sum, carry) = (word & !tops).carrying_add(!tops, carry);
            (sum | word) & tops
        })
    }

    /// `active` with every lane of its warps, whether that holds a thread or not.
    pub fn widen(&self, level: Level, active: &Active, live: &Mask) -> Active {
        let (mut mask, mut end) = (Mask::EMPTY, 0);
        for (warp, _) in active.each_warp(self.lanes) {
            end = (warp + 1) * self.lanes;
            mask |= &Mask::first_threads(end).without(&Mask::first_threads(end - self.lanes));
        }
        self.activate(level, mask, live, end.div_ceil(CHUNK))
    }

    /// How many words hold the warps that have threads below chunk `end`.
    #[inline(always)]
    fn words(end: usize) -> usize {
        end.div_ceil(4) + MAX_LANES as usize / 64
    }

    /// Describes `mask`, whose threads are among `live` and below chunk `end`.
    pub fn activate(&self, level: Level, mask: Mask, live: &Mask, end: usize) -> Active {
        dispatch!(level, _ => {
            let words = &mask.0[..end.div_ceil(4)];
            let last = words.iter().rposition(|&word| word != 0);
            let end_thread = last.map_or(0, |word| 64 * (word + 1) - words[word].leading_zeros() as usize);
            Active {
                mask,
                chunks: mask.first().unwrap_or(0) / CHUNK..end_thread.div_ceil(CHUNK),
                threads: words.iter().map(|word| word.count_ones()).sum(),
                warps: self.occupied(&mask, Self::words(end)).map(u64::count_ones).sum(),
                whole: live.without(&mask).is_empty(),
            }
        })
    }

    /// How many warps have threads in more than one of `sides`, which lie below chunk `end`.
    pub fn parted<'a>(&self, level: Level, sides: impl Iterator<Item = &'a Mask>, end: usize) -> u32 {
        dispatch!(level, _ => {
            let (mut once, mut twice) = (Mask::EMPTY, Mask::EMPTY);
            for side in sides {
                for (word, tops) in self.occupied(side, Self::words(end)).enumerate() {
                    twice.0[word] |= once.0[word] & tops;
                    once.0[word] |= tops;
                }
            }
            twice.0.iter().take(Self::words(end)).map(|word| word.count_ones()).sum()
        })
    }
}
