//! Internal to lanesim, with no stable API: the executor, the timing model and the counters.
