//! `show`: the same timeline for every format, also of a broken log, and safe on a terminal.

use crate::common::logs::frame;
use crate::common::{Log, World, needs};
use serde_json::json;

/// The timeline without its columns of numbers, which differ by format.
fn entries(world: &World, arguments: &str) -> Vec<String> {
    let out = world.sh(&format!("sessionfs show {arguments} || test $? = 1"));
    let entry =
        |line: &str| line.get(21..).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    out.lines().skip(2).map(entry).collect()
}

#[test]
fn every_format_gives_the_same_lines_in_local_time() {
    for format in 0..=4 {
        let rows = match format {
            ..3 => {
                "   4    2  07:13:22  user       question 1
   5    3  07:13:23  assistant  answer 1
   7    5  07:13:25  turn end   turn 1 completed"
            }
            _ => {
                "   4    2  07:13:22  system     Be brief.
   5    3  07:13:23  user       question 1
   6    4  07:13:24  assistant  answer 1
   8    6  07:13:26  turn end   turn 1 completed"
            }
        };
        let expected = format!(
            "line  seq  2023-11-15 JST
   1       07:13:20  session    chat, format {format}, in /tmp
{rows}
"
        );
        let world = World::with(&Log::new("chat", format).turns(1));
        assert_eq!(world.sh("TZ=JST-9 sessionfs show $ROOT/*/chat"), expected);
    }
}

#[test]
fn what_went_wrong_stands_out_in_both_shapes_of_a_result() {
    for format in [3, 4] {
        let call = |log: Log, output: &str, is_error: bool| {
            let content = json!([{"type": "text", "text": output}]);
            let mut message = match format {
                4 => json!({"content": content, "isError": is_error}),
                _ => json!({"content": [{"type": "tool-result", "content": content, "isError": is_error}]}),
            };
            message["source"] = json!({"callId": "c"});
            let arguments = r#"{"description":"Build","command":"make"}"#;
            log.event("tool/call", json!({"callId": "c", "name": "bash", "arguments": arguments}), "").event(
                "tool/result",
                json!({"message": message}),
                "",
            )
        };
        let failure = json!({"code": "RATE_LIMIT", "message": "slow down"});
        let log = call(Log::new("chat", format).frame(), "[exit code: 1] is a marker", false);
        let log = call(call(log, "no rule\n[exit code: 2]", false), "denied", true)
            .event("llm/retry", json!({"retry": 1, "maxRetries": 3, "failure": failure}), "")
            .event(
                "compaction/summary",
                json!({"summary": "short", "shadowedRange": {"start": 0, "end": 5}}),
                "",
            )
            .event("turn/end", json!({"turn": 1, "reason": {"kind": "error", "error": failure}}), "");
        let call = "call bash: command=make description=Build";
        assert_eq!(
            entries(&World::with(&log), "--rules json $STORED"),
            [
                call,
                "result bash: [exit code: 1] is a marker",
                call,
                "EXIT 2 bash: no rule [exit code: 2]",
                call,
                "FAILED bash: denied",
                "RETRY 1 of 3 after RATE_LIMIT slow down",
                "COMPACTED seq 0 to 5: short",
                "FAILED turn 1 error: RATE_LIMIT slow down",
            ]
        );
    }
}

#[test]
fn text_that_never_got_its_own_row_is_shown() {
    let prompt = json!({"id": "m", "content": [{"type": "text", "text": "are you there?"}]});
    let announced = json!([{"type": "tool-call", "id": "c", "name": "ls", "arguments": "{}"}]);
    let log = (Log::new("chat", 0).frame())
        .stream_record(json!({"type": "text-chunks", "index": 0, "dt": [0], "texts": ["Let", " me"]}))
        .event("assistant/message", json!({"message": {"content": announced}}), "")
        .event("step/end", json!({}), "")
        .event("agent/inbox/spliced", json!({"inserted": [prompt]}), "")
        .stream_record(json!({"type": "text-chunks", "index": 0, "dt": [0], "texts": ["Cut", " sh"]}))
        .stream_record(json!({"chunk": {"type": "text-delta", "index": 0, "text": "ort"}}));
    let shown = entries(&World::with(&log), "--rules json $STORED");
    assert_eq!(
        shown,
        ["assistant", "NOT RUN ls", "queued are you there?", "PARTIAL Cut short", "QUEUED are you there?"]
    );
}

#[test]
fn a_broken_log_shows_its_problems_in_place_and_goes_on() {
    let mut log = Log::poisoned("chat", 4);
    log.frames[5] = log.frames[5].replacen('}', "", 1);
    let mut frames = log.stored_frames();
    frames.insert(7, b"not a frame".to_vec());
    let world = World::with(&log);
    world.write(world.root().join(log.path()), frames.concat());
    world.run("show/parts/a_broken_log_shows_its_problems_in_place_and_goes_on.sh");
}

