//! The printed form of a kernel: its blocks and SSA values, exactly.
//!
//! `parse` reads what `print` writes. The other files hold both directions of one part each.

mod interface;
mod mnemonic;
mod native;
mod operand;
mod parse;
mod print;
mod words;

pub use operand::{argument_type, float_text, result_type};
pub use parse::parse;
pub use print::{print, print_explained, print_inst, print_terminator};
