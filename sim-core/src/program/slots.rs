//! Gives out register slots by liveness.
//!
//! Writes are masked, so each thread's own liveness is all that matters, and the usual walk down
//! the dominator tree will do.

use lanesim_isa::analysis::{Cfg, Liveness};
use lanesim_isa::{Bits, Block, BlockId, IdVec, Inst, Kernel, Mode, Native, Op, Operand, Value};
use smallvec::SmallVec;

/// Values of different kinds never share a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// The same throughout the launch. It needs no slot.
    Constant,
    /// Written and read with no chance for another path to run in between.
    Scratch,
    Lasting,
    /// Passed along an edge or kept by a guard. It takes its partner's slot if it can, to save a copy.
    Tied,
    /// Read or written in inactive lanes, where liveness says nothing. It keeps its slots to itself.
    Exposed,
}

pub(super) struct Slots {
    pub kinds: IdVec<Value, Kind>,
    /// One slot for each 32 bits.
    pub of: IdVec<Value, SmallVec<[u32; 2]>>,
    pub count: usize,
    /// Those of [`Kind::Exposed`], in rising order.
    pub exposed: Vec<u32>,
}

pub(super) fn allocate(kernel: &Kernel, cfg: &Cfg) -> Slots {
    let liveness = Liveness::of(kernel, cfg);
    let (kinds, ties) = classify(kernel);
    let values = kernel.values.len();
    let mut allocator = Allocator {
        kernel,
        slots: Slots { kinds, of: IdVec::filled(values, SmallVec::new()), count: 0, exposed: Vec::new() },
        ties,
        wishes: IdVec::filled(values, None),
        last_use: IdVec::filled(values, 0),
        pools: Default::default(),
        busy: Vec::new(),
    };
    for &block in cfg.reverse_postorder() {
        allocator.visit(block, &liveness);
    }
    allocator.slots
}

/// Sets of values that would like one slot, as a union-find forest.
struct Ties(IdVec<Value, Value>);

impl Ties {
    fn root(&mut self, mut value: Value) -> Value {
        while self.0[value] != value {
            self.0[value] = self.0[self.0[value]];
            value = self.0[value];
        }
        value
    }
}

/// Whether a path may have to wait at `inst`, and let others run.
fn may_wait(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier(_)) || matches!(inst.op, Op::Lanes(op) if op.members)
}

fn classify(kernel: &Kernel) -> (IdVec<Value, Kind>, Ties) {
    let mut kinds = IdVec::filled(kernel.values.len(), Kind::Scratch);
    // A stretch is code that a path runs without a break. Zero is none.
    let mut home = IdVec::filled(kernel.values.len(), 0);
    let mut stretch = 0;
    let mut uses = Vec::new();
    let mut pairs = Vec::new();
    for block in kernel.blocks.items() {
        stretch += 1;
        for inst in &block.insts {
            let own = if may_wait(inst) { 0 } else { stretch };
            stretch += u32::from(may_wait(inst));
            uses.extend(inst.operands().map(|operand| (operand, own)));
            for &result in &inst.results {
                home[result] = own;
                match inst.op.is_launch_constant() && inst.guard.is_none() {
                    true => kinds[result] = Kind::Constant,
                    false if own == 0 => kinds[result] = Kind::Lasting,
                    false => {}
                }
            }
            let guards = inst.guard.iter().filter(|_| inst.mode != Mode::WholeWave);
            pairs.extend(guards.flat_map(|guard| inst.results.iter().zip(&guard.old)));
        }
        uses.extend(block.end.selector().map(|selector| (selector, stretch)));
        pairs.extend(
            block.end.edges.iter().flat_map(|edge| kernel.blocks[edge.to].params.iter().zip(&edge.args)),
        );
    }
    for (value, stretch) in uses.into_iter().filter_map(|(operand, at)| Some((operand.value()?, at))) {
        if kinds[value] == Kind::Scratch && (home[value] != stretch || stretch == 0) {
            kinds[value] = Kind::Lasting;
        }
    }

    let mut ties = Ties(kernel.values.ids().collect());
    for (&receiver, given) in pairs {
        kinds[receiver] = Kind::Tied;
        if let Some(given) = given.value().filter(|&given| kinds[given] != Kind::Constant) {
            kinds[given] = Kind::Tied;
            let (a, b) = (ties.root(receiver), ties.root(given));
            ties.0[a] = b;
        }
    }
    expose(kernel, &mut kinds);
    (kinds, ties)
}

/// Finds the values whose inactive lanes matter. A scratch slot will do for one that all lanes write.
fn expose(kernel: &Kernel, kinds: &mut IdVec<Value, Kind>) {
    let mut in_all_lanes = IdVec::filled(kinds.len(), false);
    let mut exposed = Vec::new();
    for inst in kernel.instructions() {
        let native = if let Op::Native(op) = inst.op { Some(&kernel.natives[op.id]) } else { None };
        if inst.mode == Mode::WholeWave {
            exposed.extend(inst.operands().filter_map(Operand::value));
        }
        exposed.extend(native.and_then(Native::reads_inactive).and_then(|at| inst.args[at].value()));
        if inst.mode == Mode::WholeWave || native.is_some_and(Native::writes_inactive) {
            inst.results.iter().for_each(|&result| in_all_lanes[result] = true);
            exposed.extend(&inst.results);
        }
    }
    for value in exposed {
        if kinds[value] != Kind::Constant && !(in_all_lanes[value] && kinds[value] == Kind::Scratch) {
            kinds[value] = Kind::Exposed;
        }
    }
}

