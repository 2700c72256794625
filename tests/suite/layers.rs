//! The folders of `src/` keep to their layers. Comments are not read.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::common::REPOSITORY;

/// From top to bottom. A folder uses only those after it, and the files at the top of `src/`, which use none.
const LAYERS: [&str; 8] = ["cli", "mount", "ops", "store", "agents", "rows", "frames", "sys"];
const ABOVE_ALL: [&str; 3] = ["lib.rs", "main.rs", "fuzz.rs"];
const FOR_ANY_AGENT: [&str; 3] = ["mount/", "ops/", "store/"];
const AGENT_MODULES: [&str; 3] = ["dsh", "codex", "generic"];
const AGENT_NAMES: [&str; 4] = ["DSH", "Dsh", "Codex", "CODEX"];
const MAY_CALL_UNIX: [&str; 4] = ["sys/", "mount/", "cli/mount", "cli/unmount"];

/// A comment, a raw string, a string, a character, a word, `::` or another mark.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let raw = r####"b?r"[^"]*"|b?r#".*?"#|b?r##".*?"##"####;
    Regex::new(&format!(r#"(?s)//[^\n]*|/\*.*?\*/|{raw}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|\w+|::|\S"#))
        .unwrap()
});

struct Source<'a> {
    /// Below `src/`.
    path: &'a str,
    text: &'a str,
    tokens: Vec<&'a str>,
    offsets: Vec<usize>,
}

impl<'a> Source<'a> {
    fn new(path: &'a str, text: &'a str) -> Self {
        let code =
            TOKEN.find_iter(text).filter(|token| !matches!(token.as_str().get(..2), Some("//" | "/*")));
        let (tokens, offsets) = code.map(|token| (token.as_str(), token.start())).unzip();
        Self { path, text, tokens, offsets }
    }

    fn finding(&self, at: usize, what: &str) -> String {
        format!("src/{}:{}: {what}", self.path, self.text[..self.offsets[at]].matches('\n').count() + 1)
    }

    fn is_below(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.path.starts_with(start))
    }

    /// The last token of the item that starts at `start`.
    fn end_of_item(&self, start: usize) -> usize {
        let mut depth = 0;
        let ends = |&at: &usize| {
            depth += nesting(self.tokens[at]);
            depth < 0 || depth == 0 && matches!(self.tokens[at], "}" | ";")
        };
        (start..self.tokens.len()).find(ends).unwrap_or(self.tokens.len())
    }

    /// The tokens outside test files and `#[cfg(test)]` items.
    fn outside_tests(&self) -> Vec<usize> {
        let is_test_file = self.path.split('/').any(|part| matches!(part, "tests" | "tests.rs" | "fuzz.rs"));
        let (mut kept, mut at) = (Vec::new(), 0);
        while !is_test_file && at < self.tokens.len() {
            match self.tokens[at..] {
                ["#", "[", "cfg", "(", "test", ..] | ["#", "[", "cfg", "(", "all", "(", "test", ..] => {
                    at = self.end_of_item(at);
                }
                _ => kept.push(at),
            }
            at += 1;
        }
        kept
    }

    /// What the `::` at `at` leads to: one name, or the first name of each path in braces.
    fn names_after(&self, at: usize) -> Vec<usize> {
        if self.tokens[at + 1] != "{" {
            return vec![at + 1];
        }
        let mut depth = 0;
        let starts_a_path = |&next: &usize| {
            depth += nesting(self.tokens[next - 1]);
            depth == 1 && matches!(self.tokens[next - 1], "{" | ",")
        };
        (at + 2..self.end_of_item(at + 1)).filter(starts_a_path).collect()
    }

    /// The names that stand after `parent::`.
    fn members_of(&self, parent: &str, at: usize) -> Vec<usize> {
        if self.tokens[at..].starts_with(&[parent, "::"]) { self.names_after(at + 1) } else { Vec::new() }
    }

    fn upward_imports(&self) -> Vec<String> {
        let layer = |name: &str| LAYERS.iter().position(|layer| *layer == name);
        let own = match self.path.split_once('/') {
            None if ABOVE_ALL.contains(&self.path) => 0,
            None => layer(self.path.trim_end_matches(".rs")).unwrap_or(LAYERS.len()),
            Some((folder, _)) => match layer(folder) {
                Some(own) => own,
                None => return vec![format!("src/{}: its folder is no layer", self.path)],
            },
        };
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count();
        let to_the_root = ["super", "::"].repeat(depth);
        let from_the_root = (0..self.tokens.len()).flat_map(|at| {
            if self.tokens[..=at].ends_with(&to_the_root) {
                self.names_after(at)
            } else {
                self.members_of("crate", at)
            }
        });
        (from_the_root.filter(|&at| layer(self.tokens[at]).is_some_and(|used| used < own)))
            .map(|at| self.finding(at, &format!("uses {}, which is above it", self.tokens[at])))
            .collect()
    }

    fn named_agents(&self) -> Vec<String> {
        let is_module = |at: usize| AGENT_MODULES.contains(&self.tokens[at]);
        let names_one = |&at: &usize| {
            AGENT_NAMES.iter().any(|name| self.tokens[at].contains(name))
                || is_module(at) && self.tokens.get(at + 1) == Some(&"::")
                || self.members_of("agents", at).into_iter().any(is_module)
        };
        (self.outside_tests().into_iter().filter(|at| self.is_below(&FOR_ANY_AGENT) && names_one(at)))
            .map(|at| self.finding(at, "names one agent"))
            .collect()
    }

    fn unix_calls(&self) -> Vec<String> {
        let is_unix = |&at: &usize| {
            matches!(self.tokens[at..], ["rustix" | "libc", "::" | ";" | "as", ..])
                || (self.members_of("os", at).into_iter())
                    .any(|member| matches!(self.tokens[member], "unix" | "linux" | "fd"))
        };
        (self.outside_tests().into_iter().filter(|at| !self.is_below(&MAY_CALL_UNIX) && is_unix(at)))
            .map(|at| self.finding(at, "is for Unix only, and belongs in sys/"))
            .collect()
    }
}

