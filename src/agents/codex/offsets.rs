//! Forks, reverts and the cursor of the history that Codex shows are byte offsets into a paginated rollout.
//! The cursor is in a database, and may be at the end of any row. So no row moves.

use std::path::Path;

use super::CodexHomes;
use super::layout::{self, Name};
use super::lineage::{self, ThreadOrigin};
use crate::agents::{FixedOffsets, Intent};
use crate::error::{Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::printable;
use crate::rows::json::Scanner;
use crate::rows::splice::fill;

pub const FIXED: FixedOffsets = FixedOffsets {
    reason: "Codex finds forks, reverts and the history that it shows by byte offsets into this file",
    number: ordinal,
    filler,
};

/// Reads the ordinal from the start of a row, where Codex writes it, so the rest of the row need not parse.
fn ordinal(start: &[u8]) -> Option<u64> {
    let key = b"\"ordinal\":";
    let rest = start[memchr::memmem::find(start, key)? + key.len()..].trim_ascii_start();
    str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}

/// Makes an empty event with the ordinal of a deleted last row. Codex numbers on from the last row, and would not
/// show new rows whose ordinals it has seen before.
fn filler(last: &[u8]) -> Option<Vec<u8>> {
    let mut scanner = Scanner::default();
    let time = scanner.scan(last).ok().and_then(|row| Some(row.root().get("timestamp").escaped()?.to_vec()));
    Some(fill(
        r#"{"timestamp":"$","ordinal":$,"type":"event_msg","payload":{"type":"token_count"}}"#,
        &[time.as_deref().unwrap_or(b"1970-01-01T00:00:00Z"), ordinal(last)?.to_string().as_bytes()],
    ))
}

pub fn veto(homes: &CodexHomes, log: &Path, intent: Intent<'_>) -> Result<()> {
    let refuse = |message: String| Err(Error::new(ErrorKind::Invalid, log, ErrorCode::Offsets, message));
    if let Some(plain) = layout::plain_twin(log) {
        if matches!(intent, Intent::TakeAway { .. }) {
            return Ok(());
        }
        let message = format!(
            "Codex has resumed this thread, and now reads {} instead; make the change there",
            printable::path(&plain)
        );
        return Err(Error::new(ErrorKind::Stale, log, ErrorCode::Stale, message));
    }
    let is_paginated =
        || Name::of(log).is_some() && ThreadOrigin::of_file(log).is_some_and(|lineage| lineage.is_paginated);
    match intent {
        Intent::Write => Ok(()),
        _ if !is_paginated() => Ok(()),
        Intent::Shorten { has_grown: true, .. } => {
            refuse("Codex has added to this thread since, and would show no new turn in a shorter file; edit it again instead".into())
        }
        Intent::Shorten { to, .. } => lineage::dependents(homes, log).find(|(_, needs)| *needs > to).map_or(Ok(()), |(fork, _)| {
            refuse(format!("{} starts from rows that this would cut off; edit it again instead", printable::path(&fork)))
        }),
        Intent::TakeAway { .. } if layout::duplicate_of(homes, log).is_some() => Ok(()),
        Intent::TakeAway { with } => lineage::dependents(homes, log).find(|(fork, _)| !fork.starts_with(with)).map_or(Ok(()), |(fork, _)| {
            let fork = printable::path_word(&fork);
            refuse(format!("a fork or revert starts in this rollout, and would not resume without it; first run `sessionfs quarantine {fork}`"))
        }),
    }
}
