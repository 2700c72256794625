//! Each kind of fault in the rows, in each format that can have it. Every log here is compacted.

use serde_json::{Value, json};

use super::story::{SAID, Story, merged, rows_of, shown};
use crate::common::{World, needs};

const ALL: &[u32] = &[0, 3, 4];

type Fault = (&'static str, &'static [u32], fn(&mut Story));

const FAULTS: &[Fault] = &[
    ("unknown-type", ALL, unknown_type),
    ("copied-rows", ALL, |story| story.rows.splice(9..9, story.rows[6..9].to_vec()).for_each(drop)),
    ("swapped-rows", ALL, |story| story.rows.swap(4, 12)),
    ("wrong-seq", ALL, |story| story.row("tool/call", "")["seq"] = json!(2)),
    ("seqs-as-strings", ALL, |story| {
        let numbered = story.rows.iter_mut().filter(|row| row["seq"].is_u64());
        numbered.for_each(|row| row["seq"] = json!(row["seq"].to_string()))
    }),
    ("scalar-call", ALL, |story| story.row("tool/call", "")["data"] = json!(true)),
    ("stale-end-seed", ALL, |story| stale(story, "turn/start", "\"turn\":2", &["session/end-seed"])),
    ("stale-closers", ALL, stale_closers),
    ("forked", ALL, forked),
    ("lost-result", ALL, |story| story.rows.retain(|row| !row.to_string().contains(SAID[2]))),
    ("lost-call", ALL, |story| drop(story.rows.remove(story.find("tool/call", "")))),
    ("lost-reply", ALL, |story| drop(story.rows.remove(story.find("assistant/message", "")))),
    ("lost-from-call-to-next-call", ALL, |story| {
        drop(story.rows.remove(story.find("tool/result", "")));
        let call = story.find("tool/call", "");
        story.rows[call]["data"] =
            merged(story.rows[call]["data"].clone(), json!({"callId": "later", "name": "other"}));
    }),
    ("lost-boundaries", ALL, |story| {
        story.rows.retain(|row| {
            row["type"] != "step/start" && (row["type"] != "turn/end" || row["data"]["turn"] != 1)
        })
    }),
    ("lost-summary", ALL, |story| drop(story.rows.remove(story.find("compaction/summary", "")))),
    ("no-message-id", ALL, |story| without(&mut story.row("user/message", SAID[7])["data"], "id")),
    ("empty-call-id", ALL, |story| story.replace("call_one", "")),
    ("empty-call-ids", ALL, |story| {
        ["call_one", "call_two"].into_iter().for_each(|id| story.replace(id, ""))
    }),
    ("same-call-id", ALL, same_call_id),
    ("string-content", ALL, |story| story.row("user/message", SAID[5])["data"]["content"] = json!(SAID[5])),
    ("torn-row", ALL, |story| {
        *story.row("session/title", "") = json!(r#"{"type":"session/title","seq":8,"ti"#)
    }),
    ("glued-rows", ALL, |story| {
        let next = story.rows.remove(story.find("user/message", "") + 1);
        *story.row("user/message", "") = json!(format!("{}{next}", story.row("user/message", "")));
    }),
    ("pretty-row", ALL, |story| {
        *story.row("user/message", "") = json!(format!("{:#}", story.row("user/message", "")))
    }),
    ("edited-reply", &[0, 3], |story| {
        story.row("assistant/message", SAID[9])["data"]["message"]["content"][0]["text"] =
            json!("my third answer")
    }),
    ("extra-member", &[0], extra_member),
    ("source-kind", &[0], |story| {
        story.row("user/message", SAID[7])["data"]["source"] = json!({"kind": "acme", "n": 1})
    }),
    ("block-type", &[0], |story| {
        story.row("user/message", SAID[7])["data"]["content"][0] = json!({"type": "card", "body": SAID[7]})
    }),
    ("overlapping-pieces", &[0], overlapping_pieces),
    ("inbox-no-id", &[0], |story| {
        without(&mut story.row("agent/inbox/spliced", "")["data"]["inserted"][0], "id")
    }),
    ("inbox-no-role", &[0], |story| {
        without(&mut story.row("agent/inbox/spliced", "")["data"]["inserted"][0], "role")
    }),
    ("cites-across-retry", &[0], cites_across_retry),
    ("form-lacks-member", &[0], |story| {
        without(&mut story.row("user/message", SAID[7])["data"]["source"], "summary")
    }),
    ("form-has-other-member", &[0], |story| {
        story.row("user/message", SAID[7])["data"]["source"]["form"] = json!("snapshot")
    }),
    ("several", ALL, |story| {
        [same_call_id, forked, unknown_type, extra_member, stale_closers]
            .into_iter()
            .for_each(|fault| fault(story))
    }),
];

fn without(object: &mut Value, key: &str) {
    object.as_object_mut().unwrap().remove(key);
}

fn unknown_type(story: &mut Story) {
    story.row("session/title", "")["type"] = json!("acme/search");
}

fn extra_member(story: &mut Story) {
    story.rows[0]["data"]["origin"] = json!("the settings");
}

fn same_call_id(story: &mut Story) {
    story.replace("call_two", "call_one");
}

/// A second process writes these rows at the seq of the row that the first writes next.
fn stale(story: &mut Story, kind: &str, words: &str, closers: &[&str]) {
    let position = story.find(kind, words);
    let seq = story.rows[position]["seq"].as_u64().unwrap();
    let rows = (seq..).zip(closers).map(|(seq, &kind)| {
        let data = match kind {
            "step/end" => json!({"turn": 1, "step": 1}),
            "turn/end" => json!({"turn": 1, "reason": {"kind": "interrupted"}}),
            _ => json!({}),
        };
        json!({"type": kind, "seq": seq, "time": 1, "data": data})
    });
    story.rows.splice(position..position, rows);
}

fn stale_closers(story: &mut Story) {
    stale(story, "tool/result", "", &["step/end", "turn/end", "session/end-seed"]);
}

/// Another writer ran its own second turn first.
fn forked(story: &mut Story) {
    let turn = story.find("agent/inbox/spliced", SAID[5])..story.find("compaction/start", "");
    let other = json!(story.rows[turn.clone()])
        .to_string()
        .replace("second", "forked")
        .replace("message-", "other-")
        .replace("\"time\":1", "\"time\":2");
    story.rows.splice(turn.start..turn.start, serde_json::from_str::<Vec<Value>>(&other).unwrap());
}

/// The first two pieces were stored, and then all four.
fn overlapping_pieces(story: &mut Story) {
    let position = story.find("text-chunks", "");
    let mut early = story.rows[position].clone();
    early["data"] = merged(early["data"].clone(), json!({"texts": ["l", "e"], "dt": [1]}));
    story.rows.insert(position, early);
}

fn cites_across_retry(story: &mut Story) {
    let failed = story.row("assistant/chunk", "\"step\":2")["seq"].clone();
    story.row("assistant/message", SAID[4])["sourceEventSeqs"][0][0] = failed;
}

fn broken(name: &str, format: u32) -> Story {
    let mut story = Story::new(format);
    FAULTS.iter().find(|fault| fault.0 == name).unwrap().2(&mut story);
    story
}

fn cases() -> impl Iterator<Item = (String, Story)> {
    FAULTS.iter().flat_map(|&(name, formats, _)| {
        formats.iter().map(move |&format| (format!("{name}-v{format}"), broken(name, format)))
    })
}

pub fn world_of_all_faults() -> World {
    let world = World::new();
    cases().for_each(|(id, story)| drop(world.add(&story.log(&id))));
    world
}

fn repaired(story: &Story) -> Vec<Value> {
    rows_of(&World::with(&story.log("chat")).sh("sessionfs repair >out; sessionfs cat $STORED"))
}

/// The text of each carrier row.
fn carried(rows: &[Value]) -> Vec<&str> {
    rows.iter().filter_map(|row| row["data"]["body"]["messages"][0]["content"][0]["text"].as_str()).collect()
}

#[test]
fn one_run_mends_every_fault_and_one_undo_takes_it_back() {
    let world = world_of_all_faults();
    let count = cases().count();
    world.sh(&format!(
        "tree >before; sessionfs repair >out; has '^0 healthy, {count} repaired, 0 left, 0 busy' out; sessionfs check >out
         tree >after; sessionfs repair >out; has '^{count} healthy, 0 repaired' out; tree | diff after -
         sessionfs undo >out; tree | diff before -
         sessionfs repair >out; tree | diff after -"
    ));
    for (id, story) in cases() {
        let before = json!(
            story
                .rows
                .iter()
                .filter(|row| row.is_string() || row.get("surfaceOp").is_some())
                .collect::<Vec<_>>()
        )
        .to_string();
        let stored = std::fs::read(world.root().join(story.log(&id).path())).unwrap();
        let after = shown(&rows_of(&String::from_utf8(zstd::decode_all(&stored[..]).unwrap()).unwrap()));
        let hidden: Vec<_> =
            SAID.iter().filter(|words| before.contains(*words) && !after.contains(words)).collect();
        assert!(hidden.is_empty(), "{id} no longer shows {hidden:?}");
    }
}

#[test]
fn the_harness_refuses_every_fault_and_resumes_every_repair() {
    needs!("harness", "jq");
    let mut world = world_of_all_faults();
    world.time_limit *= 3;
    world.run("repair/parts/the_harness_refuses_every_fault_and_resumes_every_repair.sh");
}

#[test]
fn rows_that_were_only_copied_misplaced_or_misnumbered_come_back_as_they_were() {
    for name in ["copied-rows", "swapped-rows", "wrong-seq", "seqs-as-strings", "glued-rows", "pretty-row"] {
        assert_eq!(repaired(&broken(name, 4)), Story::new(4).rows, "{name}");
    }
    for name in ["cites-across-retry", "inbox-no-role"] {
        assert_eq!(repaired(&broken(name, 0)), Story::new(0).rows, "{name}");
    }
}

#[test]
fn stale_closers_and_refused_members_go_to_the_end_so_that_nothing_is_renumbered() {
    let sound = Story::new(0).rows;
    for (name, kept) in
        [("stale-closers", "interrupted"), ("extra-member", r#""member":"data.origin","was":"the settings""#)]
    {
        let rows = repaired(&broken(name, 0));
        assert_eq!(rows[..sound.len()], sound, "{name}");
        assert!(carried(&rows).concat().contains(kept), "{name}");
    }
}

#[test]
fn a_carrier_holds_the_line_byte_for_byte_in_its_place() {
    let story = broken("unknown-type", 0);
    let (position, rows) = (story.find("acme/search", ""), repaired(&story));
    assert_eq!(
        carried(&rows[position..=position]),
        [story.log("chat").text().lines().nth(position + 1).unwrap()]
    );
}

#[test]
fn overlapping_pieces_are_stored_once() {
    let rows = repaired(&broken("overlapping-pieces", 0));
    let pieces: Vec<_> = rows
        .iter()
        .filter(|row| row["type"] == "text-chunks")
        .take(2)
        .map(|row| &row["data"]["texts"])
        .collect();
    assert_eq!(json!(pieces), json!([["l", "e"], ["t", " me look"]]));
}

#[test]
fn calls_that_shared_an_id_each_keep_their_own_result_and_stream() {
    for (name, format) in
        [("same-call-id", 0), ("same-call-id", 3), ("empty-call-ids", 0), ("empty-call-ids", 3)]
    {
        let mut story = Story::new(format);
        let sound = story.rows.clone();
        story.rows = repaired(&broken(name, format));
        let ids = [r#"n\":2"#, r#"n\":1"#].map(|arguments| {
            story.row("tool/call", arguments)["data"]["callId"].as_str().unwrap().to_owned()
        });
        story.replace(&ids[0], "call_two");
        story.replace(&ids[1], "call_one");
        assert_eq!(story.rows, sound, "{name} in format {format}");
    }
}

#[test]
fn both_branches_of_a_fork_stay_as_turns() {
    let rows = repaired(&broken("forked", 0));
    let turns: Vec<_> =
        rows.iter().filter(|row| row["type"] == "turn/start").map(|row| &row["data"]["turn"]).collect();
    assert_eq!(json!(turns), json!([1, 2, 3, 4]));
    assert!(
        rows.iter()
            .any(|row| row["type"] == "assistant/message" && row.to_string().contains("forked answer"))
    );
    assert_eq!(carried(&rows), [""; 0]);
}

#[test]
fn a_lost_reply_is_put_together_from_its_chunks() {
    assert_eq!(shown(&repaired(&broken("lost-reply", 0))), SAID);
}
