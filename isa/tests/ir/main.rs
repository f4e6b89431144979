//! The IR itself: its builder, verifier, analyses and cross-lane semantics.

mod builder;
mod joins;
mod lanes;
mod liveness;
mod verifier;

use lanesim_isa::{Builder, Kernel, Language, SourceFile};

fn builder() -> Builder {
    Builder::new(Kernel::new("test", Language::Lane, SourceFile { path: "test".into(), text: None }))
}
