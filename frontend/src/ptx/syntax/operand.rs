//! An instruction's operands.

use super::Constant;
use super::lexer::Token;
use super::parser::Parser;
use crate::ptx::Result;

pub struct Operand<'a> {
    pub text: &'a str,
    pub kind: OperandKind<'a>,
}

pub enum OperandKind<'a> {
    /// `%r1`, `%tid.x` or `table+8`.
    Name {
        name: &'a str,
        component: Option<&'a str>,
        offset: i64,
    },
    Constant(Constant),
    /// `_`: a result that is not wanted.
    Sink,
    /// `!p`.
    Not(Box<Operand<'a>>),
    /// `-a`, which only `vmad` takes.
    Minus(Box<Operand<'a>>),
    /// `d|p`.
    Pair(Box<[Operand<'a>; 2]>),
    /// `[a]`. Only those of textures and tensors have several parts.
    Address(Vec<Operand<'a>>),
    /// `{a, b}`.
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`, in a call.
    List(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    /// Its text, if it is a name and no more.
    pub fn plain_name(&self) -> Option<&'a str> {
        match self.kind {
            OperandKind::Name { name, component: None, offset: 0 } => Some(name),
            _ => None,
        }
    }

    /// The operands that it is made of.
    pub fn parts(&self) -> &[Operand<'a>] {
        match &self.kind {
            OperandKind::Name { .. } | OperandKind::Constant(_) | OperandKind::Sink => &[],
            OperandKind::Not(inner) | OperandKind::Minus(inner) => std::slice::from_ref(inner),
            OperandKind::Pair(pair) => &pair[..],
            OperandKind::Address(parts) | OperandKind::Vector(parts) | OperandKind::List(parts) => parts,
        }
    }
}

impl<'a> Parser<'a> {
    pub fn operand(&mut self) -> Result<Operand<'a>> {
        let first = self.single_operand()?;
        if !self.eat("|") {
            return Ok(first);
        }
        let second = self.single_operand()?;
        Ok(Operand { text: self.since(first.text), kind: OperandKind::Pair(Box::new([first, second])) })
    }

    /// In a call, parentheses hold a list and not an expression.
    pub fn call_operand(&mut self) -> Result<Operand<'a>> {
        // With debug information, LLVM may put a label between the lines of a call.
        while self.token == Token::Name && self.is_followed_by(":") {
            self.advance();
            self.advance();
        }
        let first = self.text;
        if !self.eat("(") {
            return self.operand();
        }
        let kind = OperandKind::List(self.list(")", Self::operand)?);
        Ok(Operand { text: self.since(first), kind })
    }

    fn single_operand(&mut self) -> Result<Operand<'a>> {
        let first = self.text;
        let inner = |parser: &mut Self| parser.nested(Self::single_operand);
        let kind = match first {
            _ if self.eat("_") => OperandKind::Sink,
            _ if self.eat("[") => OperandKind::Address(self.list("]", inner)?),
            _ if self.eat("{") => OperandKind::Vector(self.list("}", inner)?),
            _ if self.token == Token::Name => OperandKind::Name {
                name: self.advance(),
                component: self.eat_token(Token::Dotted).map(|dotted| &dotted[1..]),
                offset: self.offset()?,
            },
            "!" | "-" => {
                self.advance();
                match (self.token == Token::Name && self.text != "WARP_SZ", first) {
                    (true, "!") => OperandKind::Not(Box::new(inner(self)?)),
                    (true, _) => OperandKind::Minus(Box::new(inner(self)?)),
                    (false, _) => {
                        let term = self.operand_of(first)?;
                        OperandKind::Constant(self.constant_from(term)?)
                    }
                }
            }
            "(" | "+" | "~" => OperandKind::Constant(self.constant()?),
            _ if self.token == Token::Number => OperandKind::Constant(self.constant()?),
            _ => return Err(self.expected("an operand")),
        };
        Ok(Operand { text: self.since(first), kind })
    }

    /// What is added to a name.
    pub fn offset(&mut self) -> Result<i64> {
        if matches!(self.text, "+" | "-") { self.integer() } else { Ok(0) }
    }
}
