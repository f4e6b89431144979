//! Internal to lanesim, with no stable API: a plain interpreter and random programs, for tests.
