//! `.lane` files, which the IR's own text form reads.

use lanesim_isa::{Diagnostic, Kernel, text};

use crate::{Constant, Entry, Module, Options};

pub fn parse(path: &str, source: &str, options: &Options) -> Result<Box<dyn Module>, Diagnostic> {
    Ok(Box::new(text::parse(path, source, &options.defines)?))
}

impl Module for text::File {
    fn entries(&self) -> Vec<Entry> {
        self.kernel_names().map(|name| Entry { name: name.to_owned(), symbol: name.to_owned() }).collect()
    }

    fn constants(&self) -> Vec<Constant> {
        let settable = |text::Constant { name, ty, bits }| Constant { name, spec_id: None, ty, value: bits };
        self.constants().into_iter().map(settable).collect()
    }

    fn kernel(&self, index: usize) -> Result<Kernel, Diagnostic> {
        self.kernel(index)
    }
}
