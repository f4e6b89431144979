//! The functions of a module in LLVM's text form.

use std::collections::BTreeSet;

/// The mangled names of a source's functions.
#[derive(Debug)]
pub struct Symbols {
    /// Without the `static` ones.
    pub defined: BTreeSet<String>,
    /// Those that it calls and does not define.
    pub called: BTreeSet<String>,
}

fn symbol_at(text: &str) -> &str {
    &text[..text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())]
}

impl Symbols {
    pub(super) fn of(module: &str) -> Self {
        let named = |keyword: &str| {
            let lines = module
                .lines()
                .filter(|line| line.starts_with(keyword) && !line.starts_with("define internal "));
            lines.filter_map(|line| Some(symbol_at(line.split_once('@')?.1).to_owned())).collect()
        };
        Self { defined: named("define "), called: named("declare ") }
    }
}

/// Renames each overloaded function that `module` defines, and has every function inlined.
///
/// The translator makes any call with a built-in's name into that built-in, even if the callee has a body.
/// And it needs a barrier's flags to be constants, which they are only at the call of a wrapper.
pub(super) fn without_built_in_names(module: &str) -> String {
    let defined = Symbols::of(module).defined;
    let module: String = module.lines().map(|line| inlined(line) + "\n").collect();
    let mut parts = module.split("@_Z");
    let mut renamed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_own = defined.contains(&format!("_Z{}", symbol_at(part)));
        renamed.extend([if is_own { "@own_Z" } else { "@_Z" }, part]);
    }
    renamed
}

fn inlined(line: &str) -> String {
    match line.strip_prefix("define dso_local spir_func ").and_then(|rest| rest.rsplit_once(" #")) {
        Some((head, tail)) => format!("define internal spir_func {head} alwaysinline #{tail}"),
        None if line.starts_with("attributes #") => [" noinline", " optnone", " noduplicate"]
            .iter()
            .fold(line.into(), |line: String, word| line.replace(word, "")),
        None => line.into(),
    }
}
