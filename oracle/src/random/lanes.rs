//! Cross-lane operations, barriers and fences.

use lanesim_isa::{
    AluOp, Barrier, BarrierAction, Builtin, Combine, Fence, Fold, LaneKind, LaneOp, Op, Operand, Order,
    Reach, Rules, Scope, ShflMode, Shuffle, Spaces, Type,
};
use strum::VariantArray;

use super::Generator;

impl Generator {
    fn lane_op(&mut self) -> LaneOp {
        use LaneKind::*;
        let rng = &mut self.rng;
        let cluster = rng.percent(35).then(|| rng.pick(&[1, 2, 3, 4, 8, 16, 32]));
        let stride = rng.weighted(&[(8, 1), (1, 2), (1, 3), (1, 8)]);
        let (combine, reach) = (rng.pick(Combine::VARIANTS), rng.pick(Reach::VARIANTS));
        let words = 1 + rng.below(4) as u8;
        let kinds = [
            (6, Shuffle(rng.pick(self::Shuffle::VARIANTS))),
            (6, Fold(self::Fold { combine, reach, cluster, stride })),
            (3, Shfl(rng.pick(ShflMode::VARIANTS))),
            (3, Ballot { words }),
            (1, Match { words }),
            (1, Rotate { cluster }),
            (2, rng.pick(&[WindowDown, WindowUp])),
            (5, rng.pick(&[BroadcastFirst, Elect, All, Any, AllEqual])),
            (1, Barrier(Spaces::all())),
        ];
        let kind = rng.weighted(&kinds);
        let mut ops = std::iter::repeat_with(|| kind.of(rng.ty()));
        let op = ops.find(|op| op.signature().is_some()).expect("each kind exists for some type");
        let rules = if self.scope.converged { self.rng.pick(Rules::VARIANTS) } else { Rules::Active };
        let may_have_members = matches!(self.builder.kernel.widths[..], [..=32]);
        LaneOp { rules, members: may_have_members && self.rng.percent(50), ..op }
    }

    /// A lane or a distance, mostly within the subgroup.
    fn lane_operand(&mut self) -> Operand {
        let bound = self.launch.shape.lanes + 2;
        let value = match self.rng.below(8) {
            0 => return self.operand(Type::U32),
            1..3 => return self.rng.below(4).into(),
            3 => return self.rng.below(bound).into(),
            4 => self.uniform(),
            _ => self.scattered(),
        };
        self.word(AluOp::Rem, &[value, bound.into()])
    }

    /// The active lanes that pass `guard`, or those of them that agree with this one on a condition.
    fn members(&mut self, guard: Option<(Operand, bool)>) -> Operand {
        let (kind, vote) = match self.rng.percent(60) {
            true => (LaneKind::Ballot { words: 1 }, Operand::TRUE),
            false => (LaneKind::Match { words: 1 }, self.operand(Type::Bool)),
        };
        self.guarded(kind.of(Type::Bool).into(), &[vote], guard)[0]
    }

    pub(super) fn cross_lanes(&mut self) {
        let op = self.lane_op();
        let mut args = self.complete(op.into(), op.ty, &[]);
        match op.kind {
            LaneKind::Shuffle(Shuffle::Broadcast) => args[1] = self.rng.below(self.launch.shape.lanes).into(),
            LaneKind::Shuffle(Shuffle::QuadSwap) => args[1] = (1 + self.rng.below(3)).into(),
            LaneKind::Shuffle(_) | LaneKind::Rotate { .. } => args[1] = self.lane_operand(),
            LaneKind::WindowDown | LaneKind::WindowUp => args[2] = self.lane_operand(),
            LaneKind::Shfl(mode) => {
                args[1] = self.lane_operand();
                if self.rng.percent(80) {
                    let width = 32 >> self.rng.below(4);
                    args[2] = ((32 - width) << 8 | if mode == ShflMode::Up { 0 } else { 31 }).into();
                }
            }
            _ => {}
        }
        let guard = self.maybe_guard();
        if let Some(mask) = args.last_mut().filter(|_| op.members) {
            *mask = self.members(guard);
        }
        self.perform(op.into(), &args, guard);
    }

    pub(super) fn barrier(&mut self) {
        let (action, named) = (self.rng.pick(BarrierAction::VARIANTS), self.rng.percent(50));
        let shape = self.launch.shape;
        let counted = !self.has_early_exits && self.rng.percent(50);
        let threads = if counted { shape.subgroups() * shape.lanes } else { 0 };
        let name = [(1 + self.rng.below(Barrier::IDS as u32 - 1)).into(), threads.into()];
        let op = |action, named| Op::Barrier(Barrier { action, named, ..Barrier::FULL });
        if action != BarrierAction::Arrive {
            let args = self.complete(op(action, named), Type::Bool, if named { &name } else { &[] });
            return self.perform(op(action, named), &args, None);
        }
        if counted {
            let subgroup = self.builder.value(Builtin::SubgroupId, &[]);
            let first = self.word(AluOp::Eq, &[subgroup, 0.into()]);
            self.perform(op(action, true), &name, Some((first, true)));
            self.perform(op(BarrierAction::Wait, true), &name, Some((first, false)));
        }
        // The subgroup that did not wait must not come again before the barrier has opened.
        self.builder.emit(Op::Barrier(Barrier::FULL), &[]);
    }

    pub(super) fn fence(&mut self) {
        let (order, scope) = (self.rng.pick(Order::VARIANTS), self.rng.pick(Scope::VARIANTS));
        let spaces = self.rng.pick(&[Spaces::SHARED, Spaces::GLOBAL, Spaces::all()]);
        self.builder.emit(Op::Fence(Fence { order, scope, spaces }), &[]);
    }
}
