//! Runs kernels across machines and settings, and ranks them.
//!
//! A [`Plan`] lists the points of a sweep. A [`Session`] makes a row of each, by running it or by
//! finding it in a results file. A [`Comparison`] ranks the rows and prints them.

mod baseline;
mod export;
mod fingerprint;
mod measure;
mod plan;
mod plot;
mod ranking;
mod row;
mod session;
pub(crate) mod slurm;
mod store;
mod table;
mod values;

pub(crate) use baseline::Baseline;
pub(crate) use measure::Leeway;
pub(crate) use plan::{Plan, Request};
pub(crate) use ranking::{Comparison, DEFAULT_MARGIN};
pub(crate) use row::Status;
pub(crate) use session::Session;
pub(crate) use store::{Shard, merge};
