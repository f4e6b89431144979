//! A set-associative cache of sectored lines, which evicts the least recently used.

const WAYS: usize = 8;
pub struct Cache {
    /// For each line its number, and then its state. A set's most recent line comes first.
    /// Plain zeros, so that the host maps only the part that a run touches.
    words: Vec<u64>,
    sets: u64,
}

/// What a line knows of each of its sectors.
#[derive(Clone, Copy)]
pub enum Mark {
    Valid,
    /// The other half of the cache has a copy too.
    Copied,
    Dirty,
}

/// A line's state has eight bits for each [`Mark`], and above them the cycle at which its latest sectors arrive.
const MARK_BITS: u32 = 24;

/// A line that is in the cache now.
pub struct Line<'a> {
    state: &'a mut u64,
    /// The dirty sectors of the line that made room for it.
    pub evicted: u8,
}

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
        let found = ways.iter().position(|&[key, _]| key == number).filter(|_| self.sets > 0);
        let (line, evicted) = match found {
            Some(way) => (ways[way], 0),
            None => ([number, 0], (ways[WAYS - 1][1] >> (8 * Mark::Dirty as u32)) as u8),
        };
        ways.copy_within(..found.unwrap_or(WAYS - 1), 1);
        ways[0] = line;
        Line { state: &mut ways[0][1], evicted }
    }
}

impl Line<'_> {
    /// Gives `sectors` the mark, and returns those that lacked it.
    pub fn mark(&mut self, mark: Mark, sectors: u8) -> u8 {
        let shift = 8 * mark as u32;
        let lacking = sectors & !(*self.state >> shift) as u8;
        *self.state |= u64::from(sectors) << shift;
        lacking
    }

    pub fn clear(&mut self, mark: Mark, sectors: u8) {
        *self.state &= !(u64::from(sectors) << (8 * mark as u32));
    }

    pub fn ready(&self) -> u64 {
        *self.state >> MARK_BITS
    }

    pub fn arrives(&mut self, cycle: u64) {
        *self.state += cycle.saturating_sub(self.ready()) << MARK_BITS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_sectors_apart_and_evicts_the_oldest_line() {
        let mut cache = Cache::new(WAYS as u32 * 128, 128);
        for number in 1..=WAYS as u64 {
            let mut line = cache.line(number);
            line.mark(Mark::Valid, 0b0011);
            line.mark(Mark::Dirty, number as u8);
            line.arrives(100);
        }
        assert_eq!(cache.line(1).mark(Mark::Valid, 0b0110), 0b0100);
        assert_eq!(cache.line(99).evicted, 2);
        assert_eq!(cache.line(1).ready(), 100);
        assert_eq!(cache.line(2).mark(Mark::Valid, 0b0011), 0b0011);
    }

    #[test]
    fn a_cache_of_no_size_always_misses() {
        let mut cache = Cache::new(0, 128);
        cache.line(1).mark(Mark::Valid, 1);
        assert_eq!(cache.line(1).mark(Mark::Valid, 1), 1);
    }
}
