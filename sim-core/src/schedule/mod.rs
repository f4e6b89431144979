//! Who runs next when there is no timing: warps within a workgroup, and workgroups within a launch.

mod hang;
mod parallel;
mod progress;
mod turn;
mod undo;
mod watchdog;

pub use hang::Hangs;
pub use parallel::{has_independent_workgroups, run_in_parallel};
pub use progress::{run_on_one_thread, run_share};
pub use watchdog::Watchdog;
