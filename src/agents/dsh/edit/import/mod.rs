//! Plans the import of an export zip, a session folder or a log.
//!
//! A plain import, which this file plans, replaces nothing in the root. A session that is already there with the same events, in whichever format, is
//! left out. A session whose id is taken gets another id, and so do its subagents. The new id is derived from the
//! events, so a second import of the same file finds the first one.

mod archive;
pub mod attachments;
mod incoming;
mod mended;
mod redacted;
mod replace;
mod sources;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use self::attachments::Reference;
use self::incoming::{Incoming, Relabel, Renames};
use self::sources::ImportSource;
use super::header::{Header, session_place};
use super::rows::refusal;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::names::{session_folder, uuid};
use crate::agents::edit::NewSession;
use crate::agents::import::{Import, ImportMode, ImportStep, Imported};
use crate::agents::{Host, Platform};
use crate::command_line::CommandLine;
use crate::error::{Context, Result};
use crate::frames::Encoding;
use crate::printable::{self, Printable};
use crate::rule::Rule;
use crate::sys;

struct Importer<'a> {
    host: &'a dyn Host,
    job: &'a Import<'a>,
    encoding: Encoding,
    /// This maps the name of each session folder, in the root or in the plan, to its newest log.
    taken: BTreeMap<OsString, Holder>,
    attachment_store: PathBuf,
    attachments: BTreeMap<PathBuf, PathBuf>,
}

struct Holder {
    log: PathBuf,
    is_planned: bool,
}

pub fn plan(host: &dyn Host, job: &Import) -> Result<Imported> {
    let folders = layout::session_folders(job.root);
    let holder = |folder: PathBuf| {
        Some((
            folder.file_name()?.to_owned(),
            Holder { log: layout::newest_log(&folder)?, is_planned: false },
        ))
    };
    let (taken, encoding) = (folders.filter_map(holder).collect(), layout::root_encoding(job.root));
    let mut importer = Importer {
        host,
        job,
        encoding: encoding.unwrap_or(Encoding::Zstd),
        taken,
        attachment_store: host.options().homes.dsh.attachments_of(job.root),
        attachments: BTreeMap::new(),
    };
    let mut sources = Vec::new();
    for (index, given) in job.files.iter().enumerate() {
        let scratch = job.scratch.join(index.to_string());
        sys::fs::create_dir(&scratch).doing("make the folder", &scratch)?;
        let source = ImportSource::read(&host.options().homes.dsh, given, &scratch, job.may_go_on)?;
        sources.push((given.as_path(), source));
    }
    let steps = match job.mode {
        ImportMode::Add => {
            let added = sources.iter().map(|(given, source)| importer.file(given, source));
            added.collect::<Result<Vec<_>>>()?.into_iter().flatten().map(ImportStep::Add).collect()
        }
        ImportMode::Update(changes) => update::plan(&mut importer, &sources, changes)?,
        ImportMode::Replace => replace::plan(&mut importer, &sources)?,
    };
    Ok(Imported { attachments: importer.attachments.into_iter().collect(), steps })
}

