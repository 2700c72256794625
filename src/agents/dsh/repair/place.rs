//! Makes a log's header and its place agree. It moves the log if possible, because that changes no byte, and
//! otherwise changes the header.

use std::io;
use std::path::{Path, PathBuf};

use super::changes::RepairRecord;
use super::cwd;
use super::header::{self, Fallbacks};
use super::working_copy::WorkingCopy;
use crate::agents::dsh::layout;
use crate::agents::dsh::layout::DshName;
use crate::agents::dsh::names::{project_folder, session_folder, session_id};
use crate::agents::repair::Job;
use crate::agents::{Platform, Version};
use crate::command_line::{CommandLine, Suggestion};
use crate::frames::{Encoding, Source};
use crate::printable;
use crate::rows::splice::quoted;
use crate::sys;

pub enum Placement {
    /// The log belongs at this path, once the session folder `rival` is out of the way.
    At {
        path: PathBuf,
        rival: Option<PathBuf>,
    },
    /// The file or session folder at `path` is a mere copy: it holds nothing that `of` lacks.
    Copy {
        path: PathBuf,
        of: PathBuf,
    },
    Undecided {
        reason: String,
        choices: Vec<Suggestion>,
    },
}

pub struct Placer<'a> {
    pub job: &'a Job<'a>,
    pub log: &'a Version,
    /// This is `None` for a log that lies in no root.
    pub root: Option<&'a Path>,
}

