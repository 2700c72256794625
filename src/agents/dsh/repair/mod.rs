//! Plans the repair of one file in a DSH root.
//!
//! A log can be wrong in many ways at once, and correcting one fault often uncovers another. The user may also have
//! no other copy. So this module only works out a [`Plan`], with the new text in a temporary file, and changes
//! nothing in the root. `ops::repair` carries the plan out.
//!
//! [`Planner`] first decides what kind of file it has. A copy in the other compression is compared with the log
//! (`copies`), and a file with turns that DSH does not read becomes a new session (`branch`). An ordinary log goes
//! through these steps:
//!
//! 1. `lines` reads the log into a `working_copy`, with one JSON object on each line.
//! 2. `header`, `cwd` and `place` complete the header, and decide where in the root the log belongs.
//! 3. `working_copy` runs rounds until no fault is left. In each round, `faults` asks the rules what is wrong.
//!
//! Each round runs one pass over the rows:
//!
//! - `members` corrects a row that is wrong on its own.
//! - `order` sorts out rows whose seqs are repeated or out of order.
//! - `structure` rebuilds what relates rows to each other, such as turns, steps and tool calls.
//! - `next_turn` corrects what a provider would refuse in a log that opens.
//! - `goal` corrects the rows that keep DSH from working out the session's goal.
//!
//! Every pass reports to `changes`, which collects the notes for the user and keeps removed text in carrier rows.
//! `stand_ins` builds the user messages that replace rows which DSH cannot accept.
//!
//! `after_edit` runs the same rounds for a save with `--repair`, once it has carried the edit over to other rows.

mod after_edit;
mod branch;
mod changes;
mod copies;
mod cwd;
mod faults;
mod goal;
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

use self::changes::RepairRecord;
use self::faults::Criteria;
use self::place::{Placement, Placer};
use self::working_copy::{RepairResult, WorkingCopy};
use super::layout;
use super::layout::DshName;
use crate::agents::notes::{Effect, Notes};
use crate::agents::repair::{Job, Plan, no_mend};
use crate::agents::survey::Role;
use crate::agents::{Problem, Release, Rule, Version};
use crate::command_line::{CommandLine, Suggestion};
use crate::error::{Context, Result};
use crate::frames::{self, Chunk, DamageCause, Encoding, Source};
use crate::printable;

/// The planner of the repair of one file.
pub struct Planner<'a>(pub &'a Job<'a>);

