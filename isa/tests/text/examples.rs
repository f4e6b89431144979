//! The kernels that ship with lanesim, against plain references.

use lanesim_isa::Verified;
use lanesim_isa::semantics::Shape;
use lanesim_oracle::{Arg, Launch};

use crate::{compile, read};

fn example(name: &str, defines: &[&str]) -> Verified {
    compile(name, &read(&format!("../kernels/{name}.lane")), defines).remove(0)
}

fn scrambled(count: u32) -> Vec<u32> {
    (0..count).map(|index| index.wrapping_mul(0x9e37_79b9) >> 12).collect()
}

#[test]
fn reduce_is_right_at_every_width() {
    let input = scrambled(300);
    for (defines, block) in [(&[][..], 256), (&["BLOCK=100"], 100)] {
        let kernel = example("reduce/shuffle", defines);
        for width in 1..=128 {
            let args = [Arg::buffer(&input), Arg::zeros(4), Arg::scalar(300u32)];
            let outcome = Launch::linear(300u32.div_ceil(block), block, width, args).run(&kernel).unwrap();
            assert_eq!(outcome.read::<u32>(1), [input.iter().sum::<u32>()], "{block} threads, {width} lanes");
        }
    }
}

#[test]
fn transpose_handles_partial_tiles() {
    let (columns, rows) = (45, 70);
    let input: Vec<f32> = (0..columns * rows).map(|index| index as f32).collect();
    let expected: Vec<f32> = (0..columns * rows).map(|at| (at % rows * columns + at / rows) as f32).collect();
    for (pad, lanes) in [("PAD=0", 32), ("PAD=1", 48)] {
        let shape = Shape::new([2, 3, 1], [32, 8, 1], lanes);
        let args =
            [Arg::buffer(&input), Arg::zeros(4 * input.len()), Arg::scalar(columns), Arg::scalar(rows)];
        let outcome = Launch::new(shape, args).run(&example("transpose/tiled", &[pad])).unwrap();
        assert_eq!(outcome.read::<f32>(1), expected, "{pad}");
    }
}

#[test]
fn collatz_counts_steps() {
    let next = |&x: &u64| (x != 1).then(|| if x % 2 == 0 { x / 2 } else { 3 * x + 1 });
    let expected: Vec<u32> =
        (1..=100).map(|x| std::iter::successors(Some(x), next).count() as u32 - 1).collect();
    let launch = Launch::linear(1, 256, 7, [Arg::zeros(400), Arg::scalar(100u32)]);
    assert_eq!(launch.run(&example("collatz", &[])).unwrap().read::<u32>(0), expected);
}

#[test]
fn histogram_counts_either_way() {
    let input = scrambled(1500);
    let mut expected = [0; 64];
    input.iter().for_each(|value| expected[*value as usize % 64] += 1);
    for local in ["LOCAL=true", "LOCAL=0"] {
        let launch = Launch::linear(2, 256, 32, [Arg::buffer(&input), Arg::zeros(256), Arg::scalar(1500u32)]);
        assert_eq!(launch.run(&example("histogram", &[local])).unwrap().read::<u32>(1), expected, "{local}");
    }
}
