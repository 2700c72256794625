//! The rules that say whether DSH can open a log, and whether the session's next turn can run.
//!
//! Each release of DSH checks different things, and it reads an older log by upgrading it one format at a time. These
//! rules never upgrade a log. Instead, each rule looks at the stored row and says which releases would refuse it.
//! Such a set of releases is a `ReaderSet`, and a parameter that holds one is called `by`, for "refused by".
//!
//! One fault should give one problem, however many later rows it confuses. So after a *gap*, which is a place where
//! rows are missing, repeated or unreadable, a rule that depends on earlier rows *suspends* itself: it records that
//! its verdict on those lines is unsure.
//!
//! The modules `header`, `event`, `packed`, `sources`, `message`, `blocks` and `payload` judge each row alone, and
//! the other modules remember earlier rows. `next_turn` judges whether a session that opens can be continued.

mod blocks;
mod checker;
mod chunks;
mod compaction;
mod event;
mod goal;
mod header;
mod inbox;
mod known_types;
mod legacy;
mod lineage;
mod message;
mod meter;
mod next_turn;
mod old_writer;
mod packed;
mod pairs;
mod payload;
mod projection;
mod report;
mod request;
mod sequence;
mod shape;
mod sources;
mod stream;
mod surface;
mod surroundings;
#[cfg(test)]
mod tests;
mod title;
mod tools;
mod turns;
mod vocabulary;

use std::ops::Range;

pub use checker::DshRules;
pub use next_turn::{effort_script, matched_phrases};
pub use shape::{StringRole, Structure};
pub use tools::is_not_started_text;
pub use vocabulary::Release;

use self::chunks::ChunkRules;
use self::compaction::CompactionRules;
use self::event::{CheckedEvent, check_envelope};
use self::goal::GoalRules;
use self::header::FirstRow;
use self::inbox::InboxRules;
use self::known_types::{EventType, KnownTypes};
use self::lineage::LineageRules;
use self::meter::TokenMeter;
use self::next_turn::NextTurn;
use self::old_writer::OldWriter;
use self::packed::PackedRow;
use self::pairs::PairedRowRules;
use self::projection::ProjectionRules;
use self::report::{ReaderSet, RuleReport};
use self::request::RequestRules;
use self::sequence::{Continuity, Sequence};
use self::shape::Shapes;
use self::surface::SurfaceRules;
use self::surroundings::LogEnvironment;
use self::title::TitleRules;
use self::tools::ToolRules;
use self::turns::TurnRules;
use crate::agents::dsh::model::formats::{CHUNK_ROWS, CLOSED_PAYLOADS, LEGACY_FORMS};
use crate::agents::dsh::model::{Event, EventKind, OwnMessage};
use crate::agents::{Options, Problem, Rule, Summary, SystemPrompts};
use crate::rows::json::{Scanner, Value};

/// The checker of the rows after the header. It finds each row's type and seq, and passes the row to the rules.
pub struct EventChecker {
    types: KnownTypes,
    sequence: Sequence,
    rules: EventRules,
}

/// The rules that relate an event to earlier events, with the state that they keep.
struct EventRules {
    format: u32,
    messages: u64,
    system_prompts: SystemPrompts,
    has_retold_turns: bool,
    turns: TurnRules,
    tools: ToolRules,
    surface: SurfaceRules,
    compactions: CompactionRules,
    pairs: PairedRowRules,
    titles: TitleRules,
    requests: RequestRules,
    inbox: InboxRules,
    /// The inbox as a release of format 0 sees it. Those releases replay only the rows that are not inherited.
    own_inbox: InboxRules,
    lineage: LineageRules,
    projections: ProjectionRules,
    meter: TokenMeter,
    goal: GoalRules,
    chunks: ChunkRules,
    next_turn: NextTurn,
    old_writer: Option<OldWriter>,
}

