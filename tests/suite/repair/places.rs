//! Headers, names and places. Each test ends by checking that `undo` gives the same tree back.

use serde_json::json;

use super::story::Story;
use crate::common::{Log, World};

/// Runs `setup`, repairs, and runs `then`, which finds the report in the file `report`.
#[track_caller]
fn repair(world: &World, setup: &str, then: &str) {
    world.set("SETUP", setup).set("THEN", then).run("repair/parts/repair_and_undo.sh");
}

fn with_header(mut log: Log, old: &str, new: &str) -> Log {
    log.frames[0] = log.frames[0].replace(old, new);
    log
}

#[test]
fn a_lost_header_is_made_from_the_path_and_the_rows() {
    for format in [0, 3, 4] {
        let mut story = Story::new(format);
        story.replace("is /tmp.", "is /no-such/my.dir.");
        let mut log = story.log("chat");
        log.frames.remove(0);
        let then = r#"sessionfs cat $ROOT >text; has '^\{"type":"session".*"cwd":"/no-such/my.dir","id":"chat","createdAt":1000,' text; has 'made up' report"#;
        // The store is a copy, so its directory need not exist here.
        let setup = r#"mv $P $ROOT/--no-such-my.dir--; sessionfs() { DSH_HOME=$PWD/own command sessionfs --root $ROOT "$@"; }"#;
        repair(&World::with(&log), setup, then);
    }
}

#[test]
fn an_empty_frame_before_the_header_goes() {
    let mut log = Log::chat();
    log.frames.insert(0, String::new());
    repair(&World::with(&log), "true", "has 'first line on its own' report");
}

#[test]
fn a_retired_header_member_is_kept_in_a_carrier() {
    let log = with_header(Log::new("chat", 0).turns(1), "\"cwd\"", "\"sandboxMode\":\"read-only\",\"cwd\"");
    repair(&World::with(&log), "true", "sessionfs cat $ROOT >text; has 'kept-member.*read-only' text");
}

