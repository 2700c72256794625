//! Each rule, on a log with one fault: `check` names it and little else, and the judge keeps it out.

use std::fs;

use crate::common::{Log, World};
use serde_json::{Value, json};

const APPEND: &str = r#","surfaceOp":"append""#;

/// A turn with a tool call and a retry, a title, a command and a compaction, then two more turns.
pub fn busy(format: u32) -> Log {
    let at = |mut members: Value| {
        (members["turn"], members["step"]) = (json!(1), json!(1));
        members
    };
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    let message = |id: &str, role: &str, content: Value, source: Value| json!({"id": id, "role": role, "content": content, "source": source});
    let prompt = message("prompt", "user", text("Count."), json!({"kind": "user"}));
    let call = json!({"type": "tool-call", "id": "call-1", "name": "bash", "arguments": "{}"});
    let chunk = json!({"type": "block-end", "index": 0, "block": call});
    let model = json!({"kind": "model", "provider": "p", "model": "m"});
    let mut reply = at(json!({"message": message("reply", "assistant", json!([call]), model)}));
    let from_tool = json!({"kind": "tool", "callId": "call-1"});
    let mut result = message(
        "result",
        "user",
        json!([{"type": "tool-result", "toolCallId": "call-1", "content": text("3")}]),
        from_tool.clone(),
    );
    let mut checkpoint = json!({"kind": "plugin", "plugin": "compact", "compactionId": "c"});
    if format == 4 {
        result = message("result", "tool", text("3"), from_tool);
        result["toolCallId"] = json!("call-1");
        checkpoint = json!({"kind": "compact-checkpoint", "compactionId": "c"});
    }
    let (streamed, cited) = if format < 2 {
        (("assistant/chunk", at(json!({"chunk": chunk}))), r#","sourceEventSeqs":[8]"#)
    } else {
        reply["stream"] = json!([{"type": "chunk", "time": 1, "chunk": chunk}]);
        (("assistant/attempt", at(json!({"stream": []}))), "")
    };
    let retry = json!({"retryId": "r", "provider": "p", "mode": "always", "policyKey": "k", "retry": 1, "delayMs": 1, "failure": {"message": "Busy.", "code": "BUSY"}});
    let summary = json!({"compactionId": "c", "summary": text("Counted."), "shadowedRange": {"start": 5, "end": 11}, "shadowedSeqs": [5, 9, 11], "shadowedTokenCount": 5, "provider": "p", "model": "m"});
    let (start, end) = if format < 3 { ("start", "end") } else { ("startSeq", "endSeq") };
    let replacing =
        format!(r#","surfaceOp":{{"op":"replace","{start}":5,"{end}":11}},"sourceEventSeqs":[5,9,11]"#);
    let log = Log::new("chat", format)
        .frame()
        .event("agent/inbox/spliced", json!({"target": "next-turn", "start": 0, "inserted": [prompt]}), "")
        .event("turn/start", json!({"turn": 1}), "")
        .event(
            "agent/inbox/spliced",
            json!({"target": "next-turn", "start": 0, "removedCount": 1, "inserted": []}),
            "",
        )
        .event("step/start", at(json!({})), "");
    // Each row has the same line in every format.
    let log = if format < 3 { log.event("plan/mode", json!({"active": false}), "") } else { log };
    let log = log
        .system_message_if(true)
        .event("user/message", prompt, APPEND)
        .event(
            "request/header",
            json!({"header": {"config": {"provider": "p", "model": "m"}}, "reason": "initial"}),
            "",
        )
        .event("llm/retry", at(retry), "")
        .event(streamed.0, streamed.1, "")
        .event("assistant/message", reply, &format!("{cited}{APPEND}"))
        .event("tool/call", at(json!({"callId": "call-1", "name": "bash", "arguments": "{}"})), "")
        .event("tool/result", at(json!({"message": result})), APPEND)
        .event("step/end", at(json!({})), "")
        .event("turn/end", json!({"turn": 1, "reason": {"kind": "completed"}}), "")
        .event(
            "session/title",
            json!({"title": "Counting", "messageSeqs": [5], "source": {"kind": "fallback"}}),
            "",
        )
        .event("command/run", json!({"commandId": "k", "name": "compact", "source": {"kind": "user"}}), "")
        .event("compaction/start", json!({"compactionId": "c", "turn": null}), "")
        .event("compaction/summary", summary, "")
        .event("user/message", message("checkpoint", "user", text("Counted."), checkpoint), &replacing)
        .event("compaction/end", json!({"compactionId": "c", "turn": null}), "")
        .event("command/done", json!({"commandId": "k", "kind": "success"}), "");
    log.after_turn(1).turns(2).plain()
}

/// A format, a sed script that breaks [`busy`], and every error that this gives, as `line rule`.
pub const FAULTS: &[(u32, &str, &str)] = &[
    (4, "4s/}$//", "4 json"),
    (4, "13d", "13 seq"),
    (4, "7p", "8 seq"),
    (4, r#"14s/"seq":12/"seq":99/"#, "14 seq"),
    (4, r#"1s/"createdAt":[0-9]*/"createdAt":-1/"#, "1 header"),
    (4, r#"1s/"isSeeded":false/"isSeeded":true/"#, "1 seed"),
    (4, r#"15s/{/{"note":1,/"#, "15 envelope"),
    (4, r#"7s/"id":"prompt",//"#, "7 message"),
    (4, r#"8s/initial/fallback/"#, "8 request-header"),
    (4, r#"25s/,"surfaceOp":"append"//"#, "25 surface"),
    (4, r#"20s/\[5,9,11\]/[5,11]/"#, "20 surface"),
    (4, r#"20s/\[5,9,11\]/[5,9,11,18]/"#, "20 reference"),
    (4, r#"23s/"turn":2/"turn":7/"#, "23 turn"),
    (4, r#"23,$s/"turn":\([23]\)/"turn":1\1/"#, "23 turn"),
    (4, r#"12s/"{}"/"[]"/"#, "12 tool-call"),
    (4, r#"19s/\[5,9,11\]/[5,11]/"#, "19 compaction"),
    (4, r#"21s/"compactionId":"c"/"compactionId":"d"/"#, "21 compaction"),
    (4, r#"16s/\[5\]/[9]/"#, "16 title"),
    (4, r#"22s/"k"/"l"/"#, "22 command"),
    (4, r#"9s/"retry":1/"retry":2/"#, "9 retry"),
    (4, r#"4s/"removedCount":1/"removedCount":2/"#, "4 inbox"),
    (4, r#"16s/"Counting"/7/"#, "16 projection"),
    (4, r#"25s/user.message\(.*"data":\).*/request\/context\11.5}/"#, "25 projection"),
    (4, r#"26s/"stream"/"usage":{"inputTokens":1},&/"#, "26 projection"),
    (3, r#"11s/"bash"/"zsh"/2"#, "11 stream"),
    (3, r#"25s/"type":"text"/"type":"tool-result"/"#, "25 projection, 25 block-type"),
    (0, r#"17s/"name"/"origin":1,&/"#, "17 payload"),
    (0, r#"25s/"kind":"user"/"kind":"acme"/"#, "25 source-kind"),
    (0, r#"25s/"type":"text"/"type":"audio"/"#, "25 block-type"),
    (0, r#"11s/\[8\]/[7]/"#, "11 chunks"),
    (0, r#"10s/bash/zsh/"#, "11 stream"),
    (0, r#"10s/"index":0/&,"size":1e999/"#, "10 stream"),
];

/// These faults are only in a reply's stream, which a save makes again from the message.
const CUT_AGAIN: [&str; 2] = [r#"11s/"bash"/"zsh"/2"#, "10s/bash/zsh/"];

fn errors(world: &World) -> String {
    let report: Value =
        serde_json::from_str(&world.sh("sessionfs check --json || [ $? = 1 ]")).expect("one log");
    let errors =
        report["problems"].as_array().into_iter().flatten().filter(|found| found["severity"] == "error");
    errors
        .map(|found| format!("{} {}", found["line"], found["rule"]).replace('"', ""))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Odd, but the given release opens it.
#[test]
fn what_a_release_tolerates_is_no_error() {
    for (format, release, script) in [
        (0, "0.1.2rc1", r#"1s/"version":0/"version":-0/"#),
        (0, "0.1.2rc1", r#"23s/"turn":2/"turn":7/"#),
        (0, "0.2.1rc2", r#"10s/}$/,"sourceEventSeqs":[99]}/"#),
        (2, "0.2.1rc2", r#"11s/"index":0/"index":-0/"#),
        (3, "0.2.1rc2", r#"11s/"index":0/&,"size":1e999/"#),
        (
            4,
            "0.2.1rc2",
            r#"32s/"stream"/"usage":{"inputTokens":null,"outputTokens":1,"cacheReadTokens":5},&/"#,
        ),
    ] {
        let world = World::with(&busy(format));
        world.write("script", script);
        world.sh(&format!(
            "cp $STORED sound; sed -i -f script $STORED; fails cmp sound $STORED; sessionfs check --harness {release}"
        ));
    }
}

#[test]
fn the_busy_log_is_sound_in_every_format() {
    for format in 0..=4 {
        assert_eq!(errors(&World::with(&busy(format))), "", "format {format}");
    }
}

#[test]
fn each_fault_is_refused_as_a_save_and_named_by_check() {
    for (format, script, expected) in FAULTS {
        let world = World::with(&busy(*format));
        world.write("script", script);
        let rule = expected.split([' ', ',']).skip(1).step_by(3).collect::<Vec<_>>().join("|");
        let (status, message) = match CUT_AGAIN.contains(script) {
            true => (0, "unchanged out".to_owned()),
            false => (1, format!("': ({rule}): ' err")),
        };
        world.sh(&format!(
            "touch -d @0 $STORED; exits {status} sessionfs edit $STORED -- sed -f script; has {message}"
        ));
        world.sh("sed -i -f script $STORED");
        assert_eq!(errors(&world), *expected, "{script}");
    }
}

#[test]
fn either_of_two_faults_can_be_mended_first_and_neither_lets_the_other_in() {
    let line = |script: &str| script.split(|c: char| !c.is_ascii_digit()).next().map(str::to_owned);
    let world = World::with(&busy(4));
    let sound = world.write("sound", busy(4).text());
    let faults: Vec<&str> = FAULTS.iter().filter(|fault| fault.0 == 4).map(|fault| fault.1).collect();
    // Unreadable, missing, repeated and misnumbered rows, and a broken header, leave the most unsure.
    for first in &faults[..5] {
        for second in faults[5..].iter().filter(|second| line(second) != line(first)) {
            fs::write(sound.with_file_name("first"), first).unwrap();
            fs::write(sound.with_file_name("second"), second).unwrap();
            world.run("check_rules/parts/two_faults.sh");
        }
    }
}

#[test]
fn suggested_sed_scripts_mend_what_they_are_offered_for() {
    for script in [r#"17s/"name"/"origin":1,&/"#, r#"11s/\[8\]/[[6,7]]/"#, r#"25s/,"surfaceOp":"append"//"#] {
        let world = World::with(&busy(0));
        world.write("script", script);
        world.run("check_rules/parts/suggested_sed_scripts_mend_what_they_are_offered_for.sh");
    }
}
