//! Makes a copy of sessions that has their faults and none of their conversation.
//!
//! The copy is meant for a public report, so a leak is worse than a lost fault. Nothing is therefore removed from a
//! log. Instead the copy starts empty, and gets only what is on a list:
//!
//! - the keys, words and numbers that DSH's [`Structure`](crate::agents::dsh::rules::Structure) has at that position;
//! - the parts of strings that [`strings`] names, such as the code of an error;
//! - `true`, `false` and `null`, and the way in which values are nested.
//!
//! Everything else becomes [`filler`]. The names of folders follow from the new ids and directories, attachments are
//! made anew, and [`frames::imitate`] makes the frames and the damage.

mod filler;
mod images;
mod rows;
mod streams;
mod strings;

use std::collections::BTreeMap;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use self::filler::FillerKey;
use self::streams::StreamFillers;
use self::strings::Replacements;
use super::{ATTACHMENTS, SESSIONS, name_in_zip};
use crate::agents::Host;
use crate::agents::dsh::home::attachments::{FILES, IMAGES, NAMED_FILES, place};
use crate::agents::dsh::model::HeaderRow;
use crate::agents::dsh::names::{project_folder, session_id};
use crate::agents::export::{AnonymizedCopy, ExportPlan, ExportedFile, ExportedKind};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::frames::{self, FileSource, Source};
use crate::sys::{self, fs, fs::File};

pub fn copy(host: &dyn Host, plan: &ExportPlan, scratch: &Path) -> Result<AnonymizedCopy> {
    if let Some((_, stray)) = plan.files_of(ExportedKind::Other).next().filter(|_| plan.session_count() == 0)
    {
        let message =
            "no file in this folder has a name that DSH gives a log, so an anonymized export would be empty";
        return Err(Error::new(
            ErrorKind::Io(None),
            stray.parent().unwrap_or(stray),
            ErrorCode::NoLog,
            message,
        )
        .with_hint("copy the log out of the root, and export that copy"));
    }
    let key = FillerKey::random().doing("get random bytes for it", scratch)?;
    let mut copier =
        Copier { host, scratch, replacements: Replacements::new(key), copy: AnonymizedCopy::default() };
    for folder in &plan.folders {
        sys::create_private_folders(&scratch.join(folder)).doing("write to it", scratch)?;
        copier.copy.plan.folders.insert(folder.clone());
    }
    // The logs name attachments by the hash of their filler, so those come first.
    plan.files_of(ExportedKind::Attachment).try_for_each(|(name, source)| copier.attachment(name, source))?;
    let mut sessions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, source) in plan.files_of(ExportedKind::Log) {
        if let [_, project, folder, log] = name.split('/').collect::<Vec<_>>()[..] {
            sessions.entry((project, folder)).or_default().push((log, source));
        }
    }
    for ((project, folder), logs) in sessions {
        let project = copier.project_name(project, logs.iter().map(|(_, source)| *source))?;
        let folder =
            copier.replacements.key.letters(session_id(folder).as_deref().unwrap_or(folder).as_bytes());
        for (log, source) in logs {
            copier.log(format!("{SESSIONS}/{project}/{folder}/{log}"), source)?;
        }
    }
    let left_out = "this is no log under a name of DSH's, so an anonymized export leaves it out";
    let others =
        plan.files_of(ExportedKind::Other).map(|(_, source)| (source.to_owned(), left_out.to_owned()));
    copier.copy.plan.warnings.extend(others);
    Ok(AnonymizedCopy { kept: copier.replacements.kept, ..copier.copy })
}

struct Copier<'a> {
    host: &'a dyn Host,
    scratch: &'a Path,
    replacements: Replacements,
    copy: AnonymizedCopy,
}

