//! Checks a rollout for what stops Codex from resuming the thread, and for rows that it leaves out in silence.
//!
//! Codex is strict about the header and the last ordinal, and skips any other row that it cannot parse. A row of an
//! unknown type may come from a newer release, so it is only a warning, though a save may not add one.

use std::path::{Path, PathBuf};

use super::CodexHomes;
use super::layout::{self, Name};
use super::lineage::{self, ThreadOrigin};
use super::timeline;
use crate::agents::timeline::text::content;
use crate::agents::{Problem, Rule, Rules, SessionIdentity, Summary};
use crate::rows::json::{Scanner, Value};

/// These are the types that Codex 0.169.0 lists when it meets a row of any other.
const ROW_TYPES: [&str; 13] = [
    "session_meta",
    "response_item",
    "event_msg",
    "turn_context",
    "world_state",
    "token_usage_record",
    "compacted",
    "dynamic_tools_updated",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "retained_context",
    "security_risk_score",
    "realtime_item",
];
const CONTENT_TYPES: [&str; 4] = ["input_text", "output_text", "input_image", "input_audio"];
const HEADER_STRINGS: [&str; 5] = ["id", "timestamp", "cwd", "originator", "cli_version"];
/// The strings without which an item does not parse.
const ITEM_STRINGS: [(&str, &[&str]); 3] = [
    ("message", &["role"]),
    ("function_call", &["name", "arguments", "call_id"]),
    ("custom_tool_call", &["name", "input", "call_id"]),
];
const MOST_FAULTS_PER_ROW: usize = 64;
const LEFT_OUT: &str = "so Codex leaves the row out";

#[derive(Default)]
pub struct CodexRules {
    homes: CodexHomes,
    path: Option<PathBuf>,
    line: u64,
    has_started: bool,
    lineage: ThreadOrigin,
    /// The line of the last row, if it has no ordinal.
    unnumbered: Option<u64>,
    summary: Summary,
}

impl CodexRules {
    pub fn new(homes: &CodexHomes, path: Option<&Path>) -> Self {
        let summary = Summary { unversioned: Some("Codex"), ..Summary::default() };
        Self { homes: homes.clone(), path: path.map(Path::to_owned), summary, ..Self::default() }
    }

    fn at(&self, rule: Rule, value: Value, message: String) -> Problem {
        let member = value.path();
        let detail = xxhash_rust::xxh3::xxh3_64(member.to_string().as_bytes());
        Problem {
            column: value.span().start as u64 + 1,
            detail,
            member,
            ..Problem::new(rule, self.line, message)
        }
    }

    fn header(&mut self, row: Value, problems: &mut Vec<Problem>) {
        let (payload, no_resume) = (row.get("payload"), "so Codex cannot resume the thread");
        if !row.get("type").is("session_meta") || !payload.is_object() {
            return problems.push(no_header(self.line));
        }
        self.lineage = ThreadOrigin::of(row);
        let mut fault = |value: Value, what: String| {
            let problem = self.at(Rule::Header, value, format!("{} {what}, {no_resume}", value.path()));
            problems.push(problem.with_fix("put the field back as Codex wrote it"));
        };
        for value in header_strings(row) {
            if !value.is_string() {
                fault(value, format!("is {value} and must be a string"));
            }
        }
        let [id, mode, base] = payload.pick(["id", "history_mode", "history_base"], |_| {});
        match (id.string(), self.path.as_deref().and_then(Name::of)) {
            (Some(given), Some(name)) if !given.eq_ignore_ascii_case(name.thread) => {
                fault(id, format!("is {id}, and the file's name says {}", name.thread));
            }
            _ => {}
        }
        if mode.exists() && !mode.is("paginated") && !mode.is("legacy") {
            fault(mode, format!("is {mode} and must be \"paginated\" or \"legacy\""));
        }
        if !base.is_nullish()
            && (self.lineage.base.is_none() || base.get("end_ordinal_exclusive").count().is_none())
        {
            fault(base, "needs thread_id, end_ordinal_exclusive and end_byte_offset".to_owned());
        }
        if !self.lineage.is_paginated && row.get("ordinal").exists() {
            let message = "the rows have ordinals, but the thread is not paginated, so no fork of it resumes";
            problems.push(
                guard(self.at(Rule::Header, mode, message.into()))
                    .with_fix("set history_mode to \"paginated\""),
            );
        }
        let ThreadOrigin { created, parent, is_subagent, .. } = &self.lineage;
        self.summary.header = id.string().map(|id| SessionIdentity {
            id,
            format: 0,
            created_at: created.and_then(|time| time.try_into().ok()),
            delegated_by: parent.clone().filter(|_| *is_subagent),
        });
    }

