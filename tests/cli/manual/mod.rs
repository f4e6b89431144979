//! The examples in the manual.

#[cfg(unix)]
mod cargo;
#[cfg(unix)]
mod commands;
mod help;
mod links;
mod page;

pub use page::{Page, Part};

use crate::folder::Folder;

/// The first fenced block of that language.
pub fn example<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn the_target_file_loads_and_every_parameter_is_in_the_manual() {
    let page = include_str!("../../../docs/targets.md");
    let folder = Folder::new();
    folder.write("wide48.ron", example(page, "ron"));
    assert_eq!(folder.json(0, "run reduce --target wide48.ron")["target"]["lanes"], 48);
    let documented = |key: &String| match key.split('.').collect::<Vec<_>>()[..] {
        ["pipes", pipe, cost] => {
            page.contains(&format!("`{pipe}`")) && page.contains(&format!("`pipes.NAME.{cost}`"))
        }
        _ => page.contains(&format!("`{key}`")),
    };
    assert_eq!(lanesim_configs::Target::keys().into_iter().find(|key| !documented(key)), None);
}

#[test]
fn the_instructions_of_the_manual_are_used_and_every_built_in_one_is_there() {
    let page = include_str!("../../../docs/instructions.md");
    let folder = Folder::new();
    folder.write("slider.ron", example(page, "ron"));
    assert!(folder.run("inspect reduce --lowered --target slider.ron").stdout.contains("slide.u32("));
    for name in lanesim_configs::built_in_names().filter(|&name| name != "generic") {
        let description = lanesim_configs::built_in(name).unwrap();
        let instructions = description.at_width(description.default_width).unwrap().instructions;
        assert_eq!(
            instructions.iter().map(|own| &own.name).find(|name| !page.contains(&format!("`{name}`"))),
            None
        );
    }
}

#[test]
fn the_launch_file_is_right() {
    let folder = Folder::new();
    folder.write("sum.ron", example(include_str!("../../../docs/launch.md"), "ron"));
    assert_eq!(folder.result(0, "run sum.ron"), "right: total is as expected");
}