impl Importer<'_> {
    fn file(&mut self, given: &Path, source: &ImportSource) -> Result<Vec<NewSession>> {
        let sessions = incoming::sessions(self.host, given, &source.logs)?;
        let (mut renames, mut decided) = (Renames::new(), Vec::new());
        for session in &sessions {
            (self.job.may_go_on)(given)?;
            let (id, is_new, mut warnings) = self.decide(given, source, session, &sessions, &renames)?;
            warnings.extend_from_slice(&session.warnings);
            if decided.is_empty() {
                warnings.extend(source.warnings());
            }
            if id != session.header.id {
                renames.insert(session.header.id.clone(), id.clone());
            }
            decided.push((
                session,
                NewSession { id, logs: Vec::new(), summary: String::new(), warnings },
                is_new,
            ));
        }
        let mut planned = Vec::new();
        for (session, mut new, is_new) in decided {
            // Two sessions of one source may have had the same id.
            let mut renames = renames.clone();
            renames.insert(session.header.id.clone(), new.id.clone());
            renames.retain(|old, new| old != new);
            if is_new {
                let cwd = self.job.cwd.map(str::to_owned).or(session.header.cwd.clone());
                self.write(
                    given,
                    session,
                    &Relabel { header: session.header.clone(), renames, cwd },
                    &mut new,
                )?;
            } else {
                new.summary = self.already_there(&new.id);
            }
            planned.push(new);
        }
        Ok(planned)
    }

    /// Chooses the session's id. Returns that id, whether the root still lacks the session, and any warnings.
    fn decide(
        &mut self,
        given: &Path,
        source: &ImportSource,
        session: &Incoming,
        family: &[Incoming],
        renames: &Renames,
    ) -> Result<(String, bool, Vec<String>)> {
        let (header, mut references) = (&session.header, BTreeSet::new());
        let newest = session.newest_log();
        let digest = incoming::digest(&self.host.open(newest)?, &Renames::new(), &mut references)?;
        let warnings = self.plan_attachments(given, source, &references)?;

        let new_parent = header.delegated_by().and_then(|parent| renames.get(parent));
        let mut attempt = u64::from(new_parent.is_some());
        loop {
            let id = if attempt == 0 {
                header.id.clone()
            } else {
                other_id(&header.id, new_parent, digest, attempt)
            };
            let folder = OsString::from(session_folder(&id));
            if !self.taken.contains_key(&folder) {
                self.taken
                    .extend(self.holder_by_another_spelling(&folder).map(|holder| (folder.clone(), holder)));
            }
            match self.taken.get(&folder) {
                None => {
                    self.taken.insert(folder, Holder { log: newest.to_owned(), is_planned: true });
                    return Ok((id, true, warnings));
                }
                Some(holder) if self.holds(holder, session, &id, family, renames, digest)? => {
                    return Ok((id, false, warnings));
                }
                Some(_) => attempt += 1,
            }
        }
    }

    /// Plans those of the attachments that the home lacks. Returns a warning for each that is found nowhere.
    fn plan_attachments(
        &mut self,
        given: &Path,
        source: &ImportSource,
        references: &BTreeSet<Reference>,
    ) -> Result<Vec<String>> {
        let plan = |reference: &Reference| {
            reference.plan(given, source, &self.attachment_store, &mut self.attachments)
        };
        references.iter().map(plan).filter_map(Result::transpose).collect()
    }

    /// Returns whether the root has a session with this id.
    fn has_session(&self, id: &str) -> bool {
        let folder = OsString::from(session_folder(id));
        self.taken.contains_key(&folder) || self.holder_by_another_spelling(&folder).is_some()
    }

    /// Finds a session whose folder this name leads to under another spelling. On a filesystem that ignores case,
    /// the id `chat` would lead into the folder of the session `Chat`.
    fn holder_by_another_spelling(&self, folder: &OsString) -> Option<Holder> {
        layout::logs_in_folders_named(self.job.root, folder)
            .next()
            .map(|log| Holder { log, is_planned: false })
    }

    /// Returns whether the session under `id` has the same events, apart from ids that an earlier import changed.
    fn holds(
        &self,
        holder: &Holder,
        session: &Incoming,
        id: &str,
        family: &[Incoming],
        renames: &Renames,
        digest: u128,
    ) -> Result<bool> {
        let mut back = Renames::new();
        if id != session.header.id && !holder.is_planned {
            let mut forth = renames.clone();
            forth.insert(session.header.id.clone(), id.to_owned());
            for other in family {
                if let Some(parent) = other.header.delegated_by().and_then(|parent| forth.get(parent)) {
                    let log = self.host.open(other.newest_log())?;
                    let digest = incoming::digest(&log, &Renames::new(), &mut BTreeSet::new())?;
                    let id = other_id(&other.header.id, Some(parent), digest, 1);
                    forth.entry(other.header.id.clone()).or_insert(id);
                }
            }
            back = forth.into_iter().map(|(old, new)| (new, old)).collect();
        }
        let held = self.host.open(&holder.log)?;
        if Header::parse(&held.first_row()?).is_none_or(|header| header.format == session.header.format) {
            return Ok(incoming::digest(&held, &back, &mut BTreeSet::new())? == digest);
        }
        // DSH exports a session in its current format, whichever format is stored, so the two can differ.
        let own = self.host.open(session.newest_log())?;
        Ok(incoming::digest_across_formats(&held, &back)?
            == incoming::digest_across_formats(&own, &Renames::new())?)
    }

    fn write(&self, given: &Path, session: &Incoming, relabel: &Relabel, new: &mut NewSession) -> Result<()> {
        let cwd = relabel.cwd.as_deref();
        cwd.map(|cwd| self.check_cwd(given, cwd)).transpose()?;
        let folder = session_place(self.job.root, cwd, &new.id);
        for (&generation, log) in &session.logs {
            new.warnings.extend(mended::faults_of(self.host, log)?);
            let header = Header { format: generation, ..session.header.clone() };
            let text = Relabel { header, ..relabel.clone() }.text_of(log.file.clone());
            new.logs.push((folder.join(DshName { generation, encoding: self.encoding }.file_name()), text));
        }
        let has_new_parent =
            session.header.delegated_by().is_some_and(|parent| relabel.renames.contains_key(parent));
        let name = session.name();
        new.summary = match new.id == session.header.id {
            true => name,
            false if has_new_parent => format!("{name} as {}, since its parent has a new id", new.id),
            false => format!("{name} as {}, since the root has that id with other rows", new.id),
        };
        let is_absent =
            |cwd: &&str| self.host.options().platform == Platform::HOST && !Path::new(cwd).is_dir();
        if let Some(cwd) = cwd.filter(is_absent).filter(|_| !session.header.is_subagent) {
            let (cwd, command) = (Printable(cwd), CommandLine::on("move", &folder).arg("."));
            new.warnings.push(format!(
                "its directory {cwd} is not here, and DSH needs it; to use the current one, run `{command}`"
            ));
        }
        Ok(())
    }

    /// Refuses a `cwd` that is not absolute on this platform, because DSH would not list the session.
    fn check_cwd(&self, given: &Path, cwd: &str) -> Result<()> {
        if self.host.options().platform.is_absolute(cwd.as_bytes()) {
            return Ok(());
        }
        let mode = match self.job.mode {
            ImportMode::Add => None,
            ImportMode::Update(_) => Some("--update"),
            ImportMode::Replace => Some("--replace"),
        };
        let here = CommandLine::on("import", given).args(mode).args(["--cwd", "."]);
        let hint = match Platform::Windows.is_absolute(cwd.as_bytes()) {
            true => format!(
                "to use the current one, run `{here}`; if this root is for Windows, add --platform windows"
            ),
            false => format!("to use the current one, run `{here}`"),
        };
        Err(refusal(given, Rule::Cwd, format!("its directory {cwd} is no absolute path here"))
            .with_hint(hint))
    }

    fn already_there(&self, id: &str) -> String {
        let holder = self.taken.get(&OsString::from(session_folder(id))).filter(|holder| !holder.is_planned);
        let Some(Holder { log, .. }) = holder else { return format!("{} was given twice", Printable(id)) };
        let elsewhere = self
            .job
            .cwd
            .filter(|&cwd| Header::at(log).is_some_and(|header| header.cwd.as_deref() != Some(cwd)));
        let way =
            elsewhere.map(|cwd| format!("; to move it, run `{}`", CommandLine::on("move", log).arg(cwd)));
        format!("{} has the same rows already{}", printable::path(log), way.unwrap_or_default())
    }
}

/// Returns the file that the user knows an incoming log by. One that was unpacked from the zip `given` is gone after
/// the import.
fn source_of<'a>(log: &'a Path, given: &'a Path) -> &'a Path {
    if log.starts_with(given) { log } else { given }
}

/// Derives a new id in the form that DSH gives its ids, in which a subagent's is a bare UUID.
fn other_id(old: &str, new_parent: Option<&String>, digest: u128, attempt: u64) -> String {
    let bits = xxh3_128(format!("{old}/{new_parent:?}/{digest}/{attempt}").as_bytes());
    format!("{}{}", if new_parent.is_some() { "" } else { "session-" }, uuid(bits))
}
