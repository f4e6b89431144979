//! One interface over memory that host threads share and memory that they do not.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// A 32-bit word of simulated memory.
pub(crate) trait Word {
    /// Another host thread may use it, so even writing back what was read could do harm.
    const IS_SHARED: bool;

    fn read(&self) -> u32;
    fn write(&self, value: u32);
    /// Writes only the bits of `mask`.
    fn merge(&self, value: u32, mask: u32);
}

impl Word for Cell<u32> {
    const IS_SHARED: bool = false;

    #[inline(always)]
    fn read(&self) -> u32 {
        self.get()
    }

    #[inline(always)]
    fn write(&self, value: u32) {
        self.set(value);
    }

    #[inline(always)]
    fn merge(&self, value: u32, mask: u32) {
        self.set(self.get() & !mask | value & mask);
    }
}

impl Word for AtomicU32 {
    const IS_SHARED: bool = true;

    #[inline(always)]
    fn read(&self) -> u32 {
        self.load(Relaxed)
    }

    #[inline(always)]
    fn write(&self, value: u32) {
        self.store(value, Relaxed);
    }

    #[inline(always)]
    fn merge(&self, value: u32, mask: u32) {
        // Another thread may be writing the word's other bytes, which this leaves alone.
        self.fetch_xor((self.load(Relaxed) ^ value) & mask, Relaxed);
    }
}