fn nesting(token: &str) -> i32 {
    match token {
        "{" | "(" | "[" => 1,
        "}" | ")" | "]" => -1,
        _ => 0,
    }
}

/// Each Rust file's path below `src/`, and its text.
fn files_in(folder: &str) -> Vec<(String, String)> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let path = format!("{folder}{}", entry.file_name().display());
        match entry.path() {
            full if full.is_dir() => files_in(&format!("{path}/")),
            full if path.ends_with(".rs") => vec![(path, fs::read_to_string(full).unwrap())],
            _ => Vec::new(),
        }
    };
    fs::read_dir(Path::new(REPOSITORY).join("src").join(folder)).unwrap().flat_map(read).collect()
}

#[track_caller]
fn assert_none(find: impl Fn(&Source) -> Vec<String>) {
    let files = files_in("");
    assert!(files.len() > LAYERS.len());
    let mut found: Vec<_> = files.iter().flat_map(|(path, text)| find(&Source::new(path, text))).collect();
    found.sort();
    found.dedup();
    assert!(found.is_empty(), "\n{}", found.join("\n"));
}

#[test]
fn no_folder_imports_upwards() {
    assert_none(|source| source.upward_imports());
}

#[test]
fn the_store_the_operations_and_the_mount_name_no_agent() {
    assert_none(|source| source.named_agents());
}

#[test]
fn unix_calls_stand_only_in_sys_and_the_mount() {
    assert_none(|source| source.unix_calls());
}

#[test]
fn each_way_to_break_a_layer_is_seen() {
    for (path, text, is_found) in [
        ("store/a.rs", "use crate::ops::A;", true),
        ("store/a.rs", "use crate::{rows::{A, B}, cli};", true),
        ("store/a.rs", "use crate::{rows::{ops, B}, printable, store::A};", false),
        ("store/a.rs", "fn f() { super::super::mount::g() }", true),
        ("store/a/mod.rs", "use super::super::{cli::A};", true),
        ("store/a/b.rs", "use super::super::ops;", false),
        ("printable.rs", "use crate::sys::A;", true),
        ("other/a.rs", "", true),
        ("ops/a.rs", "use crate::agents::{Agent, generic};", true),
        ("ops/a.rs", r#"const A: &str = "http://x restart DSH";"#, true),
        ("ops/a.rs", "// as in DSH\nfn generic(a: char) { a == '\"'; }", false),
        ("ops/a.rs", "#[cfg(test)] mod tests { fn f() {} use dsh::Dsh; }", false),
        ("ops/a.rs", "#[cfg(test)] mod tests; use dsh::A;", true),
        ("cli/a.rs", "use crate::agents::dsh::Dsh;", false),
        ("cli/a.rs", "use std::{fs, os::unix::fs::MetadataExt};", true),
        ("frames/a.rs", "fn f() { libc::sync() }", true),
        ("cli/unmount.rs", "use rustix::mount;", false),
    ] {
        let source = Source::new(path, text);
        let found = [source.upward_imports(), source.named_agents(), source.unix_calls()].concat();
        assert_eq!(!found.is_empty(), is_found, "{path}: {text}: {found:?}");
    }
}
