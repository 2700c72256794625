//! Checks that a title, and a request for a title, cite the user's messages that the title is made from.

use rustc_hash::FxHashSet;

use super::event::CheckedEvent;
use crate::agents::Rule;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::rules::report::RuleReport;

const TITLE_PLUGIN: &str = "dsh-session-title-llm";

/// The rules about titles. They also remember the latest title for the log's summary.
#[derive(Debug, Default)]
pub struct TitleRules {
    /// The seqs of messages that the user wrote, or whose source is too broken to tell.
    prompts: FxHashSet<u64>,
    pub latest: Option<String>,
}

impl TitleRules {
    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let (data, by) = (event.data, event.structure_readers());
        match event.kind {
            EventKind::UserMessage => {
                let kind = data.get("source").get("kind");
                if kind.is("user") || !kind.is_name() {
                    self.prompts.insert(event.seq);
                }
            }
            EventKind::Title => {
                let [title, source, cited] = data.pick(["title", "source", "messageSeqs"], |_| {});
                self.latest = title.string().or(self.latest.take());
                self.check_cited(event, report);
                if report.expect(Rule::Title, by, source.is_object(), source, "an object") && cited.is_array()
                {
                    let agrees = cited.items().next().is_none() == source.get("kind").is("user");
                    report.expect(Rule::Title, by, agrees, cited, "empty exactly if the user set the title");
                }
            }
            EventKind::TitleRequest => {
                self.check_cited(event, report);
                let [cited, messages] = data.pick(["messageSeqs", "messages"], |_| {});
                report.expect(
                    Rule::Title,
                    by,
                    cited.items().next().is_some(),
                    cited,
                    "one or more row numbers",
                );
                let is_prompt = messages.only_item().is_some_and(|message| {
                    let is_text =
                        message.get("content").only_item().is_some_and(|block| block.get("type").is("text"));
                    is_text
                        && message.get("role").is("user")
                        && event.is_from(message.get("source"), TITLE_PLUGIN, TITLE_PLUGIN)
                });
                let wanted = format!("one user message from {TITLE_PLUGIN} with one text block");
                report.expect(Rule::Title, by, is_prompt, messages, wanted);
            }
            _ => {}
        }
    }

    fn check_cited(&self, event: &CheckedEvent<'_>, report: &mut RuleReport) {
        let cited = event.data.get("messageSeqs");
        for (seq, item) in event
            .earlier
            .seqs(cited, event.structure_readers(), report)
            .into_iter()
            .flatten()
            .zip(cited.items())
        {
            let is_prompt =
                event.suspends_if_doubtful(Rule::Title, seq..=seq, report) || self.prompts.contains(&seq);
            report.expect(
                Rule::Title,
                event.structure_readers(),
                is_prompt,
                item,
                "the number (seq) of a user/message that the user wrote",
            );
        }
    }
}
