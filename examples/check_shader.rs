//! Tests a shader at every subgroup width that WGSL allows, with no GPU. Copy it into your own `tests/`.
//!
//! `cargo test --example check_shader` runs the tests, and `cargo run --example check_shader` prints a report.

use lanesim::{Array, CheckReport, Error, Kernel, Launch};

const SHADER: &str = include_str!("sum.wgsl");

/// Sums 1 to 1,000 at each width, under the checker.
fn check(source: &str) -> Result<CheckReport, Error> {
    Launch::new(Kernel::from_bytes("sum.wgsl", source))
        .grid(8)
        .arg("input", Array::new(&Vec::from_iter(1..=1000u32)))
        .arg("total", Array::new(&[0u32]))
        .widths("all")
        .check()
}

fn main() -> Result<(), Error> {
    print!("{}", check(SHADER)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use lanesim::Verdict::{Clean, Faulty};

    use super::*;

    #[test]
    fn the_sum_is_right_at_all_widths() -> Result<(), Error> {
        let report = check(SHADER)?;
        // Clean means that no width broke a rule, and that all gave the same buffers.
        assert_eq!(report.verdict(), Clean, "{report}");
        assert_eq!(report.buffer("total")?.to_vec::<u32>()?, [500_500]);
        Ok(())
    }

    #[test]
    fn a_sum_that_assumes_32_lanes_is_caught() -> Result<(), Error> {
        let report = check(&SHADER.replace("size / 2u", "16u"))?;
        let verdicts = [(4, Faulty), (8, Faulty), (16, Faulty), (32, Clean), (64, Faulty), (128, Faulty)];
        assert_eq!(report.verdicts(), verdicts.into(), "{report}");
        assert_eq!(report.findings()[0].kind, "undefined-value");
        Ok(())
    }
}
