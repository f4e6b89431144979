//! Encodings, line ends and standard input, for every format that people write.

use std::fs::{self, File};

use lanesim_oracle::has_programs;
use serde_json::Value;

use crate::folder::Folder;

const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    data[i] += 1; // one more
}
";
const OPENCL: &str = "/* Like a\n __global__ one. */\n#include \"step.h\"\nkernel void add(global uint *data) {\n    data[get_global_id(0)] += STEP;\n}\n";
const CUDA: &str =
    "#include \"step.h\"\n__global__ void add(unsigned *data) {\n    data[threadIdx.x] += STEP;\n}\n";
const AFFINE: &str = "--spec 0=4 --arg data=f32[4]:iota --arg push=u32[]:0,4 --arg params=u32[]:0,4,0,0";

/// A file, the programs that it needs, and the flags that run it.
const KERNELS: [(&str, &[&str], &str); 6] = [
    ("scale.lane", &[], "--arg data=f32[4]:iota --arg factor=2 --arg n=4"),
    ("small.ptx", &[], "--entry second --block 1 --arg 0=u32[1] --arg 1=u32[]:3,4"),
    ("add.wgsl", &[], "--arg data=u32[4]"),
    ("affine.comp", &["glslc"], AFFINE),
    ("add.cl", &["clang-15", "llvm-spirv-15"], "--block 4 --arg 0=u32[4]"),
    ("add.cu", &["nvcc"], "--block 4 --arg 0=u32[4]"),
];

fn samples() -> Folder {
    let folder = Folder::new();
    folder
        .write("add.wgsl", WGSL)
        .write("add.cl", OPENCL)
        .write("add.cu", CUDA)
        .write("step.h", "#define STEP 2\n");
    folder
}

/// The same lines, as other editors would save them.
fn variants(text: &str) -> [Vec<u8>; 4] {
    let commented = text.replacen('\n', " // größer 大\n", 1);
    let windows = format!("\u{feff}{}", commented.replace('\n', "\r\n").replace("    ", "\t").trim_end());
    [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        windows.into_bytes(),
        // Latin-1.
        commented.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect(),
    ]
}

/// Saves `file` in the first `count` of those ways, none of which may change the report of `line`.
#[track_caller]
fn assert_unchanged(folder: &Folder, file: &str, count: usize, line: &str) {
    let expected = folder.json(0, line);
    for bytes in &variants(&fs::read_to_string(folder.path(file)).unwrap())[..count] {
        assert_eq!(folder.write(file, bytes).json(0, line), expected, "{file}");
    }
}

#[test]
fn a_kernel_gives_the_same_report_however_it_was_saved() {
    for (file, programs, flags) in KERNELS.into_iter().filter(|(_, programs, _)| has_programs(programs)) {
        // A compiler is slow, and gets the same text for all.
        assert_unchanged(
            &samples(),
            file,
            if programs.is_empty() { 4 } else { 1 },
            &format!("run {file} {flags}"),
        );
    }
}

#[test]
fn a_header_that_its_compiler_cannot_read_gets_the_fix() {
    let folder = samples();
    let [header, ..] = variants("#define STEP 2\n");
    folder.write("step.h", header).write("add.comp", "#version 450\n#include \"step.h\"\nvoid main() {}\n");
    for (file, program) in [("add.comp", "glslc"), ("add.cl", "clang-15"), ("add.cu", "nvcc")] {
        if has_programs(&[program]) {
            let said = folder.transcript(2, [format!("inspect {file}")]);
            assert!(said.contains("step.h") && said.contains("as UTF-8, with no byte-order mark"), "{said}");
        }
    }
}

#[test]
fn a_launch_a_target_and_a_table_read_the_same_however_they_were_saved() {
    let folder = Folder::new();
    assert_unchanged(&folder, "scale-v1.ron", 4, "run scale-v1.ron");
    assert_unchanged(&folder, "wide48.ron", 4, "run scale-v1.ron --target wide48.ron --lanes 48");
    for bytes in variants("title\nx,y\n1.5,2\n") {
        assert_eq!(super::given::<f32>(folder.write("t.csv", bytes), "@t.csv").1, [1.5, 2.0]);
    }
}

#[test]
fn a_mistake_in_utf_16_is_shown_with_its_line() {
    let folder = Folder::new();
    let [lane, ..] = variants("kernel k() {\n    let x = lame\n}\n");
    let [launch, ..] = variants("(\n    version: 1,\n    kernel: \"reduce\", gird: 4,\n)\n");
    let said = folder.write("k.lane", lane).write("k.ron", launch).transcript(2, ["run k.lane", "run k.ron"]);
    assert!(said.contains("k.lane:2:") && said.contains("let x = lame"), "{said}");
    assert!(said.contains("k.ron:3:") && said.contains("did you mean `grid`?"), "{said}");
}

/// The exit status, and all that `line` prints with `file` on its standard input.
fn piped(folder: &Folder, file: &str, line: &str) -> (i32, String) {
    let output = folder.command(line).stdin(File::open(folder.path(file)).unwrap()).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_kernel_of_any_language_can_come_from_standard_input() {
    let folder = samples();
    for (file, programs, flags) in KERNELS.into_iter().chain([("affine.spv", &[][..], AFFINE)]) {
        if has_programs(programs) {
            let (status, printed) = piped(&folder, file, &format!("run - {flags} --json"));
            assert_eq!(status, 0, "{file}: {printed}");
            let (report, expected) =
                (printed.parse::<Value>().unwrap(), folder.json(0, &format!("run {file} {flags}")));
            assert_eq!(
                [&report["kernel"], &report["cycles"]],
                [&expected["kernel"], &expected["cycles"]],
                "{file}"
            );
        }
    }
}

#[test]
fn every_command_takes_standard_input() {
    let folder = Folder::new();
    folder.write(
        "commented",
        "// void\n// __global__ .entry\nkernel k(data: global u32[]) block(4) { data[lane] = 1 }",
    );
    for (status, command, expected) in [
        (0, "inspect -", "lanesim run - --grid 1 --arg 'data=u32[1024]:zero'"),
        (1, "check - --arg data=u32[3]", "<stdin>:3"),
        (0, "compare - --target generic --lanes 4,8 --arg data=u32[4]", "generic"),
        (0, "view - --arg data=u32[4] --print totals", "k on h100"),
        (2, "compare - --results r.jsonl --slurm 2", "cannot read standard input"),
        (2, "run - --language wgsl", "<stdin>:3"),
    ] {
        let (ended, printed) = piped(&folder, "commented", command);
        assert!(ended == status && printed.contains(expected), "{command}\n{printed}");
    }
    assert!(piped(folder.write("none", ""), "none", "run -").1.contains("`<stdin>` is empty"));
    assert!(piped(&folder, "scale-v1.ron", "run -").1.contains("cannot tell the language of `<stdin>`"));
}
