//! Gives each tool call its three rows under one id: the reply that announces it, its start, its result.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::{Event, Fits, Replay};
use crate::agents::dsh::row::{is_stand_in, message};
use crate::agents::dsh::rules::formats::WRAPPED_RESULTS;
use crate::rows::json::Value;
use crate::rows::splice::{array, fill};

const OUTCOME_UNKNOWN: &[u8] =
    br#"[{"type":"text","text":"The log holds no result for this call. Whether it ran, and what it did, is unknown."}]"#;

/// Members are held as JSON text.
struct Call {
    id: Vec<u8>,
    /// The id by which its rows know it, which may be empty or another call's too.
    stated_id: Vec<u8>,
    name: Vec<u8>,
    arguments: Vec<u8>,
    started_at: Option<u64>,
}

#[derive(Default)]
pub struct Tools {
    pending: VecDeque<Call>,
    pending_ids: FxHashSet<Vec<u8>>,
    started_ids: FxHashSet<Vec<u8>>,
}

impl Tools {
    pub fn is_waiting(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn is_pending(&self, id: &[u8]) -> bool {
        self.pending_ids.contains(id)
    }

    pub fn announce(&mut self, block: Value<'_>, id: Vec<u8>) {
        let [stated_id, name, arguments] =
            ["id", "name", "arguments"].map(|key| block.get(key).raw().to_vec());
        self.pending_ids.insert(id.clone());
        self.pending.push_back(Call { id, stated_id, name, arguments, started_at: None });
    }

    /// The first pending call that passes the first test that any passes.
    fn find(&self, tests: &[&dyn Fn(&Call) -> bool]) -> Option<usize> {
        tests.iter().find_map(|test| self.pending.iter().position(test))
    }
}

impl Replay<'_, '_> {
    pub(super) fn call(&mut self, event: &mut Event<'_>) -> Fits {
        let [id, name, arguments] = ["callId", "name", "arguments"].map(|key| event.data.get(key).raw());
        self.recover_reply();
        let tools = &self.state.tools;
        let is_repeat = tools.started_ids.contains(id);
        let is_named = |call: &Call| call.started_at.is_none() && (call.id == id || call.stated_id == id);
        let is_alike = |call: &Call| call.started_at.is_none() && call.name == name;
        let found = tools.find(&[
            &|call| is_named(call) && is_alike(call) && call.arguments == arguments,
            &is_named,
            &|call| is_alike(call) && call.arguments == arguments,
            &|call| is_alike(call) && !is_repeat,
        ]);
        let position = match found {
            Some(position) => position,
            None if is_repeat => return None,
            None => self.make_up_announcement(event, event.data.get("callId"), event.data)?,
        };
        self.enter_step(event);
        let call = self.state.tools.pending.get_mut(position)?;
        let wanted = [("name", call.name.clone()), ("arguments", call.arguments.clone())];
        if !event.is_made_up {
            call.stated_id = id.to_vec();
        }
        call.started_at = Some(self.state.next);
        self.state.tools.started_ids.insert(id.to_vec());
        if event.splice.set(event.data, "callId", &call.id) {
            self.changes.mended("gave a tool/call the id that its reply announces");
        }
        for (key, text) in wanted.iter().filter(|(_, text)| !text.is_empty()) {
            self.correct(event, event.data, key, text);
        }
        Some(())
    }

    pub(super) fn result(&mut self, event: &mut Event<'_>) -> Fits {
        let holders = id_holders(event, self.header.format);
        if let Some((position, id, origin)) = self.replaced_result(event) {
            self.ensure_turn();
            ["turn", "step"]
                .into_iter()
                .zip(position)
                .for_each(|(key, number)| _ = event.splice.set_count(event.data, key, number));
            identify_result(event, &holders, &id, origin);
            self.state.surface.next_call_id = id;
            return Some(());
        }
        let stated = holders.map(|(holder, key)| holder.get(key));
        let cited = self.cited(event.row.get("sourceEventSeqs"));
        let is_named =
            |call: &Call| stated.iter().any(|id| id.raw() == call.id || id.raw() == call.stated_id);
        let is_cited = |call: &Call| call.started_at.is_some_and(|seq| cited.contains(&seq));
        self.recover_reply();
        let tools = &self.state.tools;
        let is_repeat = stated.iter().any(|id| tools.started_ids.contains(id.raw()));
        let found = tools.find(&[&|call| is_named(call) && is_cited(call), &is_named, &is_cited, &|call| {
            call.started_at.is_some() && !is_repeat
        }]);
        let position = match found {
            Some(position) => position,
            None if is_stand_in(event.row) || event.row.get("surfaceOp").is_object() => return None,
            None => self.make_up_announcement(event, stated[0], stated[0])?,
        };
        if !event.data.get("error").get("code").is("TOOL_NOT_STARTED") {
            self.ensure_started(position);
        }
        self.enter_step(event);
        let call = self.state.tools.pending.remove(position)?;
        self.state.tools.pending_ids.remove(&call.id);
        if identify_result(event, &holders, &call.id, self.state.next) {
            self.changes.mended("gave a tool/result the id of its call");
        }
        self.state.surface.next_call_id = call.id;
        Some(())
    }

