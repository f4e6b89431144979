use lanesim::{Array, Element};

use crate::harness::{check, input, run, sum};

const FILE: &str = "numbers.cu";

fn library(x: f64) -> [f64; 12] {
    let size = x.abs();
    let [sin, cos, tan, exp, log, pow] =
        [x.sin(), (x * 1048576.0).cos(), x.tan(), x.exp(), size.ln(), size.powf(x)];
    [
        sin,
        cos,
        tan,
        exp,
        log,
        pow,
        x.atan2(3.0),
        x.cbrt(),
        x.tanh(),
        x * 1024.0 % 7.0,
        x.hypot(2.0),
        x.asinh(),
    ]
}

/// CUDA promises each of these functions within four units in the last place.
fn check_library<T: Element + Copy + From<f32> + Into<f64>>(name: &str, epsilon: f64) {
    let arguments: Vec<T> =
        input().iter().map(|&word| (word as i32 as f32 / (1 << 28) as f32).into()).collect();
    let expected: Vec<f64> = arguments.iter().flat_map(|&x| library(x.into())).collect();
    let zeros = vec![T::from(0.0); expected.len()];
    let entry = format!("library<{name}>");
    for (how, report) in
        run(FILE, &entry, |launch| launch.arg(0, Array::new(&arguments)).arg(1, Array::new(&zeros)))
    {
        let results = report.buffer(1).unwrap().to_vec::<T>().unwrap().into_iter().map(T::into);
        for (index, (result, expected)) in results.zip(&expected).enumerate() {
            let close = (result - expected).abs() <= 4.0 * epsilon * expected.abs();
            assert!(close, "{how}: function {} gave {result}, not {expected}", index % 12);
        }
    }
}

#[test]
fn the_math_library_is_as_exact_as_cuda_promises() {
    check_library::<f32>("float", f32::EPSILON.into());
    check_library::<f64>("double", f64::EPSILON);
}

#[test]
fn halves_compute_in_pairs() {
    check(FILE, "halves", |input, id| {
        let (low, high, brain) = (input[id] % 32, input[id] / 32 % 32, input[id] % 13);
        (low * high + low.max(16)) << 20 | (low * high + high.max(16)) << 8 | (brain * brain + brain)
    });
}

#[test]
fn integers_of_128_bits_multiply_and_divide() {
    check(FILE, "wide_integers", |input, id| {
        let x = u128::from(input[id]);
        ((x * x * x * 0xfedc_ba98 / (x * x + 12345)) >> 20) as u32
    });
}

#[test]
fn packed_bytes_compute_side_by_side() {
    check(FILE, "packed_bytes", |input, id| {
        let (x, y) = (input[id].to_le_bytes(), input[id ^ 1].to_le_bytes());
        let each = |op: fn(u8, u8) -> u8| u32::from_le_bytes(std::array::from_fn(|at| op(x[at], y[at])));
        sum(&[
            each(u8::abs_diff),
            each(|a, b| (a as i8).saturating_sub(b as i8) as u8).wrapping_mul(3),
            each(|a, b| if a > b { 0xff } else { 0 }).wrapping_mul(5),
            x.iter().zip(y).map(|(&a, b)| u32::from(a) * u32::from(b)).sum(),
        ])
    });
}
