//! An access as the memory sees it: passes through the LDS banks, or sectors.

use std::collections::BTreeMap;

use crate::{Access, Lanes, each_lane};

/// One trip through the banks. For each bank, the word that it serves and the lanes that get it.
pub type Pass = Vec<Option<(u32, Lanes)>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sector {
    /// Its first byte.
    pub offset: u32,
    /// For each word, the lanes that touch it.
    pub words: BTreeMap<u32, Lanes>,
}

impl Access {
    /// Each machine access, as the lanes and the words that they touch.
    fn pieces(&self, lanes: Lanes) -> impl Iterator<Item = impl Iterator<Item = (usize, u32)>> {
        (0..self.bytes / self.piece_bytes).map(move |piece| {
            each_lane(lanes).flat_map(move |lane| {
                let first = (self.offsets[lane] + piece * self.piece_bytes) / 4;
                (first..first + self.piece_bytes.div_ceil(4)).map(move |word| (lane, word))
            })
        })
    }

    /// A bank serves one word in each pass. Lanes share it, unless they must `take_turns` as in an atomic.
    pub fn passes(&self, banks: u32, take_turns: bool) -> Vec<Pass> {
        let mut passes: Vec<Pass> = Vec::new();
        for piece in self.phases.iter().flat_map(|&phase| self.pieces(phase & self.lanes)) {
            let first = passes.len();
            for (lane, word) in piece {
                let bank = (word % banks) as usize;
                let fits = |pass: &Pass| pass[bank].is_none_or(|(served, _)| served == word && !take_turns);
                let pass = passes[first..].iter().position(fits).map_or(passes.len(), |pass| first + pass);
                if pass == passes.len() {
                    passes.push(vec![None; banks as usize]);
                }
                passes[pass][bank].get_or_insert((word, 0)).1 |= 1 << lane;
            }
        }
        passes
    }

    /// For each machine access, in rising order.
    pub fn sectors(&self, sector_bytes: u32) -> Vec<Sector> {
        let of_piece = |piece| {
            let mut sectors = BTreeMap::<u32, BTreeMap<u32, Lanes>>::new();
            for (lane, word) in piece {
                let (byte, lane): (u32, Lanes) = (4 * word, 1u128 << lane);
                *sectors
                    .entry(byte - byte % sector_bytes)
                    .or_default()
                    .entry(byte % sector_bytes / 4)
                    .or_default() |= lane;
            }
            sectors.into_iter().map(|(offset, words)| Sector { offset, words })
        };
        self.pieces(self.lanes).flat_map(of_piece).collect()
    }
}
