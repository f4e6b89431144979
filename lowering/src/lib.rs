//! Internal to lanesim, with no stable API: what a vendor's compiler does to a kernel.
//!
//! [`lower`] keeps every result bit for bit, and keeps which lanes run together.

mod analysis;
mod passes;
mod registers;

use lanesim_configs::Target;
use lanesim_isa::{Diagnostic, Kernel, Verified, verify};

#[derive(Clone, Debug)]
pub struct Lowered {
    /// It requires the width that it was lowered for.
    pub kernel: Verified,
    /// An estimate of the 32-bit registers that each thread needs.
    pub registers: u32,
}

/// Cleans `kernel` up as a driver would for `target`.
pub fn lower(kernel: &Verified, target: &Target) -> Result<Lowered, Diagnostic> {
    let lanes = target.lanes;
    check_width(kernel, lanes)?;
    let mut kernel = Kernel::clone(kernel);
    kernel.widths = vec![lanes];
    passes::run(&mut kernel, lanes);
    let kernel = verify(kernel)?;
    Ok(Lowered { registers: registers::estimate(&kernel), kernel })
}

fn check_width(kernel: &Kernel, lanes: u32) -> Result<(), Diagnostic> {
    if kernel.widths.is_empty() || kernel.widths.contains(&lanes) {
        return Ok(());
    }
    let widths: Vec<String> = kernel.widths.iter().map(u32::to_string).collect();
    let message = format!("`{}` cannot run in subgroups of {lanes} lanes", kernel.name);
    Err(Diagnostic::invalid(message).help(format!("it requires {}", widths.join(" or "))))
}
