//! Picks the importer for a file.

use std::path::Path;

use lanesim_isa::Diagnostic;

use crate::{Module, Options, lane, ptx, spirv, wgsl};

/// Parses `bytes`, the content of `path`, by the file's extension.
pub fn load(path: &Path, bytes: &[u8], options: &Options) -> Result<Box<dyn Module>, Diagnostic> {
    let name = path.to_string_lossy();
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "lane" => lane::parse(&name, text(&name, bytes)?, options),
        "ptx" => ptx::parse(&name, text(&name, bytes)?),
        "spv" => spirv::parse(&name, bytes, options),
        "wgsl" => wgsl::parse(&name, text(&name, bytes)?, options),
        _ => Err(Diagnostic::invalid(format!("cannot tell the language of `{name}`"))
            .help("a kernel file ends in .lane, .ptx, .spv or .wgsl")),
    }
}

fn text<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
    let text = std::str::from_utf8(bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        Diagnostic::invalid("this is not UTF-8 text")
            .at_line(name, line as u32)
            .help("save the file as UTF-8")
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}
