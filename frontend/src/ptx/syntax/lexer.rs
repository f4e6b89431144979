//! Tokens.

use logos::{FilterResult, Lexer, Logos, Skip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Token {
    #[regex(r"[A-Za-z_$][A-Za-z0-9_$]*|%[A-Za-z0-9_$]+")]
    Name,
    /// A directive, type or modifier, such as `.reg` or `.L2::128B`.
    #[regex(r"\.[A-Za-z0-9_][A-Za-z0-9_:]*")]
    Dotted,
    #[regex(r"[0-9][0-9A-Za-z]*|[0-9]+\.[0-9]*([eE][+-]?[0-9]+)?|[0-9]+[eE][+-][0-9]+")]
    Number,
    #[token("\"", quoted)]
    Quoted,
    #[regex(r"[-+*/%&|^~!?:;,=@<>(){}\[\]]|<<|>>|<=|>=|==|!=|&&|\|\|")]
    Punctuation,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Unknown,
    End,
}

fn quoted(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    let end = rest.find(['"', '\n']).filter(|&end| rest[end..].starts_with('"'));
    end.inspect(|end| lexer.bump(end + 1)).is_some()
}

fn line_comment(lexer: &mut Lexer<Token>) -> Skip {
    lexer.bump(lexer.remainder().find('\n').unwrap_or(lexer.remainder().len()));
    Skip
}

fn block_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let Some(end) = lexer.remainder().find("*/") else { return FilterResult::Error(()) };
    lexer.bump(end + 2);
    FilterResult::Skip
}

/// The length of `text` up to and including the `}` that closes a brace opened before it.
pub fn rest_of_braces(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (mut at, mut depth) = (0, 1usize);
    while depth > 0 {
        at += 1;
        match (bytes.get(at - 1)?, bytes.get(at)) {
            (b'{', _) => depth += 1,
            (b'}', _) => depth -= 1,
            (b'"', _) => at += text[at..].find(['"', '\n'])? + 1,
            (b'/', Some(b'/')) => at += text[at..].find('\n')?,
            (b'/', Some(b'*')) => at += text[at + 1..].find("*/")? + 3,
            _ => {}
        }
    }
    Some(at)
}
