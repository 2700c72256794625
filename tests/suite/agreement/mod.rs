//! `check`, `show --context`, `hide`, `drop` and `trim` agree on what the model is sent and on what is queued.

mod generator;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use self::generator::Conversation;
use crate::common::{World, needs};

const SEEDS: u8 = 8;
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("w[0-9]+w").unwrap());

/// What the model would be sent, as the words of its messages.
#[derive(Debug, PartialEq)]
struct Request {
    surface: Vec<String>,
    /// Each comes with the turn in whose lines it was queued.
    queued: Vec<(String, u64)>,
}

impl Request {
    /// Asks `show --context`, and holds its answer against that of `check`.
    fn of(world: &World) -> Self {
        let mut request = Self { surface: Vec::new(), queued: Vec::new() };
        for line in world.sh("sessionfs show --context --json $STORED").lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            let Some(word) = word_in(entry["text"].as_str().unwrap()) else { continue };
            match entry["label"] == "QUEUED" {
                true => request.queued.push((word, entry["turn"].as_u64().unwrap())),
                false => request.surface.push(word),
            }
        }
        let queued: BTreeSet<_> = request.queued_words().into_iter().collect();
        assert_eq!(reported(world, "sessionfs check --json $STORED", "queued-prompt"), queued);

        // `check` warns of half an emoji only in a message that is sent, so one in every message shows which those are.
        let marked = WORD.replace_all(&world.sh("sessionfs cat $STORED"), "$0\\ud83c").into_owned();
        let marked =
            Regex::new(r#"("id":"w[0-9]+w)\\ud83c"#).unwrap().replace_all(&marked, "$1").into_owned();
        world.write("marked.jsonl", marked);
        let sent = request.surface.iter().cloned().chain(queued).collect();
        assert_eq!(reported(world, "sessionfs check --json marked.jsonl", "lone-surrogate"), sent);
        request
    }

    fn queued_words(&self) -> Vec<String> {
        self.queued.iter().map(|(word, _)| word.clone()).collect()
    }
}

fn word_in(text: &str) -> Option<String> {
    WORD.find(text).map(|word| word.as_str().to_owned())
}

/// The word of each message in which a `check` finds a problem of this rule.
fn reported(world: &World, check: &str, rule: &str) -> BTreeSet<String> {
    let report: Value = serde_json::from_str(&world.sh(check)).unwrap();
    let text = world.sh(&format!("sessionfs cat {}", report["path"]));
    let word_of = |problem: &Value| {
        let row = text.lines().nth(problem["line"].as_u64().unwrap() as usize - 1).unwrap();
        // The column is that of the message, or of the half emoji right after its word.
        let column = problem["column"].as_u64().unwrap() as usize;
        let words = WORD.find_iter(row).find(|word| word.end() + 1 >= column);
        words.unwrap().as_str().to_owned()
    };
    report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|problem| problem["rule"] == rule)
        .map(word_of)
        .collect()
}

/// Runs a command on a fresh copy of the conversation, and returns what is sent afterwards.
fn after(conversation: &Conversation, command: &str) -> Request {
    let world = World::with(&conversation.log);
    // No release that writes format 0 takes a lock, so a log that has just been written would count as open.
    world.sh(&format!("touch -d 2020-01-01 $STORED; {command} >out 2>&1 || {{ cat out >&2; false; }}"));
    Request::of(&world)
}

fn commands_agree(format: u32) {
    for seed in 0..SEEDS {
        println!("format {format}, seed {seed}");
        let conversation = Conversation::generate(format, seed);
        let words = |is_wanted: &dyn Fn(&generator::Said) -> bool| -> Vec<String> {
            conversation.surface.iter().filter(|said| is_wanted(said)).map(|said| said.word.clone()).collect()
        };
        let before = after(&conversation, "true");
        assert_eq!((&before.surface, before.queued_words()), (&words(&|_| true), conversation.queued()));

        assert_eq!(after(&conversation, "sessionfs trim $STORED --over 2k"), before);

        let turn = 1 + u64::from(seed) % (conversation.turns - 1);
        let queued_elsewhere: Vec<_> =
            before.queued.iter().filter(|(_, own)| *own != turn).map(|(word, _)| word.clone()).collect();
        let hidden = after(&conversation, &format!("sessionfs hide $STORED {turn}"));
        assert_eq!(hidden.surface, words(&|said| said.turns != (turn..=turn)));
        assert_eq!(hidden.queued_words(), queued_elsewhere);

        // A summary outlasts a dropped turn unless it stands for nothing else.
        let dropped = after(&conversation, &format!("sessionfs drop $STORED {turn}"));
        assert_eq!(dropped.surface, words(&|said| said.turns != (turn..=turn)));
        assert_eq!(dropped.queued_words(), queued_elsewhere);
    }
}

#[test]
fn the_commands_agree_in_format_0() {
    commands_agree(0);
}

#[test]
fn the_commands_agree_in_formats_1_and_2() {
    commands_agree(1);
    commands_agree(2);
}

#[test]
fn the_commands_agree_in_format_3() {
    commands_agree(3);
}

#[test]
fn the_commands_agree_in_format_4() {
    commands_agree(4);
}

#[test]
fn the_seeds_give_cancelled_prompts_waiting_prompts_and_summaries() {
    let conversations: Vec<_> = (0..SEEDS).map(|seed| Conversation::generate(0, seed)).collect();
    assert!(conversations.iter().any(|one| !one.cancelled.is_empty() && !one.queued().is_empty()));
    assert!(conversations.iter().any(|one| one.surface[0].is_summary));
    assert!(conversations.iter().any(|one| one.log.text().contains("steering/message")));
}

#[test]
fn the_real_harness_sends_what_the_generator_expects() {
    needs!("harness");
    for format in [0, 3, 4] {
        let mut conversations = (0..).map(|seed| Conversation::generate(format, seed));
        // Each prompt that waits starts a turn of its own, and the oracle runs only one.
        let conversation =
            conversations.find(|one| one.surface[0].is_summary && one.queued().is_empty()).unwrap();
        let verdict = World::with(&conversation.log).sh("harness oracle --resume --sent $ROOT");
        let sent = serde_json::from_str::<Value>(&verdict).unwrap()["sent"].to_string();
        let words: Vec<_> = WORD.find_iter(&sent).map(|word| word.as_str()).collect();
        assert_eq!(words, conversation.surface.iter().map(|said| &said.word).collect::<Vec<_>>());
    }
}
