//! A value has only a size. The operation that reads it says what its bits mean.

use strum::{Display, EnumString, VariantArray};

use crate::semantics::float;

/// The size of a value. It is held in a `u64` whose other bits are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Bits {
    B1 = 1,
    B8 = 8,
    B16 = 16,
    B32 = 32,
    B64 = 64,
}

impl Bits {
    pub const fn from_count(count: u32) -> Option<Bits> {
        match count {
            1 => Some(Bits::B1),
            8 => Some(Bits::B8),
            16 => Some(Bits::B16),
            32 => Some(Bits::B32),
            64 => Some(Bits::B64),
            _ => None,
        }
    }

    #[inline(always)]
    pub const fn count(self) -> u32 {
        self as u32
    }

    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        self.count().div_ceil(8)
    }

    /// All ones.
    #[inline(always)]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.count())
    }

    #[inline(always)]
    pub const fn sign_extend(self, value: u64) -> i64 {
        // Casts, where shifts would do, let a vectoriser keep narrow values in narrow lanes.
        match self {
            Bits::B1 => -(value as i64 & 1),
            Bits::B8 => value as i8 as i64,
            Bits::B16 => value as i16 as i64,
            Bits::B32 => value as i32 as i64,
            Bits::B64 => value as i64,
        }
    }

    pub const fn doubled(self) -> Option<Bits> {
        Bits::from_count(self.count() * 2)
    }

    pub const fn halved(self) -> Option<Bits> {
        Bits::from_count(self.count() / 2)
    }

    pub const fn unsigned(self) -> Type {
        match self {
            Bits::B1 => Type::Bool,
            Bits::B8 => Type::U8,
            Bits::B16 => Type::U16,
            Bits::B32 => Type::U32,
            Bits::B64 => Type::U64,
        }
    }

    pub const fn signed(self) -> Type {
        match self {
            Bits::B1 => Type::Bool,
            Bits::B8 => Type::I8,
            Bits::B16 => Type::I16,
            Bits::B32 => Type::I32,
            Bits::B64 => Type::I64,
        }
    }
}

/// How an operation reads its operands' bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Bool,
    U8,
    I8,
    U16,
    I16,
    #[default]
    U32,
    I32,
    U64,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    /// Two `f16` in 32 bits, which hardware computes with one instruction.
    F16x2,
    Bf16x2,
}

impl Type {
    #[inline(always)]
    pub const fn bits(self) -> Bits {
        match self {
            Type::Bool => Bits::B1,
            Type::U8 | Type::I8 => Bits::B8,
            Type::U16 | Type::I16 | Type::F16 | Type::Bf16 => Bits::B16,
            Type::U32 | Type::I32 | Type::F32 | Type::F16x2 | Type::Bf16x2 => Bits::B32,
            Type::U64 | Type::I64 | Type::F64 => Bits::B64,
        }
    }

    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        self.bits().bytes()
    }

    /// Whether it is a signed integer.
    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    #[inline(always)]
    pub const fn is_integer(self) -> bool {
        self.is_signed() || matches!(self, Type::U8 | Type::U16 | Type::U32 | Type::U64)
    }

    /// Whether it is a float or a pair of them.
    #[inline(always)]
    pub const fn is_float(self) -> bool {
        !self.is_integer() && !matches!(self, Type::Bool)
    }

    /// The type of each half of a pair.
    #[inline(always)]
    pub const fn pair_element(self) -> Option<Type> {
        match self {
            Type::F16x2 => Some(Type::F16),
            Type::Bf16x2 => Some(Type::Bf16),
            _ => None,
        }
    }

    /// The number that an integer's bits stand for.
    #[inline(always)]
    pub const fn integer(self, value: u64) -> i128 {
        if self.is_signed() { self.bits().sign_extend(value) as i128 } else { value as i128 }
    }

    /// The number that any scalar's bits stand for, rounded if it is a large integer.
    pub fn real(self, bits: u64) -> f64 {
        if self.is_float() { float::to_f64(self, bits) } else { self.integer(bits) as f64 }
    }

    /// The least and the greatest number of an integer type.
    #[inline(always)]
    pub const fn range(self) -> (i128, i128) {
        let ones = self.bits().mask() as i128;
        if self.is_signed() { (-(ones / 2) - 1, ones / 2) } else { (0, ones) }
    }

    /// The bits of `number`, if this integer type holds it. Undoes [`Self::integer`].
    pub fn holding(self, number: i128) -> Option<u64> {
        let (least, greatest) = self.range();
        (least..=greatest).contains(&number).then_some(number as u64 & self.bits().mask())
    }
}

/// An integer as people write it in a file or a flag, such as `-12`, `0xff`, `0b101` or `1_000`.
pub fn parse_integer(text: &str) -> Option<i128> {
    let text = text.replace('_', "");
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let (digits, radix) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ => (unsigned, 10),
    };
    let magnitude = i128::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
