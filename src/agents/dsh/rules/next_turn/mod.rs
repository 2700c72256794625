//! Checks whether the conversation can continue, by judging what the target release would send to the model next.
//!
//! A log can open and still fail on every turn. Only what would be sent matters: the messages on the surface at the
//! end of the log, and the messages that are still queued. A message's problems are therefore held until the end, and
//! are dropped if the message is replaced. No text is kept, only each message's size, its call ids and a bounded
//! number of problems. System messages are judged only by `updates`, since most models are sent none of them again.
//!
//! A fault that makes DSH itself fail is an error. A fault that depends on the provider, the model or the
//! installation is a warning, and becomes an error if it explains how the last turn failed. A missing folder or image
//! is an error straight away in the home that DSH uses on this machine.

mod attachments;
mod content;
mod failure;
mod pairing;
mod queue;
mod read_back;
mod settings;
mod updates;

use std::collections::BTreeMap;
use std::ops::Range;

use self::attachments::AttachmentChecker;
pub use self::content::SentMessage;
use self::content::{MessageReader, MessageRole};
pub use self::failure::matched_phrases;
use self::failure::{FailureTracker, TurnFailure};
use self::queue::QueuedMessages;
use self::read_back::ReadBackRows;
use self::settings::TurnSettings;
pub use self::settings::effort_script;
use self::updates::HistoryUpdates;
use super::event::CheckedEvent;
use super::inbox::InboxRules;
use super::report::{ReaderSet, RuleReport};
use super::surface::SurfaceRules;
use super::surroundings::LogEnvironment;
use super::vocabulary::Release;
use crate::agents::dsh::edit::sizes_of_texts;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::SYSTEM_MESSAGES;
use crate::agents::edit::Limits;
use crate::agents::{Problem, Rule, Summary};
use crate::rows::json::Value;

/// At most this many problems are held for each rule. The rule is suspended for the rows of any further problems.
const MOST_HELD_PER_RULE: usize = 10_000;

/// A message of more bytes than this is worth a second look, to learn what `trim` would save.
const LARGE_MESSAGE: u64 = 2 * Limits::DEFAULT_LONGEST as u64;

/// After a fault against any of these rules, the surface may not be what the log's writer meant.
const SURFACE_RULES: [Rule; 8] = [
    Rule::Envelope,
    Rule::Seq,
    Rule::Reference,
    Rule::Message,
    Rule::BlockType,
    Rule::Surface,
    Rule::Turn,
    Rule::ToolCall,
];

/// What a fault does to the next turn of the target release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TurnEffect {
    /// The turn runs, but the fault is worth a warning.
    Harmless,
    /// The outcome depends on the provider, the model or the installation.
    MayFail,
    Fails,
}

/// A problem whose severity is decided at the end of the log, from its effect and from how the last turn ended.
#[derive(Clone, Debug)]
pub struct PendingProblem {
    problem: Problem,
    effect: TurnEffect,
}

/// The rules about the next turn.
pub struct NextTurn {
    format: u32,
    target: Release,
    surroundings: LogEnvironment,
    reader: MessageReader,
    held: BTreeMap<Rule, usize>,
    queue: QueuedMessages,
    settings: TurnSettings,
    read_back: ReadBackRows,
    updates: HistoryUpdates,
    failures: FailureTracker,
    /// While a turn is open, the line of its start or of the end of its last step.
    open_since: Option<u64>,
    has_gap: bool,
}

impl NextTurn {
    pub fn new(format: u32, target: Release, surroundings: LogEnvironment) -> Self {
        Self {
            format,
            target,
            surroundings,
            reader: MessageReader::new(target),
            held: BTreeMap::new(),
            queue: QueuedMessages::default(),
            settings: TurnSettings::new(format, target),
            read_back: ReadBackRows::default(),
            updates: HistoryUpdates::default(),
            failures: FailureTracker::default(),
            open_since: None,
            has_gap: false,
        }
    }

    pub fn note_gap(&mut self) {
        self.has_gap = true;
    }

