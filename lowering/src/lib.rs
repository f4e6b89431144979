//! Internal to lanesim, with no stable API: the passes of a vendor's compiler.
