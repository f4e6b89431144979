//! Functions across the lanes of a subgroup, and on the masks that they give.

use strum::{Display, VariantArray};

use crate::text::Result;
use crate::text::compile::masks::mask_word;
use crate::text::compile::terms::{Term, Ty, Typed};
use crate::text::compile::{Compiler, unfit};
use crate::text::syntax::Call;
use crate::{Combine, LaneKind, MAX_LANES, Operands, Reach, Shuffle, Spaces, Type};

#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum MaskQuery {
    LanesBelow,
    FirstLane,
    LastLane,
    MaskWord,
}

pub fn functions() -> impl Iterator<Item = (String, LaneKind)> {
    let named = [
        ("shuffle", LaneKind::Shuffle(Shuffle::Index)),
        ("shuffle_xor", LaneKind::Shuffle(Shuffle::Xor)),
        ("shuffle_up", LaneKind::Shuffle(Shuffle::Up)),
        ("shuffle_down", LaneKind::Shuffle(Shuffle::Down)),
        ("broadcast", LaneKind::Shuffle(Shuffle::Broadcast)),
        ("quad_broadcast", LaneKind::Shuffle(Shuffle::QuadBroadcast)),
        ("quad_swap", LaneKind::Shuffle(Shuffle::QuadSwap)),
        ("rotate", LaneKind::Rotate { cluster: None }),
        ("window_down", LaneKind::WindowDown),
        ("window_up", LaneKind::WindowUp),
        ("broadcast_first", LaneKind::BroadcastFirst),
        ("elect", LaneKind::Elect),
        ("all", LaneKind::All),
        ("any", LaneKind::Any),
        ("all_equal", LaneKind::AllEqual),
        ("ballot", LaneKind::Ballot { words: 0 }),
        ("match", LaneKind::Match { words: 0 }),
        ("subgroup_barrier", LaneKind::Barrier(Spaces::all())),
    ];
    let folds = Reach::VARIANTS.iter().flat_map(|&reach| {
        Combine::VARIANTS
            .iter()
            .map(move |&combine| (format!("{reach}_{combine}"), LaneKind::Fold(combine.over(reach))))
    });
    named.into_iter().map(|(name, kind)| (name.to_owned(), kind)).chain(folds)
}

pub fn params(kind: LaneKind) -> &'static [&'static str] {
    match kind {
        LaneKind::Shuffle(Shuffle::Xor | Shuffle::QuadSwap) => &["value", "bits"],
        LaneKind::Shuffle(Shuffle::Up | Shuffle::Down) | LaneKind::Rotate { .. } => &["value", "distance"],
        LaneKind::Shuffle(_) => &["value", "lane"],
        LaneKind::WindowDown => &["current", "next", "distance"],
        LaneKind::WindowUp => &["previous", "current", "distance"],
        LaneKind::Elect | LaneKind::Barrier(_) => &[],
        LaneKind::All | LaneKind::Any | LaneKind::Ballot { .. } => &["condition"],
        _ => &["value"],
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn cross_lane(&mut self, kind: LaneKind, call: &'a Call, hint: Option<Ty>) -> Result<Term> {
        use LaneKind::*;
        let gives = match kind {
            Elect | All | Any | AllEqual => Some(Ty::BOOL),
            Ballot { .. } | Match { .. } => Some(Ty::Mask),
            _ => None,
        };
        let (ty, args) = self.lane_operands(kind, call, hint.filter(|_| gives.is_none()))?;
        let op = self.configured(kind, call)?.of(ty);
        op.signature().ok_or_else(|| unfit(&call.name.text, ty))?;
        let parts = self.builder.emit(op, &args);
        Ok(if parts.is_empty() {
            Term::Nothing
        } else {
            Term::Value(Typed { ty: gives.unwrap_or(Ty::Scalar(ty)), parts })
        })
    }

    fn lane_operands(
        &mut self,
        kind: LaneKind,
        call: &'a Call,
        hint: Option<Ty>,
    ) -> Result<(Type, Operands)> {
        match (params(kind), &call.args[..]) {
            (_, []) => Ok((Type::Bool, Operands::new())),
            (["condition"], [condition]) => Ok((Type::Bool, self.typed(condition, Ty::BOOL)?.parts)),
            (_, [value]) => self.scalars([value], hint),
            (_, [values @ .., last]) => {
                let (ty, mut args) = self.scalars(values, hint)?;
                args.push(match kind {
                    LaneKind::Shuffle(Shuffle::QuadSwap) => {
                        self.count(last, "the bits of a quad swap", 1..=3)?.into()
                    }
                    _ => self.amount(last)?,
                });
                Ok((ty, args))
            }
        }
    }

    /// `kind` with the call's options and the kernel's size of mask.
    fn configured(&mut self, mut kind: LaneKind, call: &'a Call) -> Result<LaneKind> {
        match &mut kind {
            LaneKind::Rotate { cluster } => *cluster = self.count_option(call, "cluster", 1..=MAX_LANES)?,
            LaneKind::Fold(fold) => {
                fold.cluster = self.count_option(call, "cluster", 1..=MAX_LANES)?;
                fold.stride = self.count_option(call, "stride", 1..=MAX_LANES)?.unwrap_or(1);
            }
            LaneKind::Ballot { words } | LaneKind::Match { words } => *words = self.mask_words() as u8,
            LaneKind::Barrier(spaces) => *spaces = self.memory_option(call)?,
            _ => {}
        }
        Ok(kind)
    }

    pub(super) fn mask_query(&mut self, query: MaskQuery, call: &'a Call) -> Result<Term> {
        let mask = |this: &mut Self| this.typed(&call.args[0], Ty::Mask);
        let result = match query {
            MaskQuery::LanesBelow => {
                return self.amount(&call.args[0]).map(|end| Term::Value(self.lanes_below(end)));
            }
            MaskQuery::FirstLane => mask(self).map(|mask| self.first_lane(&mask))?,
            MaskQuery::LastLane => mask(self).map(|mask| self.last_lane(&mask))?,
            MaskQuery::MaskWord => {
                mask_word(&mask(self)?, self.count(&call.args[1], "the index of a word", 0..=3)?)
            }
        };
        Ok(Term::scalar(Type::U32, result))
    }
}
