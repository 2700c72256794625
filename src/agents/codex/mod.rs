//! Teaches sessionfs to read, check and edit Codex's rollouts without harming a thread.
//!
//! Codex keeps a thread in a rollout file, and a second copy of what it shows in SQLite databases. Those databases and the
//! thread's forks point into the rollout by byte offsets. sessionfs never writes a database, so an edit must leave every
//! row where it is ([`offsets`]), and must wait until Codex has closed the file ([`lock`]).

mod homes;
mod layout;
mod lineage;
mod lock;
mod names;
mod offsets;
mod outside;
mod rules;
mod timeline;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

pub use self::homes::CodexHomes;
use self::layout::Name;
use self::lineage::ThreadOrigin;
use super::effects::{Change, SideEffect};
use super::generic::torn_tail;
use super::given_titles::{TitleIndex, TitlesById};
use super::notes::Notes;
use super::repair::{Job, Plan};
use super::saving::ByteOffsets;
use super::survey::{Role, Surveyor};
use super::timeline::Timeline;
use super::{
    Agent, ChildSession, FixedOffsets, HomeLayout, Homes, Host, Intent, KnownAgent, Layout, Locking, Options,
    Problem, Rule, Rules, SessionLock, Summary, Version,
};
use crate::command_line::{CommandLine, Suggestion};
use crate::error::Result;
use crate::frames::Encoding;
use crate::printable;
use crate::rows::json::{PathSegment, Scanner, Value};

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "Codex"
    }

    fn rules<'a>(&self, options: &'a Options, path: Option<&Path>) -> Box<dyn Rules + 'a> {
        Box::new(rules::CodexRules::new(&options.homes.codex, path))
    }

    fn check_file(&self, _: &dyn Host, log: &Version, _: &Summary) -> Result<Vec<Problem>> {
        let torn = torn_tail(log).map(|torn| match log.text.index().encoding {
            Encoding::Plain => torn.with_fix("none is needed: Codex reads the whole rows"),
            Encoding::Zstd => cut_short(log, torn.line),
        });
        Ok(torn.into_iter().collect())
    }

    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan> {
        let Some(error) = job.errors.iter().find(|error| error.rule != Rule::Damaged) else {
            return job.accept_salvage(job.host.open(job.path)?, notes);
        };
        let Problem { line, message, fix, .. } = error;
        let reason =
            format!("repair is for DSH only, and this is a Codex rollout. Line {line}: {message}; {fix}");
        let edit = Suggestion::new("to mend it by hand", CommandLine::on("edit", job.path));
        let can_be_edited = !matches!(error.rule, Rule::ParentLink | Rule::TornTail);
        Ok(Plan::Leave { reason, choices: can_be_edited.then_some(edit).into_iter().collect() })
    }

    fn timeline(&self) -> Box<dyn Timeline> {
        Box::<timeline::Thread>::default()
    }

    fn byte_offsets(&self) -> Option<&dyn ByteOffsets> {
        Some(self)
    }
}

impl KnownAgent for Codex {
    /// Codex stores JSON from elsewhere only as the arguments and the result of a tool.
    fn is_content_number(&self, row: Value<'_>, path: &[PathSegment]) -> bool {
        let is_of_tool = |step: &PathSegment| matches!(step, PathSegment::Key(key) if key == "arguments" || key == "result");
        row.get("payload").is_object() && path.iter().any(is_of_tool)
    }

    fn title_index(&self) -> Option<&dyn TitleIndex> {
        Some(self)
    }
}

impl Layout for Codex {
    fn is_root(&self, folder: &Path) -> bool {
        layout::is_root(folder)
    }

    fn root_of<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        layout::root_of(file)
    }

    fn is_inside_root(&self, file: &Path) -> bool {
        layout::is_inside_root(file)
    }

    fn is_log_name(&self, name: &OsStr) -> bool {
        Name::parse(name).is_some()
    }

    fn is_header(&self, row: &[u8]) -> bool {
        Scanner::default().scan(row).is_ok_and(|document| {
            let [kind, payload] = document.root().pick(["type", "payload"], |_| {});
            kind.is("session_meta") && payload.get("id").string().is_some_and(|id| layout::is_id(&id))
        })
    }

    fn read_instead(&self, log: &Path) -> Option<PathBuf> {
        layout::plain_twin(log)
    }

    fn prefers_plain(&self) -> bool {
        true
    }

    fn duplicate_of(&self, homes: &Homes, log: &Path) -> Option<PathBuf> {
        layout::duplicate_of(&homes.codex, log)
    }

    fn children(&self, homes: &Homes, log: &Path, id: &str) -> Vec<ChildSession> {
        lineage::children(&homes.codex, log, id)
    }

    fn surveyor<'a>(&self, _: &'a Options) -> Box<dyn Surveyor + 'a> {
        Box::new(Self)
    }
}

impl HomeLayout for Codex {
    fn default_roots(&self, _: &Homes) -> Result<Vec<PathBuf>> {
        Ok(Vec::from_iter(layout::default_home()))
    }

    fn root_in_home(&self, _: &Homes, folder: &Path) -> Option<PathBuf> {
        layout::root_in_home(folder)
    }

