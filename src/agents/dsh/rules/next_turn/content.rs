//! Reads one message the way the target release does when it builds a request, and notes what would make that request
//! fail.

use std::fmt::Display;

use super::super::event::CheckedEvent;
use super::super::message::NAME;
use super::super::report::RuleReport;
use super::super::vocabulary::{Protocol, Release};
use super::attachments::Attachment;
use super::{PendingProblem, TurnEffect, read_back};
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::formats::{LEGACY_FORMS, WRAPPED_RESULTS};
use crate::agents::dsh::model::tokens;
use crate::agents::{Problem, Rule};
use crate::rows::json::{Scanner, SyntaxError, Value, lone_surrogates};
use crate::rows::quote::quote;

const MOST_FINDINGS_PER_RULE: usize = 64;
const MOST_ATTACHMENTS: usize = 256;
/// Of an id that is longer than this, only the fingerprint and the start are kept.
const LONGEST_KEPT_ID: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageRole {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

/// The id of a call that a reply makes, or that a result answers.
#[derive(Debug)]
pub struct CallId {
    pub fingerprint: u64,
    pub text: Box<str>,
    /// The index of the call's block in the message's content.
    pub block: usize,
}

impl CallId {
    fn new(id: Value<'_>, block: usize) -> Self {
        let text =
            id.string().filter(|text| text.len() <= LONGEST_KEPT_ID).unwrap_or_else(|| quote(id.raw()));
        Self { fingerprint: id.fingerprint(), text: text.into(), block }
    }
}

/// What the rules keep of a message that may be sent to the model. The text itself is not kept.
#[derive(Debug)]
pub struct SentMessage {
    pub line: u64,
    pub seq: u64,
    pub bytes: u64,
    pub role: MessageRole,
    pub is_replacement: bool,
    /// Whether it is a [baseline](read_back::is_baseline) of instructions.
    pub is_baseline: bool,
    /// Whether the request contains a message for it, not counting any tool results inside it.
    pub is_sent: bool,
    pub calls: Box<[CallId]>,
    pub details: Option<Box<MessageDetails>>,
}

/// The problems and attachments of a message. They are boxed because few messages have any.
#[derive(Debug, Default)]
pub struct MessageDetails {
    pub findings: Vec<PendingProblem>,
    pub attachments: Vec<Attachment>,
    /// `trim` would take this many bytes out of the message. That is worked out only for a large one.
    pub saved_by_trim: u64,
}

impl SentMessage {
    /// Returns a warning about the message's whole row.
    pub fn warning(&self, rule: Rule, text: impl Into<String>) -> Problem {
        Problem { seq: Some(self.seq), ..Problem::warning(rule, self.line, text) }.distinguished_by(rule)
    }
}

/// A reader of messages for the target release and the current provider.
pub struct MessageReader {
    target: Release,
    /// Whether the provider is not DeepSeek. Another adapter then builds the requests, and it may send empty prompts.
    is_other_provider: bool,
    scanner: Scanner,
}

impl MessageReader {
    pub fn new(target: Release) -> Self {
        Self { target, is_other_provider: false, scanner: Scanner::default() }
    }

    pub fn note_provider(&mut self, provider: Value<'_>) {
        self.is_other_provider = provider.escaped().is_some_and(|name| !name.starts_with(b"deepseek"));
    }

    pub fn read_event(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) -> SentMessage {
        let (role, holder) = match event.kind {
            EventKind::SystemMessage => (MessageRole::System, event.message),
            EventKind::DeveloperMessage => (MessageRole::Developer, event.message),
            EventKind::AssistantMessage => (MessageRole::Assistant, event.message),
            EventKind::ToolResult => (MessageRole::Tool, event.tool_result(event.format)),
            _ => (MessageRole::User, event.message),
        };
        self.read(event, role, holder, report)
    }

    /// Reads a message. `holder` is the object in the event that has the message's `content`.
    pub fn read(
        &mut self,
        event: &CheckedEvent<'_>,
        role: MessageRole,
        holder: Value<'_>,
        report: &RuleReport,
    ) -> SentMessage {
        let content = holder.get("content");
        let protocol = self.target.protocol();
        let mut checker = BlockChecker {
            reader: self,
            event,
            report,
            role,
            protocol,
            calls: Vec::new(),
            details: MessageDetails::default(),
            images: 0,
            has_content: false,
        };
        if role != MessageRole::System {
            content.items().enumerate().for_each(|(index, block)| checker.block(index, block));
        }
        if role == MessageRole::Assistant && protocol == Protocol::Messages && event.has_lone_surrogate {
            let replayed = holder.get("source").get("replayState").get("blocks");
            replayed.items().for_each(|block| checker.check_lone_surrogates(block.get("signature")));
        } else if event.kind == EventKind::Inbox {
            checker.queued(holder);
        } else if role == MessageRole::Tool {
            let id = holder.get("toolCallId");
            checker.check_lone_surrogates(id);
            checker.calls.push(CallId::new(id, 0));
        }
        let is_empty_prompt = role == MessageRole::User && !checker.has_content && checker.calls.is_empty();
        if is_empty_prompt && content.is_array() && checker.details.findings.is_empty() {
            checker.empty_prompt(content);
        }
        let BlockChecker { calls, mut details, has_content, .. } = checker;
        let is_baseline = role == MessageRole::User && read_back::is_baseline(holder.get("source"));
        if is_baseline {
            details.findings.extend(read_back::check_baseline(holder.get("source"), report));
        }
        let is_sent = match (role, protocol) {
            (MessageRole::System | MessageRole::Developer | MessageRole::Tool, _) => false,
            (_, Protocol::Messages) => has_content,
            (MessageRole::User, Protocol::ChatCompletions) => has_content || is_empty_prompt,
            (MessageRole::Assistant, Protocol::ChatCompletions) => content.items().next().is_some(),
        };
        let has_details = !details.findings.is_empty() || !details.attachments.is_empty();
        SentMessage {
            line: report.line,
            seq: event.seq,
            bytes: tokens::message_bytes(content.raw().len()),
            role,
            is_replacement: event.is_replacement(),
            is_baseline,
            is_sent,
            calls: calls.into(),
            details: has_details.then(|| Box::new(details)),
        }
    }
}

/// One pass over the blocks of a message.
struct BlockChecker<'w, 'a> {
    reader: &'w mut MessageReader,
    event: &'w CheckedEvent<'a>,
    report: &'w RuleReport,
    role: MessageRole,
    protocol: Protocol,
    calls: Vec<CallId>,
    details: MessageDetails,
    images: usize,
    has_content: bool,
}

impl BlockChecker<'_, '_> {
    fn block(&mut self, index: usize, block: Value<'_>) {
        let [kind, text] = block.pick(["type", "text"], |_| {});
        let is_reply = self.role == MessageRole::Assistant;
        if kind.is("text") {
            self.text(text);
            self.has_content |= text.raw() != b"\"\"";
        } else if kind.is("reasoning") && is_reply {
            self.reasoning(block, text);
        } else if kind.is("tool-call") && is_reply {
            self.call(index, block);
        } else if kind.is("image") || kind.is("file") {
            self.attachment(block, kind.is("image"));
        } else if kind.is("tool-result") && WRAPPED_RESULTS.is_in(self.event.format) {
            if self.role == MessageRole::User {
                self.calls.push(CallId::new(block.get("toolCallId"), index));
                block.get("content").items().for_each(|inner| self.check_lone_surrogates(inner.get("text")));
            }
        } else if !["reasoning", "tool-call", "tool-addition", "tool-removal"]
            .iter()
            .any(|name| kind.is(name))
            || !self.is_known_here(kind)
        {
            self.unknown_block(block, kind);
        }
    }

    /// Checks the members of a queued message. DSH checks them only once a turn has written the message to the log.
    fn queued(&mut self, message: Value<'_>) {
        let [id, role, content, source] = message.pick(["id", "role", "content", "source"], |_| {});
        let kind = source.get("kind");
        // In format 0, DSH supplies the id and the role if both are missing.
        let is_legacy = LEGACY_FORMS.is_in(self.event.format) && !id.exists() && !role.exists();
        for (holds, at, wanted) in [
            (id.is_name() || is_legacy, id, NAME),
            (role.is("user") || is_legacy, role, "\"user\""),
            (content.is_array(), content, "an array"),
            (kind.is_name(), kind, NAME),
        ] {
            if !holds && !self.report.is_refused_within(message) {
                let text = format!("is {at}, but must be {wanted} for the next turn to take the message");
                self.add(Rule::Message, TurnEffect::Fails, at, text);
            }
        }
    }

    /// Whether DSH can handle a reasoning, call or tool-change block in this message. It drops the first two kinds
    /// from prompts and results, and accepts tool changes only in a developer message.
    fn is_known_here(&self, kind: Value<'_>) -> bool {
        (self.role == MessageRole::Developer) != (kind.is("reasoning") || kind.is("tool-call"))
    }

    #[cold]
    fn unknown_block(&mut self, block: Value<'_>, kind: Value<'_>) {
        let what = match block.is_object() {
            true => format!("has the type {kind}"),
            false => format!("is {block} instead of a block"),
        };
        let target = self.reader.target;
        if self.protocol == Protocol::Messages {
            self.has_content = true;
            self.malformed(
                TurnEffect::Fails,
                block,
                format_args!("{what}, which {target} cannot send to the model"),
            );
        } else {
            let text =
                format!("{what}, which {target} leaves out of its requests and later releases fail on");
            self.malformed(TurnEffect::Harmless, block, text);
        }
    }

    fn text(&mut self, text: Value<'_>) {
        if !text.is_string() {
            self.malformed(
                TurnEffect::MayFail,
                text,
                format_args!("is {text}, but providers take only a string"),
            );
        }
        self.check_lone_surrogates(text);
    }

    fn reasoning(&mut self, block: Value<'_>, text: Value<'_>) {
        self.has_content = true;
        self.text(text);
        if self.protocol == Protocol::Messages && text.raw() == b"\"\"" {
            self.add(
                Rule::EmptyContent,
                TurnEffect::MayFail,
                block,
                "is empty reasoning, which some providers reject",
            );
        }
    }

    fn call(&mut self, index: usize, block: Value<'_>) {
        let [id, name, arguments] = block.pick(["id", "name", "arguments"], |_| {});
        self.has_content = true;
        self.calls.push(CallId::new(id, index));
        [id, name].into_iter().for_each(|value| self.check_lone_surrogates(value));
        if !name.is_name() {
            self.malformed(
                TurnEffect::MayFail,
                name,
                format_args!("is {name}, but providers want the tool's name"),
            );
        }
        let json = arguments.bytes().unwrap_or_default();
        let (is_json, lone_surrogate_count) = match self.reader.scanner.scan(&json) {
            Ok(document) => (true, document.lone_surrogate().map_or(0, |_| lone_surrogate_count(&json))),
            Err(error) => (matches!(error, SyntaxError::TooDeep(_)), 0),
        };
        if !is_json {
            self.broken_arguments(arguments);
        }
        if lone_surrogate_count > 0 || self.event.has_lone_surrogate {
            self.add_lone_surrogates(arguments, lone_surrogate_count);
        }
    }

    #[cold]
    fn broken_arguments(&mut self, arguments: Value<'_>) {
        let target = self.reader.target;
        if self.protocol == Protocol::ChatCompletions {
            let text = format!("is not JSON; {target} sends it as it is, which providers reject");
            if let Some(problem) = self.add(Rule::Arguments, TurnEffect::MayFail, arguments, text) {
                problem.blocks_save = true;
            }
        } else if arguments.raw() != b"\"\"" {
            let text =
                format!("is not JSON; {target} sends {{}} instead, but older releases send it as it is");
            self.add(Rule::Arguments, TurnEffect::Harmless, arguments, text);
        }
    }

    fn attachment(&mut self, block: Value<'_>, is_image: bool) {
        let reference = block.get("attachment");
        let image = is_image.then_some(self.images);
        self.images += usize::from(is_image);
        self.has_content = true;
        if reference.is_nullish() && (is_image || self.reader.target.has_file_blocks()) {
            self.malformed(TurnEffect::Fails, block, "has no attachment, so DSH cannot send it");
        } else if is_image && !matches!(self.role, MessageRole::User | MessageRole::Tool) {
            if !block.get("offloaded").is_true() {
                let text =
                    "is an image outside a prompt or a result, which fails with a model that takes images";
                self.malformed(TurnEffect::MayFail, block, text);
            }
        } else if self.details.attachments.len() < MOST_ATTACHMENTS && !block.get("offloaded").is_true() {
            self.details.attachments.push(Attachment::new(block, image, self.report));
        }
    }

    #[cold]
    fn empty_prompt(&mut self, content: Value<'_>) {
        if self.protocol == Protocol::ChatCompletions || self.reader.is_other_provider {
            self.add(
                Rule::EmptyContent,
                TurnEffect::MayFail,
                content,
                "is an empty prompt, which some providers reject",
            );
        } else if !self.event.is_replacement() || WRAPPED_RESULTS.is_in(self.event.format) {
            let target = self.reader.target;
            let text =
                format!("is an empty prompt; {target} leaves it out for DeepSeek, but others may reject it");
            self.add(Rule::EmptyContent, TurnEffect::Harmless, content, text);
        }
    }

    #[inline]
    fn check_lone_surrogates(&mut self, text: Value<'_>) {
        if self.event.has_lone_surrogate {
            self.add_lone_surrogates(text, 0);
        }
    }

    /// Reports the lone surrogates in a string. `escaped` counts further lone surrogates, which are escapes in the
    /// JSON that the string contains.
    #[cold]
    fn add_lone_surrogates(&mut self, text: Value<'_>, escaped: u64) {
        let first = self.reader.scanner.scan(text.raw()).ok().and_then(|document| document.lone_surrogate());
        let count = first.map_or(0, |_| lone_surrogate_count(text.raw())) + escaped;
        if count == 0 {
            return;
        }
        let offset = first.filter(|_| !self.report.is_rewritten).unwrap_or(0) as u64;
        let message = "holds a broken character, such as half of an emoji, which providers reject";
        if let Some(problem) = self.add(Rule::LoneSurrogate, TurnEffect::MayFail, text, message) {
            (problem.blocks_save, problem.extent) = (true, count);
            problem.column += offset;
        }
    }

    /// Reports content that cannot be sent, unless the content is already reported for keeping the log from opening.
    #[cold]
    fn malformed(&mut self, effect: TurnEffect, at: Value<'_>, text: impl Display) {
        // Only some models are sent developer messages.
        let effect = if self.role == MessageRole::Developer && effect == TurnEffect::Fails {
            TurnEffect::MayFail
        } else {
            effect
        };
        if self.has_room(Rule::Content) && !self.report.is_refused_within(at) {
            self.add(Rule::Content, effect, at, text);
        }
    }

    fn has_room(&self, rule: Rule) -> bool {
        self.details.findings.iter().filter(|finding| finding.problem.rule == rule).count()
            < MOST_FINDINGS_PER_RULE
    }

    #[cold]
    fn add(
        &mut self,
        rule: Rule,
        effect: TurnEffect,
        at: Value<'_>,
        text: impl Display,
    ) -> Option<&mut Problem> {
        if !self.has_room(rule) {
            return None;
        }
        self.details
            .findings
            .push(PendingProblem { problem: self.report.warning_at(rule, at, text), effect });
        self.details.findings.last_mut().map(|finding| &mut finding.problem)
    }
}

/// Counts the surrogate escapes in valid JSON, such as `\uD800`, that lack their other half.
fn lone_surrogate_count(json: &[u8]) -> u64 {
    lone_surrogates(json).count() as u64
}
