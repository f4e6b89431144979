//! NVIDIA's PTX.

use lanesim_isa::Diagnostic;

use crate::Module;

pub fn parse(_path: &str, _source: &str) -> Result<Box<dyn Module>, Diagnostic> {
    Err(Diagnostic::unsupported("this build cannot read PTX"))
}