impl EventChecker {
    /// Returns `None` if there are no rules for the log's format.
    pub fn new(
        first_row: &FirstRow,
        options: &Options,
        surroundings: LogEnvironment,
        report: &mut RuleReport,
    ) -> Option<Self> {
        let format = first_row.format.filter(|&format| format <= options.target.newest_format())?;
        let (target, user_known) = (options.target, options.known_types.clone());
        let writer = report.read_as(format, target);
        Some(Self {
            types: KnownTypes::new(format, writer, target, user_known),
            sequence: Sequence::default(),
            rules: EventRules::new(format, first_row, options, surroundings),
        })
    }

    /// Gives the header to the rules about the next turn.
    pub fn header(&mut self, row: Value<'_>, report: &RuleReport) {
        self.rules.next_turn.header(row, report);
    }

    /// Checks one row. `lone_surrogate` is the offset of an unpaired surrogate escape, if the row has any.
    #[inline]
    pub fn row(&mut self, row: Value<'_>, lone_surrogate: Option<usize>, report: &mut RuleReport) {
        if !report.expect(Rule::Envelope, ReaderSet::ALL, row.is_object(), row, "an object") {
            return self.note_gap(Some(row.raw()));
        }
        let event_type = self.types.find(&row.get("type").bytes().unwrap_or_default());
        if event_type.kind == EventKind::Packed {
            return self.packed_row(row, event_type, report);
        }
        let event = Event::of_kind(row, event_type.kind);
        let seq = self.advance(event.stated_seq, 1, report).start;
        let sign = self.types.sign_of_newer(event_type, event.type_name, event.data);
        // The release notes of a newer DSH may not name all its types, so any later unknown type may be its own too.
        if sign.is_some() || event_type.kind == EventKind::Unknown && report.has_seen_newer_release() {
            report.mark_as_newer();
        }
        let faults = report.faults();
        self.enveloped_event(&event, event_type, seq, lone_surrogate, report);
        if let Some(sign) =
            sign.filter(|_| event_type.kind != EventKind::Unknown && report.faults() == faults)
        {
            let text =
                format!("is {sign}, which no known release writes; a newer release may have written it");
            let problem = report.warning_at(Rule::NewerFormat, sign, text);
            let fix = "none is needed; open the log with the release that wrote it";
            report.add(Problem { is_from_newer_release: true, ..problem.with_fix(fix) });
        }
    }

    #[inline]
    fn enveloped_event(
        &mut self,
        event: &Event<'_>,
        event_type: EventType,
        seq: u64,
        lone_surrogate: Option<usize>,
        report: &mut RuleReport,
    ) {
        check_envelope(event, event_type, self.rules.format, report);
        if !event.type_name.is_string() {
            return self.untyped_event(seq, event);
        }
        if LEGACY_FORMS.is_in(self.rules.format) {
            legacy::check(event_type.kind, event.data, self.rules.shapes(), report);
            if let Some(text) = legacy::modernised(event) {
                return self.rewritten_event(&text, seq, report);
            }
        }
        self.event(event, event_type, seq, lone_surrogate, report);
    }

    /// Notes that the current line cannot be read. `text` is the line, or `None` if any number of rows may be lost.
    pub fn note_gap(&mut self, text: Option<&[u8]>) {
        self.sequence.note_gap(text);
    }

    pub fn finish(mut self, report: &mut RuleReport, summary: &mut Summary) {
        if self.sequence.has_unread() {
            self.rules.note_gap();
        }
        summary.events = self.sequence.events;
        summary.skipped = self.sequence.skipped;
        summary.last_seq = self.sequence.last();
        self.rules.finish(report, summary);
    }

    /// Checks the seq that a row of `count` events states, and returns the seqs that the rules assign to those
    /// events.
    #[inline]
    fn advance(&mut self, stated: Value<'_>, count: u64, report: &mut RuleReport) -> Range<u64> {
        let (first, continuity) = self.sequence.advance(stated, count, report);
        if continuity == Continuity::Broken {
            self.rules.note_gap();
        }
        if self.rules.lineage.cut() == Some(first) {
            // The upgrade inserts a `session/end-seed` here, which abandons an open compaction.
            self.rules.compactions.abandon();
        }
        first..first + count
    }

