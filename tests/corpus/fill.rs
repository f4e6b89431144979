//! The inputs that the recordings were made with.

use std::path::Path;

use lanesim::{Array, Error};
use serde::Deserialize;
use serde_json::Number;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Fill {
    Const {
        value: Number,
    },
    Iota {
        start: Option<i64>,
        step: Option<i64>,
        modulo: Option<i64>,
    },
    Integers {
        seed: u64,
        low: i64,
        high: u64,
    },
    Uniform {
        seed: u64,
        low: f64,
        high: f64,
    },
    /// Repeated to fill the buffer.
    Values {
        values: Vec<Number>,
    },
    File {
        path: String,
    },
}

/// An element before it is given its type.
#[derive(Clone, Copy)]
enum Wide {
    Integer(i128),
    Real(f64),
}

impl From<&Number> for Wide {
    fn from(number: &Number) -> Self {
        number.as_i128().map_or_else(|| Wide::Real(number.as_f64().expect("it is a number")), Wide::Integer)
    }
}

/// Output `index` of SplitMix64.
pub fn splitmix64(seed: u64, index: usize) -> u64 {
    let mut z = seed.wrapping_add(0x9E3779B97F4A7C15u64.wrapping_mul(index as u64 + 1));
    for (shift, factor) in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)] {
        z = (z ^ (z >> shift)).wrapping_mul(factor);
    }
    z ^ (z >> 31)
}

impl Fill {
    pub fn array(&self, ty: &str, count: usize, folder: &Path) -> Result<Array, Error> {
        let bytes = match *self {
            Fill::File { ref path } => return Array::open(folder.join(path)),
            Fill::Const { ref value } => encode(ty, 1, |_| value.into()).repeat(count),
            Fill::Values { ref values } => encode(ty, count, |index| (&values[index % values.len()]).into()),
            Fill::Iota { start, step, modulo } => encode(ty, count, |index| {
                let value = start.unwrap_or(0) + step.unwrap_or(1) * index as i64;
                Wide::Integer(modulo.map_or(value, |modulo| value.rem_euclid(modulo)).into())
            }),
            Fill::Integers { seed, low, high } => encode(ty, count, |index| {
                let draw = splitmix64(seed, index) % high.wrapping_sub(low as u64);
                Wide::Integer(i128::from(draw) + i128::from(low))
            }),
            Fill::Uniform { seed, low, high } => encode(ty, count, |index| {
                Wide::Real(low + (splitmix64(seed, index) >> 11) as f64 / 2f64.powi(53) * (high - low))
            }),
        };
        Array::from_bytes(ty, &bytes)
    }
}

/// Converts as NumPy's `astype` does.
fn encode(ty: &str, count: usize, element: impl Fn(usize) -> Wide) -> Vec<u8> {
    let size = ty[1..].parse::<usize>().expect("a type ends in its bits") / 8;
    let float = ty.starts_with('f');
    let mut bytes = Vec::with_capacity(count * size);
    for index in 0..count {
        let bits = match (float, size, element(index)) {
            (false, _, Wide::Integer(value)) => value as u64,
            (true, 4, Wide::Integer(value)) => (value as f32).to_bits().into(),
            (true, 4, Wide::Real(value)) => (value as f32).to_bits().into(),
            (true, 8, Wide::Integer(value)) => (value as f64).to_bits(),
            (true, 8, Wide::Real(value)) => value.to_bits(),
            _ => panic!("no case fills {ty} in this way"),
        };
        bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
    }
    bytes
}
