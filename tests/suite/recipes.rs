//! Runs the commands of `docs/recipes.md` on a real mount, each recipe twice.

use crate::common::{Log, World, needs};
use serde_json::json;

const PAGE: &str = include_str!("../../docs/recipes.md");
/// What jq 1.6 would round, and what it would stop at.
const ODD_JSON: &str = r#"{"big":12345678901234567890,"one":1.0,"half":"\ud800"}"#;

/// By heading, what must hold after the recipe. Its output is in the file `first`.
const EFFECTS: &[(&str, &str)] = &[
    ("Find and read a conversation", "has 'chat/session.v4.jsonl$' first; has '^assistant: answer 3$' first"),
    ("Make DSH skip a plugin's events", "sessionfs check $ROOT/*/poisoned >out; fails sessionfs check"),
    ("Mend every log that does not open", "has '^\\+.*kept-row' first; sessionfs check >out"),
    ("Change a title", r#"has '"title":"Quince harvest"' $log; lacks 'Old' $log"#),
    ("Change a word", "has 'noted, pear' $log"),
    ("Change the model in every session", r#"has 'model/selection.*"deepseek-flash"' $log"#),
    (
        "Shorten huge tool results",
        r#"has 'x.n.sessionfs trimmed' $log; lacks 'x{6000}' $log; grep -qF "$(cat odd)" $log"#,
    ),
    ("Insert a message", "sessionfs show --context chat >sent; has 'Use metric units' sent"),
    ("Delete a call with its result", "lacks call_7 $log; sessionfs check chat >out"),
    (
        "Keep one turn from the model",
        "sessionfs show --context chat >sent; has 'answer 2' sent; lacks 'answer 3' sent",
    ),
    ("Remove a leaked secret", "fails grep -r hunter2-hunter2 ~/dsh/sessions"),
    (
        "Take sessions along to a project's new directory",
        r#"sessionfs cat $ROOT/*-app--/moved >text; has "\"cwd\":\"$HOME/app\"" text"#,
    ),
    (
        "Go back to the log from before an upgrade",
        "is \"$(cd $ROOT/*/upgraded; echo *.zstd)\" session.jsonl.zstd",
    ),
    ("Back up as plain text, and restore", "cmp $log ~/dsh-backup/--tmp--/chat/session.v4.jsonl"),
];

/// The commands under each heading, the introduction's first.
fn sections() -> Vec<(&'static str, String)> {
    let commands = |section: &str| {
        section.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect()
    };
    PAGE.split("\n## ")
        .map(|section| (section.lines().next().unwrap_or_default(), commands(section)))
        .collect()
}

fn chat() -> Log {
    let place = |more: serde_json::Value| {
        let mut data = json!({"turn": 4, "step": 1});
        data.as_object_mut()
            .into_iter()
            .for_each(|data| data.extend(more.as_object().cloned().unwrap_or_default()));
        data
    };
    let call = json!({"type": "tool-call", "id": "call_7", "name": "bash", "arguments": "{}"});
    let model = json!({"kind": "model", "provider": "p", "model": "m"});
    let reply = json!({"id": "r", "role": "assistant", "content": [call], "source": model});
    let output = [json!({"type": "text", "text": "x".repeat(50_000)})];
    let result = json!({"id": "o", "role": "tool", "toolCallId": "call_7", "content": output, "source": {"kind": "tool", "callId": "call_7"}});
    let append = r#","surfaceOp":"append""#;
    let mut log = Log::new("chat", 4)
        .turn("my key is hunter2-hunter2", "noted, quince")
        .event("model/selection", json!({"provider": "deepseek-official", "model": "deepseek-v4-flash"}), "")
        .event(
            "session/title",
            json!({"title": "Old \"name\"", "messageSeqs": [], "source": {"kind": "user"}}),
            "",
        )
        .event("acme/odd", json!("ODD"), r#","ignorable":true"#)
        .turns(2)
        .event("turn/start", json!({"turn": 4}), "")
        .event("step/start", place(json!({})), "")
        .event("assistant/message", place(json!({"message": reply, "stream": []})), append)
        .event("tool/call", place(json!({"callId": "call_7", "name": "bash", "arguments": "{}"})), "")
        .event("tool/result", place(json!({"message": result})), append);
    log.frames.iter_mut().for_each(|frame| *frame = frame.replace("\"ODD\"", ODD_JSON));
    log
}

#[test]
fn every_recipe_does_its_job_and_changes_nothing_the_second_time() {
    needs!("fuse", "jq", "rsync");
    let world = World::with(&chat());
    for log in [
        Log::poisoned("poisoned", 4),
        Log::new("upgraded", 0).turns(1),
        Log::new("upgraded", 4),
        Log::poisoned("old", 0),
    ] {
        world.add(&log);
    }
    let mut moved = Log::new("moved", 4).turns(1);
    moved.frames[0] = moved.frames[0].replace("/tmp", "/srv/old");
    world.write("home/secrets.txt", "hunter2-hunter2\n");
    world.write("odd", ODD_JSON);

    let sections = sections();
    let (introduction, recipes) = (&sections[0].1, &sections[1..]);
    assert!(recipes.iter().map(|recipe| recipe.0).eq(EFFECTS.iter().map(|effect| effect.0)));
    for ((_, commands), (_, effect)) in recipes.iter().zip(EFFECTS) {
        // This session is stuck until it is moved, which would make the recipes before that one exit 1.
        if commands.contains("/srv/old") {
            world.write(world.root().join("--srv-old--/moved/session.v4.jsonl.zstd"), moved.stored());
        }
        // As in a user's shell, a pipeline has the status of its last command.
        world.sh(&format!(
            "set +o pipefail; mkdir -p ~/app; less() {{ cat; }}\n{introduction}
             recipe() {{\n{commands}}}
             recipe >first; tree >once; recipe >second 2>&1 || has 'found nowhere|no session works in' second; tree | diff once -\n{effect}"
        ));
    }
    world.sh(&format!(
        "rm -r $ROOT/--tmp--/old; eventually test ! -e ~/dsh/sessions/--tmp--/old\n{}
         test -f $ROOT/--tmp--/old/session.jsonl.zstd; is \"$(cat ~/dsh/errors)\" ''; sessionfs check >out; sessionfs unmount ~/dsh",
        recipes[recipes.len() - 1].1
    ));
}