    pub fn header(&mut self, row: Value<'_>, report: &RuleReport) {
        self.settings.header(row, report);
    }

    /// Handles an event that is not a message. The other rules must have seen the event first.
    pub fn event(&mut self, event: &CheckedEvent<'_>, inbox: &InboxRules, report: &mut RuleReport) {
        self.read_back.event(event, self.target, report);
        match event.kind {
            EventKind::Inbox => self.queue.splice(event, &mut self.reader, inbox, report),
            EventKind::TurnStart => {
                self.open_since = Some(report.line);
                self.failures.start_turn();
            }
            EventKind::StepEnd => self.open_since = self.open_since.map(|_| report.line),
            EventKind::TurnEnd => {
                self.open_since = None;
                self.failures.end_turn(event.data, event.time(), report);
            }
            EventKind::RequestHeader => {
                self.reader.note_provider(event.data.get("header").get("config").get("provider"));
                self.updates.event(event, report.line);
                self.settings.event(event, report);
            }
            _ => {
                if event.name == "model/selection" {
                    self.failures.note_change();
                }
                self.settings.event(event, report);
            }
        }
    }

    /// Handles a message that the other rules have seen, and puts it on the surface in place of `span`.
    pub fn message(
        &mut self,
        event: &CheckedEvent<'_>,
        span: Option<Range<usize>>,
        surface: &mut SurfaceRules,
        report: &mut RuleReport,
    ) {
        self.updates.event(event, report.line);
        let mut message = self.reader.read_event(event, report);
        if let Some(details) = &mut message.details {
            details.findings.retain(|finding| {
                let held = self.held.entry(finding.problem.rule).or_default();
                let has_room = *held < MOST_HELD_PER_RULE;
                if has_room {
                    *held += 1;
                } else {
                    report.suspend(finding.problem.rule);
                }
                has_room
            });
        }
        if message.bytes > LARGE_MESSAGE {
            let saved = sizes_of_texts(event).map(|size| size.saturating_sub(Limits::DEFAULT_LONGEST as u64));
            message.details.get_or_insert_default().saved_by_trim = saved.sum();
        }
        if span.is_some() && message.role != MessageRole::System {
            self.failures.note_change();
        }
        let replaced = surface.place(event, message, span).filter_map(|message| message.details);
        for finding in replaced.flat_map(|details| details.findings) {
            self.held.entry(finding.problem.rule).and_modify(|held| *held -= 1);
        }
    }

