//! Works out all that one file needs, without changing anything.

mod branch;
mod changes;
mod copies;
mod cwd;
mod faults;
mod header;
mod lines;
mod members;
mod next_turn;
mod order;
mod place;
mod stand_ins;
mod structure;
mod working_copy;

use std::io;
use std::path::{Path, PathBuf};

use self::changes::Changes;
use self::faults::Criteria;
use self::place::{Placement, Placer};
use self::working_copy::{Ending, WorkingCopy};
use super::layout;
use super::layout::DshName;
use crate::agents::notes::{Effect, Notes};
use crate::agents::repair::{Choice, Job, Plan, no_mend};
use crate::agents::survey::Role;
use crate::agents::{Problem, Release, Rule, Version};
use crate::error::{Context, Result};
use crate::frames::{self, Cause, Chunk, Encoding, Source};
use crate::printable;

pub struct Planner<'a>(pub &'a Job<'a>);

impl Planner<'_> {
    pub fn plan(&self, notes: &mut Notes) -> Result<Plan> {
        let mut plan = match (DshName::of(self.0.path), self.0.role) {
            (_, Role::Superseded(log)) if self.0.has(Rule::UnreadTurns) => self.plan_for_branch(log, notes),
            (Some(name), Role::Stray) if self.0.has(Rule::Compression) => self.plan_for_copy(name, notes),
            _ => self.plan_for_log(notes),
        }?;
        if let Plan::Store { log, path, choices, .. } = &mut plan {
            choices.extend(way_back(log, path));
        }
        Ok(plan)
    }

    fn criteria<'c>(&'c self, path: &'c Path) -> Criteria<'c> {
        let goal = self.0.goal;
        Criteria { options: self.0.host.options(), goal, path: Some(path), includes_writer: false }
    }

    /// The root that a restore should have put the session in.
    fn proper_root(&self) -> Option<&Path> {
        self.0.errors.iter().find(|error| error.rule == Rule::Misplaced)?.about.as_deref().map(Path::new)
    }

    /// The same project, session and name in that root.
    fn in_proper_root(&self) -> Option<PathBuf> {
        Some(self.proper_root()?.join(self.0.path.strip_prefix(layout::store_root(self.0.path)?).ok()?))
    }

    /// What a newer release wrote is not damaged, and a mend would strip it of its meaning.
    fn leave_newer(&self, problem: &Problem, log: &Path) -> Plan {
        let target = self.0.host.options().target;
        let warnings = if self.0.goal.warnings { "--warnings " } else { "" };
        let release = if target.is_newer_than_known() { Release::default() } else { target };
        let choice = Choice::new(
            format!("to make {release} open it all the same, without what is new"),
            format!(
                "sessionfs repair {warnings}--harness {release} {}{}",
                self.0.platform_flag(),
                printable::path_word(log)
            ),
        );
        Plan::Leave { reason: format!("line {}: {}", problem.line, problem.message), choices: vec![choice] }
    }

    fn encoding_of(&self, root: &Path) -> Option<Encoding> {
        *self.0.encodings.borrow_mut().entry(root.to_owned()).or_insert_with(|| layout::root_encoding(root))
    }

    /// A copy in the other compression gives way to the log, unless it holds all of that and more.
    fn plan_for_copy(&self, name: DshName, notes: &mut Notes) -> Result<Plan> {
        let encoding = if name.encoding == Encoding::Zstd { Encoding::Plain } else { Encoding::Zstd };
        let twin = self.0.path.with_file_name(DshName { encoding, ..name }.file_name());
        let [own, twins] = copies::own_rows([&self.0.host.open(self.0.path)?, &self.0.host.open(&twin)?])?;
        let rows = printable::count(own as u64, "row");
        if own > 0 && twins == 0 {
            notes.add(
                Effect::Mended,
                format_args!("it has {rows} more than the log beside it, and takes its place"),
            );
            let mut plan = self.plan_for_log(notes)?;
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
        Ok(Plan::Quarantine(self.0.path.to_owned()))
    }

    fn plan_for_log(&self, notes: &mut Notes) -> Result<Plan> {
        let path = self.0.path;
        let mut stray = |why: &str| {
            notes.add(Effect::Mended, why);
            Ok(Plan::Quarantine(path.to_owned()))
        };
        let log = self.0.host.open(path)?;
        let is_dsh = DshName::of(path).is_some() || super::is_header(&log.first_row()?);
        let root = (self.proper_root().or_else(|| layout::store_root(path)))
            .or_else(|| path.ancestors().nth(2).filter(|_| layout::is_flat_file(path)));
        if !is_dsh && layout::is_flat_file(path) {
            return stray("it is not a session's log, and stops the root from listing");
        } else if log.stamp.len == 0 && root.is_some() {
            return stray("it is empty");
        } else if !is_dsh || self.0.host.options().json_only {
            return self.0.accept_salvage(log, notes);
        }
        let name = DshName::of(path);
        if let Some(name) =
            name.filter(|name| name.encoding == Encoding::Plain && frames::starts_with_frame(log.file()))
        {
            let path = path.with_file_name(DshName { encoding: Encoding::Zstd, ..name }.file_name());
            return Ok(Plan::store(log, None, path));
        }
        let encoding = root.and_then(|root| self.encoding_of(root)).unwrap_or(log.text.index().encoding);
        if let (Role::Superseded(_), Some(name)) = (self.0.role, name) {
            let (text, path) = (
                self.0.salvaged_text(&log, notes)?,
                path.with_file_name(DshName { encoding, ..name }.file_name()),
            );
            return Ok(Plan::store(log, Some(text), path));
        }

        let newer =
            self.0.errors.iter().find(|error| error.is_from_newer_release && !self.0.goal.overrides_newer);
        let needs_only_moving = self.0.errors.len() + self.0.warnings.len() == 1 || newer.is_some();
        if let Some(path) =
            self.in_proper_root().filter(|_| needs_only_moving && encoding == log.text.index().encoding)
        {
            return Ok(Plan::store(log, None, path));
        } else if let Some(problem) = newer {
            return Ok(self.leave_newer(problem, path));
        }

        for rule in [Rule::HeaderFrame, Rule::SkippableFrame, Rule::TornRow]
            .into_iter()
            .filter(|&rule| self.0.has(rule))
        {
            notes.add(Effect::Mended, container_note(rule));
        }
        let spool_dir = self.0.host.spool_dir();
        let mut changes = Changes::new(notes, &spool_dir).doing("make a temporary file", &spool_dir)?;
        let conflicts: Vec<_> = self
            .0
            .errors
            .iter()
            .filter(|error| error.rule == Rule::Catalog && error.about.is_some())
            .cloned()
            .collect();
        let copy = WorkingCopy::read(&log, &conflicts, spool_dir, &mut changes)?;
        if !copy.has_header && copy.readable == 0 {
            return Ok(give_up(&log, format!("it holds no row that can be read{}", conversion(&log)?)));
        }
        self.mend(log, root, encoding, copy, changes).doing("mend it", path)
    }

    fn mend(
        &self,
        log: Version,
        root: Option<&Path>,
        encoding: Encoding,
        mut copy: WorkingCopy,
        mut changes: Changes,
    ) -> io::Result<Plan> {
        let placer = Placer { job: self.0, log: &log, root };
        if let Some(problem) =
            copy.newer_header(self.0.host.options())?.filter(|_| !self.0.goal.overrides_newer)
        {
            return Ok(self.leave_newer(&problem, &log.path));
        }
        let mut format = 0;
        let placement = match placer.foreign_cwd(&copy)? {
            Some(undecided) => undecided,
            None => {
                format = placer.complete_header(&mut copy, &mut changes)?;
                placer.settle(&mut copy, DshName { generation: format, encoding }, &mut changes)?
            }
        };
        let (path, rival) = match placement {
            Placement::At { path, rival } => (path, rival),
            Placement::Undecided { reason, choices } => return Ok(Plan::Leave { reason, choices }),
            Placement::Copy { path, of } => {
                *changes.notes = Notes::default();
                changes.mended(format_args!("its session is at {}", printable::path(&of)));
                return Ok(Plan::Quarantine(path));
            }
        };
        Ok(match copy.mend(format, self.criteria(&path), &mut changes)? {
            Ending::Opens { events, left } => Plan::Store {
                text: Some(copy.finish(events, None, changes)?),
                log: Box::new(log),
                path,
                rival,
                left: Some(left),
                choices: Vec::new(),
            },
            Ending::Refused(problem) => give_up(&log, no_mend(&problem)),
            Ending::Newer(problem) => self.leave_newer(&problem, &log.path),
        })
    }
}

/// An upgrade writes all earlier turns as one frame, and the log that it read stays beside it.
fn way_back(log: &Version, now_at: &Path) -> Option<Choice> {
    log.text.index().damaged().next().filter(|chunk| chunk.first_frame() <= 1)?;
    let own = DshName::of(&log.path)?.generation;
    layout::generations(log.path.parent()?).first().filter(|(name, _)| name.generation < own)?;
    let purpose =
        "the older generation beside it holds the turns from before the upgrade; to go back to that one";
    Some(Choice::quarantine(purpose, now_at))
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
