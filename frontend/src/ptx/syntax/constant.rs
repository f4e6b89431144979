//! Literals, and C's expressions over them.

use lanesim_isa::semantics::float;
use lanesim_isa::{Bits, Type};

use super::lexer::Token;
use super::parser::Parser;
use crate::ptx::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Signed(i64),
    Unsigned(u64),
    /// Written as `0f` and its bits, which are kept exactly.
    Single(u32),
    Double(f64),
}

use Constant::{Double, Signed, Single, Unsigned};

/// From the loosest to the tightest.
const BINARY: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Constant {
    /// Its bits as an operand of type `ty`.
    pub fn bits(self, ty: Type) -> u64 {
        let format = match ty.bits() {
            Bits::B64 => Type::F64,
            Bits::B32 => Type::F32,
            _ if ty == Type::Bf16 => ty,
            _ => Type::F16,
        };
        match (self, self.integer()) {
            _ if ty == Type::Bool => (self.real() != 0.0).into(),
            (Single(bits), _) if format == Type::F32 => bits.into(),
            (_, Some(whole)) if !matches!(ty, Type::F32 | Type::F64) => whole as u64 & ty.bits().mask(),
            _ => float::from_f64(format, self.real()) & ty.bits().mask(),
        }
    }

    pub fn integer(self) -> Option<i64> {
        match self {
            Signed(value) => Some(value),
            Unsigned(value) => Some(value as i64),
            Single(_) | Double(_) => None,
        }
    }

    fn real(self) -> f64 {
        match self {
            Signed(value) => value as f64,
            Unsigned(value) => value as f64,
            Single(bits) => f32::from_bits(bits).into(),
            Double(value) => value,
        }
    }

    fn literal(text: &str) -> Option<Constant> {
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'f' | b'F', ..] => return u32::from_str_radix(&text[2..], 16).ok().map(Single),
            [b'0', b'd' | b'D', ..] => {
                return u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Double);
            }
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            _ if text.contains(['.', 'e', 'E']) => return text.parse().ok().map(Double),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        let value = u64::from_str_radix(digits.strip_suffix('U').unwrap_or(digits), radix).ok()?;
        Some(i64::try_from(value).ok().filter(|_| !digits.ends_with('U')).map_or(Unsigned(value), Signed))
    }

    fn unary(self, operator: &str) -> Option<Constant> {
        Some(match (operator, self) {
            ("+", _) => self,
            ("-", Signed(value)) => Signed(value.wrapping_neg()),
            ("-", Unsigned(value)) => Unsigned(value.wrapping_neg()),
            ("-", Single(bits)) => Single(bits ^ 1 << 31),
            ("-", Double(value)) => Double(-value),
            ("!", _) => Signed((self.integer()? == 0).into()),
            (".s64", _) => Signed(self.integer()?),
            (".u64", _) => Unsigned(self.integer()? as u64),
            ("~", _) => Unsigned(!self.integer()? as u64),
            _ => return None,
        })
    }

    fn binary(self, operator: &str, other: Constant) -> Option<Constant> {
        let (Some(a), Some(b)) = (self.integer(), other.integer()) else {
            let (x, y) = (self.real(), other.real());
            return match operator {
                "+" => Some(Double(x + y)),
                "-" => Some(Double(x - y)),
                "*" => Some(Double(x * y)),
                "/" => Some(Double(x / y)),
                _ => compare(operator, x, y),
            };
        };
        let signed = matches!((self, other, operator), (Signed(_), Signed(_), _) | (Signed(_), _, ">>"));
        let [x, y] = [a, b].map(|value| if signed { i128::from(value) } else { i128::from(value as u64) });
        let result = match operator {
            "+" => x + y,
            "-" => x - y,
            "*" => x.wrapping_mul(y),
            "/" => x.checked_div(y)?,
            "%" => (a as u64).checked_rem(b as u64)?.into(),
            "<<" => x.unbounded_shl(b as u32),
            ">>" => x.unbounded_shr(b as u32),
            "&" => x & y,
            "|" => x | y,
            "^" => x ^ y,
            "&&" => (x != 0 && y != 0).into(),
            "||" => (x != 0 || y != 0).into(),
            _ => return compare(operator, x, y),
        };
        Some(if signed { Signed(result as i64) } else { Unsigned(result as u64) })
    }
}

fn compare<T: PartialOrd>(operator: &str, x: T, y: T) -> Option<Constant> {
    let holds = match operator {
        "==" => x == y,
        "!=" => x != y,
        "<" => x < y,
        ">" => x > y,
        "<=" => x <= y,
        ">=" => x >= y,
        _ => return None,
    };
    Some(Signed(holds.into()))
}

impl Parser<'_> {
    pub fn constant(&mut self) -> Result<Constant> {
        let first = self.unary()?;
        self.constant_from(first)
    }

    /// The rest of an expression whose first term has been read.
    pub fn constant_from(&mut self, first: Constant) -> Result<Constant> {
        let condition = self.binary(first, 0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::constant)?;
        self.expect(":")?;
        let otherwise = self.nested(Self::constant)?;
        Ok(if condition.real() != 0.0 { then } else { otherwise })
    }

    pub fn integer(&mut self) -> Result<i64> {
        let first = self.text;
        self.constant()?
            .integer()
            .ok_or_else(|| self.source.invalid(self.since(first), "expected an integer"))
    }

    /// A lone literal that counts something.
    pub fn count(&mut self) -> Result<u32> {
        let count = Constant::literal(self.text).and_then(|count| count.integer()?.try_into().ok());
        let count = count.ok_or_else(|| self.expected("a whole number of 32 bits"))?;
        self.advance();
        Ok(count)
    }

    fn binary(&mut self, mut left: Constant, loosest: usize) -> Result<Constant> {
        while let Some(level) = (loosest..BINARY.len()).find(|&level| BINARY[level].contains(&self.text)) {
            let operator = self.advance();
            let right = self.unary()?;
            let right = self.binary(right, level + 1)?;
            left = self.defined(operator, left.binary(operator, right))?;
        }
        Ok(left)
    }

    pub fn unary(&mut self) -> Result<Constant> {
        let first = self.text;
        match first {
            "+" | "-" | "!" | "~" => {
                self.advance();
                self.operand_of(first)
            }
            "(" => {
                self.advance();
                if let Some(cast) = self.eat_token(Token::Dotted) {
                    self.expect(")")?;
                    return self.operand_of(cast);
                }
                let inner = self.nested(Self::constant)?;
                self.expect(")").map(|()| inner)
            }
            _ if self.eat("WARP_SZ") => Ok(Signed(32)),
            _ => {
                let literal = Constant::literal(first).filter(|_| self.token == Token::Number);
                let literal = literal.ok_or_else(|| self.expected("a number"))?;
                self.advance();
                Ok(literal)
            }
        }
    }

    /// The term after a prefix operator, with the operator applied.
    pub fn operand_of(&mut self, operator: &str) -> Result<Constant> {
        let term = self.nested(Self::unary)?;
        self.defined(operator, term.unary(operator))
    }

    fn defined(&self, operator: &str, result: Option<Constant>) -> Result<Constant> {
        result.ok_or_else(|| {
            self.source.invalid(operator, format!("`{operator}` has no value for these operands"))
        })
    }
}
