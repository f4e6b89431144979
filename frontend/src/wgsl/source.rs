//! naga's errors, pointed at the user's text.

use std::error::Error;

use lanesim_isa::Diagnostic;
use naga::front::wgsl::ParseError;
use naga::valid::ValidationError;
use naga::{Span, WithSpan};

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub path: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn point(self, diagnostic: Diagnostic, span: Span) -> Diagnostic {
        span.to_range()
            .into_iter()
            .fold(diagnostic, |diagnostic, span| diagnostic.at(self.path, self.text, span))
    }

    pub fn unparsed(self, error: &ParseError) -> Diagnostic {
        let too_deep = error.notes().any(|note| note.contains("recursion limit"));
        let message = if too_deep { "the shader nests too deeply" } else { error.message() };
        let is_lacking = too_deep || message.contains("not yet");
        let mut diagnostic =
            if is_lacking { Diagnostic::unsupported(message) } else { Diagnostic::invalid(message) };
        let labels = error.labels().map(|(_, label)| label).filter(|label| !message.contains(label));
        let remarks: Vec<&str> = labels.chain(error.notes()).collect();
        if !remarks.is_empty() && !is_lacking {
            diagnostic = diagnostic.help(remarks.join("\n"));
        }
        error.labels().fold(diagnostic, |diagnostic, (span, _)| self.point(diagnostic, span))
    }

    /// naga's causes and spans go from the whole function inwards, and the last say the most.
    pub fn invalid(self, error: &WithSpan<ValidationError>) -> Diagnostic {
        let outermost: &dyn Error = error.as_inner();
        let cause = std::iter::successors(Some(outermost), |&error| error.source()).last();
        let diagnostic = Diagnostic::invalid(sentence(cause.unwrap_or(outermost)));
        let spans: Vec<Span> = error.spans().map(|&(span, _)| span).collect();
        spans.into_iter().rfold(diagnostic, |diagnostic, span| self.point(diagnostic, span))
    }
}

/// naga's message in our case, without the `[12]`s by which it names its own expressions.
pub fn sentence(error: &dyn Error) -> String {
    let is_handle = |word: &&str| {
        let inside = word.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        inside.is_some_and(|(number, _)| number.parse::<u32>().is_ok())
    };
    let text = error.to_string();
    let mut text = text.split(' ').filter(|word| !is_handle(word)).collect::<Vec<_>>().join(" ");
    text.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
    text
}
