//! `redact`: afterwards no file gives the secret back, and the harness still resumes the log.

use std::io::Read;
use std::path::Path;

use crate::common::logs::frame;
use crate::common::{Log, RELEASES, World, needs};
use serde_json::{Value, json};

const SECRET: &str = "plum-Ladder-4096";

/// A turn in which the model repeats the secret, and passes it to a tool, three characters at a time.
fn leak(id: &str, format: u32, secret: &str) -> Log {
    let (text, arguments) =
        (format!("I will use {secret}."), json!({"command": format!("login {secret}")}).to_string());
    let cut =
        |text: &str| text.chars().collect::<Vec<_>>().chunks(3).map(String::from_iter).collect::<Vec<_>>();
    let blocks = [
        json!({"type": "text", "text": text}),
        json!({"type": "tool-call", "id": "call", "name": "bash", "arguments": arguments}),
    ];
    let mut records = Vec::new();
    for (index, (block, pieces)) in blocks.iter().zip([cut(&text), cut(&arguments)]).enumerate() {
        let kind = block["type"].as_str().unwrap_or_default();
        records.push(json!({"chunk": {"type": "block-start", "index": index, "blockType": kind}}));
        for group in pieces.chunks(4) {
            let (last, rest) = group.split_last().unwrap_or_else(|| unreachable!());
            let (mut packed, mut delta) = match kind {
                "text" => (json!({"texts": rest}), json!({"text": last})),
                _ => (
                    json!({"id": "call", "name": "bash", "args": rest}),
                    json!({"id": "call", "name": "bash", "argumentsDelta": last}),
                ),
            };
            (delta["type"], delta["index"]) = (json!(format!("{kind}-delta")), json!(index));
            (packed["type"], packed["index"]) = (json!(format!("{kind}-chunks")), json!(index));
            packed["dt"] = json!(vec![0; rest.len().saturating_sub(1)]);
            records.extend(Some(packed).filter(|_| !rest.is_empty()));
            records.push(json!({"chunk": delta}));
        }
        records.push(json!({"chunk": {"type": "block-end", "index": index, "block": block}}));
    }
    records.push(json!({"chunk": {"type": "finish", "reason": {"kind": "tool-calls"}}}));

    let (append, step) = (r#","surfaceOp":"append""#, json!({"turn": 1, "step": 1}));
    let prompt = format!("Please-log-in-to-the-server with {secret} now");
    let user = json!({"id": "user", "role": "user", "content": [{"type": "text", "text": prompt}], "source": {"kind": "user"}});
    let model = json!({"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"});
    let mut reply = json!({"turn": 1, "step": 1, "message": {"id": "reply", "role": "assistant", "content": blocks, "source": model}});
    let mut log = (Log::new(id, format).frame().event("turn/start", json!({"turn": 1}), "")).event(
        "step/start",
        step.clone(),
        "",
    );
    if format >= 3 {
        let source = if format == 3 {
            json!({"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"})
        } else {
            json!({"kind": "system-prompt"})
        };
        let message = json!({"id": "system", "role": "system", "content": [{"type": "text", "text": "Help."}], "source": source});
        log = log.event("system/message", json!({"turn": 1, "step": 1, "message": message}), append);
    }
    let title = json!({"title": prompt.chars().take(40).collect::<String>(), "messageSeqs": [log.next_seq()], "source": {"kind": "fallback"}});
    log = log.event("user/message", user, append).event("session/title", title, "");
    let mut cited = append.to_owned();
    if format < 2 {
        log = records.into_iter().fold(log, |log, record| log.frame().stream_record(record));
        cited += &format!(r#","sourceEventSeqs":[[4,{}]]"#, log.next_seq() - 1);
    } else {
        for record in &mut records {
            match record.get("chunk") {
                Some(_) => (record["type"], record["time"]) = (json!("chunk"), json!(1)),
                None => record["time0"] = json!(1),
            }
        }
        reply["stream"] = json!(records);
    }
    let output = json!([{"type": "text", "text": format!("welcome, {secret}")}]);
    let mut result = json!({"id": "result", "source": {"kind": "tool", "callId": "call"}, "role": "user"});
    result["content"] = json!([{"type": "tool-result", "toolCallId": "call", "content": output}]);
    if format == 4 {
        (result["role"], result["toolCallId"], result["content"]) = (json!("tool"), json!("call"), output);
    }
    log.frame()
        .event("assistant/message", reply, &cited)
        .event(
            "tool/call",
            json!({"turn": 1, "step": 1, "callId": "call", "name": "bash", "arguments": arguments}),
            "",
        )
        .event("tool/result", json!({"turn": 1, "step": 1, "message": result}), append)
        .frame()
        .event("step/end", step, "")
        .event("turn/end", json!({"turn": 1, "reason": {"kind": "completed"}}), "")
}

fn world_with(log: &Log) -> World {
    let world = World::with(log);
    world.write("secrets", format!("{SECRET}\n"));
    world
}

/// The strings of a row: all of them, and those that are pieces.
fn collect(value: &Value, is_piece: bool, pieces: &mut String) {
    match value {
        Value::String(text) if is_piece => *pieces += text,
        Value::Array(items) => items.iter().for_each(|item| collect(item, is_piece, pieces)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            let is_delta = key == "text" && value["type"] == "text-delta";
            collect(member, is_delta || ["texts", "args", "argumentsDelta"].contains(&key.as_str()), pieces);
        }),
        _ => {}
    }
}

/// The files that give the start of the secret back: as stored, decoded, or with the pieces joined.
fn leaks(path: &Path) -> Vec<String> {
    let Ok(mut bytes) = std::fs::read(path) else {
        return std::fs::read_dir(path)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|entry| leaks(&entry.path()))
            .collect();
    };
    let stored = bytes.clone();
    bytes.push(b'\n');
    drop(zstd::Decoder::new(&stored[..]).and_then(|mut decoder| decoder.read_to_end(&mut bytes)));
    let mut text = String::from_utf8_lossy(&bytes).into_owned();
    let rows: Vec<Value> = text.lines().filter_map(|row| serde_json::from_str(row).ok()).collect();
    rows.iter().for_each(|row| collect(row, false, &mut text));
    text.contains(&SECRET[..6]).then(|| path.display().to_string()).into_iter().collect()
}

