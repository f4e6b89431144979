//! lanesim runs a GPU kernel on a described machine and reports what it costs.
//!
//! Load a [`Kernel`], pick a [`Target`], describe a [`Launch`], run it, and read the [`Report`].
//! [`Launch::check`] finds the rules that it breaks instead.
//! What is documented here is the only API that lanesim promises to keep.
//!
//! ```
//! use lanesim::{Array, Kernel, Launch, Target, Verdict};
//!
//! let source = "
//!     kernel scale(data: global f32[], factor: f32) block(4) {
//!         data[global_id.x] *= factor
//!     }";
//! let report = Launch::new(Kernel::from_bytes("scale.lane", source))
//!     .target(Target::built_in("generic")?)
//!     .lanes(48)
//!     .grid(2)
//!     .arg("data", Array::new(&[1f32, 2., 3., 4., 5., 6., 7., 8.]))
//!     .arg("factor", 0.5f32)
//!     .run()?;
//!
//! assert_eq!(report.verdict(), Verdict::Clean);
//! assert_eq!(report.buffer("data")?.to_vec::<f32>()?, [0.5, 1., 1.5, 2., 2.5, 3., 3.5, 4.]);
//! assert!(report.cycles().is_some());
//! println!("{report}");
//! # Ok::<(), lanesim::Error>(())
//! ```
#![warn(missing_docs)]

mod check;
#[doc(hidden)]
pub mod cli;
mod compare;
mod conform;
mod data;
mod error;
mod files;
mod finding;
mod kernel;
mod launch;
mod report;
mod target;
mod text;
mod width;

pub use check::CheckReport;
pub use data::{Array, Element};
pub use error::{Error, ErrorKind};
pub use finding::{Finding, Related};
pub use kernel::Kernel;
pub use launch::{Launch, Size, Value};
pub use report::{Counters, Divergence, GlobalTraffic, LdsTraffic, Report, Verdict};
pub use target::Target;
