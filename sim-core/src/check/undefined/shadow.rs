//! Which bits of a workgroup's registers are undefined, and why.

use lanesim_isa::Site;

use crate::exec::Mask;
use crate::program::{Op, Operand, Program, Reg};
use crate::{Cause, Origin, Rule};

/// The undefined bits of one thread's value, and where they arose.
#[derive(Clone, Copy)]
pub struct Taint {
    pub bits: u64,
    pub origin: Origin,
    /// They have only been moved since they were read, and have been through no arithmetic.
    pub is_copy: bool,
}

impl Taint {
    pub fn whole(origin: Origin) -> Self {
        Self { bits: u64::MAX, origin, is_copy: true }
    }

    /// The same origin for other bits, unless there are none.
    pub fn with(self, bits: u64) -> Option<Self> {
        (bits != 0).then_some(Self { bits, ..self })
    }

    /// Keeps only the bits of `mask`.
    pub fn within(self, mask: u64) -> Option<Self> {
        self.with(self.bits & mask)
    }

    /// For a value of which any bit may depend on any of this one's.
    pub fn spread(self) -> Self {
        Self { is_copy: false, ..Self::whole(self.origin) }
    }
}

/// One thread of a workgroup at one line.
#[derive(Clone, Copy)]
pub struct Reader {
    pub site: Site,
    pub thread: usize,
    pub lanes: u32,
}

impl Reader {
    /// A value that becomes undefined here.
    pub fn taint(self, rule: Rule, cause: Cause) -> Taint {
        let (subgroup, lane) = (self.thread as u32 / self.lanes, self.thread as u32 % self.lanes);
        Taint::whole(Origin { site: self.site, subgroup: subgroup as u16, lane: lane as u8, rule, cause })
    }
}

/// A slot has a column only while some thread's value in it is undefined, which is seldom.
pub struct Registers {
    columns: Vec<Option<Box<Column>>>,
    /// How many slots have one.
    used: usize,
    /// Kept to save allocating them again. They have no threads.
    #[expect(clippy::vec_box, reason = "they move to and from `columns`")]
    spare: Vec<Box<Column>>,
    threads: usize,
    /// The slots that are read in inactive lanes, and hold nothing for them.
    active_only: Vec<bool>,
    /// The inactive threads, during an operation that can read them.
    pub idle: Option<Mask>,
}

struct Column {
    threads: Mask,
    /// Only those of `threads` mean anything.
    cells: Vec<Taint>,
}

/// The undefined bits of one operand, for a loop over threads.
#[derive(Clone, Copy, Default)]
pub struct Doubts<'a> {
    columns: [Option<&'a Column>; 2],
    /// The threads that hold nothing in each half.
    idle: [Option<&'a Mask>; 2],
    /// Those that no thread has defined.
    everywhere: u64,
}

impl<'a> Doubts<'a> {
    /// Where the bits of `thread` arose, unless that is this very read.
    ///
    /// Hot loops pass taints by reference, as each copy of an `Option<Taint>` stalls the host.
    #[inline(always)]
    pub fn held(&self, thread: usize) -> Option<&'a Taint> {
        let half = |half: usize| self.columns[half].filter(|column| column.threads.contains(thread));
        let is_plain = self.everywhere == 0 && self.idle[0].is_none() && self.idle[1].is_none();
        half(0).or(half(1)).filter(|_| is_plain).map(|column| &column.cells[thread])
    }

    #[inline(always)]
    pub fn bits(&self, thread: usize) -> u64 {
        let half = |half: usize| match (self.idle[half], self.columns[half]) {
            (Some(idle), _) if idle.contains(thread) => u32::MAX.into(),
            (_, Some(column)) if column.threads.contains(thread) => column.cells[thread].bits,
            _ => 0,
        };
        self.everywhere | half(0) | half(1) << 32
    }
}

impl Registers {
    pub fn new(program: &Program) -> Self {
        let threads = Mask::THREADS.min((program.shape.subgroups() * program.shape.lanes) as usize);
        let mut active_only = vec![false; program.slots];
        program.exposed_slots.iter().for_each(|&slot| active_only[slot as usize] = true);
        let in_all_lanes =
            program.ops.iter().take_while(|_| program.uses_inactive_lanes).filter(|op| op.writes_inactive());
        for (_, slot) in in_all_lanes.flat_map(|op| &op.results).flat_map(|result| result.slots()) {
            active_only[slot as usize] = false;
        }
        let columns = (0..program.slots).map(|_| None).collect();
        Self { columns, used: 0, spare: Vec::new(), threads, active_only, idle: None }
    }

    #[inline]
    pub fn are_all_defined(&self) -> bool {
        self.used == 0
    }