#[track_caller]
fn assert_gone(world: &World) {
    let found = ["home", "state", "cache", "out", "err"].map(|place| leaks(&world.path(place))).concat();
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_secret_leaves_every_format_and_nothing_else_changes() {
    for format in 0..=4 {
        for log in [leak("chat", format, SECRET), leak("chat", format, SECRET).plain()] {
            let world = world_with(&log);
            assert_eq!(leaks(&world.root()).len(), 1);
            world.run("redact/parts/the_secret_leaves_every_format_and_nothing_else_changes.sh");
            assert_gone(&world);
            let shape = |text: &str| text.split('"').count();
            assert_eq!(shape(&world.sh("cat text")), shape(&log.text()));
        }
    }
}

#[test]
fn the_real_harness_resumes_and_upgrades_what_was_redacted() {
    needs!("harness");
    let awkward = "pa\"ss\\wörd/🔑 x";
    let world = World::new();
    world.write("secrets", format!("{SECRET}\n{awkward}\n"));
    for (_, format) in RELEASES {
        for log in [leak("plain", format, SECRET), leak("awkward", format, awkward)] {
            world.write(format!("v{format}/{}", log.path()), log.stored());
        }
    }
    world.run("redact/parts/the_real_harness_resumes_and_upgrades_what_was_redacted.sh");
}

#[test]
fn older_generations_copies_and_the_state_folder_lose_it_too() {
    needs!("jq");
    let world = world_with(&leak("chat", 4, SECRET));
    world.add(&leak("chat", 0, SECRET));
    world.add(&leak("spare", 3, SECRET));
    world.run("redact/parts/older_generations_copies_and_the_state_folder_lose_it_too.sh");
    assert_gone(&world);
}

#[test]
fn undo_of_an_earlier_sed_does_not_bring_it_back() {
    let world = world_with(&Log::new("chat", 4).turn(&format!("use {SECRET}"), "done"));
    world.run("redact/parts/undo_of_an_earlier_sed_does_not_bring_it_back.sh");
    assert_gone(&world);
}

#[test]
fn a_dry_run_changes_nothing_and_a_second_run_finds_nothing() {
    world_with(&leak("chat", 0, SECRET))
        .run("redact/parts/a_dry_run_changes_nothing_and_a_second_run_finds_nothing.sh");
}

#[test]
fn what_it_may_not_change_is_named() {
    let world = world_with(&leak("chat", 4, SECRET));
    for id in ["chat", "gone"] {
        world.write(
            format!("home/.dsh/storages/session_projcache/sessions/{id}.json"),
            json!({"prompt": SECRET}).to_string(),
        );
    }
    world.write("spill/dsh-spill-1/output", SECRET);
    world.write("root/backup.gz", b"\x1F\x8B\x08");
    world.add(&leak(SECRET, 4, SECRET));
    world.run("redact/parts/what_it_may_not_change_is_named.sh");
}

#[test]
fn an_open_session_is_left_and_stops_no_other() {
    let world = world_with(&leak("chat", 4, SECRET));
    let other = world.add(&leak("other", 4, SECRET));
    let lock = std::fs::File::create(world.root().join("--tmp--/chat/session.lock")).unwrap();
    lock.lock().unwrap();
    world.sh("exits 1 sessionfs redact --from secrets; has 'busy: ' err; has 'chat/.*NOT redacted' err");
    assert_eq!((leaks(&other).len(), leaks(&world.root()).len()), (0, 1));
}

#[test]
fn torn_and_damaged_bytes_that_show_it_are_dropped() {
    let log = leak("chat", 4, SECRET);
    let row = format!(r#"{{"type":"turn/start","note":"{SECRET}"#);
    let torn_rows = frame(format!("{}{row}", log.frames[3]).as_bytes());
    let mut bad_checksum = log.stored_frames();
    *bad_checksum[2].last_mut().unwrap() ^= 1;
    let plain = log.clone().plain();
    for (log, stored) in [
        (&log, [&log.stored()[..], &frame(row.as_bytes())[..45]].concat()),
        (&log, [&log.stored_frames()[..3].concat()[..], &torn_rows[..torn_rows.len() - 2]].concat()),
        (&log, bad_checksum.concat()),
        (&log, [log.stored(), row.clone().into_bytes()].concat()),
        (&plain, [plain.stored(), row.clone().into_bytes()].concat()),
    ] {
        let world = world_with(log);
        world.write(world.root().join(log.path()), stored);
        world.run("redact/parts/torn_and_damaged_bytes_that_show_it_are_dropped.sh");
        assert_gone(&world);
    }
}

#[test]
fn bytes_that_cannot_be_searched_are_a_doubt_until_they_are_dropped() {
    let log = Log::chat();
    for tail in [&frame(log.frames[1].as_bytes())[..60], b"\x01\x02 no frame \x03"] {
        let world = world_with(&log);
        world.add(&leak("other", 4, SECRET));
        world.write(world.root().join(log.path()), [&log.stored(), tail].concat());
        world.run("redact/parts/bytes_that_cannot_be_searched_are_a_doubt_until_they_are_dropped.sh");
        assert_eq!(std::fs::read(world.root().join(log.path())).unwrap(), log.stored());
    }
}

#[test]
fn broken_rows_and_the_generic_dialect_lose_it_too() {
    let mut log = leak("chat", 4, SECRET);
    log.frames[2] = log.frames[2].replacen('}', "", 1);
    let world = world_with(&log);
    world.write("home/codex/rollout.jsonl.zst", frame(json!({SECRET: [SECRET]}).to_string().as_bytes()));
    world.write("home/report.jsonl", format!("[1]\n\"{SECRET}\""));
    world.run("redact/parts/broken_rows_and_the_generic_dialect_lose_it_too.sh");
    assert_gone(&world);
}

#[test]
fn a_bad_list_or_a_folder_without_logs_exits_2_and_repeats_nothing() {
    world_with(&Log::chat())
        .run("redact/parts/a_bad_list_or_a_folder_without_logs_exits_2_and_repeats_nothing.sh");
}
