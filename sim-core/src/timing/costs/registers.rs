//! The slots that an operation waits for, and those that then wait for it.

/// The first few of each kind are always there, so that few need a loop.
#[derive(Clone, Debug, Default)]
pub struct Registers {
    /// Each with how long after its result it can be used here.
    pub reads: [(u32, u32); 3],

    pub writes: [u32; 2],
    pub more: Option<Box<MoreRegisters>>,
}

#[derive(Clone, Debug)]
pub struct MoreRegisters {
    pub reads: Vec<(u32, u32)>,
    pub writes: Vec<u32>,
}

impl Registers {
    /// Past the program's own slots: one that is never written, and one that is never read.
    pub const SPARE_SLOTS: usize = 2;

    pub(super) fn each_read(&self) -> impl Iterator<Item = &(u32, u32)> {
        self.reads.iter().chain(self.more.iter().flat_map(|more| &more.reads))
    }

    /// What it really reads and writes, in a program with that many `slots`.
    pub(super) fn lists(&self, slots: u32) -> (Vec<(u32, u32)>, Vec<u32>) {
        let writes = self.writes.iter().chain(self.more.iter().flat_map(|more| &more.writes));
        (
            self.each_read().copied().filter(|&(slot, _)| slot < slots).collect(),
            writes.copied().filter(|&slot| slot < slots).collect(),
        )
    }

    pub(super) fn new(mut reads: Vec<(u32, u32)>, mut writes: Vec<u32>, slots: u32) -> Self {
        Self {
            reads: std::array::from_fn(|_| reads.pop().unwrap_or((slots, 0))),

            writes: std::array::from_fn(|_| writes.pop().unwrap_or(slots + 1)),
            more: (reads.len() + writes.len() > 0).then(|| Box::new(MoreRegisters { reads, writes })),
        }
    }
}