    /// Whether any slot that `op` reads or writes is undefined in any thread.
    #[inline]
    pub fn concern(&self, op: &Op) -> bool {
        let halves = op.args.iter().chain(&op.results).flat_map(|operand| [operand.low, operand.high]);
        let mut regs = halves.chain(op.guard.map(|(condition, _)| condition));
        self.used > 0
            && regs.any(|reg| matches!(reg, Reg::Slot(slot) if self.columns[slot as usize].is_some()))
    }

    /// Whether `operand` may be undefined in any thread.
    #[inline]
    pub fn doubt(&self, operand: Operand) -> bool {
        [operand.low, operand.high].into_iter().any(|reg| match reg {
            Reg::Slot(slot) => self.columns[slot as usize].is_some() || self.idle_in(slot).is_some(),
            constant => constant == Reg::UNDEFINED,
        })
    }

    pub fn define_all(&mut self) {
        for mut column in self.columns.iter_mut().filter_map(Option::take).take(self.used) {
            column.threads = Mask::EMPTY;
            self.spare.push(column);
        }
        self.used = 0;
    }

    fn idle_in(&self, slot: u32) -> Option<&Mask> {
        self.idle.as_ref().filter(|_| self.active_only[slot as usize])
    }

    /// Those of `threads` in which some of `operands` may be undefined.
    pub fn suspects(&self, operands: &[Operand], threads: &Mask) -> Mask {
        let mut found = Mask::EMPTY;
        for reg in operands.iter().flat_map(|operand| [operand.low, operand.high]) {
            match reg {
                Reg::UNDEFINED => return *threads,
                Reg::Slot(slot) => {
                    let column = self.columns[slot as usize].as_ref().map(|column| &column.threads);
                    column.into_iter().chain(self.idle_in(slot)).for_each(|threads| found |= threads);
                }
                Reg::Constant(_) => {}
            }
        }
        found & *threads
    }

    pub fn doubts(&self, operand: Operand) -> Doubts<'_> {
        let mut doubts = Doubts::default();
        for half in 0..2 {
            match operand.half(half) {
                Reg::UNDEFINED => doubts.everywhere |= u64::from(u32::MAX) << (32 * half),
                Reg::Slot(slot) => {
                    (doubts.columns[half], doubts.idle[half]) =
                        (self.columns[slot as usize].as_deref(), self.idle_in(slot))
                }
                Reg::Constant(_) => {}
            }
        }
        doubts
    }

    pub fn get(&self, operand: Operand, reader: Reader) -> Option<Taint> {
        let half = |reg| match reg {
            Reg::UNDEFINED => reader.taint(Rule::MemUninit, Cause::Unassigned).within(u32::MAX.into()),
            Reg::Slot(slot) if self.idle_in(slot).is_some_and(|idle| idle.contains(reader.thread)) => {
                reader.taint(Rule::LaneNative, Cause::Native).within(u32::MAX.into())
            }
            Reg::Slot(slot) => {
                let column = self.columns[slot as usize].as_ref()?;
                column.threads.contains(reader.thread).then(|| column.cells[reader.thread])
            }
            Reg::Constant(_) => None,
        };
        let (low, high) = (half(operand.low), half(operand.high));
        low.or(high)?.with(low.map_or(0, |low| low.bits) | high.map_or(0, |high| high.bits << 32))
    }

    /// Makes `results` defined in `threads`.
    pub fn define(&mut self, results: &[Operand], threads: &Mask) {
        for (_, slot) in results.iter().flat_map(|result| result.slots()) {
            let emptied = self.columns[slot as usize].take_if(|column| {
                column.threads = column.threads.without(threads);
                column.threads.is_empty()
            });
            self.used -= usize::from(emptied.is_some());
            self.spare.extend(emptied);
        }
    }

    /// Adds to a result that has been [defined](Self::define).
    pub fn set(&mut self, result: Operand, taints: &[(usize, Taint)]) {
        for (half, slot) in result.slots() {
            let part = |taint: &Taint| taint.bits >> (32 * half) & u64::from(u32::MAX);
            let parts = taints.iter().filter(|(thread, taint)| *thread < self.threads && part(taint) != 0);
            let Some((_, any)) = parts.clone().next() else { continue };
            let column = self.columns[slot as usize].get_or_insert_with(|| {
                self.used += 1;
                let fresh = || Box::new(Column { threads: Mask::EMPTY, cells: vec![*any; self.threads] });
                self.spare.pop().unwrap_or_else(fresh)
            });
            for (thread, taint) in parts {
                column.threads.insert(*thread);
                column.cells[*thread] = Taint { bits: part(taint), ..*taint };
            }
        }
    }
}
