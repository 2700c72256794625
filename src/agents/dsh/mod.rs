//! Implements the agent traits for DSH (DeepSeek Harness), in formats 0 to 4. Most methods only call a submodule.

mod children;
mod container;
mod edit;
mod excerpts;
mod export;
mod family;
mod home;
mod last_turn;
mod layout;
mod lock;
mod model;
mod names;
mod outside;
mod pieces;
mod repair;
mod retold;
mod rules;
mod survey;
mod timeline;
mod unread;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use self::family::Family;
use self::layout::DshName;
use super::edit::Editor;
use super::effects::{Change, SideEffect};
use super::excerpts::Excerpts;
use super::export::Exporter;
use super::following::{EditRepair, StreamPieces};
use super::notes::Notes;
use super::repair::{Job, Plan};
use super::saving::{SaveRules, StrictFraming};
use super::survey::Surveyor;
use super::timeline::Timeline;
use super::{
    Agent, AttachmentStore, ChildSession, HomeLayout, Homes, Host, KnownAgent, Layout, Locking, Options,
    Problem, Rules, SessionFolders, SessionLock, Summary, Version,
};
use crate::error::Result;
use crate::frames::Encoding;
use crate::rows::json::{PathSegment, Value};

pub use home::DshHomes;
pub use rules::Release;

pub struct Dsh;

fn is_header(row: &[u8]) -> bool {
    model::HeaderRow::scan(row, |header| header.is_recognisable()) == Some(true)
}

impl Agent for Dsh {
    fn name(&self) -> &'static str {
        "DSH"
    }

    fn rules<'a>(&self, options: &'a Options, path: Option<&Path>) -> Box<dyn Rules + 'a> {
        Box::new(rules::DshRules::new(options, path))
    }

    fn check_file(&self, host: &dyn Host, log: &Version, summary: &Summary) -> Result<Vec<Problem>> {
        let mut problems = container::check(log, summary)?;
        problems.extend(Family(host).conflicts_with_children(&log.path, summary));
        problems.extend(home::check(&host.options().homes.dsh, log)?);
        problems.extend(unread::check(host, log));
        problems.extend(last_turn::check(host, log, summary)?);
        Ok(problems)
    }

    fn plan_repair(&self, job: &Job, notes: &mut Notes) -> Result<Plan> {
        repair::Planner(job).plan(notes)
    }

    fn timeline(&self) -> Box<dyn Timeline> {
        Box::<timeline::DshTimeline>::default()
    }

    fn editor(&self) -> Option<&dyn Editor> {
        Some(self)
    }

    fn exporter(&self) -> Option<&dyn Exporter> {
        Some(self)
    }

    fn save_rules(&self) -> Option<&dyn SaveRules> {
        Some(self)
    }

    fn stream_pieces(&self) -> Option<&dyn StreamPieces> {
        Some(self)
    }

    fn edit_repair(&self) -> Option<&dyn EditRepair> {
        Some(self)
    }

    fn strict_framing(&self) -> Option<&dyn StrictFraming> {
        Some(self)
    }
}

impl KnownAgent for Dsh {
    fn is_content_number(&self, row: Value<'_>, path: &[PathSegment]) -> bool {
        let ([PathSegment::Key(first), below @ ..], Some(event_type)) = (path, row.get("type").string())
        else {
            return false;
        };
        first == "data" && !rules::Structure::of_data(&event_type).unwrap_or_default().at(below).has_numbers()
    }

    fn session_folders(&self) -> Option<&dyn SessionFolders> {
        Some(self)
    }

    fn attachment_store(&self) -> Option<&dyn AttachmentStore> {
        Some(self)
    }

    fn excerpts(&self) -> Option<&dyn Excerpts> {
        Some(self)
    }
}

impl Layout for Dsh {
    fn is_root(&self, folder: &Path) -> bool {
        layout::is_root(folder)
    }

    fn root_of<'p>(&self, file: &'p Path) -> Option<&'p Path> {
        layout::store_root(file)
    }

    fn is_inside_root(&self, file: &Path) -> bool {
        file.iter().any(layout::is_project_name) || file.parent().is_some_and(layout::is_root)
    }

    fn is_log_name(&self, name: &OsStr) -> bool {
        DshName::parse(name).is_some()
    }

    fn is_header(&self, row: &[u8]) -> bool {
        is_header(row)
    }

    fn read_instead(&self, log: &Path) -> Option<PathBuf> {
        layout::later_generation(log)
    }

    fn prefers_plain(&self) -> bool {
        false
    }

    fn duplicate_of(&self, _: &Homes, log: &Path) -> Option<PathBuf> {
        layout::duplicate_of(log)
    }

    fn children(&self, _: &Homes, log: &Path, id: &str) -> Vec<ChildSession> {
        children::children_of(log, id)
    }

    fn surveyor<'a>(&self, options: &'a Options) -> Box<dyn Surveyor + 'a> {
        Box::new(survey::DshSurveyor::new(options))
    }
}

impl HomeLayout for Dsh {
    fn default_roots(&self, homes: &Homes) -> Result<Vec<PathBuf>> {
        homes.dsh.default_roots()
    }