impl Placer<'_> {
    /// Returns the session folder, or `None` if the log does not lie in one.
    fn session(&self) -> Option<&Path> {
        layout::store_root(&self.log.path).and(self.log.path.parent())
    }

    fn folder_id(&self) -> Option<String> {
        let name = self.log.path.parent()?.file_name()?.to_string_lossy();
        Some(session_id(&name).unwrap_or_else(|| name.into_owned()))
    }

    fn project(&self) -> Option<&str> {
        self.session()?.parent()?.file_name()?.to_str()
    }

    fn platform(&self) -> Platform {
        self.job.host.options().platform
    }

    /// Returns the place of the log's folder, whatever the log is called.
    fn place(&self) -> Option<layout::Place> {
        layout::place(&self.session()?.join(DshName { generation: 0, encoding: Encoding::Plain }.file_name()))
    }

    /// Returns whether the log lies in the project folder of this `cwd`.
    fn is_in_project_of(&self, cwd: Option<&str>) -> bool {
        self.place().is_some_and(|place| place.is_in_project(&project_folder(cwd), self.platform()))
    }

    /// Leaves the choice to the user if the log's `cwd` is a Windows path. The log is sound on Windows, and only
    /// the user knows which directory on this machine it should have.
    pub fn foreign_cwd(&self, copy: &WorkingCopy) -> io::Result<Option<Placement>> {
        let mut cwd = header::read(&copy.header, |row| row.cwd.string())?.unwrap_or_default();
        if let Some(project) = self.project().filter(|_| cwd.is_empty()) {
            cwd = cwd::mentioned_in(copy, project)?.unwrap_or_default();
        }
        let is_foreign = self.platform() != Platform::Windows
            && matches!(cwd.as_bytes(), [b'\\', b'\\', ..] | [_, b':', b'\\' | b'/', ..]);
        let (log, folder) = (&self.log.path, self.session().unwrap_or(&self.log.path));
        let choices = vec![
            Suggestion::new(
                "to use it here, in the current directory",
                CommandLine::sessionfs("repair").arg("--cwd").current_directory().path(log),
            ),
            Suggestion::new("to take it out of this root, unchanged", CommandLine::on("quarantine", folder)),
            Suggestion::new(
                "to mend it for Windows, with its header as it is",
                CommandLine::sessionfs("repair").arg("--platform").arg("windows").path(log),
            ),
        ];
        let reason =
            format!("its working directory {cwd} is a Windows path, which only --platform windows accepts");
        Ok((is_foreign && self.job.cwd.is_none()).then_some(Placement::Undecided { reason, choices }))
    }

    /// Gives the header its format and whatever else it lacks. Returns the format.
    pub fn complete_header(&self, copy: &mut WorkingCopy, changes: &mut RepairRecord) -> io::Result<u32> {
        let options = self.job.host.options();
        let format =
            copy.likeliest_format(DshName::of(&self.log.path).map(|name| name.generation), options)?;
        let (has_cwd, is_usable, stated) = header::read(&copy.header, |row| {
            let cwd = row.cwd;
            (
                cwd.exists(),
                cwd.bytes().is_some_and(|cwd| self.platform().is_absolute(&cwd)),
                row.version.count(),
            )
        })?;
        let mut cwd = self.job.cwd.map(str::to_owned);
        if let Some(project) = self.project().filter(|_| !is_usable && cwd.is_none()) {
            cwd = cwd::of_project(project, copy, self.platform())?;
        }
        if !copy.has_header {
            changes.made_up("a header, which says nothing of a parent session");
            copy.header = br#"{"type":"session"}"#.into();
        }
        if stated != Some(format.into()) {
            changes.made_up(format_args!("the header's version: {format}"));
            header::change(&mut copy.header, "version", Some(format.to_string().as_bytes()), changes)?;
        }
        if !has_cwd && cwd.is_some() {
            // A null `cwd` is invalid, so the call below replaces it with the fallback.
            copy.header = header::with(&copy.header, "cwd", Some(b"null"))?;
        }
        let created_at = copy.first_time.and_then(|time| time.try_into().ok()).unwrap_or(0);
        header::mend(
            &mut copy.header,
            &Fallbacks { id: self.folder_id(), cwd, created_at },
            options,
            changes,
        )?;
        Ok(format)
    }

    pub fn settle(
        &self,
        copy: &mut WorkingCopy,
        name: DshName,
        changes: &mut RepairRecord,
    ) -> io::Result<Placement> {
        let Some(root) = self.root else {
            return Ok(Placement::At { path: self.log.path.clone(), rival: None });
        };
        let (mut id, mut cwd) =
            header::read(&copy.header, |row| (row.id.string().unwrap_or_default(), row.cwd.string()))?;
        let mut rival = self.duplicate_of(root, &id);
        let is_renamed =
            self.place().is_some_and(|place| !place.is_in_folder(&session_folder(&id), self.platform()));
        if let Some(other) = &rival {
            let is_misplaced = is_renamed || !self.is_in_project_of(cwd.as_deref());
            let own = self.session().unwrap_or(&self.log.path);
            let (is_in_other, holds_other) = self.compare(other);
            let is_other_misplaced = || self.is_misplaced(other);
            if is_in_other && (!holds_other || is_misplaced) || self.session().is_none() {
                return Ok(Placement::Copy { path: own.to_owned(), of: other.clone() });
            } else if !is_renamed && !(holds_other && (!is_in_other || is_other_misplaced())) {
                return Ok(either(own, other.parent().unwrap_or(other), "has the same session id"));
            }
        }
        if let Some(own_id) =
            self.folder_id().filter(|_| is_renamed && (rival.is_some() || !is_folder_name(&id)))
        {
            changes.made_up(format_args!("the header's id, from its folder: {own_id}"));
            header::change(&mut copy.header, "id", Some(&quoted(own_id.as_bytes())), changes)?;
            (id, rival) = (own_id, None);
        }
        if let Some(project) = self.project().filter(|_| !self.is_in_project_of(cwd.as_deref())) {
            // If the header's directory is gone, and the one that the folder's name stands for exists, the project
            // has moved.
            let moved_to = || {
                cwd.as_ref()
                    .filter(|cwd| self.platform() == Platform::HOST && !Path::new(cwd).is_dir())
                    .and_then(|_| cwd::on_disk(project))
            };
            if let Some(new) =
                self.job.cwd.map(str::to_owned).or_else(moved_to).filter(|new| Some(new) != cwd.as_ref())
            {
                changes.mended(format_args!("set the session's working directory to {new}"));
                header::change(&mut copy.header, "cwd", Some(&quoted(new.as_bytes())), changes)?;
                cwd = Some(new);
            }
        }

        let names =
            [Encoding::Zstd, Encoding::Plain].map(|encoding| DshName { encoding, ..name }.file_name());
        let beside = names.map(|name| self.log.path.with_file_name(name));
        let is_renumbered = DshName::of(&self.log.path).is_none_or(|own| own.generation != name.generation);
        if let Some(twin) =
            beside.iter().find(|twin| is_renumbered && self.session().is_some() && twin.exists())
        {
            return Ok(match self.compare(twin) {
                (true, _) => Placement::Copy { path: self.log.path.clone(), of: twin.clone() },
                _ => either(&self.log.path, twin, "has the name that this log needs"),
            });
        }
        let own_project = self.project().filter(|_| self.is_in_project_of(cwd.as_deref()));
        let project = own_project.map_or_else(|| project_folder(cwd.as_deref()), str::to_owned);
        let folder = layout::as_listed(&layout::as_listed(root, &project), &session_folder(&id));
        let path = folder.join(name.file_name());
        Ok(Placement::At { path, rival: rival.and_then(|log| log.parent().map(Path::to_owned)) })
    }

    /// Returns the log of another session folder with this id.
    fn duplicate_of(&self, root: &Path, id: &str) -> Option<PathBuf> {
        let is_own =
            |log: &Path| self.session().zip(log.parent()).is_some_and(|(own, it)| sys::is_same_file(own, it));
        layout::logs_in_folders_named(root, session_folder(id))
            .filter(|log| is_folder_name(id) && !is_own(log))
            .min()
    }

    fn is_misplaced(&self, log: &Path) -> bool {
        let cwd = || {
            let other = self.job.host.open(log).ok()?;
            let mut rows = other.text.rows();
            header::read(rows.next_row().ok()??.bytes, |row| row.cwd.string()).ok()
        };
        cwd().zip(layout::place(log)).is_some_and(|(cwd, place)| {
            !place.is_in_project(&project_folder(cwd.as_deref()), self.platform())
        })
    }

    /// Returns whether the other log starts with all of this one's events, and whether this one starts with all of
    /// the other's.
    fn compare(&self, other: &Path) -> (bool, bool) {
        let compare = || {
            let other = self.job.host.open(other).ok()?;
            let [mut own, mut other] = [self.log, &other].map(|log| log.text.reader());
            let (own_start, other_start) = (own.row_end(0).ok()?, other.row_end(0).ok()?);
            let (own_len, other_len) = (own.len() - own_start, other.len() - other_start);
            let shared = own_len.min(other_len);
            let is_same = own.hash(own_start..own_start + shared).ok()?
                == other.hash(other_start..other_start + shared).ok()?;
            Some((is_same && own_len == shared, is_same && other_len == shared))
        };
        compare().unwrap_or_default()
    }
}

fn is_folder_name(id: &str) -> bool {
    (1..=255).contains(&session_folder(id).len())
}

fn either(own: &Path, other: &Path, relation: &str) -> Placement {
    let choices = vec![
        Suggestion::new("to keep this one", CommandLine::on("quarantine", other)),
        Suggestion::new("to keep the other", CommandLine::on("quarantine", own)),
    ];
    Placement::Undecided {
        reason: format!("{} {relation}, and neither is a mere copy", printable::path(other)),
        choices,
    }
}
