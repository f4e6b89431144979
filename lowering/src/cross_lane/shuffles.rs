//! The operations that move a value, each as the lane that it reads.

use lanesim_configs::Does;
use lanesim_isa::{AluOp, LaneKind, LaneOp, Operand, Operands, ShflMode, Shuffle, Type};

use super::formula::Formula;
use super::writer::Writer;

impl Writer<'_> {
    pub fn shuffle(&mut self, mode: Shuffle, ty: Type, value: Operand, operand: Operand) -> Operand {
        let given = self.formula(operand);
        let source = match mode {
            Shuffle::Broadcast => return self.broadcast(ty, value, given),
            Shuffle::Index if self.uniformity.is_uniform(operand) => return self.broadcast(ty, value, given),
            Shuffle::Index => self.placed(given),
            Shuffle::Xor | Shuffle::QuadSwap if self.span.is_power_of_two() => self.position() ^ given,
            Shuffle::Xor | Shuffle::QuadSwap => self.placed(self.lane() ^ given),
            Shuffle::Up => self.position() - given,
            Shuffle::Down => self.position() + given,
            Shuffle::QuadBroadcast => self.placed(self.lane() & !3 | given),
        };
        self.fetch(ty, value, &source)
    }

    /// `lane` is the same throughout the subgroup.
    pub fn broadcast(&mut self, ty: Type, value: Operand, lane: Formula) -> Operand {
        let source = self.placed(lane);
        if self.is_split() || source.at(0).is_some() {
            return self.fetch(ty, value, &source);
        }
        let read = self.cheapest(("broadcast", ty), 2, |writer, way| match way {
            0 => {
                let lane = writer.write(&source);
                writer.read_lane(ty, value, lane)
            }
            _ => Some(writer.fetch(ty, value, &source)),
        });
        read.expect("a gather always works")
    }

    pub fn first(&mut self, ty: Type, value: Operand, members: Option<Operand>) -> Operand {
        let whole = members.is_none() && !self.is_split();
        if let Some(instruction) = self.target.doing(Does::ReadFirstLane).next().filter(|_| whole) {
            return self.call_plain(instruction, ty, [value, Operand::Undef, Operand::Undef]);
        }
        let first = self.first_lane(members);
        if members.is_some() {
            self.fetch(ty, value, &self.placed(first))
        } else {
            self.broadcast(ty, value, first)
        }
    }

    pub fn rotate(&mut self, cluster: Option<u32>, ty: Type, value: Operand, distance: Operand) -> Operand {
        let cluster = cluster.unwrap_or(self.target.subgroup_size());
        let within = self.lane() % cluster;
        let source = self.position() - within.clone() + wrapped(within, self.formula(distance), cluster);
        self.fetch(ty, value, &source)
    }

    pub fn window(&mut self, op: LaneOp, args: &[Operand]) -> Operand {
        let (size, select) = (self.target.subgroup_size(), AluOp::Select.of(op.ty));
        let distance = self.formula(args[2]);
        let down = if op.kind == LaneKind::WindowUp { Formula::Const(size) - distance } else { distance };
        let source = self.placed(wrapped(self.lane(), down.clone(), size));
        if self.uniformity.is_uniform(args[2]) {
            // Each lane has one reader, so it can offer just the value that this one wants.
            let is_first = self.write(&self.lane().signed(AluOp::Ge, down));
            let offered = self.combine(select, &[is_first, args[0], args[1]], None);
            return self.fetch(op.ty, offered, &source);
        }
        let [first, second] = [args[0], args[1]].map(|value| self.fetch(op.ty, value, &source));
        let is_first = self.write(&(self.lane() + down).with(AluOp::Lt, size));
        self.combine(select, &[is_first, first, second], None)
    }

    /// The rules are those of [`shfl_source`](lanesim_isa::semantics::lanes::shfl_source).
    pub fn shfl(&mut self, mode: ShflMode, ty: Type, args: &[Operand]) -> Operands {
        if !self.is_split()
            && let Some(results) = self.hardware(LaneKind::Shfl(mode).of(ty), args)
        {
            return results;
        }
        let (lane, operand, control) = (self.lane(), self.formula(args[1]) & 31, self.formula(args[2]));
        let segment = control.clone().with(AluOp::Shr, 8) & 31;
        let (start, free) = (lane.clone() & segment.clone(), segment ^ 31);
        let source = match mode {
            ShflMode::Up => lane.clone() - operand,
            ShflMode::Down => lane.clone() + operand,
            ShflMode::Bfly => lane.clone() ^ operand,
            ShflMode::Idx => start.clone() | operand & free.clone(),
        };
        let in_range = source
            .clone()
            .signed(if mode == ShflMode::Up { AluOp::Ge } else { AluOp::Le }, start | control & free);
        let source = self.placed(in_range.clone().select(source, lane));
        Operands::from_slice(&[self.fetch(ty, args[0], &source), self.write(&in_range)])
    }
}

/// `lane` plus a signed `distance`, modulo `size`.
fn wrapped(lane: Formula, distance: Formula, size: u32) -> Formula {
    let forward = if size.is_power_of_two() { distance } else { distance.signed(AluOp::Rem, size) + size };
    (lane + forward) % size
}
