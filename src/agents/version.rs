//! Defines [`Version`], which is a log as it was when it was opened. It stays readable after the file is replaced.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{ALL, Agent, FALLBACK, Rule, layout};
use crate::error::{Context, Error, Result};
use crate::frames::{self, Source, Text};
use crate::rows::lines::{self, Line, LineObserver, Visit};
use crate::sys::Stamp;
use crate::sys::fs::{File, Metadata};

/// From this size of text on, the JSON is scanned on a thread of its own.
const SCANNED_AHEAD_FROM: u64 = 4 << 20;

#[derive(Clone)]
pub struct Version {
    pub path: PathBuf,
    /// This is the stamp that the file had when `text` was indexed.
    pub stamp: Stamp,
    pub metadata: Metadata,
    pub text: Arc<Text>,
    /// This is true if the last change that was seen was an append.
    pub grew: bool,
}

impl Version {
    pub fn file(&self) -> &File {
        self.text.file()
    }

    /// Returns the agent that this log belongs to, judging by its name or else by its first row.
    pub fn agent(&self) -> Result<&'static dyn Agent> {
        if let Some(agent) = layout::agent_named(&self.path) {
            return Ok(agent);
        }
        let first = self.first_row()?;
        Ok(ALL.iter().copied().find(|agent| agent.is_header(&first)).map_or(FALLBACK, |agent| agent))
    }

    /// Returns the first row, or only its start if it is too long for a header.
    pub fn first_row(&self) -> Result<Vec<u8>> {
        let mut start = self
            .text
            .reader()
            .to_vec(0..self.text.len().min(layout::LONGEST_HEADER))
            .doing("read it", &self.path)?;
        start.truncate(memchr::memchr(b'\n', &start).unwrap_or(start.len()));
        Ok(start)
    }

    /// Returns the marker lines that say where the log is damaged.
    pub fn markers(&self) -> Result<Vec<frames::Marker>> {
        self.text.markers().doing("read it", &self.path)
    }

    /// Returns an error for each damage marker.
    pub fn damage(&self) -> Result<Vec<Error>> {
        let error = |frames::Marker { line, damage, stored_at }| {
            let place =
                stored_at.map_or("in the log that was backed up".into(), |at| format!("stored byte {at}"));
            Error::invalid(&self.path, line, Rule::Damaged, format!("{} ({place})", damage.cause))
                .with_hint(Rule::Damaged.fix())
        };
        Ok(self.markers()?.into_iter().map(error).collect())
    }

    /// Visits each line, and stops if `visit` fails.
    pub fn each_line<E: From<Error>>(
        &self,
        visit: impl FnMut(&Line) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        self.each_line_observed(&mut |_| {}, visit)
    }

    /// Works like [`Self::each_line`], and also shows each line to `observe`. In a long log the two run side by side.
    pub fn each_line_observed<E: From<Error>>(
        &self,
        observe: LineObserver,
        visit: impl FnMut(&Line) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut rows = self.text.rows();
        let is_long = self.text.len() >= SCANNED_AHEAD_FROM && self.text.threads() > 1;
        let pass = |visit: &mut Visit| match is_long {
            true => lines::each_scanned_ahead(&mut rows, observe, visit),
            false => lines::each_observed(&mut rows, observe, visit),
        };
        until_failure(&self.path, pass, visit)
    }
}

pub(super) fn until_failure<E: From<Error>>(
    path: &Path,
    pass: impl FnOnce(&mut Visit) -> frames::Result<()>,
    mut visit: impl FnMut(&Line) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let mut failure = None;
    let mut visit = |line: &Line| match visit(line) {
        Ok(()) => ControlFlow::Continue(()),
        Err(error) => {
            failure = Some(error);
            ControlFlow::Break(())
        }
    };
    pass(&mut visit).doing("read it", path)?;
    failure.map_or(Ok(()), Err)
}
