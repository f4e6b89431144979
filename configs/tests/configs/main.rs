//! Target files: the built-in ones, a frozen sample, and mistakes.

mod instructions;
mod targets;
