//! The PTX importer, tested by running what it makes in the plain interpreter.

mod hardware;

use lanesim_frontend::{Options, load};
use lanesim_isa::{Diagnostic, Verified, verify};

/// The first kernel of a module.
fn import(text: &str) -> Result<Verified, Diagnostic> {
    verify(load("test.ptx".as_ref(), text.as_bytes(), &Options::default())?.kernel(0)?)
}
