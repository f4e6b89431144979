//! Picks the importer for a file.

use std::path::Path;

use lanesim_isa::{Diagnostic, Language};

use crate::compile::{self, Recipe};
use crate::{Module, Options, lane, ptx, spirv, wgsl};

#[derive(Clone, Copy)]
enum Format {
    Lane,
    Ptx,
    Spirv,
    Wgsl,
    Source(Recipe),
}

/// Each extension, and the language that picks its format for a file without a known one.
const FORMATS: [(&str, Format, Option<Language>); 8] = [
    ("lane", Format::Lane, Some(Language::Lane)),
    ("ptx", Format::Ptx, Some(Language::Ptx)),
    ("spv", Format::Spirv, Some(Language::Sycl)),
    ("wgsl", Format::Wgsl, Some(Language::Wgsl)),
    ("comp", Format::Source(Recipe::Glsl), Some(Language::Vulkan)),
    ("glsl", Format::Source(Recipe::Glsl), None),
    ("cl", Format::Source(Recipe::OpenCl), Some(Language::OpenCl)),
    ("cu", Format::Source(Recipe::Cuda), None),
];

/// Parses `bytes`, the content of `path`, by the file's extension or else by the chosen language.
pub fn load(path: &Path, bytes: &[u8], options: &Options) -> Result<Box<dyn Module>, Diagnostic> {
    let name = path.to_string_lossy();
    let format = format(path, bytes, options.language)?;
    let has_compiler_options =
        options.compiler.is_some() || !options.compiler_flags.is_empty() || !options.includes.is_empty();
    match format {
        Format::Source(recipe) => compile::parse(recipe, path, bytes, options),
        _ if has_compiler_options => Err(Diagnostic::invalid(format!("`{name}` goes through no compiler"))
            .help("-I, --compiler and --compiler-flag are for GLSL, OpenCL C and CUDA")),
        Format::Lane => lane::parse(&name, text(&name, bytes)?, options),
        Format::Ptx => ptx::parse(&name, text(&name, bytes)?),
        Format::Spirv => spirv::parse(&name, bytes, options),
        Format::Wgsl => wgsl::parse(&name, text(&name, bytes)?, options),
    }
}

fn format(path: &Path, bytes: &[u8], language: Option<Language>) -> Result<Format, Diagnostic> {
    let extension = path.extension().unwrap_or_default();
    let by_name = FORMATS.iter().find(|(known, ..)| extension.eq_ignore_ascii_case(known));
    let by_language = FORMATS.iter().find(|(.., implied)| implied.is_some() && *implied == language);
    let magic = ::spirv::MAGIC_NUMBER;
    match by_name.or(by_language) {
        _ if bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes()) => {
            Ok(Format::Spirv)
        }
        Some(&(_, format, _)) => Ok(format),
        None => {
            let known = FORMATS.map(|(extension, ..)| extension).join(" .");
            Err(Diagnostic::invalid(format!("cannot tell the language of `{}`", path.display()))
                .help(format!("give --language, or end its name in one of\n.{known}")))
        }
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
