//! Broken rules and early ends, worded as a compiler's errors are.

use std::fmt;

use lanesim_isa::{Diagnostic, Space};
use lanesim_sim_core::{self as sim, BadAccess, Breach, End, Location, Place};

use super::Report;
use crate::error::harmless;
use crate::text::{axes, counted, grouped};

/// An address below this is taken for a null pointer with an offset.
const NULL_PAGE_BYTES: u64 = 1 << 32;

/// A rule that a kernel broke. It prints as a compiler's error does, with the source line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `out-of-bounds` or `divergent-barrier`.
    pub kind: &'static str,
    /// The id of the rule, such as `MEM-BOUNDS`.
    pub rule: &'static str,
    /// The source file, as the kernel's file spells it.
    pub file: String,
    /// The line in `file`, where it is known.
    pub line: Option<u32>,
    /// What happened, in one line.
    pub message: String,
    pub(super) diagnostic: Diagnostic,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&harmless(&self.diagnostic).render(false))
    }
}

impl Report {
    pub(super) fn finding(&self, sim::Finding { place, breach, count }: &sim::Finding) -> Finding {
        let (message, advice) = match breach {
            Breach::OutOfBounds(access) => {
                (format!("out-of-bounds {}", self.access(access)), self.bounds(access))
            }
            Breach::Misaligned { access, align } => (
                format!("misaligned {}", self.access(access)),
                format!(
                    "this access of {} needs an address that is a multiple of {align}",
                    counted(access.bytes.into(), "byte")
                ),
            ),
            Breach::DivergentBarrier => (
                "threads wait at a barrier that can never open".into(),
                "every thread that a barrier counts on must come to it".into(),
            ),
            Breach::DivergentCollective => (
                "lanes wait at a subgroup operation for others that never come".into(),
                "every lane in the mask must come to the same operation, with that mask".into(),
            ),
        };
        let repeats =
            if *count > 1 { format!("; {} in all", counted(*count, "time")) } else { String::new() };
        let help = format!("{advice}\nfirst in {}{repeats}", self.thread(place));
        let diagnostic = Diagnostic::invalid(format!("{message} [{}]", breach.rule())).help(help);
        Finding {
            kind: breach.kind(),
            rule: breach.rule(),
            file: self.sources.path(place.site).to_owned(),
            line: Some(place.site.line).filter(|&line| line > 0),
            message,
            diagnostic: self.sources.locate(diagnostic, place.site),
        }
    }

    /// Why the launch did not finish.
    pub(super) fn early_end(&self) -> Option<Diagnostic> {
        let (place, diagnostic) = match &self.outcome.end {
            End::Finished => return None,
            End::Trapped(place) => {
                let trapped = Diagnostic::invalid("a thread failed an assertion or reached a trap");
                (place, trapped.help(format!("in {}", self.thread(place))))
            }
            End::BudgetSpent(place) => {
                let message =
                    format!("a workgroup was still running after {}", counted(self.budget, "instruction"));
                let help = format!("{} was here\nif the loop does end, raise --budget", self.thread(place));
                (place, Diagnostic::unsupported(message).help(help))
            }
        };
        Some(self.sources.locate(diagnostic, place.site))
    }

    fn thread(&self, Place { workgroup, subgroup, lane, .. }: &Place) -> String {
        let dimensions = axes(self.shape.grid, ",").split(',').count();
        let workgroup: Vec<String> = workgroup[..dimensions].iter().map(u32::to_string).collect();
        format!("workgroup {}, subgroup {subgroup}, lane {lane}", workgroup.join(","))
    }

    /// As in ``load of `input[1000]` ``.
    fn access(&self, BadAccess { direction, space, address, within, .. }: &BadAccess) -> String {
        let verb = match direction {
            sim::Direction::Load => "load from",
            sim::Direction::Store => "store to",
            sim::Direction::Atomic => "atomic on",
        };
        let Some(location) = within else { return format!("{verb} {space} address {address:#x}") };
        let (name, size) = self.name_and_element_size(location);
        match size.filter(|size| location.offset % size == 0) {
            Some(size) => format!("{verb} `{name}[{}]`", location.offset / size),
            None => format!("{verb} byte {} of `{name}`", location.offset),
        }
    }

    fn bounds(&self, BadAccess { within, address, bytes, space, .. }: &BadAccess) -> String {
        let Some(location) = within else {
            return match space {
                Space::Shared => {
                    "the address is in no shared variable; dynamic LDS needs --shared-bytes".into()
                }
                Space::Private => "the address is in no private variable".into(),
                _ if *address < NULL_PAGE_BYTES => {
                    "the address is in no buffer; the pointer may be null".into()
                }
                _ => "the address is in no buffer".into(),
            };
        };
        let (name, element) = self.name_and_element_size(location);
        let size = match element.filter(|&size| size > 1) {
            Some(size) => {
                format!("{} ({} B)", counted(location.size / size as u64, "element"), grouped(location.size))
            }
            None => counted(location.size, "byte"),
        };
        let remark = match u64::try_from(location.offset) {
            _ if *space == Space::Shared && location.size == 0 => "; dynamic LDS needs --shared-bytes".into(),
            Ok(offset) if offset < location.size => format!(", and the access takes {bytes} B"),
            _ => String::new(),
        };
        format!("`{name}` has {size}{remark}")
    }

    /// A kernel that declares no element type gets that of the array which it was given.
    fn name_and_element_size(&self, location: &Location) -> (String, Option<i64>) {
        let given =
            location.param.and_then(|param| self.buffers[param].as_ref()).map(|array| array.layout.ty);
        let label = location.param.map(|param| self.slots.label(param));
        let name = label
            .filter(|label| label.starts_with(char::is_alphabetic))
            .unwrap_or_else(|| location.name.clone());
        (name, location.element.or(given).map(|ty| ty.bytes().into()))
    }
}
