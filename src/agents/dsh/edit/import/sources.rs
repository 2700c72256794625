//! Finds the logs and attachments in what the user gave: a zip, a folder or a log.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::archive;
use crate::agents::dsh::DshHomes;
use crate::agents::dsh::edit::header::{Header, Subagents};
use crate::agents::dsh::edit::rows::refusal;
use crate::agents::dsh::home::attachments::is_hash;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::edit::MayGoOn;
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::error_code::ErrorCode;
use crate::sys::{self, fs};
use crate::{own_folders, printable};

/// The walk goes this deep, which reaches a home's logs and the files of an export.
const DEEPEST: u32 = 5;
/// At most this many of the skipped files are named in warnings.
const MOST_NAMED: usize = 10;

/// The kind of a file in an export. Only the end of its path decides, because people also zip the folder around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceFile {
    Log,
    Attachment,
}

impl SourceFile {
    pub fn named(path: &str) -> Option<Self> {
        let parts: Vec<_> = path.rsplit('/').collect();
        match parts[..] {
            [_, "media", ..] | [_, _, _, "files", ..] if hash_in(path).is_some() => Some(Self::Attachment),
            [_, _, "objects" | "file-objects", ..] if hash_in(path).is_some() => Some(Self::Attachment),
            [name, ..] if DshName::parse(name.as_ref()).is_some() => Some(Self::Log),
            _ => None,
        }
    }
}

/// Returns the hash in an attachment's path. It is the folder's name for a file, and part of the file name for an
/// image.
fn hash_in(path: &str) -> Option<&str> {
    let mut parts = path.rsplit('/');
    let (name, folder) = (parts.next()?, parts.next()?);
    [folder].into_iter().chain(name.split(|c: char| !c.is_ascii_hexdigit())).find(|part| is_hash(part))
}

#[derive(Clone)]
pub struct Log {
    /// This is the path under which the log was found, with `/` as the separator.
    pub name: String,
    /// This is the file from which the log can be read.
    pub file: PathBuf,
}

impl Log {
    /// Returns the folder part of the name. Logs with the same folder are generations of one session.
    pub fn folder(&self) -> &str {
        self.name.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
}

/// A file that lies where an attachment would. Only its content tells whether it is one.
pub struct Attachment {
    /// This is the hash that the file's path claims.
    pub hash: String,
    pub file_name: String,
    pub file: PathBuf,
}

#[derive(Default)]
pub struct ImportSource {
    pub logs: Vec<Log>,
    pub attachments: Vec<Attachment>,
    /// These are the attachment folders of the roots that logs came from.
    pub stores: BTreeSet<PathBuf>,
    /// This holds a warning for each thing that the walk left out.
    skipped: Vec<String>,
}

impl ImportSource {
    pub fn read(homes: &DshHomes, given: &Path, scratch: &Path, may_go_on: MayGoOn) -> Result<Self> {
        let mut source = Self::default();
        if given.is_dir() {
            source.walk(given, 0, false, &mut BTreeSet::new());
        } else {
            let (file, mut start) = (sys::open_regular(given).doing("open it", given)?, Vec::new());
            (&file).take(4).read_to_end(&mut start).doing("read it", given)?;
            match archive::is_zip(&start) {
                true => archive::unpack(given, file, scratch, may_go_on, &mut source)?,
                false => source.add_log(given),
            }
        }
        if source.logs.is_empty() {
            let hint = "give the zip from DSH's /export, a session's folder, or its log";
            let message = ["it holds no log of DSH's".to_owned()].into_iter().chain(source.warnings());
            return Err(
                refusal(given, ErrorCode::NoLog, message.collect::<Vec<_>>().join("; ")).with_hint(hint)
            );
        }
        source.add_relatives(homes);
        Ok(source)
    }

