//! The rules of the harness's own logs.

mod event;
mod header;
mod kind;
mod packed;
mod sequence;
mod sources;

pub use header::Opening;

use self::event::Envelope;
use self::kind::{Kind, Types};
use self::packed::PackedRow;
use self::sequence::Sequence;
use self::sources::{Before, Sources};
use super::json::Value;
use super::report::{By, Report};
use super::{Options, Release, Rule, Summary};

/// What the rules remember of the rows after the header.
pub struct Log {
    format: u32,
    types: Types,
    sequence: Sequence,
    messages: u64,
    title: Option<String>,
}

impl Log {
    /// `None` if we have no rules for the log's format.
    pub fn new(opening: &Opening, options: &Options, report: &mut Report) -> Option<Self> {
        let format = opening.format.filter(|&format| format <= Release::default().format())?;
        let writer = report.read_as(format, options.target);
        let types = Types::new(format, writer, options);
        Some(Self { format, types, sequence: Sequence::default(), messages: 0, title: None })
    }

    pub fn row(&mut self, row: Value<'_>, _lone_surrogate: Option<usize>, report: &mut Report) {
        if !report.expect(Rule::Envelope, By::ALL, row.is_object(), row, "an object") {
            return self.lose(Some(row.raw()), report);
        }
        let envelope = Envelope::of(row);
        let event_type = self.types.find(&envelope.name.bytes().unwrap_or_default());
        if event_type.kind == Kind::Packed {
            let packed = PackedRow::read(row, event_type.name, report);
            self.sequence.advance(packed.seq, packed.run.count.unwrap_or(1), report);
            return;
        }
        let (seq, _) = self.sequence.advance(envelope.seq, 1, report);
        envelope.check(event_type, self.format, report);
        let before = Before::new(seq, &self.sequence);
        Sources::read(envelope.sources, event_type.kind, self.format, before, report);
        let strict = By::V4 | By::V3.when(self.format < 3);
        match event_type.kind {
            Kind::UserMessage | Kind::AssistantMessage | Kind::ToolResult => self.messages += 1,
            Kind::Title => {
                self.title = envelope.data.get("title").string();
                before.seqs(envelope.data.get("messageSeqs"), strict, report);
            }
            Kind::CompactionSummary | Kind::CompactionPrune => {
                before.seqs(envelope.data.get("shadowedSeqs"), strict, report);
            }
            _ => {}
        }
    }

    /// The current line stands for rows that cannot be read: this text, or any number if there is none.
    pub fn lose(&mut self, text: Option<&[u8]>, _report: &mut Report) {
        self.sequence.lose(text);
    }

    pub fn finish(self, _report: &mut Report, summary: &mut Summary) {
        summary.events = self.sequence.events;
        summary.last_seq = self.sequence.last();
        summary.messages = self.messages;
        summary.title = self.title;
    }
}