    fn root_in_home(&self, homes: &Homes, folder: &Path) -> Option<PathBuf> {
        homes.dsh.root_in(folder)
    }

    fn files_outside_logs(&self, homes: &Homes, paths: &[PathBuf]) -> Vec<PathBuf> {
        outside::files(&homes.dsh, paths)
    }

    fn side_effects(&self, host: &dyn Host, change: Change<'_>) -> Vec<SideEffect> {
        home::side_effects(&host.options().homes.dsh, change)
    }
}

impl Locking for Dsh {
    fn is_lock(&self, path: &Path) -> bool {
        path.ends_with(layout::LOCK_NAME)
    }

    fn lock_path(&self, _: &Homes, log: &Path) -> Option<PathBuf> {
        Some(log.with_file_name(layout::LOCK_NAME))
    }

    fn lock(&self, homes: &Homes, log: &Path, create: bool) -> io::Result<Option<SessionLock>> {
        lock::take(&homes.dsh, log, create)
    }

    /// `dsh web` keeps the lock of every session that was viewed, even after the browser is closed.
    fn how_to_unlock(&self) -> &'static str {
        "quit DSH, or click \"Release for editing\" there if it has the plugin dsh-sessionfs, and try again"
    }

    fn may_have_unseen_writer(&self, options: &Options, log: &Path) -> bool {
        lock::may_have_unseen_writer(options, log)
    }

    fn sign_of_writer(&self, options: &Options, log: &Version) -> Result<Option<String>> {
        lock::sign_of_writer(options, log)
    }
}

impl SessionFolders for Dsh {
    fn logs_of_session(&self, folder: &Path) -> Vec<PathBuf> {
        layout::generations(folder).into_iter().map(|(_, log)| log).collect()
    }

    fn unread_turns(&self, host: &dyn Host, log: &Version) -> Vec<Problem> {
        unread::check(host, log)
    }

    fn blocks_root(&self, path: &Path) -> bool {
        layout::is_flat_file(path)
    }

    fn misplacement(&self, log: &Path, root: &Path) -> Option<String> {
        let why = "DSH would take the folder above this one for a project's, and then list no session; \
                   restore the log under its own project folder, whose name starts with --";
        layout::is_misplaced_in_new_root(log, root).then(|| why.to_owned())
    }

    fn path_for_new_log(&self, shown: &Path, default: Encoding) -> PathBuf {
        layout::path_for_new_log(shown, default)
    }
}

impl AttachmentStore for Dsh {
    fn attachments(&self, homes: &Homes, root: &Path) -> Option<super::Attachments> {
        home::attachments::of_root(&homes.dsh, root)
    }
}

impl StrictFraming for Dsh {
    fn ends_frame(&self, row: &[u8]) -> bool {
        memchr::memmem::find(row, b"turn/end").is_some()
            && super::row_head(row).kind.as_deref() == Some("turn/end")
    }
}

impl SaveRules for Dsh {
    fn conflicts(&self, host: &dyn Host, path: &Path, summary: &Summary, is_sound: bool) -> Vec<Problem> {
        Family(host).conflicts(path, summary, is_sound)
    }

    fn loss(&self, before: &Summary, after: &Summary, cut: Option<String>) -> Option<String> {
        // Correcting a wrong seq can lower the last seq too, but it keeps every event, so both numbers must fall.
        if after.last_seq < before.last_seq && after.events < before.events {
            let seq = |summary: &Summary| summary.last_seq.map_or("none".to_owned(), |seq| seq.to_string());
            return Some(format!(
                "its last row number (seq) would be {} instead of {}",
                seq(after),
                seq(before)
            ));
        }
        // In a forked log the seq runs backwards, so cutting off its end can raise the last one.
        cut.filter(|_| after.messages < before.messages && after.last_seq != before.last_seq)
    }

    fn outdated_copies(&self, old: &Version, new: &Version) -> Result<Vec<u64>> {
        retold::outdated_transcripts(old, new)
    }

    fn save_warnings(
        &self,
        options: &Options,
        path: &Path,
        before: &Summary,
        after: &Summary,
    ) -> Vec<String> {
        let takes_no_lock = lock::why_unseen(options, path).is_some();
        let warning = format!(
            "the number of rows has changed, and a DSH that has this session open would not notice; {}",
            super::notices::RESTART_OR_BREAK
        );
        (takes_no_lock && before.last_seq != after.last_seq).then_some(warning).into_iter().collect()
    }
}

/// Asserts that DSH's names are parsed back to what was written, and that each stays a single path component.
#[cfg(any(test, fuzzing))]
pub fn fuzz_names(name: &OsStr) {
    if let Some(parsed) = DshName::parse(name) {
        assert_eq!(*parsed.file_name(), *name);
    }
    if let Some(id) = name.to_str().filter(|id| !id.is_empty()) {
        let folder = names::session_folder(id);
        assert_eq!(names::session_id(&folder).as_deref(), Some(id));
        assert!(Path::new(&folder).file_name() == Some(folder.as_ref()));
        assert!(layout::is_project_name(names::project_folder(Some(id)).as_ref()));
        drop(names::session_id(id));
    }
}
