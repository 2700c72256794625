//! Small logs, built row by row, that the real harness opens.

use serde_json::{Value, json};

pub const POISON: &str = "web/brave-search-request";
const CREATED: u64 = 1_700_000_000_000;

#[derive(Clone)]
pub struct Log {
    pub id: String,
    pub format: u32,
    pub compressed: bool,
    /// The text of each frame.
    pub frames: Vec<String>,
    seq: u64,
    turn: u64,
}

impl Log {
    /// Only a header, in the project `/tmp`.
    pub fn new(id: &str, format: u32) -> Self {
        let seeded = if format >= 2 { r#""isSeeded":false,"# } else { "" };
        let header = format!(
            r#"{{"type":"session","version":{format},"id":"{id}","createdAt":{CREATED},"cwd":"/tmp",{seeded}"delegationDepth":0}}"#
        );
        Self { id: id.to_owned(), format, compressed: true, frames: vec![header + "\n"], seq: 0, turn: 0 }
    }

    /// The session `chat`, in format 4, with three turns. Turn N holds "question N" and "answer N".
    pub fn chat() -> Self {
        Self::new("chat", 4).turns(3)
    }

    /// Like [`Self::chat`], with a plugin's event after the first and the second turn.
    pub fn poisoned(id: &str, format: u32) -> Self {
        Self::new(id, format).turns(1).poison().turns(1).poison().turns(1)
    }

    pub fn plain(self) -> Self {
        Self { compressed: false, ..self }
    }

    pub fn poison(self) -> Self {
        self.frame().event(POISON, json!({"query": "zstd"}), "")
    }

    /// Each turn is six rows in two frames. From format 3 the first also has the system message, on line 4.
    pub fn turns(self, count: u64) -> Self {
        (0..count).fold(self, |log, _| {
            let turn = log.turn + 1;
            log.turn(&format!("question {turn}"), &format!("answer {turn}"))
        })
    }

    pub fn turn(mut self, question: &str, answer: &str) -> Self {
        self.turn += 1;
        let (turn, format) = (self.turn, self.format);
        let message = |role: &str, text: &str, source: Value| json!({"id": format!("{role}-{turn}"), "role": role, "content": [{"type": "text", "text": text}], "source": source});
        let model = json!({"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"});
        let mut reply = json!({"turn": turn, "step": 1, "message": message("assistant", answer, model)});
        if format >= 2 {
            reply["stream"] = json!([]);
        }
        let append = r#","surfaceOp":"append""#;
        self.frame()
            .event("turn/start", json!({"turn": turn}), "")
            .event("step/start", json!({"turn": turn, "step": 1}), "")
            .system_message_if(turn == 1)
            .event("user/message", message("user", question, json!({"kind": "user"})), append)
            .frame()
            .event("assistant/message", reply, append)
            .event("step/end", json!({"turn": turn, "step": 1}), "")
            .event("turn/end", json!({"turn": turn, "reason": {"kind": "completed"}}), "")
    }

    /// Adds the system message to the first step, in the formats that have one.
    pub fn system_message_if(self, is_wanted: bool) -> Self {
        let source = match self.format {
            3 if is_wanted => json!({"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}),
            4.. if is_wanted => json!({"kind": "system-prompt"}),
            _ => return self,
        };
        let content = json!([{"type": "text", "text": "Be brief."}]);
        let message = json!({"id": "system", "role": "system", "content": content, "source": source});
        self.event(
            "system/message",
            json!({"turn": 1, "step": 1, "message": message}),
            r#","surfaceOp":"append""#,
        )
    }

    /// Goes on as if this many turns had been added.
    pub fn after_turn(self, turn: u64) -> Self {
        Self { turn, ..self }
    }

    /// Starts a new frame.
    pub fn frame(mut self) -> Self {
        self.frames.push(String::new());
        self
    }

    /// Adds a row to the last frame. `envelope` is more members, each with its leading comma.
    pub fn event(mut self, kind: &str, data: Value, envelope: &str) -> Self {
        let (seq, time) = (self.seq, CREATED + 1000 * self.seq);
        let row = format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}{envelope}}}"#);
        *self.frames.last_mut().unwrap() += &(row + "\n");
        self.seq += 1;
        self
    }

    /// Adds a chunk or a packed record of the first step as the row that it is in formats 0 and 1.
    pub fn stream_record(mut self, mut record: Value) -> Self {
        (record["turn"], record["step"]) = (json!(1), json!(1));
        let Some(kind) = record.as_object_mut().unwrap().remove("type") else {
            return self.event("assistant/chunk", record, "");
        };
        let (seq, time) = (self.seq, CREATED + 1000 * self.seq);
        self.seq += record["dt"].as_array().unwrap().len() as u64 + 1;
        *self.frames.last_mut().unwrap() +=
            &format!("{{\"type\":{kind},\"seq0\":{seq},\"time0\":{time},\"data\":{record}}}\n");
        self
    }

    pub fn next_seq(&self) -> u64 {
        self.seq
    }

    pub fn text(&self) -> String {
        self.frames.concat()
    }

    /// Below the root.
    pub fn path(&self) -> String {
        let version = if self.format == 0 { String::new() } else { format!(".v{}", self.format) };
        format!("--tmp--/{}/session{version}.jsonl{}", self.id, if self.compressed { ".zstd" } else { "" })
    }

    pub fn stored_frames(&self) -> Vec<Vec<u8>> {
        self.frames.iter().map(|text| frame(text.as_bytes())).collect()
    }

    pub fn stored(&self) -> Vec<u8> {
        if self.compressed { self.stored_frames().concat() } else { self.text().into_bytes() }
    }
}

/// A frame as the harness writes it: with a checksum, and without a declared size.
pub fn frame(text: &[u8]) -> Vec<u8> {
    use std::io::Write;
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// The frames of a sound stored log.
pub fn split_frames(mut stored: &[u8]) -> Vec<Vec<u8>> {
    let mut frames = Vec::new();
    while !stored.is_empty() {
        let size = zstd::zstd_safe::find_frame_compressed_size(stored).unwrap();
        frames.push(stored.split_off(..size).unwrap().to_vec());
    }
    frames
}
