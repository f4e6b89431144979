//! Internal to lanesim, with no stable API: target descriptions.