    /// Adds a file. `name` is its path in the export, with `/` as the separator.
    pub fn add(&mut self, part: SourceFile, name: &str, file: PathBuf) {
        match part {
            SourceFile::Log => self.logs.push(Log { name: name.to_owned(), file }),
            SourceFile::Attachment => {
                let file_name = name.rsplit('/').next().unwrap_or_default().to_owned();
                self.attachments.extend(hash_in(name).map(|hash| Attachment {
                    hash: hash.to_owned(),
                    file_name,
                    file,
                }));
            }
        }
    }

    fn add_log(&mut self, log: &Path) {
        self.add(SourceFile::Log, &spelled(log), log.to_owned());
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let more = self.skipped.len().checked_sub(MOST_NAMED).filter(|more| *more > 0);
        self.skipped.iter().take(MOST_NAMED).cloned().chain(more.map(|more| format!("left out {more} more")))
    }

    fn skip(&mut self, path: &Path, why: impl Display) {
        self.skipped.push(format!("left out {}: {why}", printable::path(path)));
    }

    /// Collects the files below `folder`. Deeper than [`DEEPEST`] it only looks for logs to warn about, and does
    /// not follow links, which may lead anywhere.
    fn walk(&mut self, folder: &Path, depth: u32, is_linked: bool, seen: &mut BTreeSet<PathBuf>) {
        let real = match fs::read_dir(folder).and_then(|_| sys::canonicalize(folder)) {
            Ok(real) => real,
            Err(error) => return self.skip(folder, error),
        };
        if depth <= DEEPEST && !seen.insert(real.clone()) {
            return;
        }
        let mut entries: Vec<_> = sys::entries(&real).collect();
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        for (path, own_kind) in entries {
            let (name, is_linked) = (spelled(&path), is_linked || own_kind.is_symlink());
            let found = sys::canonicalize(&path).and_then(|target| Ok((fs::metadata(&target)?, target)));
            match (SourceFile::named(&name), found) {
                (Some(SourceFile::Log), _) if depth > DEEPEST => self.skip(
                    &path,
                    format_args!("it lies too deep; run `{}`", CommandLine::on("import", &real)),
                ),
                (_, Err(error)) if depth <= DEEPEST => self.skip(&path, error),
                (Some(part), Ok((kind, target))) if kind.is_file() => self.add(part, &name, target),
                (_, Ok((kind, target))) if kind.is_dir() && own_folders::is_working_folder(&target) => {
                    self.skip(&path, "it is a working folder, which holds only copies of logs")
                }
                (_, Ok((kind, _))) if kind.is_dir() && (depth < DEEPEST || !is_linked) => {
                    self.walk(&path, depth + 1, is_linked, seen)
                }
                (_, Ok((kind, target))) if kind.is_dir() && !layout::generations(&target).is_empty() => self
                    .skip(
                        &path,
                        format_args!("it lies too deep; run `{}`", CommandLine::on("import", &path)),
                    ),
                _ => {}
            }
        }
    }

    /// Adds the subagents and the attachment folder of each session that lies in a root, because those are stored
    /// outside its folder.
    fn add_relatives(&mut self, homes: &DshHomes) {
        let roots: BTreeSet<_> =
            self.logs.iter().filter_map(|log| layout::store_root(&log.file)).map(Path::to_owned).collect();
        for root in roots {
            self.stores.insert(homes.attachments_of(&root));
            let (subagents, mut next) = (Subagents::of(&root), 0);
            let mut known: BTreeSet<_> = self.logs.iter().map(|log| log.file.clone()).collect();
            while let Some(Log { file: log, .. }) = self.logs.get(next) {
                let parent = Header::at(log).filter(|_| log.starts_with(&root));
                let children = parent.iter().flat_map(|parent| subagents.started_by(&parent.id));
                for (_, log) in children.filter_map(|(log, _)| log.parent()).flat_map(layout::generations) {
                    if known.insert(log.clone()) {
                        self.add_log(&log);
                    }
                }
                next += 1;
            }
        }
    }
}

fn spelled(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