impl Planner<'_> {
    /// Works out what the job's file needs, and describes each change in `notes`.
    pub fn plan(&self, notes: &mut Notes) -> Result<Plan> {
        let mut plan = match (DshName::of(self.0.path), self.0.role) {
            (_, Role::Superseded(log)) if self.0.has(Rule::UnreadTurns) => self.plan_for_branch(log, notes),
            (Some(name), Role::Stray) if self.0.has(Rule::Compression) => self.plan_for_copy(name, notes),
            _ => self.plan_for_log(notes),
        }?;
        if let Plan::Store { log, path, choices, .. } = &mut plan {
            choices.extend(older_generation_choice(log, path));
        }
        Ok(plan)
    }

    fn criteria<'c>(&'c self, path: &'c Path) -> Criteria<'c> {
        let goal = self.0.goal;
        Criteria { options: self.0.host.options(), goal, path: Some(path), includes_writer: false }
    }

    /// Returns the root that the session belongs in, if a restore put it somewhere else.
    fn proper_root(&self) -> Option<&Path> {
        self.0.errors.iter().find(|error| error.rule == Rule::Misplaced)?.about.as_deref().map(Path::new)
    }

    /// Returns the path that the log should have in [`Self::proper_root`], with the same project, session and name.
    fn in_proper_root(&self) -> Option<PathBuf> {
        Some(self.proper_root()?.join(self.0.path.strip_prefix(layout::store_root(self.0.path)?).ok()?))
    }

    /// Plans to leave a log alone because a newer release may have written it. Such a log is not damaged, and a
    /// repair would strip the new rows and members of their meaning.
    fn leave_newer(&self, problem: &Problem, log: &Path) -> Plan {
        log::debug!(
            "leaving the log alone: a newer release may explain {:?} at line {}",
            problem.rule,
            problem.line
        );
        let target = self.0.host.options().target;
        let repair = CommandLine::sessionfs("repair").args(self.0.goal.warnings.then_some("--warnings"));
        let release = if target.is_newer_than_known() { Release::default() } else { target };
        let choice = Suggestion::new(
            format!("to make {release} open it all the same, without what is new"),
            repair
                .arg("--harness")
                .arg(release.to_string())
                .args(self.0.host.options().platform.flags())
                .path(log),
        );
        Plan::Leave { reason: format!("line {}: {}", problem.line, problem.message), choices: vec![choice] }
    }

    /// Returns the compression that the logs of this root use. The answer is cached for the whole run.
    fn encoding_of(&self, root: &Path) -> Option<Encoding> {
        *self.0.encodings.borrow_mut().entry(root.to_owned()).or_insert_with(|| layout::root_encoding(root))
    }

    /// Plans for a copy of the log in the other compression. The copy is quarantined, unless it has every row of the
    /// log and more, in which case it takes the log's place.
    fn plan_for_copy(&self, name: DshName, notes: &mut Notes) -> Result<Plan> {
        let encoding = if name.encoding == Encoding::Zstd { Encoding::Plain } else { Encoding::Zstd };
        let twin = self.0.path.with_file_name(DshName { encoding, ..name }.file_name());
        let [own, twins] = copies::own_rows([&self.0.host.open(self.0.path)?, &self.0.host.open(&twin)?])?;
        log::debug!("the copy in the other compression has {own} rows of its own, and the log has {twins}");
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
        notes.add(Effect::Mended, "it is a copy beside the log, and only one of the two is compressed");
        if own > 0 {
            notes.add(
                Effect::Mended,
                format_args!("it has {rows} that the log lacks, now only in the quarantine"),
            );
        }
        Ok(Plan::Quarantine(self.0.path.to_owned()))
    }

    /// Plans for a log, or for a file that lies where DSH expects one.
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
            return stray("it is not a session's log, and stops DSH from listing any session");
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
        let mut changes = RepairRecord::new(notes, &spool_dir).doing("make a temporary file", &spool_dir)?;
        let conflicts: Vec<_> = self
            .0
            .errors
            .iter()
            .filter(|error| error.rule == Rule::Catalog && error.about.is_some())
            .cloned()
            .collect();
        let copy = WorkingCopy::read(&log, &conflicts, spool_dir, &mut changes)?;
        log::debug!(
            "repairing {}: {} readable rows, has a header: {}",
            printable::path(path),
            copy.readable,
            copy.has_header
        );
        if !copy.has_header && copy.readable == 0 {
            return Ok(give_up(
                &log,
                format!("it holds no row that can be read{}", conversion_advice(&log)?),
            ));
        }
        self.repair(log, root, encoding, copy, changes).doing("mend it", path)
    }

    /// Completes the header, decides where the log belongs, and repairs its rows.
    fn repair(
        &self,
        log: Version,
        root: Option<&Path>,
        encoding: Encoding,
        mut copy: WorkingCopy,
        mut changes: RepairRecord,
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
        Ok(match copy.repair(format, self.criteria(&path), &mut changes)? {
            RepairResult::Opens { events, left } => Plan::Store {
                text: Some(copy.finish(events, None, changes)?),
                log: Box::new(log),
                path,
                rival,
                left: Some(left),
                choices: Vec::new(),
            },
            RepairResult::Refused(problem) => give_up(&log, no_mend(&problem)),
            RepairResult::Newer(problem) => self.leave_newer(&problem, &log.path),
        })
    }
}

/// Offers to go back to an older generation, if the first frames of an upgraded log are damaged. An upgrade writes
/// all earlier turns as one frame, so they are lost together, but the log that it read stays beside the new one.
fn older_generation_choice(log: &Version, now_at: &Path) -> Option<Suggestion> {
    log.text.index().damaged().next().filter(|chunk| chunk.first_frame() <= 1)?;
    let own = DshName::of(&log.path)?.generation;
    layout::generations(log.path.parent()?).first().filter(|(name, _)| name.generation < own)?;
    let purpose = "the log in an older format beside it holds the turns from before the upgrade; to go back to that one";
    Some(Suggestion::new(purpose, CommandLine::on("quarantine", now_at)))
}

fn give_up(log: &Version, reason: String) -> Plan {
    Plan::Leave {
        reason,
        choices: vec![Suggestion::new(
            "to take it out of the root",
            CommandLine::on("quarantine", &log.path),
        )],
    }
}

/// Returns advice for a file that is a whole log in another form, such as gzip or UTF-16. The advice continues the
/// caller's sentence, and is empty if the form is not recognised.
fn conversion_advice(log: &Version) -> Result<String> {
    let is_gzip =
        log.text.index().damaged().filter_map(Chunk::damage).any(|damage| damage.cause == DamageCause::Gzip);
    let start = log.text.reader().to_vec(0..log.text.len().min(2)).doing("read it", &log.path)?;
    let (form, filter) = match start[..] {
        _ if is_gzip => ("gzip", "gzip -dc"),
        [0x28, 0xB5] => ("compressed twice", "zstd -dc | zstd -dc"),
        _ if crate::rows::is_utf16(&start) => ("UTF-16", "zstd -dcf | iconv -f UTF-16 -t UTF-8"),
        [b'[', _] => ("one JSON array", "zstd -dcf | jq -c '.[]'"),
        _ => return Ok(String::new()),
    };
    Ok(format!(
        ", because it is {form}; pass it through `{filter}`, put the result in its place, and repair again"
    ))
}

fn container_note(rule: Rule) -> &'static str {
    match rule {
        Rule::HeaderFrame => "compressed the first line on its own, as DSH requires",
        Rule::SkippableFrame => "removed extra blocks of zstd data (skippable frames), which DSH cannot read",
        _ => "ended the last row",
    }
}
