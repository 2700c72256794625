//! Stores a log that comes back from an export in the place of the one that was exported.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::agents::timeline::Messages;
use crate::agents::{Rule, Version, layout};
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::ops::export::ExportRecord;
use crate::store::Store;
use crate::store::history::Action;
use crate::store::save::{Policy, RecordedVersion, Save, Saved};

const WHEN_STALE: &str =
    "export the session again and have that mended, or import this one without --replace to have both";
const WHEN_TURNS_GO: &str = "if you mean it, add --allow-drop; or import it without --replace to have both";

/// The records of the exports among the files of an import.
#[derive(Default)]
pub struct ExportRecords(BTreeMap<PathBuf, ExportRecord>);

impl ExportRecords {
    /// Fails if one of the files is an anonymized export, or lies in one.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut records = BTreeMap::new();
        for given in files {
            let Some(record) = ExportRecord::read(given)? else { continue };
            if record.anonymized {
                let message =
                    "this export is anonymized, so its logs have filler in the place of the conversation";
                return Err(Error::new(ErrorKind::Invalid, given, ErrorCode::Archive, message).with_hint(
                    "make the same repair in your own log, or send an export that is not anonymized",
                ));
            }
            records.insert(given.clone(), record);
        }
        Ok(Self(records))
    }

    /// Returns the version that `log` had when it was exported into `given`, or `None` if its session was not.
    pub fn version_of<'a>(&'a self, given: &Path, log: &'a Path) -> Result<Option<&'a RecordedVersion>> {
        let folder = log.parent().and_then(Path::file_name).and_then(|name| name.to_str());
        let (Some(record), Some(folder)) = (self.0.get(given), folder) else { return Ok(None) };
        let own_name = layout::shown_name(log.file_name().unwrap_or_default());
        let exported: Vec<_> = record.logs_of(folder).collect();
        match exported.iter().rfind(|(name, _)| layout::shown_name(name.as_ref()) == own_name) {
            None if !exported.is_empty() => Err(Error::stale(log, "was upgraded").with_hint(WHEN_STALE)),
            found => Ok(found.map(|(_, version)| *version)),
        }
    }
}

/// The replacement of one log.
pub struct Replacement<'a> {
    pub store: &'a Store,
    pub old: &'a Version,
    /// Without a recorded version the text is judged only against the log as it is, like a `cp` onto the mount.
    pub recorded: Option<&'a RecordedVersion>,
}

impl Replacement<'_> {
    /// With `mends_frames`, the log also gets the sound frames that the incoming one has.
    pub fn save(&self, save: Save, mends_frames: bool) -> Result<Option<Saved>> {
        let save = Save {
            action: Action::Save,
            allow_drop: self.store.config.allow_drop,
            bases: vec![self.old.text.index().clone()],
            policy: if mends_frames { Policy::Repair } else { Policy::Edit },
            cut_torn_tail: mends_frames,
            ..save
        };
        let save = match self.recorded {
            Some(recorded) => recorded.rebase(self.old, save),
            None => Ok(save),
        };
        save.and_then(|save| self.store.save(save)).map_err(with_way_out)
    }

    /// Refuses `upgraded`, the text in a later format, if the session would lose turns when the agent reads that.
    pub fn check_upgrade(&self, upgraded: &Version) -> Result<()> {
        let added = self.recorded.map(|recorded| recorded.added_since(self.old)).transpose();
        if added.map_err(with_way_out)?.is_some_and(|added| !added.is_empty()) {
            return Err(Error::stale(&self.old.path, "grew").with_hint(WHEN_STALE));
        }
        let (old, new) = (Messages::of(self.old)?, Messages::of(upgraded)?);
        let shared = old.last_shared(&new).map_or(0, |(place, _)| place.line);
        match old.first_missing_from(&new, shared).filter(|_| !self.store.config.allow_drop) {
            Some((place, _)) => {
                let message = "the incoming log is in a later format, and lacks the turns from here on";
                Err(Error::invalid(&self.old.path, place.line, Rule::EventsDropped, message)
                    .with_hint(WHEN_TURNS_GO))
            }
            None => Ok(()),
        }
    }
}

/// Replaces a way out that is meant for someone who is editing the log.
fn with_way_out(error: Error) -> Error {
    match error.code {
        ErrorCode::Stale => error.with_hint(WHEN_STALE),
        ErrorCode::Rule(Rule::EventsDropped) => error.with_hint(WHEN_TURNS_GO),
        ErrorCode::Rule(_) => {
            error.with_hint("have that mended in the incoming log, or import it without --replace")
        }
        _ => error,
    }
}
