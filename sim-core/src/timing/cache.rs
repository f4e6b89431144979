//! A set-associative cache of sectored lines, which evicts the least recently used.

const WAYS: usize = 8;
/// A line's key holds its number above its sectors' valid bits.
const SECTOR_BITS: u32 = 8;

pub struct Cache {
    /// For each line its key and the cycle at which its latest sectors arrive. A set's most recent
    /// line comes first. Plain zeros, so that the host maps only the part that a run touches.
    words: Vec<u64>,
    sets: u64,
}

/// A line that is in the cache now.
pub struct Line<'a>(&'a mut [u64; 2]);

impl Cache {
    pub fn new(bytes: u32, line_bytes: u32) -> Self {
        let sets = (bytes / line_bytes) as usize / WAYS;
        Self { words: vec![0; 2 * WAYS * sets.max(1)], sets: sets as u64 }
    }

    /// Finds line `number`, or makes room for it with no sector valid.
    #[inline]
    pub fn line(&mut self, number: u64) -> Line<'_> {
        // Neighbouring lines go to neighbouring sets, from a start that hashes the rest of the number.
        let start = (number >> 6).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let mut set = ((start * self.sets) >> 32) + (number & 63);
        if set >= self.sets {
            set = set.checked_rem(self.sets).unwrap_or(0);
        }
        let ways = &mut self.words.as_chunks_mut::<2>().0[set as usize * WAYS..][..WAYS];
        let found = ways.iter().position(|[key, _]| key >> SECTOR_BITS == number).filter(|_| self.sets > 0);
        let line = found.map_or([number << SECTOR_BITS, 0], |way| ways[way]);
        ways.copy_within(..found.unwrap_or(WAYS - 1), 1);
        ways[0] = line;
        Line(&mut ways[0])
    }
}

impl Line<'_> {
    pub fn missing(&self, sectors: u8) -> u8 {
        sectors & !(self.0[0] as u8)
    }

    pub fn ready(&self) -> u64 {
        self.0[1]
    }

    pub fn fill(&mut self, sectors: u8, ready: u64) {
        *self.0 = [self.0[0] | u64::from(sectors), self.0[1].max(ready)];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_sectors_apart_and_evicts_the_oldest_line() {
        let mut cache = Cache::new(WAYS as u32 * 128, 128);
        (1..=WAYS as u64).for_each(|number| cache.line(number).fill(0b0011, 100));
        assert_eq!(cache.line(1).missing(0b0110), 0b0100);
        cache.line(99);
        assert_eq!(cache.line(1).ready(), 100);
        assert_eq!(cache.line(2).missing(0b0011), 0b0011);
    }

    #[test]
    fn a_cache_of_no_size_always_misses() {
        let mut cache = Cache::new(0, 128);
        cache.line(1).fill(1, 5);
        assert_eq!(cache.line(1).missing(1), 1);
    }
}