    /// Ends each call that has no result, as the harness does after a crash.
    pub(super) fn answer_calls(&mut self) {
        for _ in 0..self.state.tools.pending.len() {
            self.ensure_started(0);
            let Some(Call { id, started_at: Some(started_at), .. }) = self.state.tools.pending.front() else {
                break;
            };
            let body = match WRAPPED_RESULTS.is_in(self.header.format) {
                true => {
                    r#""role":"user","content":[{"type":"tool-result","toolCallId":$,"content":$,"isError":true}]"#
                }
                false => r#""role":"tool","toolCallId":$,"content":$,"isError":true"#,
            };
            let data = fill(
                r#"{"message":{"id":"sessionfs-result-$","source":{"kind":"tool","callId":$},$},"error":{"name":"ToolOutcomeUnknownError","code":"TOOL_OUTCOME_UNKNOWN"}}"#,
                &[started_at.to_string().as_bytes(), id, &fill(body, &[id, OUTCOME_UNKNOWN])],
            );
            self.make_up("tool/result", &data, "");
        }
        self.state.tools = Tools::default();
    }

    fn ensure_started(&mut self, position: usize) {
        if let Some(call) = self.state.tools.pending.get(position).filter(|call| call.started_at.is_none()) {
            let [name, arguments] =
                [&call.name, &call.arguments].map(|text| if text.is_empty() { b"null" } else { &text[..] });
            let data = fill(r#"{"callId":$,"name":$,"arguments":$}"#, &[&call.id, name, arguments]);
            self.make_up("tool/call", &data, "");
        }
    }

    /// For a call whose reply is lost. `call` has its name and arguments, if anything does. Returns its position.
    fn make_up_announcement(
        &mut self,
        event: &Event<'_>,
        stated_id: Value<'_>,
        call: Value<'_>,
    ) -> Option<usize> {
        // A provider refuses a reply that comes between a call and its result.
        if self.state.tools.is_waiting() {
            self.close_step();
        }
        let is_usable = stated_id.is_name() && !self.state.tools.started_ids.contains(stated_id.raw());
        let id = if is_usable { stated_id.raw().to_vec() } else { self.new_call_id(event, stated_id) };
        let text = |key, unknown: &'static str| {
            if call.get(key).is_string() { call.get(key).raw() } else { unknown.as_bytes() }
        };
        let parts = [&id[..], text("name", r#""unknown""#), text("arguments", r#""{}""#)];
        self.make_up_reply(&array([fill(r#"{"type":"tool-call","id":$,"name":$,"arguments":$}"#, &parts)]));
        self.state.tools.pending.len().checked_sub(1)
    }
}

/// The two objects in which a result names its call, each with its key.
fn id_holders<'a>(event: &Event<'a>, format: u32) -> [(Value<'a>, &'static str); 2] {
    let message = message(event.row);
    if !event.data.get("message").exists() {
        return [(event.data, "callId"); 2];
    }
    let wrapper = message.get("content").items().next().filter(|_| WRAPPED_RESULTS.is_in(format));
    [(message.get("source"), "callId"), (wrapper.unwrap_or(message), "toolCallId")]
}

/// Returns whether the id changed. `seq` is that of the first result of this call.
fn identify_result<'a>(
    event: &mut Event<'a>,
    holders: &[(Value<'a>, &'static str); 2],
    id: &[u8],
    seq: u64,
) -> bool {
    let has_changed =
        holders.iter().fold(false, |any, &(holder, key)| event.splice.set(holder, key, id) | any);
    // The id of a result for a call that never started spells out the call, and after a fork its own seq.
    let own = message(event.row).get("id");
    let is_forked = own.raw().starts_with(b"\"forked-tool-result-");
    let is_spelled = own.raw().starts_with(&fill("\"interrupted-tool-result-$-", &[unquoted(id)]));
    if event.data.get("error").get("code").is("TOOL_NOT_STARTED") && !is_spelled {
        let cause: &[u8] = if is_forked { b"forked" } else { b"interrupted" };
        event
            .splice
            .replace(own, fill(r#""$-tool-result-$-$""#, &[cause, unquoted(id), seq.to_string().as_bytes()]));
    }
    has_changed
}

fn unquoted(string: &[u8]) -> &[u8] {
    string.get(1..string.len().saturating_sub(1)).unwrap_or_default()
}