#[test]
fn a_misnamed_log_is_renamed_and_a_wrong_version_corrected() {
    for name in [
        "session.v3.jsonl.zstd",
        "session.v9.jsonl.zstd",
        "session.jsonl.zst",
        "session.v0.jsonl.zstd",
        "session.jsonl",
    ] {
        let world = World::with(&Story::new(0).log("chat"));
        world.add(&Log::new("other", 4));
        repair(&world, &format!("cp $STORED bytes; mv $STORED $P/chat/{name}"), "cmp bytes $STORED");
    }
    let log = with_header(Story::new(4).log("chat"), "\"version\":4", "\"version\":3");
    repair(&World::with(&log), "true", r#"sessionfs cat $STORED >text; has '"version":4' text"#);
}

#[test]
fn a_misplaced_session_moves_with_all_its_files_and_is_mended_there() {
    for place in ["--elsewhere--/chat", "--tmp--/renamed"] {
        let world = World::with(&Log::poisoned("chat", 4));
        world.add(&Log::new("chat", 0));
        repair(
            &world,
            &format!("mkdir $ROOT/--elsewhere--; mv $P/chat $ROOT/{place}"),
            "test -f $P/chat/session.jsonl.zstd -a -f $STORED",
        );
    }
}

#[test]
fn a_session_follows_its_folder_when_only_that_directory_exists() {
    let log = with_header(Log::chat(), "/tmp", "/no/such/directory");
    repair(&World::with(&log), "true", r#"sessionfs cat $STORED >text; has '"cwd":"/tmp"' text"#);
}

#[test]
fn a_mere_copy_of_a_session_is_quarantined_and_one_that_differs_gets_its_folders_id() {
    for copy in ["--tmp--/chat.bak", "--a--/chat", "--z--/chat"] {
        let setup = format!("mkdir $ROOT/--a-- $ROOT/--z--; cp -r $P/chat $ROOT/{copy}");
        repair(&World::with(&Log::chat()), &setup, &format!("test -f $STORED -a ! -e $ROOT/{copy}"));
    }
    let world = World::with(&Log::chat());
    world.write(
        world.root().join("--tmp--/chat copy/session.v4.jsonl.zstd"),
        Log::new("chat", 4).turn("other", "words").stored(),
    );
    repair(&world, "true", r#"sessionfs cat $P/chat~0020copy >text; has '"id":"chat copy"' text"#);
}

#[test]
fn a_decoded_log_is_compressed_unless_it_has_a_twin() {
    let world = World::with(&Log::chat());
    world.add(&Log::new("other", 4).plain());
    world.add(&Log::chat().plain());
    world.add(&Log::new("chat", 0).turns(1).plain());
    world.add(&Log::poisoned("alone", 3).plain());
    let then = r#"is "$(cd $P; echo */*.jsonl*)" "alone/session.v3.jsonl.zstd chat/session.jsonl.zstd chat/session.v4.jsonl.zstd other/session.v4.jsonl.zstd"
                  grep -rq 'chat/session.v4.jsonl' --include=ORIGIN.txt $STATE/quarantine
                  sessionfs history --json $P/alone >out; has 'marked .* ignorable' out"#;
    repair(&world, "true", then);
}

#[test]
fn a_decoded_copy_replaces_a_log_that_holds_less() {
    let frames = Log::chat().stored_frames();
    for stored in [Vec::new(), vec![0; 900], frames[0].clone(), frames[..4].concat()] {
        let world = World::with(&Log::chat().plain());
        world.write(world.root().join(Log::chat().path()), stored);
        world.write("text", Log::chat().text());
        repair(&world, "true", "sessionfs cat $P/chat/*.zstd | cmp - text; has 'takes its place' report");
    }
    let world = World::with(&Log::chat());
    world.add(&Log::new("chat", 4).turn("other", "words").plain());
    repair(&world, "cp $STORED bytes", "cmp bytes $STORED; has '2 rows that the log lacks' report");
}

#[test]
fn damage_to_what_an_upgrade_wrote_points_to_the_older_generation() {
    let world = World::with(&Log::new("chat", 0).turns(1));
    let mut frames = Log::chat().stored_frames();
    frames[1].fill(0);
    world.write(world.root().join(Log::chat().path()), frames.concat());
    repair(&world, "true", r#"has 'older format' report; has "sessionfs quarantine $STORED$" report"#);
}

#[test]
fn a_file_in_a_project_folder_goes_home_or_to_the_quarantine() {
    let world = World::with(&Log::chat());
    for (name, bytes) in [
        ("flat.jsonl.zstd", Log::new("flat", 0).turns(1).stored()),
        ("export.jsonl", Log::chat().text().into()),
        ("notes.jsonl", b"[1]\n".into()),
    ] {
        world.write(world.root().join("--tmp--").join(name), bytes);
    }
    repair(&world, "true", r#"is "$(cd $P; echo * flat/*)" "chat flat flat/session.jsonl.zstd""#);
}

#[test]
fn an_empty_generation_gives_way_to_the_older_one_which_is_then_mended() {
    let world = World::with(&Log::poisoned("chat", 0));
    repair(&world, "touch $P/chat/session.v4.jsonl.zstd", "has ' 2 repaired' report");
}

#[test]
fn a_parent_takes_its_subagents_word() {
    let entry = json!({"version": 0, "childId": "child", "childCreatedAt": 5, "mode": "one-shot"});
    let world = World::with(&Log::new("chat", 3).turns(1).event("subagent/catalog", entry, ""));
    world.add(&with_header(
        Log::new("child", 3),
        "\"delegationDepth\":0",
        r#""parentSession":"chat","origin":"subagent","delegationDepth":1"#,
    ));
    repair(&world, "true", r#"sessionfs cat $STORED >text; has '"childCreatedAt":1700000000000' text"#);
}

#[test]
fn each_choice_is_a_command_that_settles_the_matter() {
    for choice in 1..=2 {
        let windows = World::with(&with_header(Log::new("chat's", 4).turns(1), "/tmp", r"D:\\code"));
        windows.sh(r#"mv $ROOT/--tmp-- $ROOT/--D-code--; mv $ROOT/--D-code--/chat{\'s,~0027s}"#);
        windows.add(&Log::chat());
        let twins = World::with(&Log::chat());
        let other = with_header(Log::new("chat", 4).turn("other", "words"), "/tmp", "/usr");
        twins.write(twins.root().join("--usr--/chat/session.v4.jsonl.zstd"), other.stored());
        for world in [windows, twins] {
            world
                .set("CHOICE", choice)
                .run("repair/parts/each_choice_is_a_command_that_settles_the_matter.sh");
        }
    }
}
