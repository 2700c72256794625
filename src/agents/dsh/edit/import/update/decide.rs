//! Decides what an update does with the incoming copies of one conversation.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::choices::Choices;
use super::copies::{LocalSession, LocalSessions};
use super::lineage::Lineage;
use super::overlap::{LogCopy, Overlap};
use crate::agents::dsh::edit::header::{Header, session_place};
use crate::agents::dsh::edit::import::Importer;
use crate::agents::dsh::edit::import::incoming::Incoming;
use crate::agents::dsh::edit::import::redacted::RedactedSecrets;
use crate::agents::edit::Turns;
use crate::agents::timeline::Messages;
use crate::error::Result;
use crate::frames::Index;

pub struct Decision {
    /// This is the id of the session in the root that holds the incoming one, or is going to.
    pub id: String,
    pub action: Action,
    /// This is the root's log that has the most of the incoming one.
    pub closest: Option<ClosestLog>,
    /// These turns of the incoming log were dropped here, and stay out.
    pub dropped: Turns,
    /// The turns that both have were edited here.
    pub is_edited: bool,
    pub new_turns: u64,
}

pub struct ClosestLog {
    pub path: PathBuf,
    pub index: Arc<Index>,
    pub header: Header,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// The root has every turn already.
    Nothing,
    Withhold(Withheld),
    /// The root has nothing of this conversation, so it gets all the logs of the session.
    Add,
    /// The incoming rows after this line go to the end of the closest log.
    Append {
        after: u64,
    },
    /// The incoming log is in a later format than the closest log, and succeeds it.
    Upgrade,
    /// A new session gets the first lines of the closest log, and then the incoming rows after this line.
    Twin {
        own_lines: u64,
        after: u64,
    },
    /// A new session gets the incoming log, which cannot be joined to a log of the root.
    WholeTwin,
}

/// Why turns that the root lacks are not taken.
#[derive(Clone, Copy)]
pub enum Withheld {
    Quarantined,
    Secret,
    /// The incoming log could be taken only whole, which would take back an edit.
    EditInOtherFormat,
    /// The session is a subagent of one that is not taken.
    Parent,
}

impl Decision {
    fn new(id: &str, action: Action) -> Self {
        Self {
            id: id.to_owned(),
            action,
            closest: None,
            dropped: Turns::default(),
            is_edited: false,
            new_turns: 0,
        }
    }
}

/// The copies of one conversation: those in the root, and those that earlier decisions add to it.
pub struct Conversation<'a> {
    importer: &'a Importer<'a>,
    local: &'a LocalSessions,
    secrets: &'a RedactedSecrets,
    lineage: Lineage,
    in_root: Vec<LogCopy>,
    /// Each entry is the id of a session that is added or changed, and the incoming messages that it gets.
    planned: Vec<(String, Messages)>,
}

/// How far into an incoming log the turns reach that were removed here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Removed {
    through_line: u64,
    is_quarantined: bool,
}

impl<'a> Conversation<'a> {
    pub fn open(
        importer: &'a Importer<'a>,
        local: &'a LocalSessions,
        secrets: &'a RedactedSecrets,
        lineage: Lineage,
    ) -> Result<Self> {
        let logs = local.of(lineage).filter_map(|(_, session)| session.log.as_ref());
        let in_root = logs.map(|log| LogCopy::open(importer.host, log));
        Ok(Self {
            importer,
            local,
            secrets,
            lineage,
            in_root: in_root.collect::<Result<_>>()?,
            planned: Vec::new(),
        })
    }

    pub fn decide(&mut self, session: &Incoming, incoming: LogCopy) -> Result<Decision> {
        let mut decision = match self.closest_to(&incoming)? {
            Some((own, overlap)) => self.compare(own, overlap, &incoming)?,
            None if self.was_quarantined(&incoming)? => {
                Decision::new(&incoming.header.id, Action::Withhold(Withheld::Quarantined))
            }
            None => Decision::new(&incoming.header.id, Action::Add),
        };
        if matches!(decision.action, Action::Nothing | Action::Withhold(_)) {
            return Ok(decision);
        } else if let Some(id) = self.planned_holder_of(&incoming) {
            return Ok(Decision::new(id, Action::Nothing));
        }
        if matches!(decision.action, Action::Add | Action::Twin { .. } | Action::WholeTwin) {
            self.choose_id(&mut decision, &incoming);
        }
        if self.has_secret(decision.action, session, &incoming)? {
            decision.action = Action::Withhold(Withheld::Secret);
        } else if !matches!(decision.action, Action::Withhold(_)) {
            self.planned.push((decision.id.clone(), incoming.messages));
        }
        Ok(decision)
    }

