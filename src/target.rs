//! Machines, and the choice of one that suits a kernel.

use std::path::Path;
use std::sync::OnceLock;

use lanesim_configs::{Description, built_in, built_in_names};
use lanesim_isa::{Callable, Diagnostic, Kernel, Usage};

use crate::error::{Error, Result};
use crate::files;
use crate::text::listed;

/// Where no target is named, the first of these that has the width is taken.
const DEFAULTS: [&str; 2] = ["h100", "generic"];

/// A described machine. A [`Launch`](crate::Launch) picks its width and may change its parameters.
#[derive(Clone, Debug)]
pub struct Target(pub(crate) Description);

impl Target {
    /// One of those that `lanesim targets` lists.
    pub fn built_in(name: &str) -> Result<Self, Error> {
        built_in(name).map(Self).map_err(Error)
    }

    /// Reads a target's RON file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read(path.as_ref()).map_err(Error)
    }

    fn read(path: &Path) -> Result<Self> {
        Description::parse(&path.to_string_lossy(), &files::read_text(path)?).map(Self)
    }

    /// A built-in target's name, or else a file's path from `folder`.
    pub(crate) fn find(name: &Path, folder: &Path) -> Result<Self> {
        match name.extension() {
            Some(_) => Self::read(&folder.join(name)),
            None => built_in(&name.to_string_lossy()).map(Self),
        }
    }

    /// The target of a launch that names none, and that can run at `widths`. Empty means any.
    pub(crate) fn default_for(widths: &[u32]) -> Result<Self> {
        let [usual, any] = DEFAULTS;
        let usual = Self(built_in(usual)?);
        if usual.best_of(widths).is_some() { Ok(usual) } else { built_in(any).map(Self) }
    }

    /// The instructions that a kernel may name, if `chosen` is its target.
    pub(crate) fn callable(chosen: Option<&Self>) -> Callable {
        static BUILT_IN: OnceLock<Vec<(String, Usage)>> = OnceLock::new();
        fn usages(target: &Description) -> Vec<(String, Usage)> {
            target.instructions.callable().map(|(name, usage)| (name.to_owned(), usage)).collect()
        }
        Callable {
            own: chosen.map(|target| usages(&target.0)).unwrap_or_default(),
            elsewhere: Some(|| {
                BUILT_IN.get_or_init(|| {
                    built_in_names().flat_map(built_in).flat_map(|target| usages(&target)).collect()
                })
            }),
        }
    }

    /// The width to run `kernel` at, given the one that the user `asked` for.
    pub(crate) fn width_for(&self, kernel: &Kernel, asked: Option<u32>) -> Result<u32> {
        let needs = || format!("`{}` needs {} lanes", kernel.name, listed(&kernel.widths, "or"));
        let has = || format!("`{}` has {} lanes", self.0.name, self.0.widths_text());
        let refuse = |message: String, widths: &[u32]| {
            let suits = |name: &&str| built_in(name).is_ok_and(|other| Self(other).best_of(widths).is_some());
            let others = listed(built_in_names().filter(suits), "or");
            Diagnostic::invalid(message).help(format!("use --target {others}"))
        };
        match asked {
            None => self
                .best_of(&kernel.widths)
                .ok_or_else(|| refuse(format!("{}, but {}", needs(), has()), &kernel.widths)),

            Some(lanes) if !kernel.widths.is_empty() && !kernel.widths.contains(&lanes) => {
                let help = format!("use --lanes {}", listed(&kernel.widths, "or"));
                Err(Diagnostic::invalid(format!("{}, not {lanes}", needs())).help(help))
            }
            Some(lanes) => {
                self.best_of(&[lanes]).ok_or_else(|| refuse(format!("{}, not {lanes}", has()), &[lanes]))
            }
        }
    }

    /// The one of `widths` that is nearest to its default, among those that it has.
    fn best_of(&self, widths: &[u32]) -> Option<u32> {
        let shared = self.0.widths.iter().filter(|width| widths.is_empty() || widths.contains(width));
        shared.copied().min_by_key(|width| width.abs_diff(self.0.default_width))
    }
}
