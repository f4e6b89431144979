//! The `lanesim` command and the library facade, as their users meet them.

mod arguments;
mod arrays;
mod built_in;
mod compilers;
mod faults;
mod folder;
mod inspect;
mod launch_files;
mod manual;
mod opencl_header;
mod pointers;
mod reports;
mod settings;
