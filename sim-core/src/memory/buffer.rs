//! A buffer in global memory.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Bytes that workgroups on several host threads may share, held as little-endian words.
#[derive(Debug)]
pub struct Buffer {
    words: Vec<AtomicU32>,
    bytes: u32,
}

impl Buffer {
    /// The largest buffer: an offset into one must fit 32 bits.
    pub const MAX_BYTES: u64 = u32::MAX as u64;

    /// Takes over `words` without copying, and cuts or zero-fills it to `bytes`.
    pub fn from_words(mut words: Vec<u32>, bytes: u32) -> Self {
        words.resize(bytes.div_ceil(4) as usize, 0);
        Self { words: words.into_iter().map(AtomicU32::new).collect(), bytes }
    }

    /// # Panics
    /// If there are more than [`Self::MAX_BYTES`].
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (whole, rest) = bytes.as_chunks();
        let last = rest.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        let words = whole.iter().map(|&word| u32::from_le_bytes(word)).chain([last]).collect();
        Self::from_words(words, bytes.len().try_into().expect("a buffer is under 4 GiB"))
    }

    pub fn bytes(&self) -> u32 {
        self.bytes
    }

    /// Gives the words back without copying.
    pub fn into_words(self) -> Vec<u32> {
        self.words.into_iter().map(AtomicU32::into_inner).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes: Vec<u8> =
            self.words.iter().flat_map(|word| word.load(Relaxed).to_le_bytes()).collect();
        bytes.truncate(self.bytes as usize);
        bytes
    }

    pub(crate) fn words(&self) -> &[AtomicU32] {
        &self.words
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        Self::from_words(self.words.iter().map(|word| word.load(Relaxed)).collect(), self.bytes)
    }
}
