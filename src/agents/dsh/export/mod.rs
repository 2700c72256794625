//! Finds the files that make up a session, for `export`.
//!
//! An export should carry a fault to whoever can mend it, so nothing here needs a log to be sound. A session keeps the
//! names of its folders even if they disagree with its header, and every file in its folder goes along.

mod anonymize;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::Dsh;
use super::edit::header::{Header, sessions_of};
use super::edit::import::attachments::{self, Reference};
use super::layout::{self, DshName};
use super::model::{Event, EventKind};
use super::names::{project_folder, session_folder, session_id};
use crate::agents::export::{AnonymizedCopy, ExportPlan, ExportedFile, ExportedKind, Exporter};
use crate::agents::{Host, Rule};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::printable::{self, count};
use crate::sys::fs;

const SESSIONS: &str = "sessions";
const ATTACHMENTS: &str = "attachments";

impl Exporter for Dsh {
    fn plan_export(&self, host: &dyn Host, logs: &[PathBuf]) -> Result<ExportPlan> {
        let mut planner = ExportPlanner {
            host,
            plan: ExportPlan::default(),
            seen: BTreeSet::new(),
            roots: BTreeMap::new(),
        };
        for log in logs {
            match (layout::store_root(log), log.parent()) {
                (Some(root), Some(folder)) => planner.add_family(root, folder)?,
                _ => planner.add_loose_log(log)?,
            }
        }
        Ok(planner.plan)
    }

    fn anonymize(&self, host: &dyn Host, plan: &ExportPlan, scratch: &Path) -> Result<AnonymizedCopy> {
        anonymize::copy(host, plan, scratch)
    }
}

struct ExportPlanner<'a> {
    host: &'a dyn Host,
    plan: ExportPlan,
    /// These session folders are in the plan.
    seen: BTreeSet<PathBuf>,
    /// For each root, this has the newest log and the header of every session.
    roots: BTreeMap<PathBuf, Vec<(PathBuf, Header)>>,
}

/// What the rows of a session name outside its folder.
#[derive(Default)]
struct Mentions {
    attachments: BTreeSet<Reference>,
    subagents: BTreeSet<String>,
}

