//! NumPy's `.npy` files, read straight into an array's storage.
//!
//! The header is a Python literal, but that of a plain array is flat. Reading only that form keeps
//! a damaged file from costing memory or stack, as it would in a general parser.

use std::io::{self, Read, Write};
use std::path::Path;

use lanesim_isa::Type;

use super::Array;
use crate::error::Result;
use crate::files;

const MAGIC: &[u8; 6] = b"\x93NUMPY";
const MAX_HEADER_BYTES: u32 = 1 << 16;
/// NumPy's own limit.
pub(crate) const MAX_DIMENSIONS: usize = 64;
/// NumPy has no `bf16`, and saves the one that `ml_dtypes` adds as two raw bytes.
const CODES: [(&str, Type); 13] = [
    ("b1", Type::Bool),
    ("u1", Type::U8),
    ("i1", Type::I8),
    ("u2", Type::U16),
    ("i2", Type::I16),
    ("u4", Type::U32),
    ("i4", Type::I32),
    ("u8", Type::U64),
    ("i8", Type::I64),
    ("f2", Type::F16),
    ("V2", Type::Bf16),
    ("f4", Type::F32),
    ("f8", Type::F64),
];

struct Header {
    /// A byte order and one of [`CODES`].
    dtype: String,
    fortran_order: bool,
    shape: Vec<u64>,
}

pub(crate) fn read(path: &Path) -> Result<Array> {
    let refuse = |reason: &str| files::refusal("read", path, reason);
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => refuse("it is cut short"),
        _ => files::failure("read", path, &error),
    };
    let mut file = files::open(path)?;
    let header = read_header(&mut file).map_err(failed)?;
    let code = header.dtype.trim_start_matches(['<', '>', '|', '=']);
    let Some(&(_, ty)) = CODES.iter().find(|(known, _)| *known == code) else {
        return Err(refuse(&format!("its dtype `{}` is not a plain number", header.dtype))
            .help("save integers or floats; array.view(numpy.uint8) keeps the bytes of anything else"));
    };
    let mut array = Array::zeros(ty, header.shape)?;
    file.read_exact(array.bytes_mut()).map_err(failed)?;
    if file.read(&mut [0]).map_err(failed)? > 0 {
        return Err(refuse("it has more data than its header says").help("save one array in each file"));
    }
    if header.dtype.starts_with('>') {
        array.bytes_mut().chunks_exact_mut(ty.bytes() as usize).for_each(<[u8]>::reverse);
    }
    if header.fortran_order { to_c_order(&array) } else { Ok(array) }
}

fn read_header(file: &mut impl Read) -> io::Result<Header> {
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([version, _]) => return Err(io::Error::other(format!("it has the unknown version {version}"))),
        _ => return Err(io::Error::other("it is not a .npy file")),
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..length_bytes])?;
    let damaged = || io::Error::other("its header is damaged");
    let length = Some(u32::from_le_bytes(length)).filter(|&length| length <= MAX_HEADER_BYTES);
    let mut text = vec![0; length.ok_or_else(damaged)? as usize];
    file.read_exact(&mut text)?;
    parse_header(&String::from_utf8_lossy(&text).replace('"', "'")).ok_or_else(damaged)
}

fn parse_header(text: &str) -> Option<Header> {
    let value =
        |key: &str| Some(text.split_once(&format!("'{key}'"))?.1.trim_start().strip_prefix(':')?.trim());
    let dtype = match value("descr")?.strip_prefix('\'') {
        Some(quoted) => quoted.split_once('\'')?.0,
        None => "record",
    };
    let order = value("fortran_order")?;
    let sizes = value("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
    // Python 2 wrote long integers with an `L`.
    let sizes = sizes.filter(|size| !size.is_empty()).map(|size| size.trim_end_matches('L').parse().ok());
    Some(Header {
        dtype: dtype.to_owned(),
        fortran_order: ["False", "True"].iter().position(|word| order.starts_with(word))? == 1,
        shape: sizes.collect::<Option<Vec<u64>>>().filter(|shape| shape.len() <= MAX_DIMENSIONS)?,
    })
}

/// The same elements with the last index varying fastest, as a kernel expects them.
fn to_c_order(fortran: &Array) -> Result<Array> {
    let shape = fortran.shape();
    let mut array = Array::zeros(fortran.layout.ty, shape.to_vec())?;
    array.fill(|index| {
        let peel = |(rest, source): (u64, u64), &size: &u64| (rest / size, source * size + rest % size);
        fortran.get(shape.iter().rfold((index as u64, 0), peel).1 as usize)
    });
    Ok(array)
}

pub(crate) fn write(path: &Path, array: &Array) -> Result<()> {
    let ty = array.layout.ty;
    let (code, _) = CODES.iter().find(|(_, known)| *known == ty).expect("every element type has a code");
    let order = if ty.bytes() == 1 { '|' } else { '<' };
    let shape = match array.shape() {
        [length] => format!("{length},"),
        sizes => sizes.iter().map(u64::to_string).collect::<Vec<_>>().join(", "),
    };
    let text = format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64 bytes, after the ten before the header and its newline.
    let width = (text.len() + 11).next_multiple_of(64) - 11;
    let text = format!("{text:width$}\n");
    let header = [MAGIC, &[1, 0][..], &(text.len() as u16).to_le_bytes(), text.as_bytes()].concat();
    files::write(path, |file| file.write_all(&header).and_then(|()| file.write_all(array.bytes())))
}
