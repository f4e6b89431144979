//! What `compare` varies in a launch.

use super::Spelt;

/// A setting that takes several values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Axis {
    Target,
    Lanes,
    Subgroup,
    Progress,
    Set(String),
    Define(String),
    Spec(String),
}

/// The lists of a launch file's `compare` section, or of the flags.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sweep {
    pub axes: Vec<(Axis, Vec<Spelt>)>,
    /// The axes, beside the target, along which rows are not ranked against each other.
    pub group: Vec<String>,
}
