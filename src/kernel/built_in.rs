//! The kernels that are embedded in the binary, each with a launch that knows its answer.

use std::fmt;

use super::Kernel;
use crate::error::{Result, choose};

#[derive(Clone, Copy)]
pub(crate) struct BuiltIn {
    pub name: &'static str,
    pub source: &'static str,
    pub launch: &'static str,
}

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(BuiltIn {
            name: $name,
            source: include_str!(concat!("../../kernels/", $name, ".lane")),
            launch: include_str!(concat!("../../kernels/", $name, ".ron")),
        }),*]
    };
}

pub(crate) const ALL: &[BuiltIn] = embed!["collatz", "histogram", "reduce", "transpose"];

pub(crate) fn find(name: &str) -> Result<BuiltIn> {
    choose("built-in kernel", name, ALL)
}

impl BuiltIn {
    pub fn kernel(&self) -> Kernel {
        Kernel::from_bytes(format!("{}.lane", self.name), self.source)
    }

    /// The comment that its launch file starts with.
    pub fn summary(&self) -> &'static str {
        self.launch.lines().next().unwrap_or_default().trim_start_matches("// ")
    }
}

impl fmt::Display for BuiltIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
