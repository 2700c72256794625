//! Generates random conversations, and keeps its own account of what the model is sent at their end.
//!
//! Every message says one word of the form `w12w`, so that a test can tell which messages a command means.

use std::ops::RangeInclusive;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::common::Log;

const APPEND: &str = r#","surfaceOp":"append""#;
const QUEUES: [&str; 2] = ["next-step", "next-turn"];
const NEXT_STEP: usize = 0;
const NEXT_TURN: usize = 1;

/// A message on the surface.
#[derive(Clone)]
pub struct Said {
    pub word: String,
    /// Its turn or, for a summary, the turns that it stands for.
    pub turns: RangeInclusive<u64>,
    pub is_summary: bool,
    seq: u64,
    /// A summary may not end here, since that would part a call from its result.
    awaits_result: bool,
    tokens: u64,
}

pub struct Conversation {
    pub log: Log,
    pub turns: u64,
    pub surface: Vec<Said>,
    /// The words of the prompts that the user took back.
    pub cancelled: Vec<String>,
    queues: [Vec<String>; 2],
    step: u64,
    words: u64,
    random: TestRng,
}

impl Conversation {
    pub fn generate(format: u32, seed: u8) -> Self {
        let mut new = Self {
            log: Log::new("chat", format).frame(),
            turns: 0,
            surface: Vec::new(),
            cancelled: Vec::new(),
            queues: Default::default(),
            step: 0,
            words: 0,
            random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]),
        };
        (0..3 + new.below(3)).for_each(|_| new.turn());
        new.maybe_queue(NEXT_STEP);
        new.maybe_queue(NEXT_TURN);
        new
    }

    /// The words of the messages that still wait, in the order in which the model gets them.
    pub fn queued(&self) -> Vec<String> {
        self.queues.concat()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn word(&mut self) -> String {
        self.words += 1;
        format!("w{}w", self.words)
    }

    fn add(&mut self, kind: &str, data: Value, envelope: &str) {
        self.log = self.log.clone().event(kind, data, envelope);
    }

    fn add_in_step(&mut self, kind: &str, mut data: Value, envelope: &str) {
        (data["turn"], data["step"]) = (json!(self.turns), json!(self.step));
        self.add(kind, data, envelope);
    }

    /// Notes that the row just added is a message at the end of the surface.
    fn note(&mut self, word: String, awaits_result: bool, tokens: u64) {
        let (seq, turns) = (self.log.next_seq() - 1, self.turns..=self.turns);
        self.surface.push(Said { word, turns, is_summary: false, seq, awaits_result, tokens });
    }

    fn turn(&mut self) {
        while self.queues[NEXT_TURN].is_empty() {
            self.maybe_queue(NEXT_TURN);
        }
        (self.turns, self.step) = (self.turns + 1, 1);
        self.add("turn/start", json!({"turn": self.turns}), "");
        let prompt = self.dequeue(NEXT_TURN, 0, json!({}));
        self.add_in_step("step/start", json!({}), "");
        self.log = self.log.clone().system_message_if(self.turns == 1);
        self.add("user/message", prompt_of(&prompt), APPEND);
        self.note(prompt, false, 1);
        for _ in 0..self.below(3) {
            self.call();
            self.maybe_queue(NEXT_STEP);
            self.maybe_queue(NEXT_TURN);
            self.add_in_step("step/end", json!({}), "");
            self.step += 1;
            self.add_in_step("step/start", json!({}), "");
            self.steer();
        }
        if self.turns > 1 && self.below(3) == 0 {
            self.compact();
        }
        self.reply(None);
        self.add_in_step("step/end", json!({}), "");
        self.add("turn/end", json!({"turn": self.turns, "reason": {"kind": "completed"}}), "");
    }

    /// Queues up to three prompts in one row, and may then cancel any one that waits.
    fn maybe_queue(&mut self, queue: usize) {
        let words: Vec<_> = (0..self.below(6).saturating_sub(2)).map(|_| self.word()).collect();
        if words.is_empty() {
            return;
        }
        let inserted: Vec<_> = words.iter().map(|word| prompt_of(word)).collect();
        let splice =
            json!({"target": QUEUES[queue], "start": self.queues[queue].len(), "inserted": inserted});
        self.add("agent/inbox/spliced", splice, "");
        self.queues[queue].extend(words);
        if self.queues[queue].len() > 1 && self.below(2) == 0 {
            let position = self.below(self.queues[queue].len());
            let word = self.dequeue(queue, position, json!({"outcome": "canceled"}));
            self.cancelled.push(word);
        }
    }

    fn dequeue(&mut self, queue: usize, position: usize, mut data: Value) -> String {
        (data["target"], data["start"]) = (json!(QUEUES[queue]), json!(position));
        (data["removedCount"], data["inserted"]) = (json!(1), json!([]));
        self.add("agent/inbox/spliced", data, "");
        self.queues[queue].remove(position)
    }

    /// Delivers what the user typed during the last step.
    fn steer(&mut self) {
        while !self.queues[NEXT_STEP].is_empty() {
            let word = self.dequeue(NEXT_STEP, 0, json!({}));
            match self.log.format {
                0 => self.add(
                    "steering/message",
                    json!({"turn": self.turns, "message": prompt_of(&word)}),
                    APPEND,
                ),
                _ => self.add("user/message", prompt_of(&word), APPEND),
            }
            self.note(word, false, 1);
        }
    }

    fn reply(&mut self, call: Option<Value>) {
        let (word, awaits_result) = (self.word(), call.is_some());
        let content: Vec<_> = [text(&word)].into_iter().chain(call).collect();
        let source = json!({"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"});
        let mut data =
            json!({"message": {"id": word, "role": "assistant", "content": content, "source": source}});
        if self.log.format >= 2 {
            data["stream"] = json!([]);
        }
        self.add_in_step("assistant/message", data, APPEND);
        self.note(word, awaits_result, 1);
    }

    /// Adds a call whose result is long enough for `trim`.
    fn call(&mut self) {
        let id = format!("call-{}", self.log.next_seq());
        self.reply(Some(json!({"type": "tool-call", "id": id, "name": "read", "arguments": "{}"})));
        self.add_in_step("tool/call", json!({"callId": id, "name": "read", "arguments": "{}"}), "");
        let word = self.word();
        let content = [text(&(word.clone() + &" output".repeat(2000)))];
        let mut message = match self.log.format {
            4.. => json!({"role": "tool", "toolCallId": id, "content": content}),
            _ => {
                json!({"role": "user", "content": [{"type": "tool-result", "toolCallId": id, "content": content}]})
            }
        };
        (message["id"], message["source"]) = (json!(word), json!({"kind": "tool", "callId": id}));
        self.add_in_step("tool/result", json!({"message": message}), APPEND);
        self.note(word, false, 3500);
    }

    /// Replaces the start of the conversation with a summary.
    fn compact(&mut self) {
        let mut last = self.surface.len() - 1 - self.below(self.surface.len().min(4));
        last += usize::from(self.surface[last].awaits_result);
        let covered: Vec<_> = self.surface.drain(..=last).collect();
        let seqs: Vec<_> = covered.iter().map(|said| said.seq).collect();
        let (word, id, format) = (self.word(), format!("compaction-{}", self.turns), self.log.format);
        self.add("compaction/start", json!({"compactionId": id, "turn": self.turns}), "");
        let summary = json!({
            "compactionId": id, "summary": [text(&word)], "provider": "deepseek-official", "model": "deepseek-v4-flash",
            "shadowedRange": {"start": seqs[0], "end": seqs[last]}, "shadowedSeqs": seqs,
            "shadowedTokenCount": covered.iter().map(|said| said.tokens).sum::<u64>(),
        });
        self.add("compaction/summary", summary, "");
        let source = match format {
            4.. => json!({"kind": "compact-checkpoint", "compactionId": id}),
            _ => json!({"kind": "plugin", "plugin": "compact", "compactionId": id}),
        };
        let operation = match format {
            3.. => json!({"op": "replace", "startSeq": seqs[0], "endSeq": seqs[last]}),
            _ => json!({"op": "replace", "start": seqs[0], "end": seqs[last]}),
        };
        let message = json!({"id": word, "role": "user", "content": [text(&word)], "source": source});
        self.add(
            "user/message",
            message,
            &format!(r#","sourceEventSeqs":{},"surfaceOp":{operation}"#, json!(seqs)),
        );
        let (seq, turns) = (self.log.next_seq() - 1, *covered[0].turns.start()..=*covered[last].turns.end());
        self.surface.insert(0, Said { word, turns, is_summary: true, seq, awaits_result: false, tokens: 1 });
        self.add("compaction/end", json!({"compactionId": id, "turn": self.turns}), "");
    }
}

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

fn prompt_of(word: &str) -> Value {
    json!({"id": word, "role": "user", "content": [text(word)], "source": {"kind": "user"}})
}