impl Copier<'_> {
    /// The new name agrees with the new header exactly if the old name agrees with an old one.
    fn project_name<'p>(&mut self, project: &str, logs: impl Iterator<Item = &'p Path>) -> Result<String> {
        if project == project_folder(None) {
            return Ok(project.to_owned());
        }
        for log in logs {
            let cwd =
                HeaderRow::scan(&self.host.open(log)?.first_row()?, |header| header.cwd.string()).flatten();
            if let Some(cwd) = cwd.filter(|cwd| project_folder(Some(cwd)) == project) {
                return Ok(project_folder(Some(&self.replacements.directory(&cwd))));
            }
        }
        Ok(project_folder(Some(&self.replacements.key.letters(project.as_bytes()))))
    }

    fn log(&mut self, name: String, source: &Path) -> Result<()> {
        let log = self.host.open(source)?;
        let mut streams = StreamFillers::read(&log, &self.replacements.key)?;
        let path = self.scratch.join(&name);
        let file = create(&path).doing("write it", &path)?;
        let mut replace = |line: &[u8]| rows::line(line, &mut self.replacements, &mut streams);
        frames::imitate(&log.text, &file, self.scratch, &mut replace).doing("anonymize it", source)?;
        self.copy.logs.push((source.to_owned(), path.clone()));
        self.copy.plan.files.insert(name, ExportedFile { source: path, kind: ExportedKind::Log });
        Ok(())
    }

    /// The filler has the hash of its name exactly if the attachment has.
    fn attachment(&mut self, name: &str, source: &Path) -> Result<()> {
        let parts: Vec<_> = name.split('/').collect();
        let (Some(shelf), Some(&hash)) = (
            [IMAGES, FILES, NAMED_FILES].into_iter().find(|shelf| parts.get(2) == Some(shelf)),
            parts.get(4),
        ) else {
            return Ok(());
        };
        let original = sys::open_regular(source).doing("open it", source)?;
        let own_hash = sha256(&original, source)?;
        let filler = sys::named_temporary_file(self.scratch).doing("write to it", self.scratch)?;
        let word = self.replacements.key.word(own_hash.as_bytes());
        write_filler(source, &word, filler.as_file()).doing("anonymize it", source)?;
        let new_hash = match own_hash == hash {
            true => {
                sha256(&sys::open_regular(filler.path()).doing("open it", filler.path())?, filler.path())?
            }
            false => self.replacements.hash(hash),
        };
        let mut below = place(shelf, self.replacements.hashes.entry(hash.to_owned()).or_insert(new_hash));
        below.extend(parts.get(5).map(|file_name| self.replacements.key.letters(file_name.as_bytes())));
        let (name, path) = (name_in_zip(ATTACHMENTS, &below), self.scratch.join(ATTACHMENTS).join(&below));
        create_parent(&path).and_then(|()| sys::persist(filler, &path)).doing("write it", &path)?;
        self.copy.plan.files.insert(name, ExportedFile { source: path, kind: ExportedKind::Attachment });
        Ok(())
    }
}

/// Writes as many bytes as `source` has: a blank image if it is an image, and then `word` again and again.
fn write_filler(source: &Path, word: &[u8], out: &File) -> io::Result<()> {
    let mut original = BufReader::new(sys::open_regular(source)?);
    let mut left = fs::metadata(source)?.len();
    let format =
        imagesize::reader_type(&mut original).and_then(|kind| Ok((kind, kind.reader_size(&mut original)?)));
    let image = format.ok().map(|(kind, size)| images::blank(kind, size.width as u32, size.height as u32));
    let (image, mut out) = (image.transpose()?.flatten().unwrap_or_default(), BufWriter::new(out));
    for part in std::iter::once(&image[..]).chain(std::iter::repeat(word)) {
        if left == 0 {
            break;
        }
        let part = &part[..left.min(part.len() as u64) as usize];
        out.write_all(part)?;
        left -= part.len() as u64;
    }
    out.flush()
}

fn sha256(file: &File, path: &Path) -> Result<String> {
    FileSource::whole(file).doing("read it", path)?.sha256().doing("read it", path)
}

fn create_parent(path: &Path) -> io::Result<()> {
    sys::create_private_folders(path.parent().unwrap_or(path))
}

fn create(path: &Path) -> io::Result<File> {
    create_parent(path).and_then(|()| sys::create_private(path))
}
