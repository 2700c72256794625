//! A sound log with streams, tool calls, a retry and a compaction, as rows that a test can break.

use serde_json::{Value, json};

use crate::common::Log;

/// The text of each message, and so of what a repair must keep in view.
pub const SAID: [&str; 10] = [
    "first question",
    "let me look",
    "output one",
    "output two",
    "first answer",
    "second question",
    "second answer",
    "a plugin's note",
    "third question",
    "third answer",
];

#[derive(Clone)]
pub struct Story {
    pub format: u32,
    /// Without the header.
    pub rows: Vec<Value>,
    seq: u64,
    at: (u64, u64),
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

fn route() -> Value {
    json!({"provider": "deepseek-official", "model": "deepseek-v4-flash"})
}

pub fn merged(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

impl Story {
    pub fn new(format: u32) -> Self {
        let mut story = Self { format, rows: Vec::new(), seq: 0, at: (0, 0) };
        story.add("permission/preset", json!({"preset": "danger-full-access"}));
        let mut span = vec![story.open_turn(SAID[0])];
        let header = merged(
            json!({"config": route()}),
            if format < 3 { json!({"system": "Your working directory is /tmp."}) } else { json!({}) },
        );
        story.add("request/header", json!({"header": header, "reason": "initial"}));
        story.add(
            "session/title",
            json!({"title": "A story", "messageSeqs": span, "source": {"kind": "fallback"}}),
        );
        story.use_tools(&mut span);
        story.in_step("step/end", json!({}));
        story.at.1 += 1;
        story.in_step("step/start", json!({}));
        story.retry();
        span.push(story.close_turn(SAID[4]));
        span.extend([story.open_turn(SAID[5]), story.close_turn(SAID[6])]);
        story.compact(&span);
        story.last_turn();
        story
    }

    fn last_turn(&mut self) {
        self.open_turn(SAID[8]);
        let source =
            merged(self.plugin("acme", "plugin:acme"), json!({"form": "notice", "summary": "A note."}));
        self.append("user/message", self.message("user", json!([text(SAID[7])]), source), json!({}));
        self.close_turn(SAID[9]);
    }

    fn add(&mut self, kind: &str, data: Value) -> u64 {
        self.rows.push(json!({"type": kind, "seq": self.seq, "time": 1000 + self.seq, "data": data}));
        self.seq += 1;
        self.seq - 1
    }

    fn placed(&self, data: Value) -> Value {
        merged(json!({"turn": self.at.0, "step": self.at.1}), data)
    }

    fn in_step(&mut self, kind: &str, data: Value) -> u64 {
        self.add(kind, self.placed(data))
    }

    fn append(&mut self, kind: &str, data: Value, envelope: Value) -> u64 {
        let seq = self.add(kind, data);
        let row = merged(merged(self.rows.pop().unwrap(), json!({"surfaceOp": "append"})), envelope);
        self.rows.push(row);
        seq
    }

    fn message(&self, role: &str, content: Value, source: Value) -> Value {
        json!({"id": format!("message-{}", self.seq), "role": role, "content": content, "source": source})
    }

    fn plugin(&self, name: &str, kind: &str) -> Value {
        if self.format < 4 { json!({"kind": "plugin", "plugin": name}) } else { json!({"kind": kind}) }
    }

    fn open_turn(&mut self, question: &str) -> u64 {
        let prompt = self.message("user", json!([text(question)]), json!({"kind": "user"}));
        self.at = (self.at.0 + 1, 1);
        self.add("agent/inbox/spliced", json!({"target": "next-turn", "start": 0, "inserted": [prompt]}));
        self.add("turn/start", json!({"turn": self.at.0}));
        self.add(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}),
        );
        self.in_step("step/start", json!({}));
        if self.format >= 3 && self.at.0 == 1 {
            let source = self.plugin("@deepseek-ai/dsh-system-prompt", "system-prompt");
            let message = self.message("system", json!([text("Your working directory is /tmp.")]), source);
            self.append("system/message", self.placed(json!({"message": message})), json!({}));
        }
        self.append("user/message", prompt, json!({}))
    }

    fn close_turn(&mut self, answer: &str) -> u64 {
        let seq = self.reply(&[text(answer)]);
        self.in_step("step/end", json!({}));
        self.add("turn/end", json!({"turn": self.at.0, "reason": {"kind": "completed"}}));
        seq
    }

    /// Returns what a reply adds to its `data`, and to its envelope.
    fn stream(&mut self, blocks: &[Value], reason: Value) -> (Value, Value) {
        let (mut records, first) = (Vec::new(), self.seq);
        for (index, block) in blocks.iter().enumerate() {
            let whole = block["text"].as_str().or(block["arguments"].as_str()).unwrap();
            let pieces = [&whole[..1], &whole[1..2], &whole[2..3], &whole[3..]];
            let run = match block["type"].as_str() {
                Some("text") => json!({"type": "text-chunks", "texts": pieces}),
                _ => json!({"type": "tool-call-chunks", "args": pieces, "id": block["id"], "name": "bash"}),
            };
            records.push(json!({"type": "block-start", "index": index, "blockType": block["type"]}));
            records.push(merged(run, json!({"index": index, "dt": [1, 1, 1]})));
            records.push(json!({"type": "block-end", "index": index, "block": block}));
        }
        records.push(json!({"type": "finish", "reason": reason}));
        if self.format >= 2 {
            let timed = |record: Value| match record.get("dt") {
                Some(_) => merged(record, json!({"time0": 5})),
                None => json!({"type": "chunk", "time": 5, "chunk": record}),
            };
            return (json!({"stream": records.into_iter().map(timed).collect::<Vec<_>>()}), json!({}));
        }
        for mut record in records {
            if record.get("dt").is_none() {
                self.in_step("assistant/chunk", json!({"chunk": record}));
                continue;
            }
            let kind = record.as_object_mut().unwrap().remove("type");
            self.rows.push(json!({"type": kind, "seq0": self.seq, "time0": 1000 + self.seq, "data": self.placed(record)}));
            self.seq += 4;
        }
        (json!({}), json!({"sourceEventSeqs": [[first, self.seq - 1]]}))
    }

