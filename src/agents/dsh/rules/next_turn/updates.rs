//! Checks the updates that some models are sent in the middle of a conversation.
//!
//! When the system prompt or the tools change, DSH appends a system or a developer message. For most models the next
//! turn empties the first kind and leaves out the second. A model such as `deepseek-flash` is sent both where they
//! stand. DSH then puts them just before the next reply, and fails unless a prompt or a tool result comes before them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::event::CheckedEvent;
use super::content::{MessageRole, SentMessage};
use super::{PendingProblem, TurnEffect};
use crate::agents::Problem;
use crate::agents::dsh::model::formats::TOOL_CHANGES;
use crate::agents::dsh::model::{EventKind, blocks_of_type};
use crate::rows::json::{MemberPath, PathSegment, Value};
use crate::rule::Rule;

/// What a system message holds, if it holds any block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SystemContent {
    Text,
    EmptyText,
    NotText,
}

/// What decides whether a developer message is sent.
struct ToolUpdate {
    has_text: bool,
    /// These are the tools that it is the first to offer. A removal is never sent to DeepSeek's models.
    new_tools: Vec<u64>,
}

/// The changes of tools since DSH last declared all of them afresh. It sends no developer message from before that.
/// Each tool is known by the fingerprint of its name.
#[derive(Default)]
struct ToolSeries {
    /// These are the fingerprints of the definitions that the model was given.
    definitions: FxHashMap<u64, u64>,
    offered: FxHashSet<u64>,
    /// These are the tools that are left after all of the updates.
    available: FxHashSet<u64>,
    updates_by_line: FxHashMap<u64, ToolUpdate>,
}

/// The system and developer messages of a log.
#[derive(Default)]
pub struct HistoryUpdates {
    system_by_line: FxHashMap<u64, SystemContent>,
    series: Option<ToolSeries>,
    /// These are the tools of the last request, each with the fingerprint of its definition.
    tools: FxHashMap<u64, u64>,
}

impl HistoryUpdates {
    pub fn event(&mut self, event: &CheckedEvent<'_>, line: u64) {
        match event.kind {
            EventKind::SystemMessage => {
                self.system_by_line.extend(system_content(event.message).map(|content| (line, content)))
            }
            EventKind::DeveloperMessage => self.developer_message(event.message, line),
            EventKind::RequestHeader if TOOL_CHANGES.is_in(event.format) => self.request_header(event.data),
            _ => {}
        }
    }

    fn request_header(&mut self, data: Value<'_>) {
        let tools = data.get("header").get("tools").items();
        let name = |tool: Value<'_>| tool.get("name").fingerprint();
        self.tools = tools.clone().map(|tool| (name(tool), tool.fingerprint())).collect();
        let keeps_definitions = |series: &ToolSeries| {
            self.tools.iter().all(|(name, new)| series.definitions.get(name).is_none_or(|old| old == new))
        };
        let starts_series = data.get("reason").is("series") || data.get("startsSeries").is_true();
        if starts_series || !self.series.as_ref().is_some_and(keeps_definitions) {
            self.series = Some(ToolSeries {
                definitions: self.tools.clone(),
                offered: tools.filter(|tool| !tool.get("deferLoading").is_true()).map(name).collect(),
                available: self.tools.keys().copied().collect(),
                updates_by_line: FxHashMap::default(),
            });
        }
    }

    fn developer_message(&mut self, message: Value<'_>, line: u64) {
        let Some(series) = &mut self.series else { return };
        let names = |kind| blocks_of_type(message, kind).map(|block| block.get("toolName").fingerprint());
        let mut new_tools = Vec::new();
        for name in names("tool-addition") {
            series.definitions.extend(self.tools.get(&name).map(|&definition| (name, definition)));
            series.available.insert(name);
            new_tools.extend(series.offered.insert(name).then_some(name));
        }
        names("tool-removal").for_each(|name| _ = series.available.remove(&name));
        series.updates_by_line.insert(line, ToolUpdate { has_text: has_text(message), new_tools });
    }

