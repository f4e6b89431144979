//! What `docs/compatibility.md` promises. A test here may be added to, and never weakened.

mod facade;
mod formats;
mod json;
mod statuses;
