//! `check` on whole stores: what it prints, how it exits, and the faults of frames and layout.

use crate::common::logs::frame;
use crate::common::{Log, World, installed_releases, needs};
use serde_json::{Value, json};

/// Each problem as `line severity rule`, over all files.
fn problems(world: &World, arguments: &str) -> Vec<String> {
    let reports = world.sh(&format!("sessionfs check --json {arguments} || [ $? = 1 ]"));
    let reports = reports.lines().map(|line| serde_json::from_str::<Value>(line).expect("a JSON line"));
    let problems = reports.flat_map(|report| report["problems"].as_array().cloned().expect("an array"));
    problems
        .map(|found| format!("{} {} {}", found["line"], found["severity"], found["rule"]).replace('"', ""))
        .collect()
}

fn storing(stored: &[Vec<u8>]) -> World {
    let world = World::new();
    world.write(world.root().join(Log::chat().path()), stored.concat());
    world
}

#[test]
fn sound_logs_of_every_format_pass() {
    let world = World::new();
    for format in 0..=4 {
        world.add(&Log::new(&format!("v{format}"), format).turns(2));
    }
    assert_eq!(
        world.sh("sessionfs check"),
        "Checked 5 logs for DSH 0.2.1rc2: 5 healthy, 0 broken. 0 errors, 0 warnings.\n"
    );
}

#[test]
fn json_has_the_promised_fields() {
    let world = World::with(&Log::poisoned("chat", 4));
    let mut report: Value =
        serde_json::from_str(&world.sh("exits 1 sessionfs check --json; cat out")).unwrap();
    assert!(report["path"].as_str().unwrap().ends_with("/--tmp--/chat/session.v4.jsonl.zstd"));
    assert_eq!(
        ["id", "format", "ok", "events"].map(|key| report[key].take()),
        [json!("chat"), json!(4), json!(false), json!(21)]
    );
    let problem = &mut report["problems"][1];
    assert!(problem["message"].is_string() && problem["fix"].is_string());
    let fields = ["rule", "severity", "line", "column", "frame", "seq"].map(|key| problem[key].take());
    assert_eq!(Value::from(fields), json!(["unknown-type", "error", 16, 1, 6, 14]));
}

#[test]
fn people_get_the_title_the_place_the_row_and_a_command_that_mends_it() {
    let title = json!({"title": "Harvest plan", "messageSeqs": [], "source": {"kind": "user"}});
    World::with(&Log::poisoned("chat", 4).event("session/title", title, ""))
        .run("check/parts/people_get_the_title_the_place_the_row_and_a_command_that_mends_it.sh");
}

#[test]
fn odd_text_and_names_stay_text_and_the_command_still_works() {
    let log = Log::chat().event(r"it's/$(touch owned)&.*\\", json!({}), "").event(
        r"\u001b[2J",
        json!("\u{9b}"),
        "",
    );
    let world = World::new();
    world.write("it's\x1b\n/session.v4.jsonl.zstd", log.stored());
    world.run("check/parts/odd_text_and_names_stay_text_and_the_command_still_works.sh");
}

#[test]
fn many_faults_are_counted_and_shown_in_part() {
    let log = (0..500).fold(Log::chat(), |log, _| log.poison());
    World::with(&log).run("check/parts/many_faults_are_counted_and_shown_in_part.sh");
}

