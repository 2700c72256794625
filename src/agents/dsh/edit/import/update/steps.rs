//! Turns the decisions of an update into steps for the store, with their attachments and their report.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::Arrival;
use super::decide::{Action, ClosestLog, Decision, Withheld};
use super::graft::Graft;
use super::twin;
use crate::agents::dsh::edit::cut;
use crate::agents::dsh::edit::header::{Header, session_place};
use crate::agents::dsh::edit::import::incoming::{Relabel, Renames};
use crate::agents::dsh::edit::import::{Importer, attachments, source_of};
use crate::agents::dsh::edit::relocate::rebased;
use crate::agents::dsh::edit::rows::each_line;
use crate::agents::dsh::layout::DshName;
use crate::agents::dsh::model::{Event, EventKind};
use crate::agents::edit::{LazyText, NewSession, NewText, Turns};
use crate::agents::import::{ImportStep, LogChange, LogChangeKind};
use crate::error::{Context, Result};
use crate::printable::{self, count};
use crate::sys;

const BOTH_WENT_ON: &str = "both copies have turns of their own";
const SUMMARY_MAY_QUOTE: &str = "the other machine has made a summary of the conversation, which may hold words that \
                                 were edited, hidden or dropped here";

/// What has become of an incoming session that others name as their parent.
struct Parent {
    id: String,
    /// These are its directory in the incoming log, and its directory here.
    incoming_cwd: Option<String>,
    cwd: Option<String>,
    is_taken: bool,
}

/// Returns a step for each arrival. A parent must come before its subagents.
pub fn of(importer: &mut Importer, decided: Vec<(Arrival, Result<Decision>)>) -> Result<Vec<ImportStep>> {
    // Both maps go by the argument and the incoming id, because two machines may mean different copies by one id.
    let (mut parents, mut new_child_ids) = (BTreeMap::new(), BTreeMap::<_, Renames>::new());
    for (Arrival { given, session, .. }, decision) in &decided {
        let (header, decision) = (&session.header, decision.as_ref().ok());
        parents.entry((*given, header.id.clone())).or_insert_with(|| Parent {
            id: decision.map_or(&header.id, |decision| &decision.id).clone(),
            incoming_cwd: header.cwd.clone(),
            cwd: decision.and_then(|decision| decision.closest.as_ref()?.header.cwd.clone()),
            is_taken: decision.is_some_and(|decision| !matches!(decision.action, Action::Withhold(_))),
        });
        if let Some((parent, decision)) =
            header.delegated_by().zip(decision).filter(|(_, it)| it.id != header.id)
        {
            new_child_ids
                .entry((*given, parent.to_owned()))
                .or_default()
                .insert(header.id.clone(), decision.id.clone());
        }
    }
    let (mut steps, mut warned_of) = (Vec::new(), BTreeSet::new());
    for (number, (arrival, decision)) in decided.into_iter().enumerate() {
        let (given, header) = (arrival.given, &arrival.session.header);
        (importer.job.may_go_on)(given)?;
        let key = (given, header.id.clone());
        let mut warnings = arrival.session.warnings.clone();
        if warned_of.insert(given) {
            warnings.extend(arrival.source.warnings());
        }
        let step = decision.and_then(|mut decision| {
            let parent = header.parent.clone().and_then(|id| parents.get(&(given, id)));
            let is_new = matches!(decision.action, Action::Add | Action::Twin { .. } | Action::WholeTwin);
            if is_new && header.is_subagent && parent.is_some_and(|parent| !parent.is_taken) {
                decision.action = Action::Withhold(Withheld::Parent);
            }
            let mut renames = new_child_ids.get(&key).cloned().unwrap_or_default();
            renames.insert(header.id.clone(), decision.id.clone());
            renames.extend(header.parent.clone().zip(parent.map(|parent| parent.id.clone())));
            renames.retain(|old, new| old != new);
            let cwd = directory_for(importer, header, &decision, parent);
            let relabel = Relabel { header: header.clone(), renames, cwd };
            let scratch = importer.job.scratch.join(format!("cut-{number}.jsonl"));
            StepMaker { importer, arrival: &arrival, decision, relabel, warnings, scratch }.step()
        });
        let is_taken = matches!(&step, Ok((_, true)));
        parents.entry(key).and_modify(|parent| parent.is_taken &= is_taken);
        steps.push(step.map_or_else(ImportStep::Refuse, |(step, _)| step));
    }
    Ok(steps)
}

