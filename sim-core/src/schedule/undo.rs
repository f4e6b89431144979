//! Takes back what a trial run wrote to global memory, with no copy of whole buffers.

use rustc_hash::FxHashMap;

use crate::exec::{Active, Observer, Parted, Touch};
use crate::memory::{GlobalMemory, Memory, Word};
use crate::program::Pc;
use crate::{Direction, Finding};

const PAGE_BYTES: u32 = 256;
const PAGE_WORDS: usize = PAGE_BYTES as usize / 4;

pub struct Undo<'a> {
    global: &'a GlobalMemory<'a>,
    /// What each page of each buffer held before its first write.
    pages: FxHashMap<(usize, u32), Vec<u32>>,
}

impl<'a> Undo<'a> {
    pub fn new(global: &'a GlobalMemory<'a>) -> Self {
        Self { global, pages: FxHashMap::default() }
    }

    pub fn restore(self) {
        for (page, saved) in self.pages {
            words(self.global, page).zip(saved).for_each(|(word, value)| word.write(value));
        }
    }
}

fn words<'a>(global: &GlobalMemory<'a>, (buffer, page): (usize, u32)) -> impl Iterator<Item = &'a impl Word> {
    global.buffer(buffer).words()[page as usize * PAGE_WORDS..].iter().take(PAGE_WORDS)
}

impl Observer for Undo<'_> {
    fn executed(&mut self, _: Pc, _: &Active) {}

    fn diverged(&mut self, _: Pc, _: &Parted) {}

    fn touched(&mut self, touch: &Touch) {
        let (Memory::Buffer(buffer), Direction::Store | Direction::Atomic) = (touch.memory, touch.direction)
        else {
            return;
        };
        let mut last = None;
        for offset in touch.active.each_thread().map(|thread| touch.offsets.thread(thread)) {
            for page in offset / PAGE_BYTES..=(offset + touch.access.bytes() - 1) / PAGE_BYTES {
                if last.replace(page) != Some(page) {
                    let save = || words(self.global, (buffer, page)).map(Word::read).collect();
                    self.pages.entry((buffer, page)).or_insert_with(save);
                }
            }
        }
    }

    fn breached(&mut self, _: Finding) {}
}
