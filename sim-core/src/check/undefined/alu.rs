//! Which bits of an arithmetic result are undefined, given those of its operands.
//!
//! It is exact for the operations that kernels drop undefined bits with: selects, masks and shifts.

use lanesim_isa::semantics::{Args, fold};
use lanesim_isa::{Alu, AluOp, Flags};

/// Whether [`undefined_bits`] looks at the operands' values.
pub fn depends_on_values(alu: Alu) -> bool {
    use AluOp::*;
    alu.op == Select
        || !alu.ty.is_float() && !matches!(alu.op, Move | Not | Xor | Add | Sub | Neg | Min | Max)
}

/// `undefined` has the undefined bits of each of `values`. The result may have bits past its size.
#[inline(always)]
pub fn undefined_bits(alu: Alu, values: Args, undefined: Args) -> u64 {
    use AluOp::*;
    let ([a, b, c, d], [ua, ub, uc, ud]) = (values, undefined);
    let exact = !alu.ty.is_float() && !alu.flags.contains(Flags::SATURATE);
    // The same operation on the undefined bits of its first `data` operands.
    let moved = |data: usize| match undefined[data..].iter().all(|&bits| bits == 0) {
        true => fold(
            alu,
            &std::array::from_fn::<_, 4, _>(|at| if at < data { undefined[at] } else { values[at] }),
        ),
        false => u64::MAX,
    };
    let carried = |bits: u64| bits | bits.wrapping_neg();
    let product = if a | ua == 0 || b | ub == 0 { 0 } else { ua | ub };
    match alu.op {
        Move => ua,
        Select if ua != 0 => ub | uc | (b ^ c),
        Select if a != 0 => ub,
        Select => uc,
        _ if !exact => u64::MAX,
        Not => ua,
        Xor => ua | ub,
        And => ua & (ub | b) | ub & a,
        Or => ua & (ub | !b) | ub & !a,
        Logic3 if ud == 0 => (0..8).fold(0, |varying, flips: u64| {
            let flipped =
                |value: u64, bits: u64, at: u64| value ^ if flips >> at & 1 != 0 { bits } else { 0 };
            varying
                | fold(alu, &[flipped(a, ua, 0), flipped(b, ub, 1), flipped(c, uc, 2), d])
                    ^ fold(alu, &values)
        }),
        Convert(from) if from.is_float() => u64::MAX,
        Convert(_) | High | ReverseBits | Shl | Shr | ExtractBits => moved(1),
        Pack | InsertBits | PermuteBytes | FunnelLeft | FunnelRight => moved(2),
        Add | Sub | Neg => carried(ua | ub),
        Mul | MulWide | Mad | MadWide => carried(product | uc),
        Eq | Ne if (a ^ b) & !(ua | ub) != 0 => 0,
        LeadingZeros | TrailingZeros | HighestBit
            if !alu.ty.is_signed() && fold(alu, &[a & !ua]) == fold(alu, &[a | ua]) =>
        {
            0
        }
        _ => u64::MAX,
    }
}

#[cfg(test)]
mod tests {
    use lanesim_isa::Type;
    use strum::IntoEnumIterator;

    use super::*;

    /// No choice of the undefined bits may change a bit that is called defined.
    #[test]
    fn a_defined_bit_never_depends_on_an_undefined_one() {
        let mut state = 7u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Small numbers and zeros are where the exceptions lie.
            (state.rotate_left(29) ^ state >> 20).unbounded_shr((state >> 57) as u32)
        };
        let ops = AluOp::iter().chain([AluOp::Convert(Type::I8)]);
        for alu in
            ops.flat_map(|op| [Type::Bool, Type::U8, Type::U32, Type::I32, Type::U64].map(|ty| op.of(ty)))
        {
            let Some(signature) = alu.signature() else { continue };
            let mut operands = || -> Args {
                std::array::from_fn(|at| signature.args.get(at).map_or(0, |bits| random() & bits.mask()))
            };
            for _ in 0..500 {
                let (values, undefined, flips) = (operands(), operands(), operands());
                let other: Args = std::array::from_fn(|at| values[at] ^ undefined[at] & !flips[at]);
                let changed = fold(alu, &values) ^ fold(alu, &other);
                let values = if depends_on_values(alu) { values } else { Args::default() };
                assert_eq!(
                    changed & !undefined_bits(alu, values, undefined),
                    0,
                    "{alu:?} {values:x?} {undefined:x?}"
                );
            }
        }
    }
}
