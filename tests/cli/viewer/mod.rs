//! Traces from the command line, and the viewer in a real terminal.

mod perfetto;
#[cfg(unix)]
mod picture;
mod recording;
#[cfg(unix)]
mod session;
#[cfg(unix)]
pub mod terminal;

const SUM: &str = "viewed.lane --entry sum --target vega64 --arg input=u32[64]:iota --arg total=u32[1]";
const RACE: &str = "viewed.lane --entry neighbours --arg output=u32[64]";