impl ExportPlanner<'_> {
    /// Adds a session and its subagents, and theirs.
    fn add_family(&mut self, root: &Path, folder: &Path) -> Result<()> {
        let mut waiting = vec![folder.to_owned()];
        while let Some(folder) = waiting.pop() {
            if self.seen.insert(folder.clone()) {
                let mentions = self.add_folder(root, &folder)?;
                self.add_attachments(root, &folder, &mentions.attachments);
                waiting.extend(self.subagents(root, &folder, &mentions.subagents));
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, root: &Path, folder: &Path) -> Result<Mentions> {
        let mut mentions = Mentions::default();
        for entry in fs::read_dir(folder).doing("list it", folder)? {
            let entry = entry.doing("list it", folder)?;
            let (path, is_file) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_file()));
            let name = name_in_zip(SESSIONS, path.strip_prefix(root).unwrap_or(&path));
            // DSH follows a link that has the name of a log. Any other link could lead to a file that is no business of
            // the export.
            if DshName::of(&path).is_some() && path.is_file() {
                self.read_mentions(&path, &mut mentions);
                self.add(name, path, ExportedKind::Log)?;
            } else if !is_file {
                self.plan.warnings.push((path, "this is no regular file, so it is left out".to_owned()));
            } else if !path.ends_with(layout::LOCK_NAME) {
                self.add(name, path, ExportedKind::Other)?;
            }
        }
        Ok(mentions)
    }

    /// A log outside any root gets the place that its header gives it.
    fn add_loose_log(&mut self, path: &Path) -> Result<()> {
        let log = self.host.open(path)?;
        let Some(header) = Header::parse(&log.first_row()?) else {
            let message = "this log is in no root and has no usable header, so it has no place in an export";
            return Err(Error::new(ErrorKind::Invalid, path, Rule::Header, message)
                .with_hint("put it in its session's folder in a root, and export that session"));
        };
        let own_name = DshName { generation: header.format, encoding: log.text.index().encoding };
        let place = [
            project_folder(header.cwd.as_deref()),
            session_folder(&header.id),
            DshName::of(path).unwrap_or(own_name).file_name(),
        ];
        let mut mentions = Mentions::default();
        self.read_mentions(path, &mut mentions);
        if !mentions.attachments.is_empty() || !mentions.subagents.is_empty() {
            let warning = "this log is in no root, so its attachments and subagents cannot be found";
            self.plan.warnings.push((path.to_owned(), warning.to_owned()));
        }
        self.add(format!("{SESSIONS}/{}", place.join("/")), path.to_owned(), ExportedKind::Log)
    }

    fn add(&mut self, name: String, source: PathBuf, kind: ExportedKind) -> Result<()> {
        match self.plan.files.entry(name) {
            Entry::Vacant(free) => _ = free.insert(ExportedFile { source, kind }),
            Entry::Occupied(taken) if taken.get().source == source => {}
            Entry::Occupied(taken) => {
                let message =
                    format!("{} would have the same place in the zip", printable::path(&taken.get().source));
                return Err(Error::new(ErrorKind::Invalid, &source, ErrorCode::InTheWay, message)
                    .with_hint("export the two into separate zips"));
            }
        }
        Ok(())
    }

    /// A log that cannot be decoded is exported all the same.
    fn read_mentions(&mut self, path: &Path, mentions: &mut Mentions) {
        let read = self.host.open(path).and_then(|log| {
            log.each_line(|line| {
                if let Some(row) = line.value() {
                    attachments::collect(row, &mut mentions.attachments);
                    let event = Event::of_any_format(row);
                    if event.kind == EventKind::Catalog {
                        mentions.subagents.extend(event.data.get("childId").string());
                    }
                }
                Ok(())
            })
        });
        if let Err(error) = read {
            let warning =
                format!("its attachments are left out, because its rows cannot be read: {}", error.message);
            self.plan.warnings.push((path.to_owned(), warning));
        }
    }

    fn add_attachments(&mut self, root: &Path, session: &Path, references: &BTreeSet<Reference>) {
        let (store, mut missing) = (self.host.homes().dsh.attachments_of(root), BTreeSet::new());
        // `check` tells a home that has lost an attachment from a root that was copied alone by this folder.
        if !references.is_empty() && store.is_dir() {
            self.plan.folders.insert(ATTACHMENTS.to_owned());
        }
        for reference in references {
            // The first place is the object itself, and the second is its copy under a file's name.
            for (position, place) in reference.places().into_iter().enumerate() {
                let file = ExportedFile { source: store.join(&place), kind: ExportedKind::Attachment };
                if file.source.is_file() {
                    self.plan.files.entry(name_in_zip(ATTACHMENTS, &place)).or_insert(file);
                } else if position == 0 {
                    missing.insert(place);
                }
            }
        }
        if !missing.is_empty() {
            let (store, missing) = (printable::path(&store), count(missing.len() as u64, "attachment"));
            let warning = format!("{store} lacks {missing} that this session names, and so does the export");
            self.plan.warnings.push((session.to_owned(), warning));
        }
    }

    /// Returns the folders of the sessions whose header names this one as their parent. A subagent that has lost its
    /// header is found by the id that its parent has `listed`.
    fn subagents(&mut self, root: &Path, folder: &Path, listed: &BTreeSet<String>) -> Vec<PathBuf> {
        let sessions = self.roots.entry(root.to_owned()).or_insert_with(|| sessions_of(root));
        let stated = layout::newest_log(folder).and_then(|log| Header::at(&log)).map(|header| header.id);
        let ids = [stated, folder.file_name().and_then(|name| session_id(name.to_str()?))];
        let is_own = |parent: &str| ids.iter().flatten().any(|id| id == parent);
        let by_header = sessions.iter().filter(|(_, header)| header.delegated_by().is_some_and(is_own));
        let by_list = listed.iter().flat_map(|id| layout::logs_in_folders_named(root, session_folder(id)));
        let logs =
            by_header.map(|(log, _)| log.clone()).chain(by_list.filter(|log| Header::at(log).is_none()));
        logs.filter_map(|log| Some(log.parent()?.to_owned())).collect()
    }
}

fn name_in_zip(top: &str, below: &Path) -> String {
    below.iter().fold(top.to_owned(), |name, part| format!("{name}/{}", part.to_string_lossy()))
}
