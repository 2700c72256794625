//! Ties a text that leaves sessionfs for a while to the version of the log that it was made from.
//!
//! Such a text may come back days later, or from another machine, and the agent may have gone on meanwhile. Stored as
//! it is, it would take back all that has happened since. So the version is recorded when the text leaves, and is
//! compared with the log when the text comes back:
//!
//! - If the log is unchanged, the text replaces all of it.
//! - If the log has only grown, the text replaces the recorded rows, and the new rows stay after it.
//! - After any other change, or an upgrade to a newer file, the text is stale.
//!
//! The record describes the decoded text. It therefore holds on any machine and under any path or compression.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::align::{AlignStep, align};
use super::{Part, Save};
use crate::agents::{Rule, Version, layout};
use crate::error::{Context, Error, Result};
use crate::frames::{self, Slice, Source};
use crate::printable;

/// The length and hash of a text. Its JSON is a stored format: add fields, never change one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextDigest {
    pub bytes: u64,
    xxh3: String,
}

impl TextDigest {
    pub fn of(text: &mut dyn Source) -> frames::Result<Self> {
        let bytes = text.len();
        Ok(Self { bytes, xxh3: format!("{:032x}", text.hash(0..bytes)?) })
    }
}

/// What a log was when a text was made from it. Its JSON is a stored format: add fields, never change one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordedVersion {
    pub text: TextDigest,
    /// The agent had no later file that it read instead of this one.
    pub was_newest: bool,
}

impl RecordedVersion {
    pub fn of(log: &Version) -> Result<Self> {
        let text = TextDigest::of(&mut log.text.reader()).doing("read it", &log.path)?;
        Ok(Self { text, was_newest: layout::read_instead(&log.path).is_none() })
    }

    /// Returns the range of the text that `log` has gained since, which is empty if the log is unchanged. Fails as
    /// stale after any other change.
    pub fn added_since(&self, log: &Version) -> Result<Range<u64>> {
        self.refuse_upgrade(log)?;
        let added = self.text.bytes..log.text.len();
        let start = || TextDigest::of(&mut Slice { text: &mut log.text.reader(), range: 0..added.start });
        if added.start <= added.end && start().doing("read it", &log.path)? == self.text {
            return Ok(added);
        }
        Err(stale(log, "was changed"))
    }

    /// Makes `save`, whose text was made from the recorded version, a save of `log` as it is now. Its `allow_drop`
    /// must be set already.
    pub fn rebase<'a>(&self, log: &Version, save: Save<'a>) -> Result<Save<'a>> {
        self.refuse_upgrade(log)?;
        let bases = vec![log.text.index().clone()];
        // A text that the log already is undoes nothing, whatever it was made from.
        if log.text.index().describes(save.text).doing("read the new text", &log.path)? {
            return Ok(Save { part: Part::Whole, bases, ..save });
        }
        let added = self.added_since(log)?;
        if added.is_empty() {
            return Ok(Save { part: Part::Whole, bases, ..save });
        }
        if !save.allow_drop {
            refuse_cut_end(log, 0..added.start, save.text)?;
        }
        Ok(Save { part: Part::Rows(0..added.start), bases, ..save })
    }

    fn refuse_upgrade(&self, log: &Version) -> Result<()> {
        match layout::read_instead(&log.path).filter(|_| self.was_newest) {
            Some(later) => Err(stale(log, &format!("was upgraded to {}", printable::path(&later)))),
            None => Ok(()),
        }
    }
}

fn stale(log: &Version, what_happened: &str) -> Error {
    Error::stale(&log.path, what_happened).with_hint("make the edit again in the log as it is now")
}

/// Refuses a text that lacks the last of the `recorded` rows. The judge refuses a text that was cut short only at
/// the end of a log, and here the new rows would hide the cut from it.
fn refuse_cut_end(log: &Version, recorded: Range<u64>, text: &mut dyn Source) -> Result<()> {
    let (mut old_rows, mut new_rows, mut lacks_last_row) = (0, 0, false);
    let mut count = |step: AlignStep, _: &mut dyn Source| {
        let (old, new) = match step {
            AlignStep::Kept(rows) => (rows, rows),
            AlignStep::Changed { .. } => (1, 1),
            AlignStep::Inserted { .. } => (0, 1),
            AlignStep::Deleted { old, .. } if !old.is_blank() => (1, 0),
            _ => return Ok(()),
        };
        (old_rows, new_rows, lacks_last_row) = (old_rows + old, new_rows + new, new == 0);
        Ok(())
    };
    let mut old = Slice { text: &mut log.text.reader(), range: recorded.clone() };
    align(&mut old, recorded, text, &mut count).doing("read it", &log.path)?;
    if !lacks_last_row || new_rows >= old_rows {
        return Ok(());
    }
    let message = format!(
        "the text ends earlier than the version that it was made from: it has {} instead of {old_rows}",
        printable::count(new_rows, "row")
    );
    Err(Error::invalid(&log.path, new_rows.max(1), Rule::EventsDropped, message)
        .with_hint("put the missing rows back; or, if you mean it, add --allow-drop"))
}
