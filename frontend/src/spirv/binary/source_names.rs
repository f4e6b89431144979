//! The names of arguments and local variables, which clang leaves only in its debug records.

use rustc_hash::FxHashMap;
use spirv::NonsemanticShaderDebuginfo100Op as Record;

use super::{Lines, Words};
use crate::spirv::Id;

#[derive(Default)]
pub struct SourceNames {
    /// The name in each variable's record.
    records: FxHashMap<Id, String>,
    /// These lead to a record: from a function, from that and a number from 1, and from a variable.
    functions: FxHashMap<Id, Id>,
    arguments: FxHashMap<(Id, u32), Id>,
    variables: FxHashMap<Id, Id>,
}

impl SourceNames {
    /// Takes a record of `OpenCL.DebugInfo.100`, which numbers these as the shaders' set does.
    pub(super) fn take_record(&mut self, lines: &Lines, operands: Words) {
        let &[_, id, _, record, ref args @ ..] = &*operands else { return };
        match (Record::from_u32(record), args) {
            (Some(Record::DebugFunction), &[_, _, _, _, _, _, _, _, _, function, ..]) => {
                self.functions.insert(function, id);
            }
            (Some(Record::DebugLocalVariable), &[name, _, _, _, _, scope, _, ref number @ ..]) => {
                self.records.extend(lines.name(name).map(|name| (id, name)));
                self.arguments.extend(number.first().map(|&number| ((scope, number), id)));
            }
            (Some(Record::DebugDeclare), &[record, variable, ..]) => {
                _ = self.variables.insert(variable, record)
            }
            _ => {}
        }
    }

    pub fn argument(&self, function: Id, index: usize) -> Option<String> {
        let record = self.arguments.get(&(*self.functions.get(&function)?, index as u32 + 1))?;
        self.records.get(record).cloned()
    }

    pub fn variable(&self, id: Id) -> Option<String> {
        self.records.get(self.variables.get(&id)?).cloned()
    }
}
