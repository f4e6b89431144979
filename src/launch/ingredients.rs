//! What decides a launch's report, so that a sweep knows which of its saved results still hold.

use std::path::PathBuf;
use std::sync::Arc;

use super::expect::{Expected, MAX_CHAIN};
use super::{Launch, Spelt, file};

pub(crate) enum Ingredient {
    Text(String),
    Bytes(Arc<Vec<u8>>),
    /// What a file holds.
    File(PathBuf),
}

impl Launch {
    /// All that decides its report, but for the target and lanesim itself.
    pub(crate) fn ingredients(&self) -> Vec<Ingredient> {
        let mut all = Vec::new();
        self.add_ingredients(&mut all, MAX_CHAIN);
        all
    }

    fn add_ingredients(&self, all: &mut Vec<Ingredient>, depth: usize) {
        all.push(Ingredient::Text(format!("{:?}", Launch { target: None, ..self.clone() })));
        all.push(Ingredient::Bytes(self.kernel.bytes.clone()));
        // Only the compiler's output shows a change in a header, or in the compiler.
        if let Some(module) = self.has_macros().then(|| self.module().ok()).flatten() {
            let entries =
                self.entry_index(&*module).map_or(0..module.entries().len(), |index| index..index + 1);
            let kernels = entries.filter_map(|index| module.kernel(index).ok());
            all.extend(kernels.map(|kernel| Ingredient::Text(lanesim_isa::text::print(&kernel))));
        }
        let own = self.dispatches.iter().flat_map(|dispatch| &dispatch.args).map(|(_, value)| value);
        let arrays = self.args.iter().filter_map(|(_, value)| value.spelt()).chain(own);
        all.extend(arrays.filter_map(Spelt::buffer_file).map(Ingredient::File));
        for (_, expected) in &self.expectations.buffers {
            match expected {
                Expected::File(path) => all.extend(path.buffer_file().map(Ingredient::File)),
                Expected::SameAs(path) if depth > 0 => {
                    if let Ok(other) = file::named(path) {
                        all.push(Ingredient::Text(format!("{:?}", other.target)));
                        other.add_ingredients(all, depth - 1);
                    }
                }
                _ => {}
            }
        }
    }
}
