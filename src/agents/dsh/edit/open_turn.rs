//! What a log that ends in mid-turn leaves open, and the rows that end it, as DSH would on resuming.

use super::rows::Appender;
use crate::agents::dsh::row::message;
use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::WRAPPED_RESULTS;
use crate::rows::json::Value;
use crate::rows::splice::fill;

const NO_RESULT: &[u8] =
    br#"[{"type":"text","text":"The turn was cut off. Whether this call ran is unknown."}]"#;

#[derive(Default)]
pub struct OpenTurn {
    turn: Option<u64>,
    step: Option<u64>,
    calls: Vec<Call>,
    pub is_compacting: bool,
}

/// One without a result. Members are JSON text.
struct Call {
    id: Vec<u8>,
    /// Its name and arguments, until a `tool/call` has started it.
    unstarted: Option<[Vec<u8>; 2]>,
}

impl OpenTurn {
    pub fn row(&mut self, row: Value<'_>, kind: Kind) {
        let data = || row.get("data");
        match kind {
            Kind::TurnStart => *self = Self { turn: data().get("turn").count(), ..Self::default() },
            Kind::TurnEnd => *self = Self::default(),
            Kind::StepStart => self.step = data().get("step").count(),
            Kind::StepEnd => (self.step, self.calls) = (None, Vec::new()),
            Kind::CompactionStart => self.is_compacting = true,
            Kind::CompactionEnd | Kind::EndSeed => self.is_compacting = false,
            Kind::AssistantMessage => {
                let blocks =
                    message(row).get("content").items().filter(|block| block.get("type").is("tool-call"));
                self.calls.extend(blocks.map(|block| {
                    let [id, name, arguments] =
                        ["id", "name", "arguments"].map(|key| block.get(key).raw().to_vec());
                    Call { id, unstarted: Some([name, arguments]) }
                }));
            }
            Kind::ToolCall => {
                let id = data().get("callId").raw();
                self.calls.iter_mut().filter(|call| call.id == id).for_each(|call| call.unstarted = None);
            }
            Kind::ToolResult if !row.get("surfaceOp").is_object() => {
                let id = message(row).get("source").get("callId").raw();
                self.calls.retain(|call| call.id != id);
            }
            _ => {}
        }
    }

    /// For a turn that has been renumbered.
    pub fn set_turn(&mut self, number: u64) {
        self.turn = Some(number);
    }

    /// Returns the seqs of the results that it had to add.
    pub fn close(&self, format: u32, out: &mut Appender) -> Vec<u64> {
        let mut results = Vec::new();
        if let (Some(turn), Some(step)) = (self.turn, self.step) {
            let position = format!(r#""turn":{turn},"step":{step}"#);
            for call in &self.calls {
                results.push(call.answer(position.as_bytes(), format, out));
            }
            out.push("step/end", format!("{{{position}}}").as_bytes(), "");
        }
        if let Some(turn) = self.turn {
            out.push(
                "turn/end",
                format!(r#"{{"turn":{turn},"reason":{{"kind":"interrupted"}}}}"#).as_bytes(),
                "",
            );
        }
        if self.is_compacting {
            // Which abandons it.
            out.push("session/end-seed", b"{}", "");
        }
        results
    }
}

impl Call {
    fn answer(&self, position: &[u8], format: u32, out: &mut Appender) -> u64 {
        if let Some([name, arguments]) = &self.unstarted {
            let data =
                fill(r#"{$,"callId":$,"name":$,"arguments":$}"#, &[position, &self.id, name, arguments]);
            out.push("tool/call", &data, "");
        }
        let body = match WRAPPED_RESULTS.is_in(format) {
            true => {
                r#""role":"user","content":[{"type":"tool-result","toolCallId":$,"content":$,"isError":true}]"#
            }
            false => r#""role":"tool","toolCallId":$,"content":$,"isError":true"#,
        };
        let seq = out.next_seq;
        let data = fill(
            r#"{$,"message":{"id":"sessionfs-result-$","source":{"kind":"tool","callId":$},$},"error":{"name":"ToolOutcomeUnknownError","code":"TOOL_OUTCOME_UNKNOWN"}}"#,
            &[position, seq.to_string().as_bytes(), &self.id, &fill(body, &[&self.id, NO_RESULT])],
        );
        out.push("tool/result", &data, r#","surfaceOp":"append""#);
        seq
    }
}
