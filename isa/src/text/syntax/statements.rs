//! Parses statements.

use super::expressions::{assignment_operator, expr};
use super::{
    Body, Declaration, ExprKind, KEYWORDS, Loop, LoopHead, Statement, StatementKind, Storage, name, type_name,
};
use crate::text::{Cursor, Result};

pub fn body(cursor: &mut Cursor) -> Result<Body> {
    body_of(cursor, |cursor| cursor.lines(statement))
}

pub fn body_of(cursor: &mut Cursor, parse: fn(&mut Cursor) -> Result<Vec<Statement>>) -> Result<Body> {
    let start = cursor.taken().len();
    let statements = cursor.nested(parse)?;
    let continues = cursor.taken()[start..].iter().any(|token| token.text == "continue");
    Ok(Body { statements, continues, end: cursor.last() })
}

pub fn declaration(cursor: &mut Cursor) -> Result<Declaration> {
    let name = name(cursor)?;
    let ty = cursor.eat(":").then(|| type_name(cursor)).transpose()?;
    let value = cursor.eat("=").then(|| expr(cursor)).transpose()?;
    if ty.is_none() && value.is_none() {
        let error = cursor.expected("`:` or `=`");
        return Err(if name.text == "mut" { error.help("a `var` can be assigned again") } else { error });
    }
    Ok(Declaration { name, ty, value })
}

fn statement(cursor: &mut Cursor) -> Result<Statement> {
    let start = cursor.peek();
    let storages = [("let", Storage::Let), ("var", Storage::Var), ("shared", Storage::Shared)];
    let kind = if let Some((_, storage)) = storages.into_iter().find(|(word, _)| cursor.eat(word)) {
        StatementKind::Declare(storage, Box::new(declaration(cursor)?))
    } else if let Some(head) = loop_head(cursor)? {
        StatementKind::Loop(Box::new(Loop { head, body: body(cursor)? }))
    } else if matches!(cursor.ahead(1).text, "{" | "\n") && cursor.eat("whole_wave") {
        StatementKind::WholeWave(body(cursor)?)
    } else if cursor.eat("break") {
        StatementKind::Break
    } else if cursor.eat("continue") {
        StatementKind::Continue
    } else if cursor.eat("return") {
        StatementKind::Return((!cursor.at_line_end()).then(|| expr(cursor)).transpose()?)
    } else if matches!(start.text, "const" | "fn" | "kernel") {
        let help = format!("`{}` belongs at the top level; is a `}}` missing above?", start.text);
        return Err(cursor.expected("a statement").help(help));
    } else {
        return assignment_or_expr(cursor);
    };
    Ok(Statement { kind, span: cursor.since(start.span) })
}

fn assignment_or_expr(cursor: &mut Cursor) -> Result<Statement> {
    let place = expr(cursor)?;
    let start = place.span;
    let op = assignment_operator(cursor.peek().text);
    let kind = match &place.kind {
        _ if op.is_some() || cursor.at("=") => {
            cursor.advance();
            StatementKind::Assign { place, op, value: expr(cursor)? }
        }
        ExprKind::Name(word) if !cursor.at_line_end() => {
            let error =
                cursor.source.error(start, format!("a statement cannot start with `{word}` like this"));
            return Err(error
                .help("declare a variable with `let` or `var`")
                .suggest(word, KEYWORDS.into_iter().chain(["whole_wave"])));
        }
        _ => StatementKind::Expr(place),
    };
    Ok(Statement { kind, span: cursor.since(start) })
}

fn loop_head(cursor: &mut Cursor) -> Result<Option<LoopHead>> {
    Ok(if cursor.eat("loop") {
        Some(LoopHead::Forever)
    } else if cursor.eat("while") {
        Some(LoopHead::While(expr(cursor)?))
    } else if cursor.eat("for") {
        let forms = "write `for i in 0..n { ... }` or `for i = 0; i < n; i += 1 { ... }`";
        Some(for_head(cursor).map_err(|error| error.help(forms))?)
    } else {
        None
    })
}

fn for_head(cursor: &mut Cursor) -> Result<LoopHead> {
    if cursor.ahead(1).text == "in" {
        let counter = name(cursor)?;
        cursor.advance();
        let start = expr(cursor)?;
        cursor.expect("..")?;
        return Ok(LoopHead::Range { counter, start, end: expr(cursor)? });
    }
    let counter = declaration(cursor)?;
    cursor.expect(";")?;
    let condition = expr(cursor)?;
    cursor.expect(";")?;
    Ok(LoopHead::Steps { counter, condition, step: Box::new(assignment_or_expr(cursor)?) })
}
