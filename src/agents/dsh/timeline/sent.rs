//! What the model is sent next: the system prompt, the surface, and the messages that wait in the inbox.

use std::collections::VecDeque;

use super::{Event, blocks_of, is_prompt, reasoning, said};
use crate::agents::dsh::surface::{Surface, end_keys};
use crate::agents::timeline::text::{arguments, plain};
use crate::agents::timeline::{Kind, Record, Sent, Tone};
use crate::rows::json::Value;

/// In the order in which a turn takes their messages.
const QUEUES: [&str; 2] = ["next-step", "next-turn"];

#[derive(Default)]
pub struct History {
    /// Up to format 2, the last request header, which has the system prompt.
    system: Option<Sent>,
    surface: Surface<Sent>,
    /// The row that queued each waiting message.
    queues: [VecDeque<Sent>; 2],
}

impl History {
    pub fn event(&mut self, event: Event, out: &Record) {
        match event.kind {
            b"system/message" | b"developer/message" | b"user/message" | b"steering/message"
            | b"assistant/message" | b"tool/result" => self.place(event, out),
            b"request/header" => {
                let prompt = event.data.get("header").get("system").escaped();
                self.system = prompt.map(|prompt| out.as_sent(None, prompt.len()));
            }
            b"agent/inbox/spliced" => self.splice(event.data, out),
            _ => {}
        }
    }

    fn place(&mut self, event: Event, out: &Record) {
        let operation = event.row.get("surfaceOp");
        let span = operation.is_object().then(|| {
            // Without a header the format is unknown, so either spelling is taken.
            let ends = [0, u32::MAX].map(|format| end_keys(format).map(|key| operation.get(key).count()));
            let stated = ends.into_iter().find_map(|[start, end]| self.surface.span(start?, end?));
            let cited = event.row.get("sourceEventSeqs").items().flat_map(|run| run.items().chain([run]));
            stated.or_else(|| self.surface.span_around(cited.filter_map(Value::count)))
        });
        let sent = out.as_sent(event.seq, event.message().get("content").raw().len());
        self.surface.insert(event.seq.unwrap_or(0), sent, span.flatten());
    }

    fn splice(&mut self, data: Value, out: &Record) {
        let [target, start, removed, inserted] =
            data.pick(["target", "start", "removedCount", "inserted"], |_| {});
        let Some(queue) = QUEUES.iter().position(|name| target.is(name)) else { return };
        let queue = &mut self.queues[queue];
        let within = |count: Value, most: usize| count.count().unwrap_or(0).min(most as u64) as usize;
        let start = within(start, queue.len());
        queue.drain(start..start + within(removed, queue.len() - start));
        for (at, message) in (start..).zip(inserted.items()) {
            queue.insert(at, out.as_sent(None, message.get("content").raw().len()));
        }
    }

    pub fn finish(self) -> Vec<Sent> {
        let mut waiting: Vec<_> = self.queues.into_iter().flatten().collect();
        waiting.dedup_by_key(|sent| sent.line);
        let surface = self.surface.nodes().iter().map(|node| node.message.clone());
        self.system.into_iter().chain(surface).chain(waiting).collect()
    }
}

/// What the model gets of a row that [`History`] kept.
pub fn entries(event: Event, out: &mut Record) {
    let (at, message) = (out.moment(event.seq, event.time), event.message());
    let from_user = |message| if is_prompt(message) { Kind::Prompt } else { Kind::Context };
    let mut entries = Vec::new();
    match event.kind {
        b"request/header" => {
            entries.push(at.entry(Kind::System, plain(event.data.get("header").get("system"))))
        }
        b"agent/inbox/spliced" => entries.extend(
            (event.data.get("inserted").items())
                .map(|message| at.entry(from_user(message), said(message)).labelled(Tone::Notice, "QUEUED")),
        ),
        b"system/message" => entries.push(at.entry(Kind::System, said(message))),
        // Its other blocks record changes of the tools, which the model is sent as a list of their own.
        b"developer/message" => entries.extend(
            blocks_of(message, "text").map(|block| at.entry(Kind::Context, plain(block.get("text")))),
        ),
        b"tool/result" => entries.push(at.entry(Kind::Result, said(message))),
        b"assistant/message" => {
            entries.push(at.entry(Kind::Reasoning, reasoning(message)));
            entries.push(at.entry(Kind::Reply, said(message)));
            entries.extend(blocks_of(message, "tool-call").map(|call| {
                at.entry(Kind::Call, arguments(call.get("arguments"))).about(plain(call.get("name")))
            }));
        }
        _ => entries.push(at.entry(from_user(message), said(message))),
    }
    let is_worth_a_line = |kind| matches!(kind, Kind::Call | Kind::Result);
    out.extend(entries.into_iter().filter(|entry| !entry.text.is_empty() || is_worth_a_line(entry.kind)));
}
