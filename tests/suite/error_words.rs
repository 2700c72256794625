//! A search of `docs/rules.md` for the words of an error of DSH must find the rule.
//!
//! Each installed release of DSH is given a root for each fault, and `check` names the rules that it breaks. The page
//! must have all the fixed words of DSH's message, quote some of them in the row of such a rule, and list that rule
//! under the error's class or code.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::thread;
use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use crate::check_rules::{FAULTS, busy};
use crate::common::logs::frame;
use crate::common::{Log, RELEASES, REPOSITORY, World, installed_releases, needs};
use crate::next_turn::{json_lines, newest_cases};

/// The newest DSH gives no error of its own for these rules, so there are no words to compare.
const WITHOUT_WORDS: [&str; 4] = [
    // DSH is silent, or only sessionfs has the rule.
    "limit utf8 events-dropped stray-log misplaced stale-cache workspace unread-turns unreadable torn-tail queued-prompt",
    // Only older releases fail, or only an action on the goal does.
    "older-release frozen-goal",
    // The words are the provider's, or may be any.
    "lone-surrogate arguments empty-content context-window refused last-turn",
    // These are the rules of Codex.
    "rollout-row ordinal parent-link",
];

const FUTURE_FORMAT: u32 = 99;

/// A root's files, each with its path below the root.
type Files = Vec<(String, Vec<u8>)>;

fn files_of(log: &Log) -> Files {
    vec![(log.path(), log.stored())]
}

fn replacing(mut log: Log, old: &str, new: &str) -> Log {
    log.frames = log.frames.iter().map(|frame| frame.replace(old, new)).collect();
    log
}

/// A log whose second turn holds nothing but this row.
fn with_row(format: u32, kind: &str, data: Value, envelope: &str) -> Log {
    (Log::new("chat", format).turns(1).frame().event("turn/start", json!({"turn": 2}), ""))
        .event(kind, data, envelope)
        .event("turn/end", json!({"turn": 2, "reason": {"kind": "completed"}}), "")
}

