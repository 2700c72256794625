//! Gives sessions readable file names, of the form `PROJECT/<date>-<title>-<start of id>`.
//!
//! - A name is one short component of letters, digits, `-`, `_` and `.`, and starts with a letter or digit.
//! - Names differ in more than their case, so a copy of them fits on any system.
//! - Where two would be the same the older session keeps the name, so a new session renames none.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::Session;
use crate::printable;

/// A title is cut to this many bytes. With a date, an id, a counter and a suffix, a name then stays well below 255.
const LONGEST_TITLE: usize = 120;
const LONGEST_ID: usize = 48;
const SHORT_ID: usize = 8;

/// A map from the name of each session in one project to its log.
pub type Project = BTreeMap<String, PathBuf>;
pub type Names = BTreeMap<String, Project>;

pub fn of(mut sessions: Vec<Session>) -> Names {
    sessions.sort_by(|a, b| (a.about.created, &a.path).cmp(&(b.about.created, &b.path)));
    let (mut names, mut taken_by_projects) = (Names::new(), Taken::default());
    let mut projects = FxHashMap::<Option<String>, (String, Taken)>::default();
    for Session { path, id, about, .. } in sessions {
        let (project, taken) = projects.entry(about.cwd.clone()).or_insert_with(|| {
            (taken_by_projects.first_free(project_names(about.cwd.as_deref())), Taken::default())
        });
        let created = about.created.and_then(|time| jiff::Timestamp::from_millisecond(time).ok());
        let date = created
            .filter(|time| time.as_second() >= 0)
            .map_or("undated".into(), |time| time.strftime("%F").to_string());
        let titles = [&about.title, &about.prompt].into_iter().flatten();
        let title = titles.filter_map(|title| words(&TITLE_WORD, title, LONGEST_TITLE)).next();
        let id = words(&NAME_WORD, id.strip_prefix("session-").unwrap_or(&id), LONGEST_ID)
            .unwrap_or_else(|| "no-id".into());
        let short = id.chars().take(SHORT_ID).collect::<String>();
        let name = |id: &str| format!("{date}-{}-{id}", title.as_deref().unwrap_or("untitled"));
        let name = taken.first_free([name(short.trim_end_matches(['-', '.'])), name(&id)]);
        names.entry(project.clone()).or_default().insert(name, path);
    }
    names
}

/// Returns two possible names for a project: the last part of `cwd`, and that followed by the part before it.
fn project_names(cwd: Option<&str>) -> [String; 2] {
    let Some(cwd) = cwd else { return ["no-project"; 2].map(str::to_owned) };
    let mut parts = cwd.rsplit(['/', '\\']).filter_map(|part| words(&NAME_WORD, part, LONGEST_TITLE / 2));
    let last = parts.next().unwrap_or_else(|| "root".into());
    [last.clone(), parts.next().map_or(last.clone(), |above| format!("{last}-{above}"))]
}

/// These patterns keep combining marks with their letters, because the vowels of Thai and Hindi are such marks.
static TITLE_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*").expect("it is a valid pattern"));
static NAME_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{L}\p{N}](?:[._-]*[\p{L}\p{M}\p{N}])*").expect("it is a valid pattern"));

/// Returns the words of `text` joined by dashes, in at most `longest` bytes. Returns `None` if it has no word.
fn words(word: &Regex, text: &str, longest: usize) -> Option<String> {
    // Unicode counts some invisible characters as letters or marks.
    let text = text.replace(printable::is_unsafe, " ");
    let joined = word.find_iter(&text).take(longest).map(|word| word.as_str()).collect::<Vec<_>>().join("-");
    let end = (0..=longest.min(joined.len())).rfind(|&end| joined.is_char_boundary(end))?;
    Some(joined[..end].trim_end_matches(['-', '.']).to_owned()).filter(|words| !words.is_empty())
}

/// The names that are taken, in lower case. Each maps to the last number that was appended to it.
#[derive(Default)]
struct Taken(FxHashMap<String, u64>);

impl Taken {
    /// Takes the first of the two names that is free, or else the second with a number appended.
    fn first_free(&mut self, [mut name, second]: [String; 2]) -> String {
        if self.0.contains_key(&name.to_lowercase()) {
            name.clone_from(&second);
        }
        while self.0.contains_key(&name.to_lowercase()) {
            let number = self.0.entry(second.to_lowercase()).or_insert(1);
            *number += 1;
            name = format!("{second}-{number}");
        }
        self.0.insert(name.to_lowercase(), 1);
        name
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::agents::timeline::Conversation;

    fn named(sessions: &[(&str, &str, &str)]) -> Vec<String> {
        let session = |(number, &(cwd, title, id)): (usize, &(&str, &str, &str))| {
            let (cwd, title, created) = (Some(cwd.into()), Some(title.into()), Some(number as i64));
            let about = Arc::new(Conversation { cwd, title, created, ..Conversation::default() });
            Session { id: id.into(), about, ..Session::unread(number.to_string().into()) }
        };
        let names = of(sessions.iter().enumerate().map(session).collect());
        let in_project = |(project, sessions): (String, Project)| {
            sessions.into_iter().map(move |(name, log)| (log, format!("{project}/{name}")))
        };
        names.into_iter().flat_map(in_project).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    #[test]
    fn a_name_has_the_letters_of_any_script_and_nothing_else() {
        let sessions = [
            ("/srv/.my_app/", "../a/b\u{1b}[2J\n\u{202e}c", "session-0123456789"),
            (r"D:\code\app", "हिन्दी ไม้ 榅桲", "../x"),
            ("/", "?!", "."),
        ];
        let expected = [
            "my_app/1970-01-01-a-b-2J-c-01234567",
            "app/1970-01-01-हिन्दी-ไม้-榅桲-x",
            "root/1970-01-01-untitled-no-id",
        ];
        assert_eq!(named(&sessions), expected);
        assert!(named(&[("/a", &"榅".repeat(500), &"桲".repeat(500))])[0].len() < 200);
    }

    #[test]
    fn the_older_of_two_keeps_the_name() {
        let sessions = [
            ("/a/app", "T", "123456789"),
            ("/a/app", "t", "12345678x"),
            ("/a/app", "t", "12345678x"),
            ("/b/App", "t", "1"),
        ];
        let expected = [
            "app/1970-01-01-T-12345678",
            "app/1970-01-01-t-12345678x",
            "app/1970-01-01-t-12345678x-2",
            "App-b/1970-01-01-t-1",
        ];
        assert_eq!(named(&sessions), expected);
    }
}
