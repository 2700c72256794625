//! Works out all that one file needs, without changing anything.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::notes::{Effect, Notes};
use super::place::{Placement, Placer};
use super::rows::{Draft, Ledger};
use super::{Choice, Patient, Repairer, twins};
use crate::frames::{self, Cause, Chunk, Encoding, Source};
use crate::printable;
use crate::rules::{Dialect, Rule};
use crate::store::check::Role;
use crate::store::layout::{self, DshName};
use crate::store::{Context, Result, Version};

pub enum Plan {
    /// Move this file or folder out of the store.
    Quarantine(PathBuf),
    /// Store `text` at `path`, once the folder `rival` is in the quarantine. No text moves the bytes as they are.
    Store {
        log: Box<Version>,
        text: Option<File>,
        path: PathBuf,
        rival: Option<PathBuf>,
    },
    Leave {
        reason: String,
        choices: Vec<Choice>,
    },
}

impl Repairer<'_> {
    pub(super) fn plan(&self, patient: &Patient, notes: &mut Notes) -> Result<Plan> {
        match DshName::of(&patient.path) {
            Some(name) if patient.role == Role::Stray && patient.has(Rule::Compression) => {
                self.plan_for_copy(patient, name, notes)
            }
            _ => self.plan_for_log(patient, notes),
        }
    }

    /// A copy in the other compression gives way to the log, unless it holds all of that and more.
    fn plan_for_copy(&self, patient: &Patient, name: DshName, notes: &mut Notes) -> Result<Plan> {
        let encoding = if name.encoding == Encoding::Zstd { Encoding::Plain } else { Encoding::Zstd };
        let twin = patient.path.with_file_name(DshName { encoding, ..name }.file_name());
        let [own, twins] = twins::own_rows([&self.store.open(&patient.path)?, &self.store.open(&twin)?])?;
        let rows = printable::count(own as u64, "row");
        if own > 0 && twins == 0 {
            notes.add(
                Effect::Mended,
                format_args!("it has {rows} more than the log beside it, and takes its place"),
            );
            let mut plan = self.plan_for_log(patient, notes)?;
            if let Plan::Store { rival, .. } = &mut plan {
                rival.get_or_insert(twin);
            }
            return Ok(plan);
        }
        notes.add(Effect::Mended, "it is a copy beside the log, in the other compression");
        if own > 0 {
            notes.add(
                Effect::Mended,
                format_args!("it has {rows} that the log lacks, now only in the quarantine"),
            );
        }
        Ok(Plan::Quarantine(patient.path.clone()))
    }

    fn plan_for_log(&self, patient: &Patient, notes: &mut Notes) -> Result<Plan> {
        let path = &patient.path;
        let mut stray = |why: &str| {
            notes.add(Effect::Mended, why);
            Ok(Plan::Quarantine(path.clone()))
        };
        let log = self.store.open(path)?;
        let is_dsh = log.subject()?.dialect == Dialect::Dsh;
        let root = layout::store_root(path)
            .or_else(|| path.ancestors().nth(2).filter(|_| layout::is_flat_file(path)));
        if !is_dsh && layout::is_flat_file(path) {
            return stray("it is not a session's log, and stops the root from listing");
        } else if log.stamp.len == 0 && root.is_some() {
            return stray("it is empty");
        } else if !is_dsh || self.store.config.rules.json_only {
            return self.accept_salvage(log, patient, notes);
        }
        let name = DshName::of(path);
        if let Some(name) =
            name.filter(|name| name.encoding == Encoding::Plain && frames::starts_with_frame(log.file()))
        {
            let path = path.with_file_name(DshName { encoding: Encoding::Zstd, ..name }.file_name());
            return Ok(Plan::Store { log: Box::new(log), text: None, path, rival: None });
        }
        let encoding = root.and_then(|root| self.encoding_of(root)).unwrap_or(log.text.index().encoding);
        if let (Role::Superseded(_), Some(name)) = (&patient.role, name) {
            let (text, path) = (
                self.salvaged_text(&log, notes)?,
                path.with_file_name(DshName { encoding, ..name }.file_name()),
            );
            return Ok(Plan::Store { log: Box::new(log), text: Some(text), path, rival: None });
        }

        for rule in [Rule::HeaderFrame, Rule::SkippableFrame, Rule::TornRow]
            .into_iter()
            .filter(|&rule| patient.has(rule))
        {
            notes.add(Effect::Mended, container_note(rule));
        }
        let spool_dir = self.store.state.spool_dir();
        let mut ledger = Ledger::new(notes, &spool_dir).doing("make a temporary file", &spool_dir)?;
        let conflicts: Vec<_> = patient
            .errors
            .iter()
            .filter(|error| error.rule == Rule::Catalog && error.about.is_some())
            .cloned()
            .collect();
        let draft = Draft::read(&log, &conflicts, spool_dir, &mut ledger)?;
        if !draft.has_header && draft.readable == 0 {
            return Ok(give_up(&log, format!("it holds no row that can be read{}", conversion(&log)?)));
        }
        self.mend(log, root, encoding, draft, ledger).doing("mend it", path)
    }

    fn mend(
        &self,
        log: Version,
        root: Option<&Path>,
        encoding: Encoding,
        mut draft: Draft,
        mut ledger: Ledger,
    ) -> io::Result<Plan> {
        let placer = Placer { store: self.store, log: &log, root, given_cwd: self.cwd };
        let mut format = 0;
        let placement = match placer.foreign_cwd(&draft)? {
            Some(undecided) => undecided,
            None => {
                format = placer.complete_header(&mut draft, &mut ledger)?;
                placer.settle(&mut draft, DshName { generation: format, encoding }, &mut ledger)?
            }
        };
        let (path, rival) = match placement {
            Placement::At { path, rival } => (path, rival),
            Placement::Undecided { reason, choices } => return Ok(Plan::Leave { reason, choices }),
            Placement::Copy { path, of } => {
                *ledger.notes = Notes::default();
                ledger.mended(format_args!("its session is at {}", printable::path(&of)));
                return Ok(Plan::Quarantine(path));
            }
        };
        Ok(match draft.mend(format, &self.store.config.rules, &mut ledger)? {
            Ok(events) => {
                Plan::Store { text: Some(draft.finish(events, ledger)?), log: Box::new(log), path, rival }
            }
            Err(problem) => {
                give_up(&log, format!("no mend was found for {}: {}", problem.rule.name(), problem.message))
            }
        })
    }

    /// All that can be done for a log whose rows mean nothing to us.
    fn accept_salvage(&self, log: Version, patient: &Patient, notes: &mut Notes) -> Result<Plan> {
        if let Some(error) = patient.errors.iter().find(|error| error.rule != Rule::Damaged) {
            let edit = Choice::new(
                "to mend it by hand",
                format!("sessionfs edit {}", printable::path_word(&log.path)),
            );
            return Ok(Plan::Leave {
                reason: format!("line {}: {}", error.line, error.message),
                choices: vec![edit],
            });
        }
        Ok(Plan::Store {
            text: Some(self.salvaged_text(&log, notes)?),
            path: log.path.clone(),
            log: Box::new(log),
            rival: None,
        })
    }

    /// The text without its damage markers.
    fn salvaged_text(&self, log: &Version, notes: &mut Notes) -> Result<File> {
        use std::io::Write;
        let (mut out, mut rows) = (io::BufWriter::new(self.store.state.spool()?), log.text.rows());
        let mut copy = || -> frames::Result<()> {
            while let Some(row) = rows.next_row()? {
                match row.damage {
                    Some(damage) => notes.damage(damage),
                    None => out.write_all(row.bytes).and_then(|()| out.write_all(b"\n"))?,
                }
            }
            Ok(out.flush()?)
        };
        copy().doing("copy its text", &log.path)?;
        Ok(out.into_parts().0)
    }
}