    /// Handles a row that has no type. The row takes up a seq, but the rules cannot know what it did.
    fn untyped_event(&mut self, seq: u64, event: &Event<'_>) {
        self.sequence.doubt(seq..seq + 1);
        self.rules.note_gap();
        if !event.stated_seq.exists() {
            self.sequence.note_gap(None);
        }
    }

    #[inline]
    fn packed_row(&mut self, row: Value<'_>, event_type: EventType, report: &mut RuleReport) {
        let faults = report.faults();
        let packed = PackedRow::read(row, event_type.name, report);
        let seqs = self.advance(packed.seq, packed.run.count.unwrap_or(1), report);
        if packed.run.count.is_none() {
            self.sequence.note_gap(None);
        }
        let rules = &mut self.rules;
        rules.turns.chunk();
        rules.meter.interrupt();
        if report.concerns(ReaderSet::FROM_V3) {
            let assembly = rules.chunks.take(seqs, [packed.turn, packed.step], &rules.turns, report);
            assembly.has_fault |= report.faults() > faults;
            assembly.run(&packed.run);
        }
    }

    /// Checks a row in a legacy form. `text` is the row as DSH rewrites it while reading.
    #[cold]
    fn rewritten_event(&mut self, text: &[u8], seq: u64, report: &mut RuleReport) {
        if let Ok(document) = Scanner::default().scan(text) {
            report.is_rewritten = true;
            let event_type = self.types.find(&document.root().get("type").bytes().unwrap_or_default());
            let event = Event::of_kind(document.root(), event_type.kind);
            self.event(&event, event_type, seq, document.lone_surrogate(), report);
        }
    }

    #[inline]
    fn event(
        &mut self,
        event: &Event<'_>,
        event_type: EventType,
        seq: u64,
        lone_surrogate: Option<usize>,
        report: &mut RuleReport,
    ) {
        let mut event =
            CheckedEvent::new(*event, event_type.name, self.rules.format, seq, &self.sequence, report);
        event.has_lone_surrogate = lone_surrogate.is_some();
        report.scope = event_type.known_to;
        if event.kind == EventKind::AssistantChunk {
            self.rules.chunk(&event, report);
        } else {
            self.rules.event(&event, report);
        }
        report.scope = ReaderSet::ALL;
    }
}

impl EventRules {
    fn new(format: u32, first_row: &FirstRow, options: &Options, surroundings: LogEnvironment) -> Self {
        let lineage = LineageRules::new(first_row);
        Self {
            format,
            messages: 0,
            system_prompts: SystemPrompts::default(),
            has_retold_turns: false,
            turns: TurnRules::default(),
            tools: ToolRules::default(),
            surface: SurfaceRules::default(),
            compactions: CompactionRules::default(),
            pairs: PairedRowRules::default(),
            titles: TitleRules::default(),
            requests: RequestRules::default(),
            inbox: InboxRules::default(),
            own_inbox: InboxRules::default(),
            projections: ProjectionRules::new(options.platform),
            meter: TokenMeter::default(),
            goal: GoalRules::default(),
            chunks: ChunkRules::new(lineage.cut()),
            lineage,
            old_writer: OldWriter::of(format, options.target),
            next_turn: NextTurn::new(format, options.target, surroundings),
        }
    }

