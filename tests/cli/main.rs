//! The `lanesim` command and the library facade, as their users meet them.

mod arguments;
mod arrays;
mod built_in;
mod check;
mod compare;
mod compilers;
mod conform;
mod cross_lane;
mod dispatches;
mod faults;
mod folder;
mod inputs;
mod inspect;
mod launch_files;
mod library;
mod manual;
mod opencl_header;
mod pages;
mod pointers;
mod promises;
mod reports;
mod rules;
mod settings;
mod subgroups;
mod vendors;
mod viewer;
