//! Why a launch could not start.

use std::fmt;

use lanesim_isa::{Diagnostic, DiagnosticKind};

use crate::text::printable;

/// Far more than a mangled name takes, and far less than a file that has no line breaks.
const MAX_LINE_BYTES: usize = 4000;

/// A result inside the crate. The facade wraps its error as an [`Error`].
pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Input that lanesim cannot use. It prints as a compiler's error does, with the line and a fix.
///
/// A fault in a running kernel is not an error, but a [`Finding`](crate::Finding) in the report.
#[derive(Clone)]
pub struct Error(pub(crate) Diagnostic);

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is wrong.
    Invalid,
    /// The input may be right, but lanesim cannot run it.
    Unsupported,
}

impl Error {
    /// Whether the input is wrong or only unsupported.
    pub fn kind(&self) -> ErrorKind {
        match self.0.kind {
            DiagnosticKind::Invalid | DiagnosticKind::Unsuited => ErrorKind::Invalid,
            DiagnosticKind::Unsupported => ErrorKind::Unsupported,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&harmless(&self.0).render(false))
    }
}

/// The same as `Display`, so that `unwrap` in a test shows a readable message.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// `diagnostic` without the control characters that it may quote from an input.
pub(crate) fn harmless(diagnostic: &Diagnostic) -> Diagnostic {
    let mut clean = diagnostic.clone();
    for text in clean.help.iter_mut().chain([&mut clean.message]) {
        *text = Vec::from_iter(text.lines().map(|line| shortened(printable(line)))).join("\n");
    }
    if let Some(excerpt) = &mut clean.excerpt {
        excerpt.path = printable(&excerpt.path);
        if let Some((line, span)) = &mut excerpt.text {
            let moved = |offset: usize| printable(&line[..line.floor_char_boundary(offset)]).len();
            *span = moved(span.start)..moved(span.end);
            *line = printable(line);
        }
    }
    clean
}

fn shortened(line: String) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line;
    }
    let [head, tail] = [200, line.len() - 200].map(|at| line.floor_char_boundary(at));
    format!("{}...{}", &line[..head], &line[tail..])
}

/// The one of `choices` that prints as `name`, in any case.
pub(crate) fn choose<T: Copy + fmt::Display>(what: &str, name: &str, choices: &[T]) -> Result<T> {
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    let found = names.iter().position(|known| known.eq_ignore_ascii_case(name));
    found.map(|index| choices[index]).ok_or_else(|| {
        Diagnostic::invalid(format!("there is no {what} `{name}`"))
            .help(format!("the choices are {}", names.join(", ")))
            .suggest(name, &names)
    })
}
