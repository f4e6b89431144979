//! Names and decorations.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op};

use super::Words;
use crate::spirv::{Id, Result};

/// What is named or decorated: an id, or one member of the struct type of that id.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject(Id, Option<u32>);

impl Subject {
    pub fn member(of: Id, index: u32) -> Self {
        Self(of, Some(index))
    }
}

impl From<Id> for Subject {
    fn from(id: Id) -> Self {
        Self(id, None)
    }
}

#[derive(Default)]
pub struct Annotations<'a> {
    names: FxHashMap<Subject, Words<'a>>,
    /// Each starts with its kind. One may be given twice.
    decorations: FxHashMap<Subject, Vec<Words<'a>>>,
    groups: FxHashMap<Subject, Vec<Id>>,
}

impl<'a> Annotations<'a> {
    /// Whether the instruction is an annotation.
    pub(super) fn take(&mut self, op: Op, operands: Words<'a>) -> Result<bool> {
        let member = || operands.at(1).map(|index| Subject::member(operands[0], index));
        match op {
            Op::Name => _ = self.names.insert(operands.at(0)?.into(), operands.after(1)),
            Op::MemberName => _ = self.names.insert(member()?, operands.after(2)),
            Op::Decorate | Op::DecorateId | Op::DecorateString => {
                self.decorations.entry(operands.at(0)?.into()).or_default().push(operands.after(1));
            }
            Op::MemberDecorate | Op::MemberDecorateString => {
                self.decorations.entry(member()?).or_default().push(operands.after(2));
            }
            Op::GroupDecorate => {
                for &id in operands.after(1).iter() {
                    self.groups.entry(id.into()).or_default().push(operands[0]);
                }
            }
            Op::GroupMemberDecorate => {
                for &[id, index] in operands.after(1).as_chunks().0 {
                    self.groups.entry(Subject::member(id, index)).or_default().push(operands[0]);
                }
            }
            Op::DecorationGroup | Op::SourceExtension | Op::ModuleProcessed => {}
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Its debug name, or else the name that it is linked by.
    pub fn name(&self, subject: impl Into<Subject>) -> Option<String> {
        let subject = subject.into();
        let linked = self.all(subject, Decoration::LinkageAttributes);
        let names = self.names.get(&subject).copied().into_iter().chain(linked);
        names.map(|words| words.string().0).find(|name| !name.is_empty())
    }

    /// The operands of each decoration of that kind.
    pub fn all(&self, subject: impl Into<Subject>, kind: Decoration) -> impl Iterator<Item = Words<'a>> {
        let subject = subject.into();
        let groups = self.groups.get(&subject).into_iter().flatten().map(|&group| Subject::from(group));
        let found = [subject].into_iter().chain(groups).filter_map(|subject| self.decorations.get(&subject));
        found.flatten().filter(move |words| words.first() == Some(&(kind as u32))).map(|words| words.after(1))
    }

    pub fn has(&self, subject: impl Into<Subject>, kind: Decoration) -> bool {
        self.all(subject, kind).next().is_some()
    }

    pub fn number(&self, subject: impl Into<Subject>, kind: Decoration) -> Option<u32> {
        self.all(subject, kind).find_map(|words| words.first().copied())
    }
}