/// A session that the root has stays in its directory. A new one goes where its relatives are, unless the user has
/// named a directory.
fn directory_for(
    importer: &Importer,
    header: &Header,
    decision: &Decision,
    parent: Option<&Parent>,
) -> Option<String> {
    let (given, closest) = (importer.job.cwd.map(str::to_owned), decision.closest.as_ref());
    let of_closest = closest.and_then(|closest| closest.header.cwd.clone());
    let of_parent =
        || rebased(header.cwd.as_deref()?, parent?.incoming_cwd.as_deref()?, parent?.cwd.as_deref()?);
    match decision.action {
        Action::Append { .. } | Action::Upgrade => of_closest,
        _ if header.is_subagent => of_parent().or(given).or(of_closest).or(header.cwd.clone()),
        _ => given.or(of_closest).or_else(of_parent).or(header.cwd.clone()),
    }
}

struct StepMaker<'a, 'b> {
    importer: &'a mut Importer<'b>,
    arrival: &'a Arrival<'a>,
    decision: Decision,
    relabel: Relabel,
    warnings: Vec<String>,
    /// This is a free path for a text that must be read again before it is stored.
    scratch: PathBuf,
}

impl StepMaker<'_, '_> {
    /// Returns the step, and whether the root holds the session after it.
    fn step(mut self) -> Result<(ImportStep, bool)> {
        let (action, closest) = (self.decision.action, self.decision.closest.take());
        if let Some(closest) = &closest {
            // The source may have an attachment that this log has lacked so far. That it has not is no news.
            drop(self.plan_attachments(&closest.path, 0));
        }
        let step = match (action, &closest) {
            (Action::Withhold(why), _) => return Ok((self.unchanged(self.why_withheld(why)), false)),
            (Action::Nothing, _) => {
                let holder = closest.as_ref().map_or("the root".to_owned(), |it| printable::path(&it.path));
                let has = format!("{holder} is up to date with {}", self.name());
                self.unchanged([has].into_iter().chain(self.what_stays()).collect::<Vec<_>>().join("; "))
            }
            (Action::Append { after }, Some(closest)) => {
                let graft = self.graft(closest, None, after)?;
                self.warn_of_summary(&graft.incoming, after)?;
                self.change(closest, LogChangeKind::Append, Box::new(move |host| graft.text(host)), "")
            }
            (Action::Upgrade, Some(closest)) => {
                let generation = self.relabel.header.format;
                let encoding = closest.index.encoding;
                let path = closest.path.with_file_name(DshName { generation, encoding }.file_name());
                let (text, format) =
                    (self.whole_text()?, format!(", which DSH has upgraded to format {generation}"));
                self.change(closest, LogChangeKind::Upgrade(path), text, &format)
            }
            (Action::Twin { own_lines, after }, Some(closest)) => {
                let graft = self.graft(closest, Some(own_lines), after)?;
                self.decision.is_edited |= twin::write(self.importer.host, &graft, &self.scratch)?;
                self.warn_of_summary(&graft.incoming, after)?;
                let text = Relabel::none(&self.relabel.header).text_of(self.scratch.clone());
                self.twin(text, BOTH_WENT_ON)?
            }
            (Action::WholeTwin, Some(closest)) => {
                let reason = match closest.header.format == self.relabel.header.format {
                    true => BOTH_WENT_ON,
                    false => "it is in another format, and cannot take the place of the log here",
                };
                let text = self.whole_text()?;
                self.twin(text, reason)?
            }
            (Action::WholeTwin, None) => {
                let text = self.whole_text()?;
                self.twin(text, "the root has that id with other turns")?
            }
            _ => self.add()?,
        };
        Ok((step, true))
    }

    fn unchanged(&mut self, summary: String) -> ImportStep {
        ImportStep::Add(self.session(summary))
    }

    fn session(&mut self, summary: String) -> NewSession {
        let (id, warnings) = (self.decision.id.clone(), std::mem::take(&mut self.warnings));
        NewSession { id, logs: Vec::new(), summary, warnings }
    }

    fn add(&mut self) -> Result<ImportStep> {
        let (arrival, mut new) = (self.arrival, self.session(String::new()));
        self.importer.write(arrival.given, &arrival.session, &self.relabel, &mut new)?;
        new.warnings.extend(self.plan_attachments(arrival.session.newest_log(), 0)?);
        Ok(ImportStep::Add(new))
    }

    fn twin(&mut self, text: LazyText, reason: &str) -> Result<ImportStep> {
        let (cwd, id) = (self.relabel.cwd.as_deref(), &self.decision.id);
        cwd.map(|cwd| self.importer.check_cwd(self.arrival.given, cwd)).transpose()?;
        let name = DshName { generation: self.relabel.header.format, encoding: self.importer.encoding };
        let path = session_place(self.importer.job.root, cwd, id).join(name.file_name());
        let summary = match *id == self.relabel.header.id {
            true => self.name(),
            false => format!("{} as {id}, since {reason}", self.name()),
        };
        self.warnings.extend(self.what_stays());
        Ok(ImportStep::Add(NewSession { logs: vec![(path, text)], ..self.session(summary) }))
    }

