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

/// Filling a larger array is only slow.
const MOST_BYTES: usize = 1 << 16;

/// Each line is a flag without its dashes, a space, and its value.
pub fn feed_flags(input: &[u8]) -> bool {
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

/// The first line is the value, with `$` for the file's name up to its extension. The rest is the file.
pub fn feed_file(input: &[u8]) -> bool {
    let line = input.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let text = String::from_utf8_lossy(line);
    let Some((before, after)) = text.trim_end().split_once('$') else { return false };
    let extension = after.trim_start_matches('.').split(|c: char| !c.is_ascii_alphanumeric()).next();
    let folder = tempfile::tempdir().unwrap();
    let stem = folder.path().join("buffer");
    std::fs::write(stem.with_extension(extension.unwrap_or_default()), &input[line.len()..]).is_ok()
        && use_launch(untyped(&format!("{before}{}{after}", stem.display())))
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
