//! Each pane as text. A snapshot has no colours, so it also shows that none is needed.

use crate::{LARGE, SMALL, Session};

macro_rules! screens {
    ($($name:ident: $trace:literal, $size:expr, $keys:literal;)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(Session::open($trace, $size).press($keys));
        }
    )*};
}

screens! {
    lanes_of_a_dpp_step: "sum-vega64", SMALL, "xx";
    lanes_of_a_step_across_rows: "sum-vega64", SMALL, "xxxxx";
    lanes_in_hex: "sum-vega64", SMALL, "xxxxxxffff";
    lanes_with_padding: "sum-6", SMALL, "x";
    lanes_of_floats: "columns-32", SMALL, "Gk";
    lanes_128_wide: "columns-128", SMALL, "c1";
    lanes_that_are_undefined: "race-32", SMALL, "x1:lane 30\n";
    route: "sum-vega64", SMALL, "xxx2";
    banks: "columns-32", SMALL, "c";
    banks_128_wide: "columns-128", SMALL, "c";
    sectors: "columns-32", SMALL, "GA2";
    paths: "collatz-48", SMALL, "dddddd";
    timeline: "columns-32", SMALL, "b4";
    timeline_zoomed: "columns-32", SMALL, "c++++z";
    origin_through_lanes: "sum-vega64", SMALL, "xxxxxxxoz";
    origin_through_the_lds: "columns-32", SMALL, "GA:lane 13\no";
    findings: "race-32", SMALL, "";
    heat_by_conflicts: "columns-32", SMALL, "mmt";
    heat_by_divergence: "collatz-48", SMALL, "mt";
    help: "sum-6", SMALL, "?";
    all_panes_of_a_reduction: "sum-vega64", LARGE, "xxx";
    all_panes_of_a_loop: "collatz-48", LARGE, "ddddddj";
    too_small: "sum-6", (30, 5), "";
}