struct Allocator<'a> {
    kernel: &'a Kernel,
    slots: Slots,
    ties: Ties,
    /// For the root of each tie, the member that last got slots.
    wishes: IdVec<Value, Option<Value>>,
    /// Within the current block, how many instructions have run once a value is dead.
    last_use: IdVec<Value, usize>,
    /// The slots of each [`Kind`].
    pools: [Vec<u32>; 4],
    busy: Vec<bool>,
}

impl Allocator<'_> {
    fn visit(&mut self, id: BlockId, liveness: &Liveness) {
        let block = &self.kernel.blocks[id];
        self.find_last_uses(block, liveness.live_out(self.kernel, id));
        self.busy.fill(false);
        for &value in liveness.live_in(id) {
            self.mark(value, true);
        }
        block.params.iter().for_each(|&param| self.assign(param));
        self.release(block.params.iter().copied(), 0);

        for (inst, after) in block.insts.iter().zip(1..) {
            let read = || inst.operands().filter_map(Operand::value);
            // Only arithmetic reads all its operands before it writes, and a guard's `old` is copied first.
            if matches!(inst.op, Op::Alu(_)) && inst.guard.is_none() {
                self.release(read(), after);
                self.assign(inst.results[0]);
            } else {
                let inherited: SmallVec<[Value; 2]> = self.assign_keeping_old(inst, after);
                self.release(read().filter(|value| !inherited.contains(value)), after);
            }
            self.release(inst.results.iter().copied(), after);
        }
    }

    /// Assigns the results, and gives the dead `old` values whose slots they took over.
    fn assign_keeping_old(&mut self, inst: &Inst, after: usize) -> SmallVec<[Value; 2]> {
        let mut inherited = SmallVec::new();
        for (index, &result) in inst.results.iter().enumerate() {
            let old = inst.guard.as_ref().and_then(|guard| guard.old[index].value());
            let only_reader = |old: Value| {
                matches!(inst.op, Op::Alu(_))
                    || inst.operands().filter(|&read| read == old.into()).count() == 1
            };
            match old.filter(|&old| {
                self.slots.kinds[old] == Kind::Tied && self.last_use[old] == after && only_reader(old)
            }) {
                Some(old) => {
                    self.slots.of[result] = self.slots.of[old].clone();
                    inherited.push(old);
                }
                None => self.assign(result),
            }
        }
        inherited
    }

    fn find_last_uses(&mut self, block: &Block, live_out: Vec<Value>) {
        block.params.iter().for_each(|&param| self.last_use[param] = 0);
        for (inst, after) in block.insts.iter().zip(1..) {
            let mentioned = inst.operands().filter_map(Operand::value).chain(inst.results.iter().copied());
            mentioned.for_each(|value| self.last_use[value] = after);
        }
        live_out.into_iter().for_each(|value| self.last_use[value] = usize::MAX);
    }

    fn assign(&mut self, value: Value) {
        let kind = self.slots.kinds[value];
        let halves = if self.kernel.values[value] == Bits::B64 { 2 } else { 1 };
        if kind == Kind::Constant {
            return;
        } else if kind == Kind::Exposed {
            let fresh = self.busy.len() as u32..(self.busy.len() + halves) as u32;
            self.slots.count = fresh.end as usize;
            self.busy.resize(self.slots.count, true);
            self.slots.exposed.extend(fresh.clone());
            return self.slots.of[value].extend(fresh);
        }
        let root = self.ties.root(value);
        let partner = self.wishes[root].replace(value);
        for half in 0..halves {
            let wish = partner.map(|partner| self.slots.of[partner][half]);
            let pool = &mut self.pools[kind as usize];
            let slot =
                wish.iter().chain(&*pool).copied().find(|&slot| !self.busy[slot as usize]).unwrap_or_else(
                    || {
                        pool.push(self.busy.len() as u32);
                        self.busy.push(false);
                        self.slots.count = self.busy.len();
                        pool[pool.len() - 1]
                    },
                );
            self.busy[slot as usize] = true;
            self.slots.of[value].push(slot);
        }
    }

    /// Frees those of `values` that are dead once `after` instructions have run.
    fn release(&mut self, values: impl Iterator<Item = Value>, after: usize) {
        for value in values {
            if self.last_use[value] == after {
                self.mark(value, false);
            }
        }
    }

    fn mark(&mut self, value: Value, busy: bool) {
        self.slots.of[value].iter().for_each(|&slot| self.busy[slot as usize] = busy);
    }
}