    /// Reports the problems of the next turn. Tells `summary` the size of the next request, and the paths outside the
    /// log that the verdict depends on.
    pub fn finish(
        mut self,
        surface: SurfaceRules,
        inbox: &InboxRules,
        is_in_step: bool,
        unanswered: &[(u64, String)],
        report: &mut RuleReport,
        summary: &mut Summary,
    ) {
        let (messages, mut findings) = (surface.into_messages(), Vec::new());
        if self.has_gap || SURFACE_RULES.iter().any(|&rule| report.is_refused_for(rule)) {
            for rule in [Rule::UnpairedCall, Rule::NoSystemMessage, Rule::SystemUpdate, Rule::QueuedPrompt] {
                report.suspend_lines(rule, 1..report.line + 1);
            }
        } else {
            findings.extend(self.missing_system_message(&messages));
            pairing::check(
                &messages,
                self.target.protocol(),
                self.open_since,
                unanswered,
                &mut findings,
                report,
            );
            if !self.target.update_models().is_empty() {
                findings.extend(self.updates.check(&messages, self.settings.sends_updates()));
            }
            if !is_in_step {
                findings.extend(self.queue.waiting_prompts(inbox));
            }
        }

        summary.ended_turns = self.failures.ended_turns;
        let failure = self.failures.into_last();
        let model = self.settings.next_model();
        let sending = self.settings.sending(failure.as_ref());
        let mut attachments = AttachmentChecker::new(&self.surroundings, sending, failure.as_ref());
        let (mut bytes, mut saved_by_trim, mut of_baseline) = (0, 0, Vec::new());
        for message in messages.into_iter().chain(self.queue.into_waiting(inbox)) {
            bytes += message.bytes;
            // DSH reads back only the last baseline of instructions.
            if message.is_baseline {
                of_baseline.clear();
            }
            // A reply shows that the messages before it did fit.
            if message.role == MessageRole::Assistant {
                saved_by_trim = 0;
            }
            let Some(details) = message.details else { continue };
            saved_by_trim += details.saved_by_trim;
            for finding in details.findings {
                let list =
                    if finding.problem.rule == Rule::ReadBack { &mut of_baseline } else { &mut findings };
                list.push(finding);
            }
            findings.extend(
                details.attachments.into_iter().filter_map(|attachment| attachments.check(attachment)),
            );
        }
        findings.extend(of_baseline.into_iter().chain(self.read_back.finish(self.settings.sends_updates())));
        let mut consulted: Vec<_> = attachments.into_paths().collect();
        if self.surroundings.checks_cwd {
            findings.extend(self.settings.missing_cwd(&self.surroundings, &mut consulted));
        }
        let tokens = self.settings.finish(bytes, saved_by_trim, failure.as_ref(), &mut findings);

        let Reported { is_explained, is_stuck } = report_all(findings, failure.as_ref(), report);
        summary.failed_turn =
            failure.filter(|_| !is_stuck).map(|failure| failure.into_failed_turn(is_explained, model));
        (summary.consulted, summary.context_tokens) = (consulted, Some(tokens));
    }

    /// Finds a conversation without a system message. The next turn would append a system message, which then would
    /// not be first.
    fn missing_system_message(&self, messages: &[SentMessage]) -> Option<PendingProblem> {
        let first = messages.first()?;
        if !SYSTEM_MESSAGES.is_in(self.format)
            || messages.iter().any(|message| message.role == MessageRole::System)
        {
            return None;
        }
        let (effect, outcome) = match ReaderSet::FROM_V4.contains(self.target) {
            true => (TurnEffect::Fails, "the log no longer opens"),
            false => (TurnEffect::Harmless, "later releases cannot upgrade the log"),
        };
        let message = format!(
            "the conversation has no system message, so the next turn appends one, and then {outcome}"
        );
        Some(PendingProblem { problem: first.warning(Rule::NoSystemMessage, message), effect })
    }
}

/// What the problems of the next turn say about the failure of the last one.
struct Reported {
    /// One of the problems is given as the cause of the failure.
    is_explained: bool,
    /// One of the problems stops the next turn, so the failure itself needs no advice.
    is_stuck: bool,
}

/// Reports each finding, as an error if it stops the next turn. How the last turn failed can decide that.
fn report_all(
    findings: Vec<PendingProblem>,
    failure: Option<&TurnFailure>,
    report: &mut RuleReport,
) -> Reported {
    let (mut is_explained, mut is_stuck) = (false, false);
    for PendingProblem { mut problem, effect } in findings {
        let explained = failure.filter(|failure| failure.fits(&problem));
        problem.stops_next_turn =
            effect == TurnEffect::Fails || effect == TurnEffect::MayFail && explained.is_some();
        problem.may_stop_next_turn = effect == TurnEffect::MayFail;
        // The release that ran the last turn may have sent broken arguments that the target would replace.
        let is_cause = effect == TurnEffect::MayFail
            || effect == TurnEffect::Fails && matches!(problem.rule, Rule::Cwd | Rule::Attachment)
            || effect == TurnEffect::Harmless && problem.rule == Rule::Arguments;
        if let Some(failure) = explained.filter(|_| is_cause) {
            problem.message += &format!("; the last turn failed with {}", failure.quoted);
            is_explained = true;
        }
        // What this machine lacks says nothing of a turn that failed in another way.
        is_stuck |= problem.stops_next_turn && (!problem.is_outside_log || explained.is_some());
        report.add(problem);
    }
    Reported { is_explained, is_stuck }
}