    fn change(
        &mut self,
        closest: &ClosestLog,
        kind: LogChangeKind,
        text: LazyText,
        remark: &str,
    ) -> ImportStep {
        let what = match self.decision.new_turns {
            0 => "the latest rows".to_owned(),
            turns => count(turns, "new turn"),
        };
        let summary = format!("{what} of {}{remark}", self.name());
        self.warnings.extend(self.what_stays());
        let (log, base, warnings) =
            (closest.path.clone(), closest.index.clone(), std::mem::take(&mut self.warnings));
        let source = source_of(self.arrival.session.newest_log(), self.arrival.given).to_owned();
        ImportStep::Change(LogChange { log, base, source, kind, text, summary, warnings })
    }

    /// With `own_lines`, the text is a whole log that starts with so many lines of the closest one.
    fn graft(&mut self, closest: &ClosestLog, own_lines: Option<u64>, after: u64) -> Result<Graft> {
        let incoming = self.arrival.session.newest_log().to_owned();
        let warnings = self.plan_attachments(&incoming, after)?;
        self.warnings.extend(warnings);
        let own_relabel = own_lines.map(|_| {
            let Relabel { header, mut renames, cwd } = self.relabel.clone();
            let parent = header.parent.map(|parent| renames.get(&parent).cloned().unwrap_or(parent));
            renames.extend(closest.header.parent.clone().zip(parent));
            renames.insert(closest.header.id.clone(), self.decision.id.clone());
            renames.retain(|old, new| old != new);
            Relabel { header: closest.header.clone(), renames, cwd }
        });
        Ok(Graft {
            own: closest.path.clone(),
            own_lines: own_lines.unwrap_or(u64::MAX),
            own_relabel,
            is_edited: self.decision.is_edited,
            incoming,
            after,
            relabel: self.relabel.clone(),
        })
    }

    /// Returns the incoming log without the turns that were dropped here.
    fn whole_text(&mut self) -> Result<LazyText> {
        let (host, mut log) = (self.importer.host, self.arrival.session.newest_log().to_owned());
        if let Ok(turns) = self.decision.dropped.argument().parse()
            && let NewText::Whole(mut text) = cut::drop_turns(host, &host.open(&log)?, &turns)?.text
        {
            log = self.scratch.clone();
            let copied = text.rewind().and_then(|()| io::copy(&mut text, &mut sys::create_private(&log)?));
            copied.doing("write a temporary file", &log)?;
        }
        let warnings = self.plan_attachments(&log, 0)?;
        self.warnings.extend(warnings);
        self.warn_of_summary(&log, 0)?;
        Ok(self.relabel.clone().text_of(log))
    }

    /// Warns if the rows after this line have a summary of turns that may have been changed here.
    fn warn_of_summary(&mut self, log: &Path, after: u64) -> Result<()> {
        if !self.decision.is_edited && self.decision.dropped.0.is_empty() {
            return Ok(());
        }
        let mut has_summary = false;
        each_line(&self.importer.host.open(log)?, |line, _, row| {
            let kind = row.map(|row| Event::of_any_format(row).kind);
            has_summary |= line > after && kind == Some(EventKind::CompactionSummary);
            Ok(())
        })?;
        self.warnings.extend(has_summary.then(|| SUMMARY_MAY_QUOTE.to_owned()));
        Ok(())
    }

    /// Plans the attachments that the rows after this line name. Returns warnings about those that are missing.
    fn plan_attachments(&mut self, log: &Path, after: u64) -> Result<Vec<String>> {
        let references = attachments::named_after(&self.importer.host.open(log)?, after)?;
        self.importer.plan_attachments(self.arrival.given, self.arrival.source, &references)
    }

    fn name(&self) -> String {
        self.arrival.session.name()
    }

    /// Says what the incoming log has and the root does not take.
    fn what_stays(&self) -> Vec<String> {
        let dropped = match &self.decision.dropped {
            Turns(spans) if spans.is_empty() => None,
            turns => Some(format!("skipped the incoming {turns}, which had been dropped here or lost")),
        };
        let edit = "skipped the incoming text of the turns that were edited or redacted here";
        dropped.into_iter().chain(self.decision.is_edited.then(|| edit.to_owned())).collect()
    }

    fn why_withheld(&self, why: Withheld) -> String {
        let reason = match why {
            Withheld::Quarantined => "it was quarantined here; to have it back, import it without --update",
            Withheld::Secret => {
                "what it would add holds a secret that was redacted here; redact that in the other copy too, and \
                 update again"
            }
            Withheld::EditInOtherFormat => {
                "it is in another format, and its new turns would bring back text that was edited here; make the \
                 same edit in the other copy, or import it without --update to have both"
            }
            Withheld::Parent => "its parent is skipped",
        };
        format!("skipped {}, because {reason}", self.name())
    }
}