    fn shapes(&self) -> &'static Shapes {
        Shapes::of_format(self.format)
    }

    /// Tells the rules that rows are missing, repeated or out of order here.
    fn note_gap(&mut self) {
        self.turns.note_gap();
        self.tools.note_gap();
        self.compactions.note_gap();
        self.pairs.note_gap();
        self.inbox.note_gap();
        self.own_inbox.note_gap();
        self.lineage.note_gap();
        self.chunks.note_gap();
        self.next_turn.note_gap();
        self.meter.note_gap();
        self.goal.note_gap();
    }

    fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let shapes = self.shapes();
        self.messages += u64::from(matches!(
            event.kind,
            EventKind::UserMessage | EventKind::AssistantMessage | EventKind::ToolResult
        ));
        self.has_retold_turns |=
            event.kind == EventKind::UserMessage && OwnMessage::of(event) == Some(OwnMessage::Transcript);
        if let Some(prompt) = event.system_prompt() {
            self.system_prompts.lines.push(report.line);
            self.system_prompts.fingerprint =
                self.system_prompts.fingerprint.wrapping_add(prompt.fingerprint());
        }
        message::check(event, shapes, report);
        self.turns.event(event, report);
        self.requests.event(event, self.turns.is_in_step(), report);
        self.tools.event(event, report);
        let replaced = self.surface.check(event, shapes, report);
        self.compactions.event(event, &self.turns, report);
        self.pairs.event(event, &self.turns, report);
        self.titles.event(event, report);
        self.lineage.event(event, shapes, report);
        if event.kind == EventKind::Inbox {
            self.splice_inbox(event, report);
        }
        self.projections.event(event, shapes, report);
        self.meter.event(event, report);
        if report.concerns(ReaderSet::upgrading(self.format)) {
            self.upgrade(event, report);
        }
        self.goal.event(event, report);
        if let Some(old_writer) = &mut self.old_writer {
            old_writer.event(event, report);
        }
        if event.kind.is_message() {
            self.next_turn.message(event, replaced, &mut self.surface, report);
        } else {
            self.next_turn.event(event, &self.inbox, report);
        }
    }

    /// Runs the rules that apply only when DSH upgrades the log.
    fn upgrade(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        if CLOSED_PAYLOADS.is_in(self.format) {
            payload::check(event, self.shapes(), report);
        }
        match (CHUNK_ROWS.is_in(self.format), event.kind) {
            (true, _) => self.chunks.event(event, report),
            (_, EventKind::AssistantMessage) => {
                stream::check_embedded(event, self.shapes(), report).compare(event, report)
            }
            (_, EventKind::AssistantAttempt) => _ = stream::check_embedded(event, self.shapes(), report),
            _ => {}
        }
    }

    fn splice_inbox(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let Some(cut) = self.lineage.cut() else {
            return self.inbox.splice(event.data, ReaderSet::ALL, report);
        };
        self.inbox.splice(event.data, ReaderSet::FROM_V3, report);
        if event.seq >= cut {
            self.own_inbox.splice(event.data, ReaderSet::BEFORE_V3, report);
        }
    }

    /// Checks an `assistant/chunk`. Chunks are very frequent, so they skip the rules that they cannot affect.
    fn chunk(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let [turn, step, chunk] = event.data.pick(["turn", "step", "chunk"], |_| {});
        let kind = chunk.get("type");
        self.turns.chunk();
        self.meter.interrupt();
        report.expect(Rule::Projection, ReaderSet::BEFORE_V3, !chunk.is_nullish(), chunk, "an object");
        if kind.is("usage") {
            self.meter.usage(event.data, chunk.get("usage"), report);
        }
        if report.concerns(ReaderSet::FROM_V3) {
            let (faults, shapes) = (report.faults(), self.shapes());
            shapes.check("streamChunk", chunk, Rule::Stream, ReaderSet::FROM_V3, report);
            let assembly = self.chunks.take(event.seq..event.seq + 1, [turn, step], &self.turns, report);
            assembly.chunk(chunk, self.format, shapes, report);
            blocks::check_chunk(chunk, self.format, report);
            assembly.has_fault |= report.faults() > faults;
            if kind.is("finish") {
                self.chunks.finish_attempt();
            }
        }
    }

    fn finish(mut self, report: &mut RuleReport, summary: &mut Summary) {
        self.chunks.end_attempt(report);
        let unanswered = self.tools.unanswered();
        self.tools.finish(report);
        if self.lineage.cut() != Some(summary.events) {
            self.compactions.finish(report);
        }
        self.projections.finish(report);
        self.meter.finish(report);
        self.goal.finish(report);
        self.old_writer.into_iter().for_each(|old_writer| old_writer.finish(report));
        self.lineage.finish(summary.events, report, summary);
        self.next_turn.finish(
            self.surface,
            &self.inbox,
            self.turns.position().is_some(),
            &unanswered,
            report,
            summary,
        );
        self.turns.finish(report);
        (summary.system_prompts, summary.has_retold_turns) = (self.system_prompts, self.has_retold_turns);
        (summary.messages, summary.title) = (self.messages, self.titles.latest);
    }
}
