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
use crate::store::save::{Part, Policy, RecordedVersion, Save, Saved};

const WHEN_STALE: &str =
    "export the session again and have that mended, or import this one without --replace to have both";
const WHEN_TURNS_GO: &str = "if you mean it, add --allow-drop; or import it without --replace to have both";

/// The records of the exports among the files of an import. Each is filed under the zip or the folder that it is of.
#[derive(Default)]
pub struct ExportRecords(BTreeMap<PathBuf, ExportRecord>);

impl ExportRecords {
    /// Fails if one of the files is an anonymized export, lies in one, or holds one.
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let mut records = BTreeMap::new();
        for path in files.iter().flat_map(|given| ExportRecord::folders_below(given).chain([given.clone()])) {
            let Some(record) = ExportRecord::read(&path)? else { continue };
            if record.anonymized {
                let message =
                    "this export is anonymized, so its logs have filler in the place of the conversation";
                return Err(Error::new(ErrorKind::Invalid, &path, ErrorCode::Archive, message).with_hint(
                    "make the same repair in your own log, or send an export that is not anonymized",
                ));
            }
            records.insert(path, record);
        }
        Ok(Self(records))
    }

    /// Returns the version that `log` had when it went into the export that `source` is or lies in. Returns `None` if
    /// its session is in no such export. Of several versions, it returns the longest that `log` still starts with.
    pub fn version_of<'a>(&'a self, source: &Path, log: &'a Version) -> Result<Option<&'a RecordedVersion>> {
        let folder = log.path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
        let record = source.ancestors().find_map(|place| self.0.get(place));
        let (Some(record), Some(folder)) = (record, folder) else { return Ok(None) };
        let own_name = layout::shown_name(log.path.file_name().unwrap_or_default());
        let own = record.logs_of(folder).filter(|(name, _)| layout::shown_name(name.as_ref()) == own_name);
        let versions: Vec<_> = own.map(|(_, version)| version).collect();
        match versions[..] {
            [] if record.logs_of(folder).next().is_some() => {
                Err(Error::stale(&log.path, "was upgraded").with_hint(WHEN_STALE))
            }
            [only] => Ok(Some(only)),
            _ => Ok(versions
                .into_iter()
                .max_by_key(|version| (version.added_since(log).is_ok(), version.text.bytes))),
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
            Some(recorded) => recorded.rebase(self.old, save).map_err(with_way_out)?,
            None => save,
        };
        let has_grown = save.part != Part::Whole;
        self.store.save(save).map_err(|error| match error.code {
            ErrorCode::Rule(rule) if has_grown && rule != Rule::EventsDropped => {
                let cause = "the log has grown since the export, and the incoming rows with the new ones have an error";
                Error { message: format!("{cause}: {}", error.message), ..error }.with_hint(WHEN_STALE)
            }
            _ => with_way_out(error),
        })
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
