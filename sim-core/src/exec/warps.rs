//! Counts the warps of a mask without visiting them, at any width.

use fearless_simd::Level;

use super::mask::{Active, CHUNK, CHUNKS, Mask};
use crate::simd::dispatch;

pub struct Warps {
    /// The highest lane of every warp, which for the last may be the end of the mask.
    tops: Mask,
    lanes: usize,
    /// For each number of chunks, the words of a mask that hold the warps with a thread in them.
    words: [u8; CHUNKS + 1],
}

/// The warps whose lanes went different ways at a branch.
pub struct Parted {
    tops: Mask,
    lanes: usize,
    pub count: u32,
}

impl Parted {
    #[inline]
    pub fn has(&self, warp: usize) -> bool {
        self.tops.contains(top_of(warp, self.lanes))
    }
}

#[inline]
fn top_of(warp: usize, lanes: usize) -> usize {
    ((warp + 1) * lanes).min(Mask::THREADS) - 1
}

impl Warps {
    pub fn new(lanes: u32) -> Self {
        let (mut tops, lanes) = (Mask::EMPTY, lanes as usize);
        (0..Mask::THREADS.div_ceil(lanes)).for_each(|warp| tops.insert(top_of(warp, lanes)));
        let words = |chunks: usize| (chunks * CHUNK).next_multiple_of(lanes).min(Mask::THREADS).div_ceil(64);
        Self { tops, lanes, words: std::array::from_fn(|chunks| words(chunks) as u8) }
    }

    /// The words of a mask that hold the warps with a thread below chunk `end`.
    #[inline(always)]
    fn words(&self, end: usize) -> usize {
        usize::from(self.words[end.min(CHUNKS)]).min(Mask::THREADS / 64)
    }

    /// In one word of `mask`, the top lane of each warp that has a thread. Go through the words in order.
    ///
    /// Adding all ones to a warp's lower lanes carries into its top lane if any of them is set.
    #[inline(always)]
    fn occupied(&self, mask: &Mask, index: usize, carry: &mut bool) -> u64 {
        let (word, tops) = (mask.0[index], self.tops.0[index]);
        let sum = (word & !tops).wrapping_add(!tops).wrapping_add((*carry).into());
        // A warp that runs on into the next word has no top lane here to stop the carry.
        *carry = ((word & !tops | !tops & !sum) as i64) < 0;
        (sum | word) & tops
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

    /// Describes `mask`, whose threads are among `live` and below chunk `end`.
    pub fn activate(&self, level: Level, mask: Mask, live: &Mask, end: usize) -> Active {
        dispatch!(level, _ => self.describe(&mask, live, end))
    }

    /// As [`Self::activate`], for code that has already chosen its vector instructions.
    #[inline(always)]
    pub(super) fn describe(&self, mask: &Mask, live: &Mask, end: usize) -> Active {
        let (mut threads, mut warps, mut used_words) = (0, 0, 0u32);
        let mut carry = false;
        for index in 0..self.words(end) {
            let (word, tops) = (mask.0[index], self.occupied(mask, index, &mut carry));
            (threads, warps) = (threads + word.count_ones(), warps + tops.count_ones());
            used_words |= u32::from(word != 0) << index;
        }
        let chunks = used_words.checked_ilog2().map_or(0..0, |last| {
            let (first, last) = (used_words.trailing_zeros() as usize, last as usize);
            let start = 64 * first + mask.0[first].trailing_zeros() as usize;
            start / CHUNK..(64 * (last + 1) - mask.0[last].leading_zeros() as usize).div_ceil(CHUNK)
        });
        Active { mask: *mask, chunks, threads, warps, whole: live.without(mask).is_empty() }
    }

    /// The warps that have threads in more than one of `sides`, which lie below chunk `end`.
    #[inline(always)]
    pub(super) fn parted<T>(&self, sides: &[(T, Mask)], end: usize) -> Parted {
        let mut parted = Parted { tops: Mask::EMPTY, lanes: self.lanes, count: 0 };
        let [(_, first), later @ ..] = sides else { return parted };
        let mut earlier = *first;
        for (_, side) in later {
            let mut carries = [false; 2];
            for index in 0..self.words(end) {
                let both = self.occupied(&earlier, index, &mut carries[0])
                    & self.occupied(side, index, &mut carries[1]);
                parted.count += (both & !parted.tops.0[index]).count_ones();
                parted.tops.0[index] |= both;
            }
            earlier |= side;
        }
        parted
    }
}
