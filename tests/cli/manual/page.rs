//! The pages of the manual, and the `--help` of each command.

use std::fs;
use std::path::Path;

use crate::folder::Folder;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
/// Every Markdown file in these is a page.
const FOLDERS: [&str; 4] = ["", "docs", "tests/corpus", "tests/frozen"];

pub struct Page {
    /// Its path from the root, or the command that prints it.
    pub name: String,
    pub text: String,
}

pub enum Part<'a> {
    Prose(&'a str),
    Block { language: &'a str, text: &'a str },
}

impl Page {
    pub fn all() -> Vec<Page> {
        let files = |folder: &'static str| {
            let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
            entries.map(move |entry| Path::new(folder).join(entry.unwrap().file_name()))
        };
        let paths =
            FOLDERS.into_iter().flat_map(files).filter(|path| path.extension() == Some("md".as_ref()));
        paths.map(|path| Page::read(path.to_str().unwrap())).collect()
    }

    pub fn read(name: &str) -> Page {
        Page { name: name.to_owned(), text: fs::read_to_string(Path::new(ROOT).join(name)).unwrap() }
    }

    /// lanesim's own help, and then each command's.
    pub fn helps() -> Vec<Page> {
        let folder = Folder::new();
        let help = |line: String| Page { text: folder.run(&line).stdout, name: line };
        let top = help("--help".into());
        let rows = top.text.lines().skip_while(|row| *row != "Commands:").skip(1);
        let commands = rows.map_while(|row| row.split_whitespace().next()).filter(|&name| name != "help");
        let own = Vec::from_iter(commands.map(|name| help(format!("{name} --help"))));
        assert!(own.len() > 10, "{}", top.text);
        [top].into_iter().chain(own).collect()
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.text.split("```").enumerate().map(|(index, part)| match part.split_once('\n') {
            Some((language, text)) if index % 2 == 1 => Part::Block { language, text },
            _ => Part::Prose(part),
        })
    }

    pub fn prose(&self) -> impl Iterator<Item = &str> {
        self.parts().filter_map(|part| if let Part::Prose(text) = part { Some(text) } else { None })
    }

    /// Saves each block that starts with `// NAME` as that file.
    pub fn save_blocks(&self, folder: &Folder) {
        for part in self.parts() {
            if let Part::Block { text, .. } = part
                && let Some(name) = text.lines().next().and_then(|line| line.strip_prefix("// "))
                && !name.contains(' ')
            {
                folder.write(name, text);
            }
        }
    }
}
