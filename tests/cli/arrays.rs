//! `.npy` files and generators. NumPy wrote the files.

use std::fs;

use lanesim::{Array, Element, Kernel, Launch};

use crate::folder::Folder;

/// The array that `spelling` generates.
fn generated(spelling: &str) -> Array {
    let ty = spelling.split('[').next().unwrap();
    let kernel = Kernel::from_bytes("keep.lane", format!("kernel keep(data: global {ty}[]) block(1) {{}}"));
    let report = Launch::new(kernel).lanes(6).timing(false).arg("data", spelling).run().unwrap();
    report.buffer("data").unwrap().clone()
}

fn elements<T: Element>(spelling: &str) -> Vec<T> {
    generated(spelling).to_vec().unwrap()
}

#[test]
fn every_layout_of_a_file_reads_the_same() {
    let folder = Folder::new();
    for name in ["c-order", "big-endian", "fortran", "version-2", "version-3"] {
        let array = Array::open(folder.path(format!("{name}.npy"))).unwrap();
        assert_eq!(array.shape(), [2, 3, 4], "{name}");
        assert_eq!(array.to_vec::<f32>().unwrap(), Vec::from_iter((0..24).map(|i| i as f32)), "{name}");
    }
}

#[test]
fn a_saved_file_is_what_numpy_writes() {
    let folder = Folder::new();
    for (name, spelling) in [
        ("c-order", "f32[2,3,4]:iota"),
        ("doubles", "f64[2,3,4]:iota(0,0.5)"),
        ("halves", "f16[]:0.5,-2,65504"),
    ] {
        generated(spelling).save(folder.path("saved.npy")).unwrap();
        assert_eq!(
            fs::read(folder.path("saved.npy")).unwrap(),
            fs::read(folder.path(format!("{name}.npy"))).unwrap()
        );
    }
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_panics() {
    let folder = Folder::new();
    let whole = fs::read(folder.path("fortran.npy")).unwrap();
    let open = |bytes: &[u8]| Array::open(folder.write("damaged.npy", bytes).path("damaged.npy"));
    for length in 0..whole.len() {
        assert!(open(&whole[..length]).is_err(), "cut to {length} bytes");
    }
    assert!(open(&[&whole[..], &[0]].concat()).is_err());
    for (at, byte) in (0..128).flat_map(|at| [0, b'9', b'(', 0xff].map(|byte| (at, byte))) {
        let mut bytes = whole.clone();
        bytes[at] = byte;
        assert!(open(&bytes).map_or(true, |array| array.bytes().len() == 96), "byte {at} set to {byte}");
    }
}

#[test]
fn generators_give_what_they_spell() {
    assert_eq!(elements::<u32>("u32[3]"), [0, 0, 0]);
    assert_eq!(elements::<u8>("u8[3]:iota(254)"), [254, 255, 0]);
    assert_eq!(elements::<i16>("i16[3]:iota(1, -2)"), [1, -1, -3]);
    assert_eq!(elements::<u32>("u32[lanes / 2]:lanes * 7"), [42, 42, 42]);
    assert_eq!(elements::<u64>("u64[]:0xff, max(1, 2), 18446744073709551615"), [255, 2, u64::MAX]);
    assert_eq!(elements::<f32>("f32[2]:-inf, 1e-3"), [f32::NEG_INFINITY, 1e-3]);
    assert_eq!(generated("i8[2, ceil_div(5, 2)]:zero").shape(), [2, 3]);
}

#[test]
fn random_numbers_are_splitmix64_and_keep_to_their_range() {
    // The generator's published first outputs for this seed.
    assert_eq!(elements::<u64>("u64[2]:random(seed=1234567)"), [6457827717110365317, 3203168211198807973]);
    let mut seen = elements::<i32>("i32[500]:random(-2..3)");
    seen.sort_unstable();
    seen.dedup();
    assert_eq!(seen, [-2, -1, 0, 1, 2]);
    // So narrow a range that half of the draws round to its end.
    assert!(elements::<f32>("f32[500]:random(16777216..16777218)").iter().all(|&x| x == 16777216.0));
    let unit = elements::<f64>("f64[4000]:random");
    assert!(unit.iter().all(|x| (0.0..1.0).contains(x)));
    assert!((unit.iter().sum::<f64>() / 4000.0 - 0.5).abs() < 0.02);
}

#[test]
fn an_output_keeps_its_type_and_shape_and_may_replace_its_input() {
    let folder = Folder::new();
    folder.json(0, "run scale.lane --arg data=fortran.npy --arg factor=2 --arg n=24 --out data=fortran.npy");
    assert_eq!(Array::open(folder.path("fortran.npy")).unwrap(), generated("f32[2,3,4]:iota(0,2)"));
}

#[test]
fn a_run_that_does_not_finish_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    let files = || fs::read_dir(folder.write("old.npy", "old").path("")).unwrap().count();
    let before = files();
    folder.json(3, "run reduce --budget 5 --out total=old.npy --out input=new.npy");
    assert_eq!(fs::read(folder.path("old.npy")).unwrap(), b"old");
    assert_eq!(files(), before);
}

#[test]
fn an_unwritable_output_is_refused_before_the_run() {
    let folder = Folder::new();
    folder.write("folder.npy/file", "").write("locked.npy", "");
    let mut permissions = fs::metadata(folder.path("locked.npy")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(folder.path("locked.npy"), permissions).unwrap();
    let outs = [
        "total=missing/x.npy",
        "total=folder.npy",
        "total=locked.npy",
        "total=scale.lane",
        "n=n.npy",
        "total=x.npy --out input=x.npy",
    ];
    // Had it started, the run would end with status 3.
    insta::assert_snapshot!(
        folder.transcript(2, outs.map(|out| format!("run reduce --budget 5 --out {out}")))
    );
}