    fn later_row(&mut self, row: Value, problems: &mut Vec<Problem>) {
        let [time, kind, payload] = row.pick(["timestamp", "type", "payload"], |_| {});
        let is_typed = kind.is("response_item") || kind.is("event_msg");
        let mut strings = vec![time, kind];
        strings.extend(is_typed.then(|| payload.get("type")));
        if kind.is("response_item") {
            let needed = ITEM_STRINGS.iter().filter(|(name, _)| payload.get("type").is(name));
            strings.extend(needed.flat_map(|(_, keys)| keys.iter().map(|key| payload.get(key))));
        }
        let mut faults: Vec<_> =
            strings.into_iter().filter(|value| !value.is_string()).map(|value| (value, "a string")).collect();
        if kind.is_string() && !ROW_TYPES.iter().any(|known| kind.is(known)) {
            problems.push(self.unknown(kind));
        }
        if kind.is("response_item") && payload.get("type").is("message") {
            let blocks = payload.get("content");
            faults.extend((!blocks.is_array()).then_some((blocks, "an array")));
            for [kind, text] in blocks.items().map(|block| block.pick(["type", "text"], |_| {})) {
                if !CONTENT_TYPES.iter().any(|known| kind.is(known)) {
                    problems.push(self.unknown(kind));
                } else if (kind.is("input_text") || kind.is("output_text")) && !text.is_string() {
                    faults.push((text, "a string"));
                }
            }
            self.summary.messages += 1;
            if self.summary.title.is_none() && timeline::is_prompt(payload) && !self.lineage.is_inherited(row)
            {
                self.summary.title = Some(timeline::title_of(&content(blocks)));
            }
        }
        for (value, wanted) in faults.into_iter().take(MOST_FAULTS_PER_ROW) {
            let message = format!("{} is {value} and must be {wanted}, {LEFT_OUT}", value.path());
            problems.push(self.at(Rule::RolloutRow, value, message));
        }
    }

    fn unknown(&self, kind: Value) -> Problem {
        let message = format!(
            "{} is {kind}, which only a newer release may know; any other leaves the row out",
            kind.path()
        );
        Problem { is_from_newer_release: true, ..guard(self.at(Rule::RolloutRow, kind, message)) }
    }
}

fn header_strings(row: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    row.get("payload").pick(HEADER_STRINGS, |_| {}).into_iter().chain([row.get("timestamp")])
}

pub fn is_whole_header(row: &[u8]) -> bool {
    Scanner::default().scan(row).is_ok_and(|row| header_strings(row.root()).all(Value::is_string))
}

/// Turns a problem into a warning that a save may not add.
fn guard(problem: Problem) -> Problem {
    Problem { refused_by: crate::agents::Readers::NONE, blocks_save: true, ..problem }
}

fn no_header(line: u64) -> Problem {
    Problem::new(
        Rule::Header,
        line,
        "the rollout does not start with a session_meta row, so Codex cannot resume it",
    )
    .with_fix("put that row back as the first line, without a byte order mark")
}

impl Rules for CodexRules {
    fn row(
        &mut self,
        row: Value<'_>,
        lone_surrogate: Option<usize>,
        problems: &mut Vec<Problem>,
    ) -> Option<u64> {
        self.line += 1;
        self.summary.events += 1;
        match std::mem::replace(&mut self.has_started, true) {
            false => self.header(row, problems),
            true => self.later_row(row, problems),
        }
        if let Some(offset) = lone_surrogate {
            let problem = Problem::new(
                Rule::RolloutRow,
                self.line,
                format!("this is a broken character, such as half of an emoji, {LEFT_OUT}"),
            );
            problems.push(Problem {
                column: offset as u64 + 1,
                ..problem.with_fix("replace that character's escape with \\ufffd")
            });
        }
        let ordinal = row.get("ordinal").count();
        self.unnumbered = ordinal.is_none().then_some(self.line);
        self.summary.last_seq = ordinal.or(self.summary.last_seq);
        ordinal
    }

    fn unreadable(&mut self, text: Option<&[u8]>, problems: &mut Vec<Problem>) {
        self.line += 1;
        let is_blank = text.is_some_and(|text| text.trim_ascii().is_empty());
        if !is_blank && !std::mem::replace(&mut self.has_started, true) {
            problems.push(no_header(self.line));
        }
    }

    fn allows_blank_lines(&self) -> bool {
        true
    }

    fn finish(mut self: Box<Self>, problems: &mut Vec<Problem>) -> Summary {
        if !self.has_started {
            problems.push(no_header(1));
        }
        if let Some(line) = self.unnumbered.filter(|_| self.lineage.is_paginated) {
            let next = self.summary.last_seq.map_or(0, |last| last + 1);
            let message = "the last row has no ordinal, so Codex cannot resume the thread";
            let sed = Some(format!("{line}s/{{/{{\"ordinal\":{next},/"));
            problems.push(Problem { sed, ..Problem::new(Rule::Ordinal, line, message) });
        }
        if let (Some(path), Some(link)) =
            (self.path.filter(|path| layout::root_of(path).is_some()), self.lineage.base)
        {
            problems.extend(lineage::check(&self.homes, &path, link, &mut self.summary.consulted));
        }
        self.summary
    }
}