    fn reply(&mut self, blocks: &[Value]) -> u64 {
        let (data, envelope) = self.stream(blocks, json!({"kind": "stop"}));
        let message = self.message("assistant", json!(blocks), merged(route(), json!({"kind": "model"})));
        self.append("assistant/message", self.placed(merged(data, json!({"message": message}))), envelope)
    }

    fn use_tools(&mut self, span: &mut Vec<u64>) {
        let call = |id: &str, n: u8| json!({"type": "tool-call", "id": id, "name": "bash", "arguments": format!("{{\"n\":{n}}}")});
        let calls = [call("call_one", 1), call("call_two", 2)];
        span.push(self.reply(&[text(SAID[1]), calls[0].clone(), calls[1].clone()]));
        let starts = calls.clone().map(|call| {
            self.in_step(
                "tool/call",
                json!({"callId": call["id"], "name": "bash", "arguments": call["arguments"]}),
            )
        });
        // The second call is the first to finish.
        for index in [1, 0] {
            let id = &calls[index]["id"];
            let result = json!({"toolCallId": id, "content": [text(SAID[2 + index])], "isError": false});
            let source = json!({"kind": "tool", "callId": id});
            let message = match self.format {
                ..4 => self.message("user", json!([merged(result, json!({"type": "tool-result"}))]), source),
                _ => merged(self.message("tool", json!([]), source), result),
            };
            span.push(self.append(
                "tool/result",
                self.placed(json!({"message": message})),
                json!({"sourceEventSeqs": [starts[index]]}),
            ));
        }
    }

    fn retry(&mut self) {
        let failure = json!({"message": "Busy.", "code": "RATE_LIMIT"});
        let (data, _) = self.stream(&[text("half an")], json!({"kind": "error", "failure": failure}));
        if self.format >= 2 {
            self.in_step("assistant/attempt", data);
        }
        let retry = json!({"retryId": "retry-1", "retry": 1});
        let policy = json!({"provider": route()["provider"], "mode": "always", "policyKey": "k", "delayMs": 1, "failure": failure});
        self.in_step("llm/retry", merged(retry.clone(), policy));
        self.in_step("llm/retry-started", retry);
    }

    fn compact(&mut self, span: &[u64]) {
        let (owner, first, last) = (json!({"compactionId": "compaction-1"}), span[0], span[span.len() - 1]);
        self.add("compaction/start", merged(owner.clone(), json!({"turn": null})));
        let summary = json!({"summary": [text("so far")], "shadowedRange": {"start": first, "end": last}, "shadowedSeqs": span, "shadowedTokenCount": 9});
        self.add("compaction/summary", merged(merged(owner.clone(), route()), summary));
        let [start, end] = if self.format < 3 { ["start", "end"] } else { ["startSeq", "endSeq"] };
        let checkpoint = self.message(
            "user",
            json!([text("so far")]),
            merged(self.plugin("compact", "compact-checkpoint"), owner.clone()),
        );
        self.append(
            "user/message",
            checkpoint,
            json!({"surfaceOp": {"op": "replace", start: first, end: last}, "sourceEventSeqs": span}),
        );
        self.add("compaction/end", merged(owner, json!({"turn": null})));
    }

    /// The position of the first row of this type that holds these words.
    pub fn find(&self, kind: &str, words: &str) -> usize {
        self.rows.iter().position(|row| row["type"] == kind && row.to_string().contains(words)).unwrap()
    }

    pub fn row(&mut self, kind: &str, words: &str) -> &mut Value {
        let position = self.find(kind, words);
        &mut self.rows[position]
    }

    pub fn replace(&mut self, old: &str, new: &str) {
        self.rows = serde_json::from_str(&json!(self.rows).to_string().replace(old, new)).unwrap();
    }

    /// Three rows a frame. A row that is a string is written as it is.
    pub fn log(&self, id: &str) -> Log {
        let line = |row: &Value| match row.as_object() {
            Some(members) => {
                let (kind, rest): (Vec<_>, Vec<_>) =
                    members.iter().rev().partition(|(key, _)| *key == "type");
                let members =
                    kind.into_iter().chain(rest).map(|(key, value)| format!("{}:{value}", json!(key)));
                format!("{{{}}}\n", members.collect::<Vec<_>>().join(","))
            }
            None => format!("{}\n", row.as_str().unwrap_or_default()),
        };
        let mut log = Log::new(id, self.format);
        log.frames.extend(self.rows.chunks(3).map(|rows| rows.iter().map(line).collect::<String>()));
        log
    }
}

/// The rows of a decoded log, without the header.
pub fn rows_of(text: &str) -> Vec<Value> {
    text.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Which of [`SAID`] these rows hold as messages.
pub fn shown(rows: &[Value]) -> Vec<&'static str> {
    let messages: Vec<String> =
        rows.iter().filter(|row| row.get("surfaceOp").is_some()).map(Value::to_string).collect();
    SAID.into_iter().filter(|words| messages.iter().any(|row| row.contains(words))).collect()
}