    /// Returns the lines of the developer messages that would be sent. DSH sends none if one of the series was
    /// replaced, or if they do not lead to the tools of the last request.
    fn sent_developer_lines(&self, messages: &[SentMessage]) -> FxHashSet<u64> {
        let is_whole = |series: &&ToolSeries| {
            let left = messages.iter().filter(|message| series.updates_by_line.contains_key(&message.line));
            left.count() == series.updates_by_line.len()
                && series.available == self.tools.keys().copied().collect()
        };
        let is_sent = |update: &ToolUpdate| {
            update.has_text || update.new_tools.iter().any(|name| self.tools.contains_key(name))
        };
        let updates = self.series.iter().filter(is_whole).flat_map(|series| &series.updates_by_line);
        updates.filter(|(_, update)| is_sent(update)).map(|(&line, _)| line).collect()
    }

    /// Checks the messages on the surface. `are_sent` says whether the session's model is one that is sent updates.
    pub fn check(&self, messages: &[SentMessage], are_sent: bool) -> Vec<PendingProblem> {
        let (effect, outcome) = match are_sent {
            true => (TurnEffect::Fails, "which DSH cannot send to this session's model"),
            false => (TurnEffect::Harmless, "which fails with a model such as deepseek-flash"),
        };
        let mut found = Vec::new();
        let mut report = |message: &SentMessage, what: &str| {
            found.push(PendingProblem { problem: about_message(message, what, outcome), effect })
        };
        let developer_lines = self.sent_developer_lines(messages);
        let (mut last_speaker, mut waiting, mut blank_prompt) = (None, Vec::new(), None);
        for message in messages {
            match message.role {
                MessageRole::System => match (self.system_by_line.get(&message.line), last_speaker) {
                    (Some(SystemContent::NotText), _) => report(message, "has a block that is not text"),
                    (Some(SystemContent::EmptyText), Some(_)) => report(message, "is an update without text"),
                    (Some(SystemContent::Text), Some(_)) => waiting.push(message),
                    _ => {}
                },
                MessageRole::Developer => {
                    waiting.extend(developer_lines.contains(&message.line).then_some(message))
                }
                MessageRole::Assistant if message.is_sent => {
                    match (waiting.first(), blank_prompt.take()) {
                        _ if last_speaker == Some(MessageRole::User) => {}
                        (Some(update), Some(prompt)) => {
                            let what = format!(
                                "is empty, so the change of the system prompt or the tools on line {} has no prompt before it",
                                update.line
                            );
                            report(prompt, &what);
                        }
                        _ => waiting.iter().for_each(|update| {
                            report(
                                update,
                                "changes the system prompt or the tools, but has no prompt before it",
                            )
                        }),
                    }
                    waiting.clear();
                    last_speaker = Some(MessageRole::Assistant);
                }
                MessageRole::Assistant => {}
                _ if message.is_sent || !message.calls.is_empty() => last_speaker = Some(MessageRole::User),
                _ => blank_prompt = Some(message),
            }
        }
        // The next prompt will stand before the updates that are still waiting.
        found
    }
}

fn has_text(message: Value<'_>) -> bool {
    blocks_of_type(message, "text").any(|block| block.get("text").is_name())
}

fn system_content(message: Value<'_>) -> Option<SystemContent> {
    match message.get("content").items().count() {
        0 => None,
        blocks if blocks > blocks_of_type(message, "text").count() => Some(SystemContent::NotText),
        _ => Some(if has_text(message) { SystemContent::Text } else { SystemContent::EmptyText }),
    }
}

/// A developer message is at fault as a whole, and any other message by its content.
fn about_message(message: &SentMessage, what: &str, outcome: &str) -> Problem {
    let keys: &[&str] = match message.role {
        MessageRole::Developer => &[],
        MessageRole::User => &["data", "content"],
        _ => &["data", "message", "content"],
    };
    let member = MemberPath(keys.iter().map(|&key| PathSegment::Key(key.to_owned())).collect());
    let speaker = match message.role {
        MessageRole::Developer => "developer message",
        MessageRole::User => "prompt",
        _ => "system message",
    };
    Problem { member, ..message.warning(Rule::SystemUpdate, format!("this {speaker} {what}, {outcome}")) }
}
