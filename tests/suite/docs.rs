//! Runs the `sh` blocks of the README and of each page of the manual, in order, as a new user would.

use std::fs;
use std::path::Path;

use crate::common::{Log, REPOSITORY, World, needs};

/// `recipes.rs` runs the first, and a session in `docs/` runs the second. No `bash` block is run here either:
/// `scripts/test-install` does what those of `docs/install.md` say.
const RUN_ELSEWHERE: [&str; 2] = ["docs/recipes.md", "docs/plugins.md"];
/// They have the demo's store.
const READMES: [&str; 2] = ["README.md", "README.zh.md"];
/// These take minutes, or are these very tests. A script must at least exist.
const NOT_RUN: [&str; 2] = ["scripts/", "cargo install "];

fn pages() -> Vec<(String, String)> {
    let manual = fs::read_dir(Path::new(REPOSITORY).join("docs")).into_iter().flatten().flatten();
    let names =
        manual.map(|page| format!("docs/{}", page.file_name().display())).chain(READMES.map(String::from));
    let read =
        |name: String| Some((name.clone(), fs::read_to_string(Path::new(REPOSITORY).join(name)).ok()?));
    names.filter(|name| name.ends_with(".md")).filter_map(read).collect()
}

/// A `console` block also has each command's output, which `shows` compares.
fn commands(page: &str) -> String {
    let as_run = |line: &str| match line.split(' ').next() {
        Some(script) if line.starts_with(NOT_RUN[0]) => format!("test -x $REPOSITORY/{script}\n"),
        _ if line.starts_with(NOT_RUN[1]) => String::new(),
        _ if line.contains("# exits 1") => format!("exits 1 {line}\n"),
        _ => format!("{line}\n"),
    };
    let with_output = |exchange: &str| {
        let (command, output) = exchange.split_once('\n').unwrap_or((exchange, ""));
        format!("shows {command} <<'OUTPUT'\n{}\nOUTPUT\n", output.trim_end())
    };
    let block = |block: &str| match block.split_once('\n') {
        Some(("sh", lines)) => lines.lines().map(as_run).collect(),
        Some(("console", _)) => block.split("\n$ ").skip(1).map(with_output).collect(),
        _ => String::new(),
    };
    page.split("```").skip(1).step_by(2).map(block).collect()
}

#[test]
fn both_readmes_lead_to_a_running_turn_with_the_output_that_they_show() {
    needs!("fuse", "zstd", "harness");
    let pages: Vec<_> = pages().into_iter().filter(|(name, _)| READMES.contains(&name.as_str())).collect();
    let bare =
        |page: &str| commands(page).lines().filter_map(|line| line.split(" # ").next()).collect::<String>();
    assert_eq!(bare(&pages[0].1), bare(&pages[1].1));
    for (_, page) in pages {
        World::new().sh(&format!(
            "source $REPOSITORY/tests/sessions/docs/parts/readme.sh\n{}\nevery_session_runs_a_turn",
            commands(&page)
        ));
    }
}

#[test]
fn every_command_that_the_docs_show_works() {
    needs!("fuse", "jq", "rsync", "restic", "harness");
    let pages = pages();
    assert!(pages.len() > 10);
    let mut failures = Vec::new();
    for (name, page) in
        pages.iter().filter(|(name, _)| ![&RUN_ELSEWHERE[..], &READMES].concat().contains(&name.as_str()))
    {
        let world = World::with(&Log::chat().turn("my keys are sk-first-key and sk-second-key", "noted"));
        world.add(&Log::poisoned("poisoned", 4));
        let commands = commands(page).replace("/mnt/c/Users/ana/.dsh", "copy-of-dsh");
        let outcome =
            world.try_sh(&format!("source $REPOSITORY/tests/sessions/docs/parts/manual.sh\n{commands}"));
        failures.extend(outcome.err().map(|failure| format!("{name}: {failure}")));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_link_between_pages_leads_to_a_page_and_a_heading() {
    for (name, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains([':', ' '])) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let own = Path::new(REPOSITORY).join(&name);
            let target = fs::read_to_string(if file.is_empty() { own } else { own.with_file_name(file) });
            let is_anchor =
                |line: &str| line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor;
            assert!(
                target.is_ok_and(|text| anchor.is_empty() || text.lines().any(is_anchor)),
                "{name}: {link}"
            );
        }
    }
}