    /// Prefers the log that has the most of `incoming`, then one that can take its new rows, then the one with its id.
    fn closest_to(&self, incoming: &LogCopy) -> Result<Option<(&LogCopy, Overlap)>> {
        let mut related = Vec::new();
        for own in &self.in_root {
            related.extend(Overlap::find(own, incoming)?.map(|overlap| (own, overlap)));
        }
        Ok(related.into_iter().max_by_key(|(own, overlap)| {
            (overlap.message_line, !overlap.has_own_dialogue, own.header.id == incoming.header.id)
        }))
    }

    fn compare(&self, own: &LogCopy, overlap: Overlap, incoming: &LogCopy) -> Result<Decision> {
        let has_more_rows = overlap.incoming_line < incoming.log.text.index().rows();
        let removed = if has_more_rows { self.removed_from(incoming, Some(&overlap))? } else { None };
        if removed.is_some_and(|removed| removed.is_quarantined) {
            return Ok(Decision::new(&incoming.header.id, Action::Withhold(Withheld::Quarantined)));
        }
        let after = removed.map_or(overlap.incoming_line, |removed| removed.through_line);
        let (dropped, new): (Vec<_>, Vec<_>) =
            incoming.messages.turns_missing_from(&own.messages).partition(|turn| turn.line <= after);
        let dropped = Turns::of(dropped.iter().map(|turn| turn.turn));
        // A twin starts with the rows of another copy, and so has the edits that were made in that one.
        let has_edited_copy = self.local.of(self.lineage).any(|(_, session)| session.is_edited);
        let mut is_edited =
            has_edited_copy && overlap.differs_in_text(own, incoming, |turn| dropped.contains(turn))?;

        let first_new =
            incoming.messages.first_missing_from(&own.messages, after).map(|(place, _)| place.line);
        let is_free = !overlap.has_own_dialogue && self.planned.iter().all(|(id, _)| *id != own.header.id);
        let ends_with_shared_row = overlap.own_line == own.log.text.index().rows();
        let (own_format, format) = (own.header.format, incoming.header.format);
        let twin = match overlap.message_line {
            // All the turns that both had were dropped here, and the row of the system prompt has gone with them.
            1 if !dropped.0.is_empty() => Action::WholeTwin,
            _ => Action::Twin { own_lines: overlap.own_line, after },
        };
        let action = match first_new {
            // Rows such as a new title are taken only if the root's log has none of its own in their place.
            None if has_more_rows
                && is_free
                && ends_with_shared_row
                && removed.is_none()
                && own_format == format =>
            {
                Action::Append { after }
            }
            None => Action::Nothing,
            Some(_) if own_format != format => {
                let is_readable = format <= self.importer.host.options().target.format();
                let (ours, theirs) =
                    (Choices::of(&own.log, own_format)?, Choices::of(&incoming.log, format)?);
                // An upgrade can leave out the turns that were dropped here. It would bring back any other removed
                // rows, such as those of a `hide` that was undone.
                let keeps_choices =
                    ours.are_shared_by(&theirs) && (removed.is_none() || !dropped.0.is_empty());
                is_edited |= ours.hides_more_than(&theirs);
                if is_edited {
                    Action::Withhold(Withheld::EditInOtherFormat)
                } else if is_free && own_format < format && is_readable && keeps_choices {
                    Action::Upgrade
                } else {
                    Action::WholeTwin
                }
            }
            Some(_) if !is_free => twin,
            Some(_) if ends_with_shared_row || removed.is_some() => Action::Append { after },
            // The root's log has ended a turn in which the incoming one went on.
            Some(line) if line <= overlap.turn_end => twin,
            Some(_) => Action::Append { after: overlap.turn_end },
        };
        let (path, index) = (own.log.path.clone(), own.log.text.index().clone());
        let closest = Some(ClosestLog { path, index, header: own.header.clone() });
        Ok(Decision {
            id: own.header.id.clone(),
            action,
            closest,
            dropped,
            is_edited,
            new_turns: new.len() as u64,
        })
    }

