//! The simulated memories, and where each buffer and variable lies in them.

mod buffer;
mod layout;
mod word;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use buffer::Buffer;
pub use layout::buffer_address;
pub(crate) use layout::{Layout, Memory, Region};
pub(crate) use word::Word;

use crate::Argument;

/// The launch's arguments, and then its module variables.
pub(crate) struct GlobalMemory<'a> {
    buffers: Vec<&'a Buffer>,
    atomics: Mutex<()>,
}

impl<'a> GlobalMemory<'a> {
    pub fn new(arguments: &'a [Argument], variables: &'a [Buffer]) -> Self {
        let passed = arguments.iter().filter_map(|argument| match argument {
            Argument::Buffer(buffer) => Some(buffer),
            Argument::Scalar(_) | Argument::Shared(_) => None,
        });
        Self { buffers: passed.chain(variables).collect(), atomics: Mutex::new(()) }
    }

    pub fn buffer(&self, index: usize) -> &'a Buffer {
        self.buffers[index]
    }

    pub fn copy_buffers(&self) -> Vec<Buffer> {
        self.buffers.iter().map(|&buffer| buffer.clone()).collect()
    }

    /// Whether nothing differs from what [`Self::copy_buffers`] gave.
    pub fn holds(&self, copies: &[Buffer]) -> bool {
        let mut pairs =
            self.buffers.iter().zip(copies).flat_map(|(own, copy)| own.words().iter().zip(copy.words()));
        pairs.all(|(own, copy)| own.read() == copy.read())
    }

    /// Keeps other host threads' atomics out. One lock serves every size, at one turn a batch.
    pub fn lock_atomics(&self) -> MutexGuard<'_, ()> {
        self.atomics.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
