//! Plans `import --replace`, with which a log that was mended elsewhere takes the place of the broken one.
//!
//! Only the log that DSH reads is replaced. The session keeps its directory, whichever it was given for the
//! repair. Whether the log has changed since it was exported is for the store to judge.

use std::ffi::OsString;
use std::path::Path;

use super::incoming::{self, Incoming, Relabel};
use super::mended::frame_faults;
use super::redacted::RedactedSecrets;
use super::sources::ImportSource;
use super::{Holder, Importer, attachments, source_of};
use crate::agents::dsh::edit::header::{Header, sessions_of};
use crate::agents::dsh::edit::rows::refusal;
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::names::{project_folder, session_folder};
use crate::agents::edit::NewSession;
use crate::agents::import::{ImportStep, LogChange, LogChangeKind};
use crate::command_line::CommandLine;
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::error_code::ErrorCode;

pub fn plan(importer: &mut Importer, sources: &[(&Path, ImportSource)]) -> Result<Vec<ImportStep>> {
    // The fault of a session may be that its folder is not named after its id.
    for (log, header) in sessions_of(importer.job.root) {
        importer.taken.entry(session_folder(&header.id).into()).or_insert(Holder { log, is_planned: false });
    }
    let (mut steps, mut refusals) = (Vec::new(), Vec::new());
    for (given, source) in sources {
        let mut warnings: Vec<_> = source.warnings().collect();
        let sessions = incoming::readable_sessions(importer.host, given, &source.logs, &mut refusals)?;
        // A session that is new to the root is added only beside a known one, from which a repair may have split it.
        if let Some(first) =
            sessions.first().filter(|_| !sessions.iter().any(|it| importer.has_session(&it.header.id)))
        {
            let message = format!("there is nothing to replace, because the root lacks {}", first.name());
            refusals.push(
                refusal(given, ErrorCode::NoLog, message).with_hint("to add it, import it without --replace"),
            );
            continue;
        }
        let secrets = secrets_in(importer, &sessions)?;
        for session in sessions {
            (importer.job.may_go_on)(given)?;
            let step = step(importer, given, source, &session, &secrets, std::mem::take(&mut warnings));
            steps.push(step.unwrap_or_else(ImportStep::Refuse));
        }
    }
    steps.extend(refusals.into_iter().map(ImportStep::Refuse));
    Ok(steps)
}

/// Finds the secrets that were redacted in the root's copies of these sessions. An export's record would make such a
/// log stale, but a log may come without one.
fn secrets_in(importer: &Importer, sessions: &[Incoming]) -> Result<RedactedSecrets> {
    let (host, mut secrets) = (importer.host, RedactedSecrets::default());
    for session in sessions {
        let holder = importer.taken.get(&OsString::from(session_folder(&session.header.id)));
        // A log that cannot be opened is reported when its step is planned.
        if let Some(own) = holder.and_then(|holder| host.open(&holder.log).ok()) {
            secrets.learn(&own, &host.open(session.newest_log())?)?;
        }
    }
    Ok(secrets)
}

fn step(
    importer: &mut Importer,
    given: &Path,
    source: &ImportSource,
    session: &Incoming,
    secrets: &RedactedSecrets,
    mut warnings: Vec<String>,
) -> Result<ImportStep> {
    let (host, header) = (importer.host, &session.header);
    let incoming = host.open(session.newest_log())?;
    let planned = Holder { log: incoming.path.clone(), is_planned: true };
    let holder = importer.taken.insert(OsString::from(session_folder(&header.id)), planned);
    if holder.as_ref().is_some_and(|holder| holder.is_planned) {
        let message = format!("{} was given twice, and only the first is taken", session.name());
        return Err(
            refusal(given, ErrorCode::InTheWay, message).with_hint("import the one that you want alone")
        );
    }
    if let Some(other) = &session.left_out {
        let message =
            format!("the log of {} came twice, compressed and plain, and the two differ", session.name());
        let hint = match other.starts_with(given) {
            true => "delete the one that was not mended, and import again",
            false => "unpack the zip, delete the one that was not mended, and import that folder",
        };
        return Err(refusal(source_of(other, given), ErrorCode::InTheWay, message).with_hint(hint));
    }
    if secrets.are_in(&incoming, 0)? {
        let message = format!("{} holds a secret that was redacted here", session.name());
        return Err(Error::new(ErrorKind::Stale, given, ErrorCode::Stale, message)
            .with_hint("export the session again and have that mended, or redact the incoming copy too"));
    }
    warnings.extend_from_slice(&session.warnings);
    warnings.extend(importer.plan_attachments(given, source, &attachments::named_after(&incoming, 0)?)?);

    let Some(Holder { log, .. }) = holder else {
        let mut new =
            NewSession { id: header.id.clone(), logs: Vec::new(), summary: String::new(), warnings };
        let cwd = importer.job.cwd.map(str::to_owned).or(header.cwd.clone());
        importer.write(given, session, &Relabel { cwd, ..Relabel::none(header) }, &mut new)?;
        new.summary += " as a new one, since the root has none with that id";
        return Ok(ImportStep::Add(new));
    };
    let own = host.open(&log)?;
    let own_header = Header::parse(&own.first_row()?);
    let (name, format) = (DshName::of(&log), header.format);
    // A log may be broken in that its name and its header state different formats.
    let own_formats = [name.map(|name| name.generation), own_header.as_ref().map(|header| header.format)];
    let kind = match name {
        _ if own_formats.contains(&Some(format)) => LogChangeKind::Replace {
            mends_frames: !frame_faults(&own)?.is_empty() && frame_faults(&incoming)?.is_empty(),
            incoming: incoming.path.clone(),
        },
        Some(name) if name.generation < format => {
            LogChangeKind::Upgrade(log.with_file_name(DshName { generation: format, ..name }.file_name()))
        }
        _ => {
            let message =
                format!("the incoming log is in the older format {format}, and DSH reads this one instead");
            let hint = Hint::command("if this one is not needed, first", CommandLine::on("quarantine", &log));
            return Err(Error::new(ErrorKind::Stale, &log, ErrorCode::Stale, message).with_hint(hint));
        }
    };
    let project = project_folder(header.cwd.as_deref());
    let is_in_place =
        layout::place(&log).is_some_and(|it| it.is_in_project(&project, host.options().platform));
    let cwd = own_header.and_then(|own| own.cwd).filter(|_| !is_in_place);
    let text = Relabel { cwd, ..Relabel::none(header) }.text_of(incoming.path.clone());
    let (base, summary) =
        (own.text.index().clone(), format!("{} in the place of its old log", session.name()));
    let source = source_of(&incoming.path, given).to_owned();
    Ok(ImportStep::Change(LogChange { log, base, source, kind, text, summary, warnings }))
}
