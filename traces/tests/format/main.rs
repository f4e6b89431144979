//! The format: a frozen sample of version 1, traces of many chunks, and damage.

mod damage;
mod frozen;
mod long;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/samples/{name}.trace", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: impl Into<Vec<u8>>) -> lanesim_traces::Result<lanesim_traces::Trace> {
    lanesim_traces::Trace::read(std::io::Cursor::new(bytes.into()))
}
