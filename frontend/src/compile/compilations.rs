//! Compilers' outputs, kept for launches that differ in nothing that a compiler sees.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use super::{Output, Result};
use crate::Options;

type Slot = Arc<OnceLock<Result<Output>>>;

/// Its clones share what it holds. No source or header may change while it is in use.
#[derive(Clone, Default)]
pub struct Compilations(Arc<Mutex<HashMap<String, Slot>>>);

impl Compilations {
    /// Threads that want the same output wait for one of them to make it.
    pub(super) fn get(
        &self,
        path: &Path,
        options: &Options,
        compile: impl FnOnce() -> Result<Output>,
    ) -> Result<Output> {
        let Options { defines, language, includes, compiler, compiler_flags, .. } = options;
        let key = format!("{:?}", (path, defines, language, includes, compiler, compiler_flags));
        let slot = self.0.lock().expect("no thread panics").entry(key).or_default().clone();
        slot.get_or_init(compile).clone()
    }
}

impl fmt::Debug for Compilations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Compilations")
    }
}