#[test]
fn children_are_named_whether_or_not_the_parent_lists_them() {
    let catalog = json!({"version": 0, "childId": "listed", "childCreatedAt": 1_700_000_000_000u64, "mode": "one-shot", "label": "Add"});
    let world = World::with(&Log::chat().event("subagent/catalog", catalog, ""));
    for id in ["listed", "unlisted"] {
        let mut child = Log::new(id, 4);
        child.frames[0] = child.frames[0].replace('}', r#","parentSession":"chat","origin":"subagent"}"#);
        world.add(&child);
    }
    let mut shown = entries(&world, "$STORED");
    shown.retain(|entry| entry.starts_with("CHILD"));
    assert_eq!(shown, ["CHILD unlisted", "CHILD listed (Add)"]);
    world.sh("sessionfs show $ROOT/*/unlisted >out; has 'subagent of chat' out");
}

#[test]
fn texts_are_clipped_unless_full_and_cannot_drive_a_terminal() {
    let answer = format!("\u{1b}[2J\u{202e}first\n{} last", "世界".repeat(500));
    World::with(&Log::new("chat", 4).turn("question", &answer))
        .run("show/parts/texts_are_clipped_unless_full_and_cannot_drive_a_terminal.sh");
}

#[test]
fn a_terminal_gets_colour_and_its_own_width_unless_no_color_is_set() {
    needs!("script");
    World::with(&Log::new("chat", 4).turn("question", &"word ".repeat(99)))
        .run("show/parts/a_terminal_gets_colour_and_its_own_width_unless_no_color_is_set.sh");
}

#[test]
fn any_other_log_gets_a_line_a_row() {
    let row =
        |payload| json!({"timestamp": "2025-01-02T03:04:05Z", "type": "response_item", "payload": payload});
    let rows = [
        row(json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": "hello"}]})),
        row(json!({"type": "function_call", "name": "shell", "arguments": "{\"command\":[\"ls\"]}"})),
        json!([1]),
    ];
    let world = World::new();
    world.write("rollout.jsonl.zst", frame(rows.map(|row| format!("{row}\n")).concat().as_bytes()));
    let expected = "line  seq  2025-01-02 UTC
   1       03:04:05  user       hello
   2       03:04:05  function_call  shell: command=[\"ls\"]
   3                 row        [1]
";
    assert_eq!(world.sh("sessionfs show rollout.jsonl.zst"), expected);
}

/// `grep` passes over a log by its raw text, so each way to store a phrase differently from how it reads is tried.
#[test]
fn grep_finds_a_phrase_however_it_is_stored() {
    let pieces = |log: Log| {
        log.frame()
            .stream_record(json!({"type": "text-chunks", "index": 0, "dt": [0], "texts": ["ri", "pe qu"]}))
            .stream_record(json!({"chunk": {"type": "text-delta", "index": 0, "text": "ince é"}}))
    };
    let event = |log: Log, kind: &str, data| log.frame().event(kind, data, "");
    let call = |log, arguments: &str| event(log, "tool/call", json!({"name": "x", "arguments": arguments}));
    let edited = |mut log: Log, old: &str, new: &str| {
        let last = log.frames.last_mut().unwrap();
        assert!(last.contains(old));
        *last = last.replace(old, new);
        log
    };
    let said = |log: Log, spelling: &str| edited(log.turn("question", "PHRASE"), "PHRASE", spelling);
    let reply = |log| event(pieces(log), "assistant/message", json!({"message": {"content": "other"}}));
    let stream = json!([{"type": "text-chunks", "index": 0, "texts": ["ripe q", "uince é"]}]);
    let ways: [(&str, &dyn Fn(Log) -> Log); 13] = [
        ("plain", &|log| said(log, "ripe quince é")),
        ("escaped", &|log| said(log, r"ripe quince \u00E9")),
        ("escaped-space", &|log| said(log, r"ripe\u0020quince é")),
        ("argument", &|log| call(log, r#"{"a":"ripe quince \u00e9"}"#)),
        ("escaped-escape", &|log| edited(call(log, r#"{"a":"ripe quince \u00e9"}"#), r"\\u", r"\u005cu")),
        ("pieces-at-the-end", &pieces),
        ("pieces-of-an-attempt", &|log| event(pieces(log), "llm/retry", json!({})).turns(1)),
        ("pieces-with-spaces", &|log| edited(pieces(log), r#"{"type":"#, r#"{ "type": "#).turns(1)),
        ("pieces-of-a-broken-reply", &|log| edited(reply(log), "}}}", "}}")),
        ("attempt", &|log| event(log, "assistant/attempt", json!({"stream": stream}))),
        ("command", &|log| event(log, "command/run", json!({"name": "ripe", "args": "quince é"}))),
        ("not-json", &|log| said(log, "\" ripe quince é")),
        ("damaged", &|log| said(log, "ripe quince é")),
    ];
    let world = World::new();
    let mut expected = Vec::new();
    // A large log is sifted row by row.
    for (size, filler) in [("small", String::new()), ("large", "x".repeat(9 << 20))] {
        let start = Log::new("", 0).turn("question", &filler);
        for (way, store) in
            ways.iter().filter(|(way, _)| size == "small" || way.contains("end") || *way == "escaped")
        {
            let mut log = store(start.clone());
            log.id = format!("{size}-{way}");
            let mut frames = log.stored_frames();
            if *way == "damaged" {
                frames.insert(1, b"not a frame".to_vec());
            }
            world.write(world.root().join(log.path()), frames.concat());
            expected.push(log.id);
        }
    }
    world.add(&reply(Log::new("replaced", 0)));
    expected.sort();
    for pattern in
        ["-F 'ripe quince é'", "-i 'RIPE QUINCE É'", r"'(ripe|raw) quince\s*é'", "'pears|ripe quince é'"]
    {
        let found = world.sh(&format!("sessionfs grep -l {pattern}"));
        let mut found: Vec<_> = found.lines().map(|path| path.rsplit('/').nth(1).unwrap()).collect();
        found.sort();
        assert_eq!(found, expected, "{pattern}");
    }
}
