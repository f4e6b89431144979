//! AMD's targets against what AMD and others have published.

mod lds;
mod vectors;
