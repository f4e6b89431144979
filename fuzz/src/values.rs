//! Gives a launch the values of flags, and buffers from files.

use std::sync::LazyLock;

use lanesim::{Kernel, Launch, Target};

use crate::kernels::{BUDGET, use_launch};

const KERNEL: &str = "
    const N = 8
    kernel add(data: global f32[], count: u32, factor: f32) {
        if global_id.x < count { data[global_id.x] += reduce_add(factor) * f32(N) }
    }";
/// Its pointer takes an array of any type.
const UNTYPED: &str = ".version 8.0\n.target sm_90\n.address_size 64\n.entry take(.param .u64 data) { ret; }";

const EXTENSIONS: [&str; 6] = ["npy", "npz", "csv", "tsv", "txt", "bin"];
/// Filling a larger array is only slow.
const MOST_BYTES: usize = 1 << 16;

/// The input is either flags, or a value that names a file on one line and then that file.
pub fn feed(input: &[u8]) -> bool {
    let line = input.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    match String::from_utf8_lossy(line).trim_end() {
        value if value.contains('$') => !is_large(value) && feed_file(value, &input[line.len()..]),
        _ => feed_flags(input),
    }
}

/// Each line is a flag without its dashes, a space, and its value.
fn feed_flags(input: &[u8]) -> bool {
    static GENERIC: LazyLock<Target> = LazyLock::new(|| Target::built_in("generic").unwrap());
    let mut launch = Launch::new(Kernel::from_bytes("add.lane", KERNEL)).target(GENERIC.clone());
    launch = launch.block(8).budget(BUDGET).arg("data", "f32[8]").arg("count", 8u32).arg("factor", 2f32);
    for line in String::from_utf8_lossy(input).lines().take(4) {
        let (flag, text) = line.split_once(' ').unwrap_or((line, ""));
        let (key, value) = text.split_once('=').unwrap_or((text, ""));
        launch = match flag {
            "arg" | "any" if is_large(value) => return false,
            "arg" => launch.arg(key, value),
            "any" => return use_launch(untyped(value)),
            "D" => launch.define(key, value),
            "set" => launch.set(key, value),
            "block" => launch.block(text),
            "shared-bytes" => launch.shared_bytes(text),
            "subgroup" => launch.subgroup(text),
            "lanes" => return launch.widths(text).threads(1).check().is_ok(),
            _ => return false,
        };
    }
    use_launch(launch)
}

/// `value` has `$` for the file's name, up to its extension.
fn feed_file(value: &str, content: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let stem = folder.path().join("buffer");
    let Some(extension) = EXTENSIONS.iter().find(|extension| value.contains(**extension)) else {
        return false;
    };
    std::fs::write(stem.with_extension(extension), content).unwrap();
    use_launch(untyped(&value.replace('$', &stem.to_string_lossy())))
}

fn untyped(value: &str) -> Launch {
    Launch::new(Kernel::from_bytes("take.ptx", UNTYPED)).block(1).timing(false).arg(0, value)
}

/// Asks for the same shape with no fill, which costs nothing.
fn is_large(value: &str) -> bool {
    let Some((shape, _)) = value.split_once(':').filter(|(shape, _)| shape.contains('[')) else {
        return false;
    };
    let report = untyped(shape).define("N", 8).run().or_else(|_| untyped(shape).run());
    report.map_or(shape.contains('N'), |report| {
        report.buffer(0).is_ok_and(|array| array.bytes().len() > MOST_BYTES)
    })
}
