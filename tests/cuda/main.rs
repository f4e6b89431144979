//! CUDA kernels, compiled by nvcc at `-O3` and at `-G`, against the same computations in Rust.
//!
//! Each module goes with the `.cu` file of its name. Without nvcc on the `PATH` the tests skip.

mod blocks;
mod calls;
mod control;
mod groups;
mod harness;
mod numbers;
