//! `.lane` files, which the IR's own text form reads.

use lanesim_isa::Diagnostic;

use crate::{Module, Options};

pub fn parse(_path: &str, _source: &str, _options: &Options) -> Result<Box<dyn Module>, Diagnostic> {
    Err(Diagnostic::unsupported("this build cannot read .lane files"))
}
