//! Packs sessions into a zip, as they are stored or anonymized.
//!
//! The agent says which files belong to the sessions. They are copied byte for byte and a buffer at a time, so a
//! fault of any kind arrives with them. An export changes no store and takes no lock: a session that is open is packed
//! as far as it had been written.

mod record;
mod zip_file;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

pub use self::record::ExportRecord;
use self::record::RECORD_NAME;
use self::zip_file::ZipFile;
use super::check::{self, Verdict};
use crate::agents::export::{ExportPlan, ExportedFile, ExportedKind, Exporter, KeptNames};
use crate::agents::survey::Survey;
use crate::agents::{self, Agent, Rule, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::store::save::RecordedVersion;
use crate::store::{Store, files};
use crate::sys::{self, fs};

/// What an export holds.
pub struct ExportReport {
    pub sessions: u64,
    pub attachments: u64,
    /// This is the size of the zip.
    pub bytes: u64,
    pub warnings: Vec<(PathBuf, String)>,
    pub anonymized: Option<AnonymizedReport>,
}

pub struct AnonymizedReport {
    pub kept: KeptNames,
    /// There is one comparison for each log that its agent reads.
    pub comparisons: Vec<Comparison>,
}

/// What `check` says of a log and of its anonymized copy.
pub struct Comparison {
    pub log: PathBuf,
    /// This is the copy's path in the zip.
    pub name: PathBuf,
    pub original: Diagnosis,
    pub copy: Diagnosis,
}

/// The state of a log, and the rules of its errors.
#[derive(PartialEq, Eq)]
pub struct Diagnosis {
    pub state: Verdict,
    pub rules: BTreeSet<Rule>,
}

/// Writes the sessions that have these logs to the zip `output`.
pub fn run(store: &Store, logs: &[PathBuf], output: &Path, anonymizes: bool) -> Result<ExportReport> {
    ensure_replaceable(output)?;
    let exporter = exporter_of(store, logs, output)?;
    let mut plan = exporter.plan_export(store, logs)?;
    plan.files.retain(|_, file| {
        let is_ours = file.source == output || file.source.file_name().is_some_and(files::is_temporary_name);
        file.kind != ExportedKind::Other || !is_ours
    });
    if !anonymizes {
        let is_unread = |file: &&ExportedFile| {
            file.kind == ExportedKind::Other || layout::read_instead(&file.source).is_some()
        };
        let warning =
            "this file is in the zip too, and may hold text that was since taken out of the session";
        let warnings =
            plan.files.values().filter(is_unread).map(|file| (file.source.clone(), warning.to_owned()));
        plan.warnings.extend(warnings);
        return pack(store, plan, output, false);
    }
    let scratch = store.state.scratch()?;
    let folder = sys::canonicalize(scratch.path()).doing("find it", scratch.path())?;
    let mut copy = exporter.anonymize(store, &plan, &folder)?;
    copy.plan.warnings.append(&mut plan.warnings);
    let mut comparisons = Vec::new();
    for (log, twin) in copy.logs.into_iter().filter(|(log, _)| layout::read_instead(log).is_none()) {
        let name = twin.strip_prefix(&folder).unwrap_or(&twin).to_owned();
        comparisons.push(Comparison {
            original: diagnose(store, &log)?,
            copy: diagnose(store, &twin)?,
            name,
            log,
        });
    }
    let anonymized = Some(AnonymizedReport { kept: copy.kept, comparisons });
    Ok(ExportReport { anonymized, ..pack(store, copy.plan, output, true)? })
}

fn exporter_of(store: &Store, logs: &[PathBuf], output: &Path) -> Result<&'static dyn Exporter> {
    let exporter = |log: &PathBuf| {
        // A log under a name of its agent's is exported even if it cannot be decoded.
        let agent: &dyn Agent = match layout::agent_named(log) {
            Some(agent) => agent,
            None => store.open(log)?.agent()?,
        };
        agent.exporter().ok_or_else(|| {
            let able: Vec<_> =
                agents::ALL.iter().filter(|it| it.exporter().is_some()).map(|it| it.name()).collect();
            let message =
                format!("`export` is for {} only, and this log is another tool's", able.join(" and "));
            Error::new(ErrorKind::Invalid, log, ErrorCode::Unsupported, message)
                .with_hint("copy the file itself")
        })
    };
    let last = logs.iter().map(exporter).collect::<Result<Vec<_>>>()?.pop();
    last.ok_or_else(|| {
        Error::new(ErrorKind::Io(None), output, ErrorCode::NoLog, "there is no log to put in it")
    })
}

/// An export replaces only an earlier export or an empty file, and never passes for a log, so that a slip after `-o`
/// destroys nothing else.
fn ensure_replaceable(output: &Path) -> Result<()> {
    let message = match fs::symlink_metadata(output) {
        Ok(found) if !(found.is_file() && (found.len() == 0 || ExportRecord::is_export(output))) => {
            "this exists and is no earlier export, so it is not replaced"
        }
        _ if layout::is_in_place(output) || layout::blocks_root(output) => {
            "a zip with this name and place would be taken for a log"
        }
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::Io(None), output, ErrorCode::InTheWay, message)
        .with_hint("give -o another name"))
}

fn pack(store: &Store, plan: ExportPlan, output: &Path, is_anonymized: bool) -> Result<ExportReport> {
    // The process must live to remove an unfinished zip.
    let _hold = store.state.shutdown.hold();
    let mut zip = ZipFile::begin(output, &store.state.shutdown)?;
    let mut record = ExportRecord::new(is_anonymized);
    plan.folders.iter().try_for_each(|folder| zip.add_folder(folder))?;
    for (name, file) in &plan.files {
        let source = &file.source;
        // The bytes come from the same open file as the version, so the two agree even if the agent is appending.
        let log =
            (file.kind == ExportedKind::Log && !is_anonymized).then(|| store.open(source).ok()).flatten();
        if let Some(log) = log {
            zip.add_file(
                name,
                source,
                log.file(),
                log.text.index().stored_len(),
                log.metadata.modified().ok(),
            )?;
            record.add(name, source, RecordedVersion::of(&log)?)?;
            log.text.evict();
        } else {
            let opened = sys::open_regular(source).doing("open it", source)?;
            let found = opened.metadata().doing("inspect it", source)?;
            zip.add_file(
                name,
                source,
                &opened,
                found.len(),
                found.modified().ok().filter(|_| !is_anonymized),
            )?;
        }
    }
    let json = serde_json::to_vec_pretty(&record).map_err(io::Error::from).doing("write the zip", output)?;
    zip.add_bytes(RECORD_NAME, &json)?;
    Ok(ExportReport {
        sessions: plan.session_count(),
        attachments: plan.files_of(ExportedKind::Attachment).count() as u64,
        bytes: zip.finish()?,
        warnings: plan.warnings,
        anonymized: None,
    })
}

fn diagnose(store: &Store, log: &Path) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis { state: Verdict::Sound, rules: BTreeSet::new() };
    for item in Survey::of(&[log.to_owned()], &store.config.rules)?.items {
        let report = check::file(store, &item, 1);
        diagnosis.state = diagnosis.state.max(report.state);
        diagnosis
            .rules
            .extend(report.findings.iter().filter(|found| found.is_error()).map(|found| found.problem.rule));
    }
    Ok(diagnosis)
}
