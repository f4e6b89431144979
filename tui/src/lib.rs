//! Internal to lanesim, with no stable API: the trace viewer.
//!
//! A key or a click becomes an `Action` (`keys`), which changes the `app`. Each of the `panes` turns
//! the app into rows of text, and `screen` lays them out. Only `terminal` needs a terminal.

mod app;
mod explain;
mod keys;
mod numbers;
mod panes;
mod row;
mod screen;
mod terminal;
mod theme;
mod viewer;
mod words;

pub use terminal::show;
pub use viewer::{Colours, Viewer};