/// The faults in rows that `FAULTS` and the cases of the next turn leave out.
fn other_faulty_logs() -> Vec<Log> {
    let row = |format, kind, data| with_row(format, kind, data, "");
    let append = r#","surfaceOp":"append""#;
    let prompt = json!({"id": "early", "role": "user", "content": [{"type": "text", "text": "Hi."}], "source": {"kind": "user"}});
    let config =
        json!({"provider": "deepseek-official", "model": "deepseek-v4-flash", "reasoningEffort": "medium"});
    let dispatch = json!({"rootCallId": "a", "parentCallId": "a", "subCallId": "b", "name": "bash", "arguments": {}, "isError": false, "content": []});
    let mut elsewhere = replacing(Log::chat(), "/tmp", "/tmp/sessionfs-gone");
    elsewhere.id = "../--tmp-sessionfs-gone--/chat".to_owned();
    vec![
        Log::poisoned("chat", 0),
        Log::poisoned("chat", 3),
        Log::poisoned("chat", 4),
        Log::new("chat", FUTURE_FORMAT),
        replacing(Log::chat(), r#""id":"chat""#, r#""id":"other""#),
        replacing(Log::chat(), r#""version":4"#, r#""version":3"#),
        replacing(Log::chat(), r#""cwd""#, r#""sandboxMode":"read-only","cwd""#),
        replacing(Log::new("chat", 0).turns(3), r#""seq":3,"#, r#""seq":2,"#),
        replacing(Log::new("chat", 3).turns(3), r#""seq":3,"#, r#""seq":2,"#),
        Log::new("chat", 0)
            .frame()
            .stream_record(json!({"type": "text-chunks", "index": 0, "dt": [], "texts": ["a", "b"]}))
            .turns(1),
        Log::new("chat", 0).frame().event("user/message", prompt, append).turns(1),
        row(
            0,
            "subagent/descriptor",
            json!({"version": 2, "mode": "one-shot", "provider": "spawn", "label": "Sum"}),
        ),
        row(4, "subagent/catalog", json!({"version": 0, "childId": 7})),
        row(4, "tool/ptc-dispatch", dispatch),
        row(
            4,
            "session-log-deepseek/delivery-accepted",
            json!({"sessionId": "other", "throughSeq": 1, "sessionFormatVersion": 4}),
        ),
        row(4, "image/offload", json!({"targets": [{"seq": 3, "imageIndexes": [0]}]})),
        row(4, "permission/preset", json!({"preset": "auto"})),
        row(4, "request/header", json!({"reason": "initial", "header": {"config": config}})),
        elsewhere,
    ]
}

/// The faults in the frames of a log, and in the names of a root.
fn faulty_files(format: u32) -> Vec<Files> {
    let log = Log::new("chat", format).turns(3);
    let changed = |change: fn(&mut Vec<Vec<u8>>)| {
        let mut frames = log.stored_frames();
        change(&mut frames);
        vec![(log.path(), frames.concat())]
    };
    let beside = |path: &str, bytes: Vec<u8>| [files_of(&log), vec![(path.to_owned(), bytes)]].concat();
    vec![
        changed(|frames| *frames[2].last_mut().unwrap() ^= 1),
        changed(|frames| frames.insert(2, vec![0; 16])),
        changed(|frames| frames.insert(2, vec![0x50, 0x2a, 0x4d, 0x18, 0, 0, 0, 0])),
        changed(|frames| {
            let text = zstd::decode_all(&frames.pop().unwrap()[..]).unwrap();
            frames.push(frame(text.trim_ascii_end()));
        }),
        vec![(log.path(), frame(log.text().as_bytes()))],
        beside(&log.clone().plain().path(), log.text().into_bytes()),
        beside("--tmp--/chat.jsonl.zstd", log.stored()),
        beside(&log.path().replace("tmp", "usr"), replacing(log.clone(), "/tmp", "/usr").stored()),
    ]
}

/// The faults that strike only with a model that is sent images and updates of the system prompt.
fn faults_for_the_first_model() -> Vec<Log> {
    let attachment = json!({"attachmentId": format!("sha256:{}", "0".repeat(64)), "mediaType": "image/png", "bytes": 70, "width": 1, "height": 1});
    let question = json!({"type": "text", "text": "question 2"}).to_string();
    let update = json!({"id": "update", "role": "system", "content": [{"type": "text", "text": "Be very brief."}], "source": {"kind": "system-prompt"}});
    let mut without_prompt = Log::chat();
    let prompt = without_prompt.text().lines().find(|row| row.contains("question 2")).unwrap().to_owned();
    let mut row: Value = serde_json::from_str(&prompt).unwrap();
    (row["type"], row["data"]) = (json!("system/message"), json!({"turn": 2, "step": 1, "message": update}));
    without_prompt = replacing(without_prompt, &prompt, &row.to_string());
    vec![
        without_prompt,
        replacing(Log::chat(), &question, &json!({"type": "image", "attachment": attachment}).to_string()),
    ]
}

/// Stores each fault in the root of a home of its own, below `faults/` or `first-model/`. The logs are for the release
/// that writes this format.
fn world_of_faults(newest: u32) -> World {
    let mut world = World::new();
    world.time_limit = Duration::from_secs(400);
    let mut count = 0;
    let mut add = |folder: &str, files: Files| {
        count += 1;
        let home = format!("{folder}/{count:03}");
        fs::create_dir_all(world.path(format!("{home}/attachments/v1"))).unwrap();
        files
            .iter()
            .map(|(path, bytes)| world.write(format!("{home}/sessions/{path}"), bytes))
            .last()
            .unwrap()
    };
    for (format, script, _) in FAULTS {
        let stored = add("faults", files_of(&busy(newest.min(*format))));
        world.write("script", script);
        world.sh(&format!("sed -i -f script {}", stored.display()));
    }
    for log in newest_cases()
        .chain(other_faulty_logs())
        .filter(|log| log.format <= newest || log.format == FUTURE_FORMAT)
    {
        add("faults", files_of(&log));
    }
    for files in faulty_files(newest) {
        add("faults", files);
    }
    for log in faults_for_the_first_model() {
        add("first-model", files_of(&log));
    }
    world
}

/// An error as DSH gives it.
struct DshError {
    /// The class of the error, or the code of a failed turn.
    name: String,
    message: String,
}

impl DshError {
    fn of(answer: &Value) -> Option<Self> {
        let new = |name: &Value, message: &Value| {
            Some(Self { name: name.as_str()?.to_owned(), message: message.as_str()?.to_owned() })
        };
        if answer["error_class"] == "TurnFailed" {
            let reason: Value = serde_json::from_str(answer["error"].as_str()?).unwrap();
            return new(&reason["error"]["code"], &reason["error"]["message"]);
        }
        new(&answer["list_error_class"], &answer["list_error"])
            .or_else(|| new(&answer["error_class"], &answer["error"]))
    }

    /// The runs of three or more words that lie between the message's values and its punctuation.
    fn fixed_parts(&self) -> Vec<&str> {
        let value = Regex::new(
            r#""[^"]*"|'[^']*'|\S*[0-9/]\S*|\b(chat|other|one|two|audio|citation|lax|note)\b|[:;(),\n]"#,
        )
        .unwrap();
        value.split(&self.message).map(str::trim).filter(|part| part.split(' ').count() >= 3).collect()
    }
}

struct Page(String);

impl Page {
    /// A test in `src/rule.rs` makes sure that each rule has a row.
    fn rules(&self) -> impl Iterator<Item = &str> {
        let tables = self.0.split("\n\n").filter(|table| table.starts_with("| Rule |"));
        tables.flat_map(|table| table.lines().skip(2)).filter_map(|row| row.split('`').nth(1))
    }

    /// The cells of the table's row that starts with this name.
    fn row(&self, name: &str) -> Option<Vec<&str>> {
        let start = format!("| `{name}` |");
        Some(self.0.lines().find(|line| line.starts_with(&start))?.split(" | ").collect())
    }

    /// Whether the rule's row quotes some words of the message. In a quotation, `…` stands for any text.
    fn quotes(&self, rule: &str, message: &str) -> bool {
        let mut quotations = self.row(rule).unwrap()[1].split('`').skip(1).step_by(2);
        quotations
            .any(|words| words.contains(' ') && words.split('…').all(|part| message.contains(part.trim())))
    }

    fn lists(&self, error_name: &str, rule: &str) -> bool {
        self.row(error_name).is_some_and(|cells| cells.concat().contains(&format!("`{rule}`")))
    }
}

/// Each error that the release gives for a fault, with the rules that `check` names in that root.
fn errors_of(release: &str, format: u32) -> Vec<(DshError, BTreeSet<String>)> {
    let world = world_of_faults(format);
    let oracle = format!("harness oracle --harness {release}");
    // DSH retries a missing image for many seconds, so those turns run meanwhile. Older releases only open the logs.
    let ask = match release == RELEASES[RELEASES.len() - 1].0 {
        true => format!(
            "{oracle} --resume --model deepseek-flash $PWD/first-model/*/sessions >turns || [ $? = 1 ] &
             {oracle} --resume $PWD/faults/*/sessions || [ $? = 1 ]; wait $!; cat turns"
        ),
        false => format!("{oracle} $PWD/faults/*/sessions"),
    };
    let check = format!("sessionfs check --json --harness {release} $PWD/{{faults,first-model}}/*/sessions");
    let reports = json_lines(&world, &check);
    let rules_in = |root: &str| {
        (reports.iter().filter(|report| Path::new(report["path"].as_str().unwrap()).starts_with(root)))
            .flat_map(|report| report["problems"].as_array().unwrap())
            .map(|problem| problem["rule"].as_str().unwrap().to_owned())
            .collect()
    };
    (json_lines(&world, &ask).iter())
        .filter_map(|answer| Some((DshError::of(answer)?, rules_in(answer["root"].as_str().unwrap()))))
        .collect()
}

#[test]
fn the_manual_has_the_words_of_the_real_dsh_for_each_rule() {
    needs!("harness");
    let page = Page(fs::read_to_string(Path::new(REPOSITORY).join("docs/rules.md")).unwrap());
    let asking: Vec<_> = (installed_releases().into_iter())
        .map(|(release, format)| thread::spawn(move || errors_of(release, format)))
        .collect();
    let errors: Vec<_> = asking.into_iter().flat_map(|asked| asked.join().unwrap()).collect();

    let mut missing = BTreeSet::new();
    let mut compared: BTreeSet<_> = WITHOUT_WORDS.iter().flat_map(|rules| rules.split(' ')).collect();
    for (error, rules) in &errors {
        let DshError { name, message } = error;
        let quoting: Vec<_> =
            rules.iter().map(String::as_str).filter(|rule| page.quotes(rule, message)).collect();
        if quoting.is_empty() {
            missing.insert(format!("no row of {rules:?} quotes {name}: {message}"));
        }
        let unlisted = quoting.iter().filter(|rule| !page.lists(name, rule));
        missing.extend(unlisted.map(|rule| format!("the row of {name} does not list {rule}")));
        let absent = error.fixed_parts().into_iter().filter(|part| !page.0.contains(part));
        missing.extend(absent.map(|part| format!("the page lacks these words for {rules:?}: {part}")));
        compared.extend(quoting);
    }
    let untried = page.rules().filter(|rule| !compared.contains(rule));
    missing.extend(untried.map(|rule| format!("no fault made DSH say the words of {rule}")));
    assert!(missing.is_empty(), "{}", Vec::from_iter(missing).join("\n"));
}