    fn files_outside_logs(&self, homes: &Homes, paths: &[PathBuf]) -> Vec<PathBuf> {
        outside::files(&homes.codex, paths)
    }

    fn side_effects(&self, _: &dyn Host, change: Change<'_>) -> Vec<SideEffect> {
        let Change::Replaced { path, .. } = change else { return Vec::new() };
        let is_copied =
            layout::root_of(path).is_some() && ThreadOrigin::of_file(path).is_some_and(|it| it.is_paginated);
        let warning = format!("the model gets the new text, but {}", super::notices::OLD_TEXT);
        is_copied.then_some(SideEffect::Warn(warning)).into_iter().collect()
    }
}

impl Locking for Codex {
    fn is_lock(&self, path: &Path) -> bool {
        path.parent().is_some_and(|folder| folder.ends_with(layout::LOCKS))
    }

    fn lock_path(&self, homes: &Homes, log: &Path) -> Option<PathBuf> {
        lock::path_for(&homes.codex, log)
    }

    fn lock(&self, homes: &Homes, log: &Path, create: bool) -> io::Result<Option<SessionLock>> {
        lock::take(&homes.codex, log, create)
    }

    fn may_have_unseen_writer(&self, options: &Options, log: &Path) -> bool {
        lock::may_have_unseen_writer(&options.homes.codex, log)
    }

    fn sign_of_writer(&self, options: &Options, log: &Version) -> Result<Option<String>> {
        lock::sign_of_writer(&options.homes.codex, log)
    }
}

impl ByteOffsets for Codex {
    fn fixed_offsets(&self, header: &[u8]) -> Option<&'static FixedOffsets> {
        // Nothing resumes from a header that lacks a member, and putting that back needs room.
        (ThreadOrigin::of_row(header)?.is_paginated && rules::is_whole_header(header))
            .then_some(&offsets::FIXED)
    }

    fn veto(&self, homes: &Homes, log: &Path, intent: Intent<'_>) -> Result<()> {
        offsets::veto(&homes.codex, log, intent)
    }
}

impl TitleIndex for Codex {
    fn titles(&self, homes: &Homes, root: &Path) -> TitlesById {
        names::in_root(&homes.codex, root)
    }
}

fn cut_short(log: &Version, line: u64) -> Problem {
    let mut fix = "restore it from a backup".to_owned();
    if log.text.index().rows() > 0 && Name::of(&log.path).is_some() {
        let (cut, plain) =
            (printable::path_word(&log.path), printable::path_word(&log.path.with_extension("")));
        fix += &format!(", or give Codex the rows that are left with `sessionfs cat {cut} --output {plain}`");
    }
    Problem::new(Rule::TornTail, line, "the compressed file is cut short, so Codex cannot resume the thread")
        .with_fix(fix)
}

impl Surveyor for Codex {
    fn enter(&mut self, path: &Path, _: &[PathBuf]) -> Vec<PathBuf> {
        let logs =
            layout::linked_roots(path).flat_map(|root| super::layout::find_logs(&root).unwrap_or_default());
        logs.filter(|log| Name::of(log).is_some()).collect()
    }

    fn judge(&mut self, file: &Path) -> Option<(Role, Vec<Problem>)> {
        Name::of(file)?;
        Some((layout::plain_twin(file).map_or(Role::Read, Role::Superseded), Vec::new()))
    }
}

/// Reads the files of settings and names in `home`, but none of the places that they name.
#[cfg(any(test, fuzzing))]
pub fn fuzz_settings(home: &Path) {
    drop(outside::read_settings(&home.join("config.toml")));
    let names = names::in_root(&CodexHomes::default(), &home.join(layout::SESSIONS));
    assert!(names.values().all(|name| !name.trim().is_empty()));
}

/// Any name and any rows can be judged and read, and the filler for a row keeps its ordinal.
#[cfg(any(test, fuzzing))]
pub fn fuzz_rollout(text: &[u8]) {
    use super::timeline::{TimelinePass, Wanted};

    if let Some(name) = str::from_utf8(text).ok().and_then(|name| Name::parse(name.as_ref())) {
        assert!(layout::is_id(name.thread) && layout::is_id(name.rollout));
    }
    let (options, mut problems, mut scanner) = (Options::default(), Vec::new(), Scanner::default());
    let mut checker = super::Checker::new(&Codex, &options, None);
    let mut pass = TimelinePass::new(&Codex, Wanted { entries: true, sent: true });
    let mut lines = 0;
    for row in text.split(|&byte| byte == b'\n') {
        lines += 1;
        checker.row(row, &mut problems);
        pass.line(&crate::rows::lines::Line {
            bytes: row,
            number: lines,
            damage: None,
            json: scanner.scan(row),
        });
        if let Some(filler) = (offsets::FIXED.filler)(row) {
            assert!(scanner.scan(&filler).is_ok());
            assert_eq!((offsets::FIXED.number)(&filler), (offsets::FIXED.number)(row));
        }
    }
    checker.finish(&mut problems);
    assert!(problems.iter().all(|problem| (1..=lines).contains(&problem.line)));
    pass.finish(text.len() as u64 + 1);
}
