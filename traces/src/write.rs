//! Streams a trace to a file. A thread of its own indexes, compresses and writes the chunks.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread::JoinHandle;

use crate::format::frame::{Kind, Output};
use crate::format::{Chunk, Steps};
use crate::index::Index;
use crate::{Ending, Header, Log};

/// A reader replays a chunk to get at one step, so these bound the time that a jump takes.
const CHUNK_STEPS: u32 = 1024;
const CHUNK_BYTES: usize = 32 << 10;
/// Chunks travel in batches of about this size, as waking a thread costs more than a small one does.
const BATCH_BYTES: usize = 256 << 10;
const QUEUED_BATCHES: usize = 8;

type File = Output<BufWriter<Box<dyn Write + Send>>>;

pub struct Writer {
    /// The steps and bytes that fill a chunk.
    limits: (u32, usize),
    batch: Vec<Chunk>,
    batch_bytes: usize,
    batches: SyncSender<Vec<Chunk>>,
    spares: Vec<Chunk>,
    written: Receiver<Vec<Chunk>>,
    thread: JoinHandle<io::Result<(File, Index)>>,
}

impl Writer {
    pub fn new(file: Box<dyn Write + Send>, header: Header) -> io::Result<Self> {
        header.validate().map_err(|_| io::Error::other("the trace format cannot hold this kernel"))?;
        let mut output = Output::new(BufWriter::with_capacity(BATCH_BYTES, file))?;
        output.record(Kind::Header, &header)?;
        // Each chunk starts with all the registers, which must stay a small part of it.
        let snapshot_bytes = header.slots as usize * header.lanes() * 4;
        let limits = (CHUNK_STEPS.max(4 * header.slots), CHUNK_BYTES.max(4 * snapshot_bytes));
        let ((batches, to_write), (done, written)) = (sync_channel(QUEUED_BATCHES), channel());
        let thread = std::thread::Builder::new().spawn(move || store(output, &header, to_write, done))?;
        Ok(Self { limits, batch: Vec::new(), batch_bytes: 0, batches, spares: Vec::new(), written, thread })
    }

    /// Call it between steps. It takes what `log` holds if that fills a chunk.
    #[inline]
    pub fn flush_if_full(&mut self, log: &mut Log) {
        let (steps, bytes) = log.size();
        if steps >= self.limits.0 || bytes >= self.limits.1 {
            self.flush(log);
        }
    }

    pub fn flush(&mut self, log: &mut Log) {
        if log.size().0 == 0 {
            return;
        }
        if self.spares.is_empty() {
            self.spares = self.written.try_recv().unwrap_or_default();
        }
        let chunk = log.take(self.spares.pop().unwrap_or_default());
        self.batch_bytes += chunk.steps.len() + chunk.details.len();
        self.batch.push(chunk);
        if self.batch_bytes >= BATCH_BYTES {
            self.send();
        }
    }

    /// Gives the size of the file.
    pub fn finish(mut self, ending: &Ending) -> io::Result<u64> {
        self.send();
        drop(self.batches);
        let (mut output, index) =
            self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        let footer = output.record(Kind::Footer, &(ending, &index))?;
        output.close(footer)
    }

    fn send(&mut self) {
        self.batch_bytes = 0;
        // It fails only if the thread has, and then joining that gives the reason.
        _ = self.batches.send(std::mem::take(&mut self.batch));
    }
}

fn store(
    mut output: File,
    header: &Header,
    batches: Receiver<Vec<Chunk>>,
    done: Sender<Vec<Chunk>>,
) -> io::Result<(File, Index)> {
    let (mut index, mut steps) = (Index::new(header), Steps::default());
    for batch in batches {
        for chunk in &batch {
            steps.decode(&chunk.steps, header).map_err(io::Error::other)?;
            index.add(header, (chunk.workgroup, chunk.warp), output.chunk(chunk)?, &steps.list);
        }
        _ = done.send(batch);
    }
    Ok((output, index))
}
