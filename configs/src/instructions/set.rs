//! The instructions of a target's file and of those that it extends.

use std::sync::Arc;

use lanesim_isa::{Diagnostic, MAX_LANES, Usage};

use super::build::BadField;
use super::{Instruction, InstructionFile};
use crate::ron_file::{choices, point_at, point_at_after};
use crate::{Provenance, Setting, Target};

/// A file's path and text.
pub(crate) type Origin = Arc<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstructionSet(Vec<Entry>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    file: InstructionFile,
    origin: Origin,
    /// The fields that settings have changed, each with the file of the setting if it had one.
    changes: Vec<(String, Option<Origin>)>,
}

impl InstructionSet {
    /// Drops those that `removed` names, and adds `own`, which replace any of the same name.
    pub(crate) fn extend(
        &mut self,
        removed: &[String],
        own: Vec<InstructionFile>,
        origin: &Origin,
    ) -> Result<(), Diagnostic> {
        let (path, source) = &**origin;
        for name in removed {
            match name.as_str() {
                "all" => self.0.clear(),
                _ => {
                    let found = self
                        .position(name)
                        .map_err(|error| point_at_after(error, path, source, "remove", &quoted(name)));
                    self.0.remove(found?);
                }
            }
        }
        self.0.iter_mut().for_each(|inherited| inherited.file.provenance = Provenance::Estimated);
        let mut seen: Vec<String> = Vec::new();
        for mut instruction in own {
            if seen.contains(&instruction.name) {
                let twice = Diagnostic::invalid(format!("there are two instructions `{}`", instruction.name));
                return Err(point_at(
                    twice.help("give one several `forms`"),
                    path,
                    source,
                    &quoted(&instruction.name),
                ));
            }
            seen.push(instruction.name.clone());
            if instruction.extends {
                let base = self
                    .position(&instruction.name)
                    .map_err(|error| point_at(error, path, source, &quoted(&instruction.name)))?;
                instruction.inherit(self.0.remove(base).file);
            }
            self.0.retain(|inherited| inherited.file.name != instruction.name);
            self.0.push(Entry { file: instruction, origin: origin.clone(), changes: Vec::new() });
        }
        Ok(())
    }

    /// Changes what `key` names, which is `NAME.FIELD`.
    pub(crate) fn set(&mut self, key: &str, setting: &Setting) -> Result<(), Diagnostic> {
        let (name, field) = key.split_once('.').unwrap_or((key, ""));
        let position = self.position(name)?;
        let Entry { file, changes, .. } = &mut self.0[position];
        changes.push((field.to_owned(), setting.file.clone()));
        file.set(field, &setting.value).then_some(()).ok_or_else(|| {
            let unknown = Diagnostic::invalid(format!("an instruction has no setting `{field}`"));
            unknown
                .help(choices("it has", &InstructionFile::SETTABLE))
                .suggest(field, InstructionFile::SETTABLE)
        })
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.0.iter().map(|entry| entry.file.name.as_str()).collect()
    }

    fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let names = self.names();
        names.iter().position(|own| *own == name).ok_or_else(|| {
            let help = if names.is_empty() { "it has none".into() } else { choices("it has", &names) };
            Diagnostic::invalid(format!("the target has no instruction `{name}`"))
                .help(help)
                .suggest(name, &names)
        })
    }

    /// The names that a kernel may call, at any width.
    pub fn callable(&self) -> impl Iterator<Item = (&str, Usage)> {
        self.0.iter().filter_map(|Entry { file, .. }| Some((file.name.as_str(), file.does().usage()?)))
    }

    pub(crate) fn at_width(&self, target: &Target) -> Result<Vec<Instruction>, Diagnostic> {
        let exists = |Entry { file, .. }: &&Entry| {
            // One with an impossible width is built, to be refused.
            let counts = |width: &u32| *width == target.lanes || !(1..=MAX_LANES).contains(width);
            file.lanes.as_ref().is_none_or(|widths| widths.iter().any(counts))
        };
        let build = |entry: &Entry| entry.file.at_width(target).map_err(|bad| entry.explain(bad));
        self.0.iter().filter(exists).map(build).collect()
    }
}

impl Entry {
    /// Points at where the field was last given, if that was in a file.
    fn explain(&self, BadField { field, help }: BadField) -> Diagnostic {
        let (name, (path, source)) = (&self.file.name, &*self.origin);
        let error = Diagnostic::invalid(format!("instruction `{name}` has a bad `{field}`")).help(help);
        match self.changes.iter().rfind(|(changed, _)| changed == field).map(|(_, origin)| origin.as_deref())
        {
            Some(Some((path, source))) => {
                point_at(error, path, source, &quoted(&format!("instructions.{name}.{field}")))
            }
            Some(None) => error,
            None => point_at_after(error, path, source, &anchor(source, name), &format!("{field}:")),
        }
    }
}

/// The text that starts the instruction `name`, whose name alone may also be the target's or be removed.
fn anchor(source: &str, name: &str) -> String {
    let usual = format!("(name: {}", quoted(name));
    if source.contains(&usual) { usual } else { quoted(name) }
}

fn quoted(name: &str) -> String {
    format!("\"{name}\"")
}
