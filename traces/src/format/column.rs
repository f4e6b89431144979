//! A 32-bit word for each of some lanes. Most are all alike, in step, or differ only in their low bits.

use super::bytes::Cursor;
use crate::{Error, Lanes, MAX_LANES, Result, each_lane};

const SAME: u8 = 0;
const STEPPED: u8 = 1;
const LOW_BIT: u8 = 2;
const LOW_BYTE: u8 = 3;
const LOW_HALF: u8 = 4;
const WHOLE: u8 = 5;

/// Stores those of `words` that belong to `lanes`. One word stands for all lanes.
#[inline]
pub fn put(bytes: &mut Vec<u8>, lanes: Lanes, words: &[u32]) {
    if let &[word] = words {
        return put_form(bytes, SAME, word);
    }
    let (first, count) = (lanes.trailing_zeros() as usize, (Lanes::BITS - lanes.leading_zeros()) as usize);
    let run = lanes.unbounded_shr(first as u32);
    if run & run.wrapping_add(1) == 0 {
        put_packed(bytes, &words[first.min(count)..count]);
    } else {
        put_scattered(bytes, lanes, words);
    }
}

fn put_scattered(bytes: &mut Vec<u8>, lanes: Lanes, words: &[u32]) {
    let (mut packed, mut count) = ([0; MAX_LANES], 0);
    for (base, mut bits) in [(0, lanes as u64), (64, (lanes >> 64) as u64)] {
        while bits != 0 {
            packed[count] = words[base + bits.trailing_zeros() as usize];
            (count, bits) = (count + 1, bits & (bits - 1));
        }
    }
    put_packed(bytes, &packed[..count]);
}

#[inline]
fn put_form(bytes: &mut Vec<u8>, form: u8, first: u32) {
    let [a, b, c, d] = first.to_le_bytes();
    bytes.extend_from_slice(&[form, a, b, c, d]);
}

fn put_packed(bytes: &mut Vec<u8>, words: &[u32]) {
    let first = words.first().copied().unwrap_or(0);
    let differing = words.iter().fold(0, |bits, word| bits | word ^ first);
    if differing == 0 {
        return put_form(bytes, SAME, first);
    }
    let step = words[1].wrapping_sub(first);
    let strays = |bits, (word, next): (&u32, &u32)| bits | next.wrapping_sub(*word) ^ step;
    let last = first.wrapping_add(step.wrapping_mul(words.len() as u32 - 1));
    if words[words.len() - 1] == last && words.iter().zip(&words[1..]).fold(0, strays) == 0 {
        put_form(bytes, STEPPED, first);
        bytes.extend_from_slice(&step.to_le_bytes());
    } else if differing == 1 {
        put_form(bytes, LOW_BIT, first);
        for words in words.chunks(8) {
            bytes.push(words.iter().rev().fold(0, |byte, word| byte << 1 | *word as u8 & 1));
        }
    } else if differing <= 0xff {
        put_form(bytes, LOW_BYTE, first);
        bytes.extend(words.iter().map(|&word| word as u8));
    } else if differing <= 0xffff {
        put_form(bytes, LOW_HALF, first);
        bytes.extend(words.iter().flat_map(|&word| (word as u16).to_le_bytes()));
    } else {
        put_form(bytes, WHOLE, first);
        let start = bytes.len();
        bytes.resize(start + 4 * (words.len() - 1), 0);
        bytes[start..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(&words[1..])
            .for_each(|(own, word)| *own = word.to_le_bytes());
    }
}

/// A word for each of `width` lanes, with zeros outside `lanes`.
pub fn read(cursor: &mut Cursor, lanes: Lanes, width: usize) -> Result<Vec<u32>> {
    let (form, first) = (cursor.byte()?, cursor.fixed(4)? as u32);
    let shared = match form {
        STEPPED => cursor.fixed(4)?,
        LOW_BIT => cursor.lanes(lanes.count_ones() as usize)?,
        SAME | LOW_BYTE | LOW_HALF | WHOLE => 0,
        _ => return Err(Error::Damaged),
    };
    let mut words = vec![0; width];
    for (rank, lane) in each_lane(lanes).enumerate() {
        words[lane] = match form {
            LOW_BIT => first & !1 | (shared >> rank) as u32 & 1,
            LOW_BYTE => first & !0xff | u32::from(cursor.byte()?),
            LOW_HALF => first & !0xffff | cursor.fixed(2)? as u32,
            WHOLE if rank > 0 => cursor.fixed(4)? as u32,
            _ => first.wrapping_add((shared as u32).wrapping_mul(rank as u32)),
        };
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{first_lanes, has_lane};

    #[test]
    fn every_form_gives_back_its_words_under_any_mask() {
        type Pattern = fn(u32) -> u32;
        let patterns: [(Pattern, u8); 6] = [
            (|_| 0xdead_beef, SAME),
            (|lane| 5u32.wrapping_sub(lane * 3), STEPPED),
            (|lane| 0x100 | u32::from(lane % 3 == 0), LOW_BIT),
            (|lane| 0x7700 | (lane * lane % 256), LOW_BYTE),
            (|lane| 0x7_0000 | (lane * lane * 3), LOW_HALF),
            (|lane| (lane * lane).wrapping_mul(0x9e37_79b9), WHOLE),
        ];
        for (pattern, form) in patterns {
            for width in [1, 6, 32, 48, 128] {
                let (words, all) = (Vec::from_iter((0..width as u32).map(pattern)), first_lanes(width));
                for lanes in [all, 0, all & !1, all & (Lanes::MAX / 3), 1 << (width - 1)] {
                    let mut bytes = Vec::new();
                    put(&mut bytes, lanes, &words);
                    assert!(lanes != all || width < 32 || bytes[0] == form);
                    let mut cursor = Cursor(&bytes);
                    let kept = (0..width).map(|lane| if has_lane(lanes, lane) { words[lane] } else { 0 });
                    assert_eq!(read(&mut cursor, lanes, width).unwrap(), Vec::from_iter(kept));
                    assert!(cursor.0.is_empty());
                }
            }
        }
    }
}