    /// Looks in the history for rows of `incoming` that the root has had, beyond those of the `present` overlap.
    fn removed_from(&self, incoming: &LogCopy, present: Option<&Overlap>) -> Result<Option<Removed>> {
        let mut farthest = None;
        for (_, session) in self.local.of(self.lineage) {
            let is_quarantined = session.is_quarantined();
            // A quarantined session that reaches no further than one in the root says nothing of the incoming turns.
            let is_beyond = |former: &Overlap| match present {
                Some(present) if is_quarantined => former.message_line > present.message_line,
                Some(present) => former.incoming_line > present.incoming_line,
                None => true,
            };
            let mut reach =
                |through_line| farthest = farthest.max(Some(Removed { through_line, is_quarantined }));
            // A version whose header is lost cannot be compared.
            for former in session.former_logs.iter().flat_map(|log| LogCopy::open(self.importer.host, log)) {
                Overlap::find(&former, incoming)?
                    .filter(is_beyond)
                    .into_iter()
                    .for_each(|it| reach(it.turn_end));
            }
            // Without the old version, any turn that is older than the removal may be one that was removed.
            let older = session.removed_unkept_at.and_then(|time| incoming.messages.last_until(time));
            if let Some(older) = older.filter(|older| present.is_none_or(|it| older.line > it.incoming_line))
            {
                reach(incoming.end_of_turn(older)?);
            }
        }
        Ok(farthest)
    }

    fn was_quarantined(&self, incoming: &LogCopy) -> Result<bool> {
        let Header { id, cwd, created_at, .. } = &incoming.header;
        let job = self.importer.job;
        let folder = session_place(job.root, job.cwd.or(cwd.as_deref()), id);
        Ok(self.local.was_in_pruned_project(&folder, *created_at)
            || self.removed_from(incoming, None)?.is_some_and(|removed| removed.is_quarantined))
    }

    /// Returns the id of a session that an earlier decision gives all the turns of `incoming`. An original whose id
    /// is free is added all the same, so that a restore loses no id.
    fn planned_holder_of(&self, incoming: &LogCopy) -> Option<&str> {
        let id = &incoming.header.id;
        let holds = |messages: &Messages| incoming.messages.first_missing_from(messages, 0).is_none();
        let holder = self.planned.iter().find(|(_, messages)| holds(messages));
        holder.filter(|_| self.is_taken(id) || Lineage::of_twin(id).is_some()).map(|(id, _)| id.as_str())
    }

    /// Gives a new session the incoming id if that is free. Otherwise the id is derived from the first message that
    /// the root lacks, so that every machine and every night arrives at the same one.
    fn choose_id(&self, decision: &mut Decision, incoming: &LogCopy) {
        let header = &incoming.header;
        let closest = self.in_root.iter().find(|own| own.header.id == decision.id);
        let first =
            incoming.messages.first_missing_from(closest.map_or(&Messages::default(), |it| &it.messages), 0);
        let seed = first.map_or(header.created_at.unwrap_or(0) as u64, |(_, message)| message.identity());
        let twins = (0..).map(|attempt| self.lineage.twin_id(seed.wrapping_add(attempt), header.is_subagent));
        let free = std::iter::once(header.id.clone()).chain(twins).find(|id| !self.is_taken(id));
        decision.id = free.unwrap_or_default();
        if self.local.get(&decision.id).is_some_and(LocalSession::is_quarantined) {
            decision.action = Action::Withhold(Withheld::Quarantined);
        } else if matches!(decision.action, Action::Add) && decision.id != header.id {
            decision.action = Action::WholeTwin;
        }
    }

    fn is_taken(&self, id: &str) -> bool {
        self.planned.iter().any(|(planned, _)| planned == id) || self.importer.has_session(id)
    }

    fn has_secret(&self, action: Action, session: &Incoming, incoming: &LogCopy) -> Result<bool> {
        let (files, after) = match action {
            Action::Nothing | Action::Withhold(_) => return Ok(false),
            Action::Add => (session.logs.values().map(|log| &log.file).collect(), 0),
            Action::Append { after } | Action::Twin { after, .. } => {
                (BTreeSet::from([&incoming.log.path]), after)
            }
            Action::Upgrade | Action::WholeTwin => (BTreeSet::from([&incoming.log.path]), 0),
        };
        for file in files {
            if self.secrets.are_in(&self.importer.host.open(file)?, after)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
