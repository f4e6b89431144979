//! `lanesim man`: one page, with a section for each command.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

pub(super) const EXAMPLES: &str = "\
Save it in ~/.local/share/man/man1, or read it with man -l FILE.

Example:
  lanesim man > lanesim.1";

type Part = fn(&Man, &mut dyn Write) -> io::Result<()>;

pub(super) fn page(command: Command) -> String {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let opening: [Part; 4] = [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ];
    let mut page = render(&command, &opening) + ".SH DESCRIPTION\n" + &verbatim(&command);
    for own in command.get_subcommands() {
        let parts =
            [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section];
        let heading = format!(".SH \"LANESIM {}\"", own.get_name().to_uppercase());
        page += &render(own, &parts).replace("\n.SH ", "\n.SS ").replace(".SS DESCRIPTION", &heading);
        page += &verbatim(own);
    }
    // Every part starts with the same definitions.
    let preamble = Roff::new().render();
    preamble.clone() + &page.replace(&preamble, "")
}

/// With the short usage of `--help`, since one that has every flag would fill a screen.
fn render(command: &Command, parts: &[Part]) -> String {
    let usage = command.clone().render_usage().to_string();
    let man = Man::new(command.clone().override_usage(usage.replace("Usage: ", "")));
    let mut text = Vec::new();
    parts.iter().try_for_each(|part| part(&man, &mut text)).expect("memory takes every write");
    String::from_utf8_lossy(&text).into_owned()
}

/// What `--help` ends with. Its lines are kept, so that the examples can be pasted.
fn verbatim(command: &Command) -> String {
    let mut roff = Roff::new();
    roff.control("PP", []).control("nf", []);
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        roff.text([roman(line)]);
    }
    roff.control("fi", []).render()
}
