//! Whether a conversation can go on: each kind of fault, as `check`, a save and the real harness see it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::{Log, RELEASES, World, installed_releases, needs};

const APPEND: &str = r#","surfaceOp":"append""#;
/// Stands for half an emoji, which no Rust string can hold.
const HALF: &str = "<half>";

fn text(words: &str) -> Value {
    json!({"type": "text", "text": words})
}

fn call(id: &str, arguments: &str) -> Value {
    json!({"type": "tool-call", "id": id, "name": "bash", "arguments": arguments})
}

fn prompt(id: &str, content: Value) -> Value {
    json!({"id": id, "role": "user", "content": content, "source": {"kind": "user"}})
}

/// The second of three turns: a prompt, a reply with calls, their results, and a last reply.
struct Turn {
    log: Log,
    prompt: Value,
    reply: Value,
    result: Value,
    /// A message between the calls and their results.
    interjection: Option<Value>,
    /// Which of the turn's messages a later message replaces.
    replaced: Option<(usize, usize)>,
    queued: Option<Value>,
    /// Changes the finished log.
    finish: fn(Log) -> Log,
}

impl Turn {
    fn new(id: &str, format: u32) -> Self {
        Self {
            log: Log::new(id, format).turns(1),
            prompt: json!([text("Count the crates.")]),
            reply: json!([text("Counting."), call("one", "{}"), call("two", r#"{"command":"ls"}"#)]),
            result: json!([text("nine")]),
            interjection: None,
            replaced: None,
            queued: None,
            finish: |log| log,
        }
    }

    fn build(self) -> Log {
        let format = self.log.format;
        let mut surface = Vec::new();
        let mut append = |log: Log, kind: &str, data: Value| {
            surface.push(log.next_seq());
            log.event(kind, data, APPEND)
        };
        let reply = |step: u64, content: &Value| {
            let source =
                json!({"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"});
            let message = json!({"id": format!("reply-{step}"), "role": "assistant", "content": content, "source": source});
            let mut data = json!({"turn": 2, "step": step, "message": message});
            if format >= 2 {
                data["stream"] = json!([]);
            }
            data
        };
        let step = |log: Log, kind: &str, step: u64| log.event(kind, json!({"turn": 2, "step": step}), "");

        let mut log = step(self.log.frame().event("turn/start", json!({"turn": 2}), ""), "step/start", 1);
        log = append(log, "user/message", prompt("prompt", self.prompt));
        log = append(log, "assistant/message", reply(1, &self.reply));
        if let Some(content) = self.interjection {
            log = append(log, "user/message", prompt("interjection", content));
        }
        for call in self.reply.as_array().unwrap().iter().filter(|block| block["type"] == "tool-call") {
            let id = &call["id"];
            let started = json!({"turn": 2, "step": 1, "callId": id, "name": call["name"], "arguments": call["arguments"]});
            let mut message = match format {
                4 => json!({"role": "tool", "toolCallId": id, "content": self.result}),
                _ => {
                    json!({"role": "user", "content": [{"type": "tool-result", "toolCallId": id, "content": self.result}]})
                }
            };
            (message["id"], message["source"]) = (id.clone(), json!({"kind": "tool", "callId": id}));
            log = log.event("tool/call", started, "");
            log = append(log, "tool/result", json!({"turn": 2, "step": 1, "message": message}));
        }
        log = step(step(log, "step/end", 1), "step/start", 2);
        log = append(log, "assistant/message", reply(2, &json!([text("Nine.")])));
        log = step(log, "step/end", 2).event(
            "turn/end",
            json!({"turn": 2, "reason": {"kind": "completed"}}),
            "",
        );
        if let Some((first, last)) = self.replaced {
            let (start, end) = if format < 3 { ("start", "end") } else { ("startSeq", "endSeq") };
            let operation = json!({"op": "replace", start: surface[first], end: surface[last]});
            // As the later writers of format 0 spell it.
            let sources = json!([[surface[first], surface[last]]]);
            let envelope = format!(r#","surfaceOp":{operation},"sourceEventSeqs":{sources}"#);
            log = log.event("user/message", prompt("summary", json!([text("In short.")])), &envelope);
        }
        log = log.after_turn(2).turns(1);
        if let Some(content) = self.queued {
            let splice = json!({"target": "next-turn", "start": 0, "inserted": [prompt("queued", content)]});
            log = log.event("agent/inbox/spliced", splice, "");
        }
        log = (self.finish)(log);
        log.frames = log.frames.iter().map(|frame| frame.replace(HALF, r"\ud83c")).collect();
        log
    }
}

/// Adds a turn that ends with this error.
fn failed(log: Log, error: &Value) -> Log {
    log.frame().event("turn/start", json!({"turn": 4}), "").event(
        "turn/end",
        json!({"turn": 4, "reason": {"kind": "error", "error": error}}),
        "",
    )
}

/// A name, the oldest format that can have the fault, the fault, and the verdicts of a release that speaks chat
/// completions and of one that speaks Messages. A verdict is `stuck` or a warning, with its rules.
type Case = (&'static str, u32, fn(&mut Turn), &'static str, &'static str);

const CASES: &[Case] = &[
    ("sound", 0, |_| {}, "", ""),
    ("bare-string", 4, |turn| turn.result = json!([text("nine"), "ten"]), "", "stuck content"),
    ("number-in-prompt", 4, |turn| turn.prompt = json!([7]), "", "stuck content"),
    ("unknown-block", 3, |turn| turn.result = json!([{"type": "audio"}]), "content", "stuck content"),
    ("unknown-in-reply", 3, |turn| turn.reply = json!([{"type": "citation"}]), "content", "stuck content"),
    (
        "unknown-queued",
        4,
        |turn| turn.queued = Some(json!([{"type": "audio"}])),
        "",
        "stuck content queued-prompt",
    ),
    (
        "no-attachment",
        4,
        |turn| turn.prompt = json!([{"type": "image", "data": "AA=="}]),
        "",
        "stuck content",
    ),
    ("reasoning-in-result", 0, |turn| turn.result = json!([{"type": "reasoning", "text": "hm"}]), "", ""),
    (
        "results-replaced",
        0,
        |turn| turn.replaced = Some((2, 3)),
        "stuck unpaired-call",
        "stuck unpaired-call",
    ),
    (
        "one-result-replaced",
        0,
        |turn| turn.replaced = Some((3, 4)),
        "stuck unpaired-call",
        "stuck unpaired-call",
    ),
    ("reply-replaced", 0, |turn| turn.replaced = Some((0, 1)), "unpaired-call", "stuck unpaired-call"),
    ("step-replaced", 0, |turn| turn.replaced = Some((1, 3)), "", ""),
    ("interjection", 0, |turn| turn.interjection = Some(json!([text("Stop.")])), "stuck unpaired-call", ""),
    ("half-in-result", 0, |turn| turn.result = json!([text(HALF)]), "lone-surrogate", "lone-surrogate"),
    ("half-in-prompt", 0, |turn| turn.prompt = json!([text(HALF)]), "lone-surrogate", "lone-surrogate"),
    (
        "half-in-reasoning",
        0,
        |turn| turn.reply[0] = json!({"type": "reasoning", "text": HALF}),
        "lone-surrogate",
        "lone-surrogate",
    ),
    (
        "half-in-arguments",
        0,
        |turn| turn.reply[1] = call("one", r#"{"a":"<half>"}"#),
        "lone-surrogate",
        "lone-surrogate",
    ),
    (
        "half-escaped-twice",
        0,
        |turn| turn.reply[1] = call("one", r#"{"a":"\udc00"}"#),
        "lone-surrogate",
        "lone-surrogate",
    ),
    ("pair-escaped-twice", 0, |turn| turn.reply[1] = call("one", r#"{"a":"\ud83c\udf50\\ud83c"}"#), "", ""),
    ("half-replaced", 0, |turn| (turn.result, turn.replaced) = (json!([text(HALF)]), Some((0, 4))), "", ""),
    ("cut-arguments", 0, |turn| turn.reply[1] = call("one", r#"{"a":"b"#), "arguments", "arguments"),
    ("no-arguments", 0, |turn| turn.reply[1] = call("one", ""), "arguments", ""),
    (
        "empty-reasoning",
        0,
        |turn| turn.reply[0] = json!({"type": "reasoning", "text": ""}),
        "",
        "empty-content",
    ),
    ("empty-prompt", 0, |turn| turn.prompt = json!([text("")]), "empty-content", "empty-content"),
    ("empty-reply", 0, |turn| turn.reply = json!([]), "", ""),
    ("empty-result", 0, |turn| turn.result = json!([]), "", ""),
    ("queued", 0, |turn| turn.queued = Some(json!([text("And pears?")])), "queued-prompt", "queued-prompt"),
    (
        "no-system",
        3,
        |turn| turn.log = without_system_message(&turn.log),
        "no-system-message",
        "stuck no-system-message",
    ),
    (
        "queued-string",
        4,
        |turn| turn.queued = Some(json!("And pears?")),
        "stuck message queued-prompt",
        "stuck message queued-prompt",
    ),
    (
        "instructions",
        3,
        |turn| turn.finish = instructions_without_scope,
        "stuck read-back",
        "stuck read-back",
    ),
    ("queued-without-id", 3, |turn| turn.finish = queue_without_id, "stuck message", "stuck message"),
    (
        "odd-sandbox",
        3,
        |turn| turn.finish = |log| log.event("sandbox/mode", json!({"mode": "lax"}), ""),
        "stuck preset",
        "stuck preset",
    ),
];

fn queue_without_id(log: Log) -> Log {
    let message = json!({"role": "user", "content": [text("Note.")], "source": {"kind": "goal"}});
    log.event("agent/inbox/spliced", json!({"target": "next-step", "start": 0, "inserted": [message]}), "")
}

fn instructions_without_scope(log: Log) -> Log {
    let mut message = prompt("instructions", json!([text("Use tabs.")]));
    message["source"] =
        json!({"kind": "agent-instructions", "baseline": true, "changes": [{"action": "set"}]});
    log.event("user/message", message, APPEND)
}

fn without_system_message(log: &Log) -> Log {
    let empty = Log::new(&log.id, log.format).frame().event("turn/start", json!({"turn": 1}), "");
    empty.event("turn/end", json!({"turn": 1, "reason": {"kind": "completed"}}), "")
}

fn log_of(case: &Case, format: u32) -> Log {
    let mut turn = Turn::new(&format!("{}-v{format}", case.0), format);
    case.2(&mut turn);
    turn.build()
}

fn case_named(name: &str, format: u32) -> Log {
    log_of(CASES.iter().find(|case| case.0 == name).unwrap(), format)
}

/// By id, each case in each format that the writer of this format reads, and its verdict.
fn cases_for(newest: u32) -> BTreeMap<String, (Log, &'static str)> {
    let pairs = CASES.iter().flat_map(|case| RELEASES.map(|(_, format)| (case, format)));
    (pairs.filter(|(case, format)| (case.1..=newest).contains(format)))
        .map(|(case, format)| (log_of(case, format), if newest < 4 { case.3 } else { case.4 }))
        .map(|(log, verdict)| (log.id.clone(), (log, verdict)))
        .collect()
}

/// Each case in the newest format.
pub fn newest_cases() -> impl Iterator<Item = Log> {
    CASES.iter().map(|case| log_of(case, 4))
}

pub fn json_lines(world: &World, command: &str) -> Vec<Value> {
    world
        .sh(&format!("{command} || [ $? = 1 ]"))
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// By id.
fn verdicts(world: &World, arguments: &str) -> BTreeMap<String, String> {
    let verdict = |report: Value| {
        let problems = report["problems"].as_array().unwrap();
        let mut words: Vec<_> = problems.iter().map(|problem| problem["rule"].as_str().unwrap()).collect();
        words.sort_unstable();
        words.dedup();
        words.splice(..0, report["state"].as_str().filter(|state| *state != "sound"));
        (report["id"].as_str().unwrap().to_owned(), words.join(" "))
    };
    json_lines(world, &format!("sessionfs check --json {arguments}")).into_iter().map(verdict).collect()
}

fn verdict(log: &Log, arguments: &str) -> String {
    verdicts(&World::with(log), arguments).remove(&log.id).unwrap()
}

fn holding<'a>(logs: impl IntoIterator<Item = &'a Log>) -> World {
    let world = World::new();
    logs.into_iter().for_each(|log| _ = world.add(log));
    world
}

#[test]
fn each_fault_gets_its_verdict_in_every_format_and_release() {
    let mut wrong = Vec::new();
    for (release, format) in RELEASES {
        let cases = cases_for(format);
        let found = verdicts(&holding(cases.values().map(|(log, _)| log)), &format!("--harness {release}"));
        let differing = cases.iter().filter(|(id, (_, expected))| found[*id] != *expected);
        wrong.extend(differing.map(|(id, _)| format!("{release} {id}: {}", found[id])));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn the_real_harness_fails_the_turns_that_check_foresees() {
    needs!("harness");
    let mut wrong = Vec::new();
    for (release, format) in installed_releases() {
        let mut cases = cases_for(format);
        // To save time: each release's own format, and the longest upgrade.
        cases.retain(|_, (log, _)| log.format == format || (log.format, format) == (0, 4));
        let world = holding(cases.values().map(|(log, _)| log));
        let answers =
            json_lines(&world, &format!("harness oracle --harness {release} --resume --strict $ROOT"));
        assert_eq!(answers.len(), cases.len());
        let mut struck = Vec::new();
        for answer in answers {
            let (log, verdict) = &cases[answer["id"].as_str().unwrap()];
            let is_right = match answer["stage"].as_str() {
                None => !verdict.starts_with("stuck"),
                Some("turn" | "reopen") => !["", "queued-prompt"].contains(verdict),
                Some(_) => false,
            };
            wrong.extend(
                (!is_right).then(|| format!("{release} {}: {verdict}, but {}", log.id, answer["error"])),
            );
            if answer["stage"] == "turn" {
                let reason: Value = serde_json::from_str(answer["error"].as_str().unwrap()).unwrap();
                struck.push(failed(log.clone(), &reason["error"]));
            }
        }
        // Once the log holds the harness's own error, a warning that explains it is an error.
        assert!(struck.len() > 5, "{release}");
        let after = verdicts(&holding(&struck), &format!("--harness {release}"));
        let missed = after.iter().filter(|(_, verdict)| {
            !verdict.starts_with("stuck") || verdict.contains("last-turn") || verdict.contains("refused")
        });
        wrong.extend(missed.map(|(id, verdict)| format!("{release} {id}: {verdict} after a failed turn")));
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_failure_makes_only_the_warning_that_explains_it_an_error() {
    let refused = json!({"code": "INVALID_REQUEST", "message": "request failed (400)", "status": 400});
    let filtered = json!({"code": "INVALID_REQUEST", "message": "Content Exists Risk", "status": 400});
    let busy = json!({"code": "RATE_LIMIT", "message": "slow down", "status": 429});
    let half = || case_named("half-in-result", 4);
    assert_eq!(verdict(&failed(half(), &refused), ""), "stuck lone-surrogate");
    assert_eq!(verdict(&failed(half(), &refused).after_turn(4).turns(1), ""), "lone-surrogate");
    assert_eq!(verdict(&failed(half(), &busy), ""), "last-turn lone-surrogate");
    assert_eq!(verdict(&failed(half(), &filtered), ""), "lone-surrogate refused");
    assert_eq!(verdict(&failed(case_named("cut-arguments", 3), &refused), ""), "arguments");
    World::with(&failed(Log::chat(), &filtered)).sh(
        "exits 0 sessionfs check; has 'refused: .*Content Exists Risk' out; has 'sessionfs hide .* 3-4$' out",
    );
}

#[test]
fn a_save_may_add_no_error_no_half_pair_and_no_arguments_that_are_sent_broken() {
    for (name, release, status) in [
        ("unknown-block", "0.2.1rc2", 1),
        ("results-replaced", "0.2.1rc2", 1),
        ("half-in-result", "0.2.1rc2", 1),
        ("half-escaped-twice", "0.2.1rc2", 1),
        ("cut-arguments", "0.1.5rc1", 1),
        ("cut-arguments", "0.2.1rc2", 0),
        ("half-replaced", "0.2.1rc2", 0),
        ("empty-reasoning", "0.2.1rc2", 0),
        ("queued", "0.2.1rc2", 0),
    ] {
        let log = case_named(name, 3);
        let world = World::with(&Turn::new(&log.id, 3).build());
        world.write("new", log.text());
        world.sh(&format!(
            "exits {status} sessionfs edit --harness {release} $ROOT/*/* -- sh -c 'cat >/dev/null; cat new'"
        ));
        let rule = verdict(&log, &format!("--harness {release}")).replace("stuck ", "");
        world.sh(&format!("cat out err >all; has '{rule}' all"));
        // A log that has the fault can still be edited.
        World::with(&log).sh(&format!("sessionfs edit --harness {release} $ROOT/*/* -- sed s/Nine/Ten/"));
    }
}

#[test]
fn the_window_is_the_logs_own_or_the_one_that_the_provider_stated() {
    let with_window = |tokens: u64| {
        let context = json!({"provider": "deepseek-official", "model": "m", "contextWindow": tokens});
        (Log::new("chat", 4).turns(1).turn("Tally.", &"row ".repeat(9000)).frame())
            .event("turn/start", json!({"turn": 3}), "")
            .event("request/context", context, "")
            .event("turn/end", json!({"turn": 3, "reason": {"kind": "completed"}}), "")
    };
    let overflow = |message: &str| {
        failed(with_window(10_000), &json!({"code": "CONTEXT_WINDOW_EXCEEDED", "message": message}))
    };
    assert_eq!(verdict(&with_window(10_000), ""), "");
    assert_eq!(verdict(&with_window(8000), ""), "context-window");
    assert_eq!(verdict(&overflow("maximum context length is 8,192 tokens"), ""), "stuck context-window");
    assert_eq!(
        verdict(&overflow("you asked for 9100 in the messages, 2000 in the completion"), ""),
        "stuck context-window"
    );
    assert_eq!(verdict(&overflow("too long"), ""), "refused");
    World::with(&with_window(8000))
        .sh("exits 0 sessionfs check; has 'sessionfs hide .* --fit 4000$' out; has 'sessionfs trim /' out");
}
