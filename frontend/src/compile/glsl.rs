//! GLSL compute shaders, through glslc or glslangValidator.

use std::process::Command;

use super::{Job, Output, Result, search};

const COMPILERS: [&str; 3] = ["glslc", "glslangValidator", "glslang"];

const GLSLC: &[&str] = &["-fshader-stage=compute", "--target-env=vulkan1.2", "-g"];
const GLSLANG: &[&str] = &["-S", "comp", "--target-env", "vulkan1.2", "-g", "--quiet"];

pub fn compile(job: &Job) -> Result<Output> {
    let installed = || COMPILERS.iter().find_map(|name| search::find(name, &search::path_folders()));
    let compiler = search::chosen(job.options)?
        .or_else(installed)
        .ok_or_else(|| search::missing("GLSL", "glslc or glslangValidator", "apt install glslc"))?;
    let is_glslang = compiler.file_name().is_some_and(|name| name.to_string_lossy().contains("glslang"));
    let mut command = Command::new(compiler);
    command.args(if is_glslang { GLSLANG } else { GLSLC }).args(job.include_flags());
    command.args(job.options.defines.iter().map(|(name, value)| format!("-D{name}={value}")));
    job.compile(&mut command, "shader.spv").map(Output::Spirv)
}
