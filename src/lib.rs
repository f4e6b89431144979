//! lanesim runs a GPU kernel on a described machine and reports what it costs.
