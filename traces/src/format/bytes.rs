//! Whole numbers and sets of lanes as bytes.

use crate::error::ensure;
use crate::{Error, Lanes, Result, first_lanes};

/// Seven bits to a byte, lowest first.
#[inline(always)]
pub fn put(bytes: &mut Vec<u8>, number: impl Into<u64>) {
    let mut number = number.into();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
pub fn put_lanes(bytes: &mut Vec<u8>, lanes: Lanes, width: usize) {
    let end = bytes.len() + width.div_ceil(8);
    bytes.extend_from_slice(&lanes.to_le_bytes());
    bytes.truncate(end);
}

/// The bytes that are still to be read.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Error::Damaged)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or(Error::Damaged)
    }

    #[inline]
    pub fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return T::try_from(number).map_err(|_| Error::Damaged);
            }
        }
        Err(Error::Damaged)
    }

    #[inline]
    pub fn below(&mut self, limit: usize) -> Result<u32> {
        let number: u32 = self.number()?;
        ensure((number as usize) < limit).map(|()| number)
    }

    /// A little-endian number of `count` bytes.
    #[inline]
    pub fn fixed(&mut self, count: usize) -> Result<u128> {
        Ok(self.take(count)?.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte)))
    }

    #[inline]
    pub fn lanes(&mut self, width: usize) -> Result<Lanes> {
        Ok(self.fixed(width.div_ceil(8))? & first_lanes(width))
    }
}
