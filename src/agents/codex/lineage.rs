//! Follows the links from a thread to the threads that it came from.
//!
//! A fork or a revert copies nothing: its header names another rollout, and a byte offset in that rollout's text. It
//! resumes only while that file exists and has the end of a row there, so `check` follows each link to its start.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::CodexHomes;
use super::layout::{self, Name};
use crate::agents::layout::first_row_of;
use crate::agents::timeline::text::milliseconds;
use crate::agents::{ChildSession, Problem, Rule};
use crate::frames::Decoder;
use crate::printable;
use crate::rows::json::{Scanner, Value};
use crate::sys;

/// The place in another rollout where this one's history starts, from the header's `history_base`.
#[derive(Clone)]
pub struct Link {
    pub rollout: String,
    pub offset: u64,
}

/// What a header says of a rollout's place among the others.
#[derive(Default)]
pub struct ThreadOrigin {
    /// Codex keeps byte offsets into a paginated rollout. It shows any other straight from the file.
    pub is_paginated: bool,
    pub base: Option<Link>,
    /// The thread that it was forked from, or is a subagent of.
    pub parent: Option<String>,
    pub is_subagent: bool,
    pub created: Option<i64>,
    /// A subagent may start with a copy of its parent's rows. This is the ordinal of the first row that is its own.
    first_own_ordinal: u64,
}

impl ThreadOrigin {
    pub fn of(header: Value<'_>) -> Self {
        let [mode, base, forked_from, source, time] = header
            .get("payload")
            .pick(["history_mode", "history_base", "forked_from_id", "source", "timestamp"], |_| {});
        let link = base.get("thread_id").string().zip(base.get("end_byte_offset").count());
        let subagent = source.get("subagent");
        Self {
            is_paginated: mode.is("paginated"),
            base: link.map(|(rollout, offset)| Link { rollout, offset }),
            parent: subagent.get("thread_spawn").get("parent_thread_id").string().or(forked_from.string()),
            is_subagent: subagent.exists(),
            created: milliseconds(time),
            first_own_ordinal: header
                .get("payload")
                .get("subagent_history_start_ordinal")
                .count()
                .unwrap_or(0),
        }
    }

    /// Whether a row after the header was copied from the parent. The model is sent it, but Codex does not show it.
    pub fn is_inherited(&self, row: Value<'_>) -> bool {
        self.first_own_ordinal > 0 && row.get("ordinal").count().is_some_and(|it| it < self.first_own_ordinal)
    }

    pub fn of_row(header: &[u8]) -> Option<Self> {
        let mut scanner = Scanner::default();
        let document = scanner.scan(header).ok()?;
        document.root().get("type").is("session_meta").then(|| Self::of(document.root()))
    }

    pub fn of_file(log: &Path) -> Option<Self> {
        Self::of_row(&first_row_of(&open(log).ok()?)?)
    }
}

/// Opens a rollout through any symbolic link, as Codex does.
fn open(log: &Path) -> io::Result<sys::fs::File> {
    sys::open_regular(&sys::canonicalize(log)?)
}

/// Follows the links from `log` on, and adds the rollouts that it reads to `consulted`.
pub fn check(
    homes: &CodexHomes,
    log: &Path,
    mut link: Link,
    consulted: &mut Vec<PathBuf>,
) -> Option<Problem> {
    let broken = |why: String, fix: &str| Some(Problem::new(Rule::ParentLink, 1, why).with_fix(fix));
    loop {
        let Some(parent) = layout::find_rollout(homes, log, &link.rollout) else {
            consulted.extend(log.parent().map(Path::to_owned));
            let why = format!(
                "its history starts in rollout {}, which is missing, so Codex cannot resume it",
                link.rollout
            );
            return broken(why, "put that rollout back, with `sessionfs undo` or from a backup");
        };
        let (shown, offset) = (printable::path(&parent), link.offset);
        if parent == log || consulted.contains(&parent) {
            return broken(format!("its history leads back to {shown} in a circle"), "correct history_base");
        }
        consulted.push(parent.clone());
        let lineage = ThreadOrigin::of_file(&parent).unwrap_or_default();
        let fault = match ends_a_row(&parent, offset) {
            Err(error) => format!("cannot be read: {error}"),
            Ok(_) if !lineage.is_paginated => {
                "has no header of a paginated thread, so Codex cannot resume it".to_owned()
            }
            Ok(None) => format!("ends before byte {offset}, so Codex cannot resume it"),
            Ok(Some(false)) => {
                format!("has no end of a row at byte {offset}, so the model gets the wrong rows")
            }
            Ok(Some(true)) => {
                link = lineage.base?;
                continue;
            }
        };
        return broken(format!("its history starts in {shown}, which {fault}"), Rule::ParentLink.fix());
    }
}

/// Says whether a row ends at `offset`. Returns `None` if the text is shorter than that.
fn ends_a_row(log: &Path, offset: u64) -> io::Result<Option<bool>> {
    let Some(before) = offset.checked_sub(1) else { return Ok(Some(true)) };
    let mut file = open(log)?;
    let text: Box<dyn Read> = if Name::of(log).is_some_and(|name| name.is_compressed) {
        let mut text = Decoder::new(file);
        io::copy(&mut text.by_ref().take(before), &mut io::sink())?;
        Box::new(text)
    } else {
        file.seek(SeekFrom::Start(before))?;
        Box::new(file)
    };
    Ok(BufReader::new(text).fill_buf()?.first().map(|&byte| byte == b'\n'))
}

/// Returns the rollouts whose history starts in `log`, each with the length that it needs. This reads every header.
pub fn dependents(homes: &CodexHomes, log: &Path) -> impl Iterator<Item = (PathBuf, u64)> {
    let id = Name::of(log).map(|name| name.rollout);
    layout::rollouts_around(homes, log).filter_map(move |other| {
        let link = ThreadOrigin::of_file(&other)?.base.filter(|link| Some(&*link.rollout) == id)?;
        Some((other, link.offset))
    })
}

pub fn children(homes: &CodexHomes, log: &Path, id: &str) -> Vec<ChildSession> {
    let child = |other: PathBuf| {
        let lineage =
            ThreadOrigin::of_file(&other).filter(|lineage| lineage.parent.as_deref() == Some(id))?;
        let id = Name::of(&other)?.thread.to_owned();
        Some(ChildSession { created_at: lineage.created, id, is_subagent: lineage.is_subagent })
    };
    let mut children: Vec<_> = layout::rollouts_around(homes, log).filter_map(child).collect();
    children.sort();
    children.dedup_by(|a, b| a.id == b.id);
    children
}
