//! Buffers in `.npz` archives, records and raw files. NumPy wrote the samples.

use std::fs;
use std::io::{Cursor, Write};

use lanesim::Array;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::{given, keeping, refusals};
use crate::folder::Folder;

fn counting(count: u8) -> Vec<f32> {
    (0..count).map(f32::from).collect()
}

#[test]
fn an_archive_gives_the_array_that_is_named_or_its_only_one() {
    let folder = Folder::new();
    for value in ["@plain.npz:data", "@compressed.npz", "@compressed.npz:arr_0"] {
        assert_eq!(given(&folder, value), (vec![2, 3, 4], counting(24)), "{value}");
    }
    folder.json(0, "run scale.lane --arg data=plain.npz:data --arg factor=plain.npz:factor --arg n=u32:plain.npz:n --out data=out.npy");
    assert_eq!(given::<f32>(&folder, "@out.npy").1[23], 46.0);
}

#[test]
fn outputs_may_share_an_archive() {
    let folder = Folder::new();
    folder.json(
        0,
        "run reduce --no-timing -D COUNT=4 --arg input=u32[4]:iota --out input=all.npz --out total=all.npz",
    );
    assert_eq!(given::<u32>(&folder, "@all.npz:input").1, [0, 1, 2, 3]);
    assert_eq!(given::<u32>(&folder, "@all.npz:total").1, [6]);
}

#[test]
fn records_and_complex_numbers_are_their_parts_and_are_saved_as_they_came() {
    let folder = Folder::new();
    assert_eq!(given(&folder, "@points.npy"), (vec![2, 2, 2], counting(8)));
    let (shape, bytes) = given::<u8>(&folder, "@records.npy");
    assert_eq!((shape, bytes[12], &bytes[20..]), (vec![2, 12], 9, &4f32.to_le_bytes()[..]));
    for name in ["points.npy", "records.npy", "complex.npy"] {
        let array = Array::open(folder.path(name)).unwrap();
        array.save(folder.path("saved.npy")).unwrap();
        assert_eq!(Array::open(folder.path("saved.npy")).unwrap(), array);
    }
    assert_eq!(fs::read(folder.path("saved.npy")).unwrap(), fs::read(folder.path("complex.npy")).unwrap());
}

#[test]
fn a_raw_file_takes_the_declared_type_and_is_saved_byte_for_byte() {
    let folder = Folder::new();
    let bytes = Vec::from_iter(counting(6).into_iter().flat_map(f32::to_le_bytes));
    folder.write("a.bin", &bytes).write("a.f32", &bytes);
    assert_eq!(given(&folder, "@a.bin"), (vec![6], counting(6)));
    assert_eq!(given(&folder, "f32[3,2]:@a.f32:format=bin"), (vec![3, 2], counting(6)));
    keeping(&folder, "f32", "f32[6]:iota").out("data", folder.path("out.raw")).run().unwrap();
    assert_eq!(fs::read(folder.path("out.raw")).unwrap(), bytes);

    folder.write("pair.bin", [3, 0, 0, 0, 4, 0, 0, 0]);
    folder.json(0, "run small.ptx --entry second --block 1 --arg 0=a.bin --arg 1=pair.bin --out 0=out.bin");
    assert_eq!(fs::read(folder.path("out.bin")).unwrap(), [&[4, 0, 0, 0], &bytes[4..]].concat());
}

#[test]
fn a_type_before_a_file_converts_its_numbers() {
    let folder = Folder::new();
    assert_eq!(given::<f32>(&folder, "f32:@doubles.npy").1[..3], [0.0, 0.5, 1.0]);
    assert_eq!(given(&folder, "u8[]:@fortran.npy"), (vec![24], Vec::from_iter(0..24u8)));
    let error = keeping(&folder, "u8", "u8:@doubles.npy").run().unwrap_err().to_string();
    assert!(error.contains("element [0, 0, 1] is 0.5, which does not fit u8"), "{error}");
}

#[test]
fn a_file_that_cannot_be_meant_is_refused() {
    let folder = Folder::new();
    folder
        .write("odd.bin", [0; 7])
        .write("empty.bin", "")
        .write("a.dat", "1")
        .write("a.csv", "1")
        .write("text.npz", "1");
    fs::copy(folder.path("c-order.npy"), folder.path("numpy.bin")).unwrap();
    let values = [
        "plain.npz",
        "plain.npz:dat",
        "text.npz",
        "words.npy",
        "c-order.npy:data",
        "odd.bin",
        "empty.bin",
        "numpy.bin",
        "a.dat",
        "f32:a.dat",
        "a.dat:format=binn",
        "float32:a.csv",
    ];
    let others = [
        "run small.ptx --entry second --block 1 --arg 0=a.csv --arg 1=zero",
        "run affine.spv --arg data=f32[4] --arg params=zero --arg push=i64[]:0,4",
    ];
    let lines = values.map(|value| format!("run scale-v1.ron --arg data={value}"));
    insta::assert_snapshot!(folder.transcript(2, lines) + &folder.transcript(2, others));
}

/// A `.npy` file that claims `shape`, and holds four floats.
fn claiming(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &[0; 16]].concat()
}

/// An archive of `member`, whose directory says that it unpacks to `size` bytes.
fn archive(member: &[u8], size: u32) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file("a.npy", SimpleFileOptions::default()).unwrap();
    writer.write_all(member).unwrap();
    let mut bytes = writer.finish().unwrap().into_inner();
    let entry = bytes.windows(4).rposition(|start| start == b"PK\x01\x02").unwrap();
    bytes[entry + 24..][..4].copy_from_slice(&size.to_le_bytes());
    bytes
}

#[test]
fn a_claim_of_more_than_the_file_holds_is_refused_before_any_memory_is_taken() {
    let shapes = ["1000000000,", "4294967296, 4294967296, 2"];
    let plain = refusals("a.npy", shapes.map(|shape| (claiming(shape), "a.npy")));
    let packed = refusals("a.npz", [(archive(&claiming(shapes[0]), 4_100_000_000), "a.npz")]);
    insta::assert_snapshot!(plain + &packed);
}

#[test]
fn a_damaged_archive_or_record_is_refused_or_read_but_never_panics() {
    let folder = Folder::new();
    for name in ["compressed.npz", "records.npy"] {
        let (whole, sound) = (fs::read(folder.path(name)).unwrap(), Array::open(folder.path(name)).unwrap());
        for (at, byte) in (0..whole.len()).flat_map(|at| [0, b'9', b'\'', 0xff].map(|byte| (at, byte))) {
            let mut bytes = whole.clone();
            bytes[at] = byte;
            let Ok(array) = Array::open(folder.write(name, bytes).path(name)) else { continue };
            // Only an archive has a checksum.
            let is_sound = if name.ends_with("npz") { array == sound } else { array.bytes().len() == 24 };
            assert!(is_sound, "byte {at} of {name} set to {byte}");
        }
    }
}
