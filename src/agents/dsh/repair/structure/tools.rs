//! Gives each tool call its three rows under one id: the reply that announces the call, the `tool/call` that starts
//! it, and its result.

use rustc_hash::FxHashSet;

use super::{Replay, Replayed};
use crate::agents::dsh::model::formats::WRAPPED_RESULTS;
use crate::agents::dsh::model::{CallText, EventEdit, NewRow, OpenCall, OpenCalls};
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{array, fill};

const OUTCOME_UNKNOWN: &str =
    "The log holds no result for this call. Whether it ran, and what it did, is unknown.";

/// A tool call as the repaired log has it.
struct RepairedCall {
    text: CallText,
    /// The stored rows know the call by this id, which may be empty or shared with another call.
    stated_id: Vec<u8>,
}

/// A test of whether an open call is the one that a row refers to.
type CallTest<'t> = &'t dyn Fn(&OpenCall<RepairedCall>) -> bool;

/// The tool calls of the open step. All ids are JSON text.
#[derive(Default)]
pub struct CallState {
    open: OpenCalls<RepairedCall>,
    started_ids: FxHashSet<Vec<u8>>,
}

impl CallState {
    /// Returns whether any call still lacks its result.
    pub fn is_waiting(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_pending(&self, id: &[u8]) -> bool {
        self.open.get(key_of(id)).is_some()
    }

    /// Records a `tool-call` block of a reply as an open call, which has this id in the repaired log.
    pub fn announce(&mut self, block: Value<'_>, id: Vec<u8>) {
        let CallText { id: stated_id, name, arguments } = CallText::of_block(block);
        self.open.announce(key_of(&id), RepairedCall { text: CallText { id, name, arguments }, stated_id });
    }

    /// Tries the tests in turn, and returns the key of the first open call that passes one.
    fn find(&self, tests: &[CallTest<'_>]) -> Option<u64> {
        tests.iter().find_map(|test| self.open.iter().find(|call| test(call))).map(|call| call.key)
    }
}

impl RepairedCall {
    fn has_id(&self, id: &[u8]) -> bool {
        self.text.id == id || self.stated_id == id
    }
}

/// Returns the key by which [`OpenCalls`] knows the call with this id.
fn key_of(id: &[u8]) -> u64 {
    Scanner::default().scan(id).map_or(0, |id| id.root().fingerprint())
}

impl Replay<'_, '_> {
    /// Replays a `tool/call`. It is matched with an announced call, or else a reply is made up to announce it.
    pub(super) fn call(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let [id, name, arguments] = ["callId", "name", "arguments"].map(|key| event.data.get(key).raw());
        self.recover_reply();
        let tools = &self.state.tools;
        let is_repeat = tools.started_ids.contains(id);
        let is_named: CallTest = &|call| call.started_at.is_none() && call.details.has_id(id);
        let has_tool: CallTest = &|call| call.started_at.is_none() && call.details.text.name == name;
        let is_alike: CallTest = &|call| has_tool(call) && call.details.text.arguments == arguments;
        let found = tools.find(&[&|call| is_named(call) && is_alike(call), is_named, is_alike, &|call| {
            has_tool(call) && !is_repeat
        }]);
        let key = match found {
            Some(key) => key,
            None if is_repeat => return None,
            None => self.make_up_announcement(event, event.data.get("callId"), event.data)?,
        };
        self.enter_step(event);
        let call = self.state.tools.open.get_mut(key)?;
        let wanted = call.details.text.clone();
        if !self.state.is_made_up {
            call.details.stated_id = id.to_vec();
        }
        call.started_at = Some(self.state.next);
        self.state.tools.started_ids.insert(id.to_vec());
        if event.splice.set(event.data, "callId", &wanted.id) {
            self.changes.mended("gave a tool/call the id that its reply announces");
        }
        for (key, text) in [("name", wanted.name), ("arguments", wanted.arguments)] {
            if !text.is_empty() {
                self.correct(event, event.data, key, &text);
            }
        }
        Some(())
    }

    /// Replays a `tool/result`. It is matched with an open call, or else the call is made up.
    pub(super) fn result(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let holders = id_holders(event, self.header.format);
        if let Some(replaced) = self.replaced_result(event) {
            self.ensure_turn();
            for (key, number) in ["turn", "step"].into_iter().zip(replaced.turn_and_step) {
                event.splice.set_count(event.data, key, number);
            }
            identify_result(event, &holders, &replaced.call_id, replaced.seq);
            self.state.surface.next_call_id = replaced.call_id;
            return Some(());
        }
        let stated = holders.map(|(holder, key)| holder.get(key));
        let cited = self.cited(event.source_seqs);
        let is_named: CallTest = &|call| stated.iter().any(|id| call.details.has_id(id.raw()));
        let is_cited: CallTest = &|call| call.started_at.is_some_and(|seq| cited.contains(&seq));
        self.recover_reply();
        let tools = &self.state.tools;
        let is_repeat = stated.iter().any(|id| tools.started_ids.contains(id.raw()));
        let is_running: CallTest = &|call| call.started_at.is_some() && !is_repeat;
        let key =
            match tools.find(&[&|call| is_named(call) && is_cited(call), is_named, is_cited, is_running]) {
                Some(key) => key,
                None if event.is_placeholder_result() || event.is_replacement() => return None,
                None => self.make_up_announcement(event, stated[0], stated[0])?,
            };
        if !event.is_result_of_unstarted_call() {
            self.ensure_started(key);
        }
        self.enter_step(event);
        let id = self.state.tools.open.end(key)?.details.text.id;
        if identify_result(event, &holders, &id, self.state.next) {
            self.changes.mended("gave a tool/result the id of its call");
        }
        self.state.surface.next_call_id = id;
        Some(())
    }

    /// Makes up a result for each call that has none, as DSH does after a crash.
    pub(super) fn answer_calls(&mut self) {
        let keys: Vec<_> = self.state.tools.open.iter().map(|call| call.key).collect();
        for key in keys {
            self.ensure_started(key);
            let Some(OpenCall { started_at: Some(started_at), details, .. }) = self.state.tools.open.get(key)
            else {
                break;
            };
            self.make_up(NewRow::unknown_outcome(
                &details.text,
                OUTCOME_UNKNOWN,
                *started_at,
                self.header.format,
            ));
        }
        self.state.tools = CallState::default();
    }

    fn ensure_started(&mut self, key: u64) {
        if let Some(call) = self.state.tools.open.get(key).filter(|call| call.started_at.is_none()) {
            self.make_up(NewRow::tool_call(&call.details.text));
        }
    }

    /// Makes up a reply that announces a call whose own reply is lost, and returns the key of the call. The name and
    /// the arguments are taken from the object `call`, if it has them.
    fn make_up_announcement(
        &mut self,
        event: &EventEdit<'_>,
        stated_id: Value<'_>,
        call: Value<'_>,
    ) -> Option<u64> {
        // A provider refuses a reply that comes between a call and its result, so the waiting calls are ended first.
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
        self.state.tools.open.iter().next_back().map(|call| call.key)
    }
}

/// Returns the two objects in which a result names its call, each with the key of that member.
fn id_holders<'a>(event: &EventEdit<'a>, format: u32) -> [(Value<'a>, &'static str); 2] {
    let message = event.message();
    if !event.data.get("message").exists() {
        return [(event.data, "callId"); 2];
    }
    let wrapper = message.get("content").items().next().filter(|_| WRAPPED_RESULTS.is_in(format));
    [(message.get("source"), "callId"), (wrapper.unwrap_or(message), "toolCallId")]
}

/// Makes a result name the call `id`, and returns whether that changed it. `seq` is the seq of the call's first
/// result.
fn identify_result<'a>(
    event: &mut EventEdit<'a>,
    holders: &[(Value<'a>, &'static str); 2],
    id: &[u8],
    seq: u64,
) -> bool {
    let has_changed =
        holders.iter().fold(false, |any, &(holder, key)| event.splice.set(holder, key, id) | any);
    // If the call never started, the result's own id must contain the call's id, and after a fork its seq too.
    let own = event.message().get("id");
    let is_forked = own.raw().starts_with(b"\"forked-tool-result-");
    let is_spelled = own.raw().starts_with(&fill("\"interrupted-tool-result-$-", &[unquoted(id)]));
    if event.is_result_of_unstarted_call() && !is_spelled {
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
