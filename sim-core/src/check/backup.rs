//! What the buffers held before a check wrote to them, so that it can start again.

use std::sync::OnceLock;

use crate::memory::{GlobalMemory, Word};

const PAGE_WORDS: usize = 1024;

/// A page is saved before it is first written. One of zeros, as most outputs are, is saved as no words.
type Page = OnceLock<Box<[u32]>>;

pub struct Backup<'a> {
    global: &'a GlobalMemory<'a>,
    buffers: Vec<OnceLock<Box<[Page]>>>,
}

impl<'a> Backup<'a> {
    pub fn new(global: &'a GlobalMemory<'a>, buffers: usize) -> Self {
        Self { global, buffers: vec![OnceLock::new(); buffers] }
    }

    #[inline]
    fn pages(&self, buffer: usize) -> &[Page] {
        let count = || self.global.buffer(buffer).words().len().div_ceil(PAGE_WORDS);
        self.buffers[buffer].get_or_init(|| vec![Page::new(); count()].into())
    }

    /// Call it before a write to that byte.
    #[inline]
    pub fn save(&self, buffer: usize, byte: usize) {
        let page = byte / 4 / PAGE_WORDS;
        self.pages(buffer)[page].get_or_init(|| {
            let words = &self.global.buffer(buffer).words()[page * PAGE_WORDS..];
            let words = words[..words.len().min(PAGE_WORDS)].iter().map(Word::read);
            if words.clone().fold(0, |any, word| any | word) == 0 { Box::default() } else { words.collect() }
        });
    }

    pub fn save_all(&self, buffer: usize) {
        (0..self.pages(buffer).len()).for_each(|page| self.save(buffer, 4 * PAGE_WORDS * page));
    }

    pub fn restore(&self) {
        for (buffer, pages) in self.buffers.iter().enumerate() {
            let pages = pages.get().into_iter().flatten();
            for (page, words) in pages.zip(self.global.buffer(buffer).words().chunks(PAGE_WORDS)) {
                let Some(saved) = page.get() else { continue };
                let saved = saved.iter().copied().chain(std::iter::repeat(0));
                words.iter().zip(saved).for_each(|(word, saved)| word.write(saved));
            }
        }
    }
}