#[test]
fn the_target_release_decides() {
    let world =
        World::with(&Log::new("chat", 0).turns(1).event("acme/note", json!({}), r#","ignorable":true"#));
    assert_eq!(problems(&world, ""), ["8 error unknown-type"]);
    assert_eq!(problems(&world, "--harness 0.1.2rc1"), [""; 0]);
    assert_eq!(problems(&world, "--known-type acme/note"), [""; 0]);
    assert_eq!(problems(&world, "--rules json"), [""; 0]);
    assert_eq!(problems(&World::with(&Log::chat()), "--harness 0.1.5rc1"), ["1 error newer-format"]);
}

#[test]
fn a_format_newer_than_ours_gets_the_generic_rules_and_a_warning() {
    let mut log = Log::new("chat", 9).poison();
    assert_eq!(problems(&World::with(&log), ""), ["1 warning newer-format"]);
    log.frames.push("{\n".to_owned());
    assert_eq!(problems(&World::with(&log), ""), ["1 warning newer-format", "3 error json"]);
}

#[test]
fn only_the_generation_that_is_read_can_fail_a_session() {
    let world = World::with(&Log::chat());
    world.add(&Log::poisoned("chat", 0));
    assert_eq!(problems(&world, ""), ["8 warning unknown-type", "15 warning unknown-type"]);
    world.sh("exits 0 sessionfs check; has 'reads session.v4.jsonl.zstd instead' out");
    world.sh("exits 1 sessionfs check --harness 0.1.2rc1");
}

#[test]
fn faults_of_the_store_name_their_file() {
    for (script, file, rule) in [
        ("sessionfs cat $STORED >${STORED%.zstd}", "chat/session.v4.jsonl", "compression"),
        ("mv $STORED ${STORED/v4/v3}", "chat/session.v3.jsonl.zstd", "header-path"),
        ("cp -r $ROOT/--tmp--/chat{,.bak}", "chat.bak/session.v4.jsonl.zstd", "header-path"),
        ("mv $ROOT/--tmp-- $ROOT/--srv--", "--srv--/chat/session.v4.jsonl.zstd", "header-path"),
        ("cp -r $ROOT/--tmp-- $ROOT/backup", "--tmp--/chat/session.v4.jsonl.zstd", "duplicate-id"),
        ("cp -r $ROOT/--tmp--/chat $ROOT/", "sessions/chat/session.v4.jsonl.zstd", "flat-file"),
        ("touch $ROOT/--tmp--/notes.jsonl", "--tmp--/notes.jsonl", "flat-file"),
    ] {
        World::with(&Log::chat())
            .sh(&format!("{script}; exits 1 sessionfs check; has '{file}:1:[0-9]+: error: {rule}' out"));
    }
}

#[test]
fn files_that_the_harness_does_not_see_are_no_error() {
    let world = World::with(&Log::chat());
    world.sh("cp $STORED $STORED.bak; cp $STORED $ROOT/; mkdir -p $ROOT/old/empty");
    world.write(world.root().join("old").join(Log::chat().path()), Log::poisoned("chat", 4).stored());
    assert_eq!(problems(&world, ""), ["1 warning stray-log"; 2]);
}

#[test]
fn faults_of_the_container() {
    let log = Log::chat();
    let (frames, text) = (log.stored_frames(), log.text());
    let with = |at: usize, bytes: &[u8]| [&frames[..at], &[bytes.to_vec()], &frames[at..]].concat();
    let check = |stored: &[Vec<u8>]| problems(&storing(stored), "");
    assert_eq!(check(&[frame(text.as_bytes())]), ["1 error header-frame"]);
    assert_eq!(check(&frames[1..]), ["1 error header"]);
    assert_eq!(check(&[]), ["1 error header"]);
    assert_eq!(check(&with(2, b"\x50\x2a\x4d\x18\0\0\0\0")), ["6 error skippable-frame"]);
    assert_eq!(check(&with(7, &[0; 64])), ["21 error damaged"]);
    assert_eq!(check(&with(7, &frames[1][..9])), ["21 warning torn-tail"]);
    assert_eq!(check(&[frames[0].clone(), frame(log.frames[1].trim_end().as_bytes())]), ["5 error torn-row"]);
    assert_eq!(check(&with(2, &frame(b""))), [""; 0]);
}

#[test]
fn a_plain_log_without_its_last_newline_loses_a_row() {
    let world = World::with(&Log::chat().plain());
    world.sh("truncate -s -1 $STORED");
    assert_eq!(problems(&world, ""), ["20 error torn-row"]);
    world.sh("truncate -s -9 $STORED");
    assert_eq!(problems(&world, ""), ["20 warning torn-tail"]);
}

#[test]
fn a_parent_must_agree_with_its_subagent_to_be_upgraded() {
    let listed = json!({"version": 0, "childId": "child", "childCreatedAt": 1_700_000_000_000_u64, "mode": "one-shot", "label": "Sum"});
    let world = World::with(&Log::new("chat", 3).turns(1).event("subagent/catalog", listed, ""));
    let descriptor = json!({"version": 3, "mode": "one-shot", "provider": "spawn", "label": "Sum"});
    let mut child = Log::new("child", 3).frame().event("subagent/descriptor", descriptor, "");
    child.frames[0] =
        child.frames[0].replace("\"cwd\"", r#""origin":"subagent","parentSession":"chat","cwd""#);
    world.add(&child);
    world.run("check/parts/a_parent_must_agree_with_its_subagent_to_be_upgraded.sh");
    assert_eq!(problems(&world, ""), ["9 error catalog"]);
    world.sh(
        "sessionfs check --harness 0.1.5rc1; sessionfs edit $STORED -- sed s/Sum/Product/; sessionfs check",
    );
}

#[test]
fn other_logs_must_hold_one_json_value_a_line() {
    let world = World::new();
    world.write("codex/rollout.jsonl.zst", frame(b"{\"a\":1}\n[2]\n{oops}\n\"\xff\"\n"));
    assert_eq!(problems(&world, "codex"), ["3 error json", "4 warning utf8"]);
}

#[test]
fn what_the_real_harness_writes_passes_also_after_closing_an_interrupted_call() {
    needs!("harness");
    for (release, format) in installed_releases() {
        let call = json!({"type": "tool-call", "id": "call-1", "name": "bash", "arguments": "{}"});
        let message = |role: &str, content: Value, source: Value| json!({"turn": 1, "step": 1, "message": {"id": role, "role": role, "content": [content], "source": source}});
        let mut reply = message("assistant", call, json!({"kind": "model", "provider": "p", "model": "m"}));
        let mut log = Log::new("chat", format).frame().event("turn/start", json!({"turn": 1}), "").event(
            "step/start",
            json!({"turn": 1, "step": 1}),
            "",
        );
        let append = r#","surfaceOp":"append""#;
        if format > 0 {
            let source = json!({"kind": if format < 4 { "plugin" } else { "system-prompt" }, "plugin": "@deepseek-ai/dsh-system-prompt"});
            log = log.event(
                "system/message",
                message("system", json!({"type": "text", "text": "Be brief."}), source),
                append,
            );
            reply["stream"] = json!([]);
        }
        let log = log.event("assistant/message", reply, append);
        World::with(&log)
            .set("RELEASE", release)
            .run("check/parts/what_the_real_harness_writes_passes_also_after_closing_an_interrupted_call.sh");
    }
}
