//! Builds the top-level `--help`, with the commands grouped by what a user has come to do.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 6] = [
    ("Edit as plain files", &["mount", "unmount", "edit", "checkout", "diff", "save"]),
    ("Find and read", &["ls", "grep", "show", "cat"]),
    ("Mend", &["check", "repair", "redact"]),
    ("Change turns", &["flatten", "hide", "drop", "trim"]),
    ("Change sessions", &["fork", "move", "import", "export", "quarantine"]),
    ("Take back", &["history", "undo", "prune"]),
];

const EXAMPLES: &str = "\
Examples:
  sessionfs mount ~/dsh               show every log as a plain file, for sed, jq and vim
  sessionfs checkout ~/work           or copy them out as plain files, on any system
  sessionfs ls                        list every session, with its title and state
  sessionfs check quince              say why the one with \"quince\" in its title does not work
  sessionfs repair quince             mend it
  sessionfs hide quince 7             keep its turn 7 from the model
  sessionfs undo                      take that back

A session is one conversation, and a turn is one prompt with all that answers it. A session's log
is the file that stores it, and a row is one line of that log. The root is the folder of sessions.
Name a session by a part of its title, the start of its id, its path, or DSH's error text in quotes.
ROOT and PATH default to $DSH_HOME/sessions, else ~/.dsh/sessions.
Exit status: 0 all is well; 1 an error was found or a save was refused; 2 could not run.
`sessionfs COMMAND --help` says more, and RUST_LOG=debug shows what sessionfs does.";

/// Adds the groups to the help template. clap itself can only list subcommands under one heading.
pub fn grouped(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        _ = writeln!(template, "\n{header}{heading}:{header:#}");
        for found in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = found.get_about().cloned().unwrap_or_default();
            _ = writeln!(template, "  {literal}{:<11}{literal:#} {about}", found.get_name());
        }
    }
    _ = write!(template, "\n{header}Options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template).after_help(EXAMPLES)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_in_a_group() {
        for command in crate::cli::Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let name = command.get_name();
            assert!(super::GROUPS.iter().any(|(_, names)| names.contains(&name)), "{name}");
        }
    }
}