fn give_up(log: &Version, reason: String) -> Plan {
    Plan::Leave { reason, choices: vec![Choice::quarantine("to take it out of the root", &log.path)] }
}

/// The end of a sentence about a log that is whole in some other form.
fn conversion(log: &Version) -> Result<String> {
    let is_gzip =
        log.text.index().damaged().filter_map(Chunk::damage).any(|damage| damage.cause == Cause::Gzip);
    let start = log.text.reader().to_vec(0..log.text.len().min(2)).doing("read it", &log.path)?;
    let (form, filter) = match start[..] {
        _ if is_gzip => ("gzip", "gzip -dc"),
        [0x28, 0xB5] => ("compressed twice", "zstd -dc | zstd -dc"),
        [0xFF, 0xFE] | [0xFE, 0xFF] => ("UTF-16", "zstd -dcf | iconv -f UTF-16 -t UTF-8"),
        [b'[', _] => ("one JSON array", "zstd -dcf | jq -c '.[]'"),
        _ => return Ok(String::new()),
    };
    Ok(format!(
        ", because it is {form}; pass it through `{filter}`, put the result in its place, and repair again"
    ))
}

fn container_note(rule: Rule) -> &'static str {
    match rule {
        Rule::HeaderFrame => "gave the header a frame of its own",
        Rule::SkippableFrame => "removed skippable frames",
        _ => "ended the last row",
    }
}
