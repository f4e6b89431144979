//! The instructions of a target's file and of those that it extends.

use std::sync::Arc;

use lanesim_isa::{Diagnostic, Usage};

use super::build::BadField;
use super::{Instruction, InstructionFile};
use crate::ron_file::{choices, point_at, point_at_after};
use crate::{Provenance, Target};

/// A file's path and text.
pub(crate) type Origin = Arc<(String, String)>;

/// Each with the file that describes it, unless a setting has changed it since.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InstructionSet(Vec<(InstructionFile, Option<Origin>)>);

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
        self.0.iter_mut().for_each(|(inherited, _)| inherited.provenance = Provenance::Estimated);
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
                instruction.inherit(self.0.remove(base).0);
            }
            self.0.retain(|(inherited, _)| inherited.name != instruction.name);
            self.0.push((instruction, Some(origin.clone())));
        }
        Ok(())
    }

    /// Changes what `key` names, which is `NAME.FIELD`.
    pub(crate) fn set(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        let (name, field) = key.split_once('.').unwrap_or((key, ""));
        let position = self.position(name)?;
        let (instruction, origin) = &mut self.0[position];
        *origin = None;
        instruction.set(field, value).then_some(()).ok_or_else(|| {
            let unknown = Diagnostic::invalid(format!("an instruction has no setting `{field}`"));
            unknown
                .help(choices("it has", &InstructionFile::SETTABLE))
                .suggest(field, InstructionFile::SETTABLE)
        })
    }

    fn position(&self, name: &str) -> Result<usize, Diagnostic> {
        let names: Vec<&str> = self.0.iter().map(|(instruction, _)| instruction.name.as_str()).collect();
        names.iter().position(|own| *own == name).ok_or_else(|| {
            let help = if names.is_empty() { "it has none".into() } else { choices("it has", &names) };
            Diagnostic::invalid(format!("the target has no instruction `{name}`"))
                .help(help)
                .suggest(name, &names)
        })
    }

    /// The names that a kernel may call, at any width.
    pub fn callable(&self) -> impl Iterator<Item = (&str, Usage)> {
        self.0
            .iter()
            .filter_map(|(instruction, _)| Some((instruction.name.as_str(), instruction.does().usage()?)))
    }

    pub(crate) fn at_width(&self, target: &Target) -> Result<Vec<Instruction>, Diagnostic> {
        let exists = |(file, _): &&(InstructionFile, _)| {
            file.lanes.as_ref().is_none_or(|widths| widths.contains(&target.lanes))
        };
        let build = |(file, origin): &(InstructionFile, Option<Origin>)| {
            file.at_width(target).map_err(|BadField { field, help }| {
                let error = Diagnostic::invalid(format!("instruction `{}` has a bad `{field}`", file.name))
                    .help(help);
                match origin.as_deref() {
                    Some((path, source)) => {
                        point_at_after(error, path, source, &quoted(&file.name), &format!("{field}:"))
                    }
                    None => error,
                }
            })
        };
        self.0.iter().filter(exists).map(build).collect()
    }
}

fn quoted(name: &str) -> String {
    format!("\"{name}\"")
}
