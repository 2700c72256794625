//! What must hold for any bytes at all, a function for each parser. `scripts/fuzz` drives them with
//! libFuzzer, and the tests below with seeded input and with what the fuzzer has found.

#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agents::edit::{Hidden, Limits};
use crate::agents::effects::{self, Change, SideEffect};
use crate::agents::failed_turn::{self, FailureKind};
use crate::agents::import::{Import, ImportMode, ImportStep};
use crate::agents::repair::Goal;
use crate::agents::survey::Survey;
use crate::agents::timeline::{self, Selection, Turn, Wanted};
use crate::agents::{self, Checker, Homes, Options, Summary, layout};
use crate::frames::{self, Cache, ChunkKind, Encoding, FileSource, Index, Prior, Source, Text};
use crate::ops::check::{self, Verdict};
use crate::ops::export::{self, ExportRecord};
use crate::ops::render::markdown;
use crate::ops::repair::{Listener, RepairOutcome, Repairer};
use crate::ops::search::{Flags, Search, SearchItem};
use crate::printable::{self, Printable};
use crate::rows::substitute::{Script, Substituter};
use crate::store::history::{Author, Receipt};
use crate::store::save::{RowChange, Save};
use crate::store::{Config, Store};
use crate::sys::fs::{self, File};

/// A target is given any bytes, and panics if it finds a fault.
pub type Target = fn(&[u8]);

/// `scripts/fuzz` reads the names from these lines.
pub const TARGETS: &[(&str, Target)] = &[
    ("frames", frames),
    ("salvage", salvage),
    ("rows", rows),
    ("state", state),
    ("names", names),
    ("turns", turns),
    ("save", save),
    ("repair", repair),
    ("search", search),
    ("rollout", rollout),
    ("import", import),
    ("anonymize", anonymize),
    ("home", home),
    ("settings", settings),
    ("secrets", secrets),
    ("outside", outside),
    ("working", working),
    ("arguments", arguments),
];

fn file_of(bytes: &[u8]) -> Arc<File> {
    let mut file = crate::sys::temporary_file(&std::env::temp_dir()).unwrap();
    file.write_all(bytes).unwrap();
    Arc::new(file)
}

fn scan(file: &Arc<File>, len: usize, encoding: Encoding, prior: Prior) -> Option<Index> {
    match frames::scan(file, len as u64, encoding, prior, &Cache::new(0, 1)) {
        Err(frames::Error::Limit(_)) => None,
        index => Some(index.unwrap()),
    }
}

/// The text, decoded anew.
fn text_of(file: &Arc<File>, index: &Index) -> Arc<Text> {
    Text::new(file.clone(), Arc::new(index.clone()), Cache::new(0, 1))
}

fn frame_of(text: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

/// Any file has an index that describes its text, whatever was known before, and agrees with zstd.
fn frames(stored: &[u8]) {
    let file = file_of(stored);
    for encoding in [Encoding::Zstd, Encoding::Plain] {
        let Some(index) = scan(&file, stored.len(), encoding, Prior::Nothing) else { continue };
        assert!(index.is_consistent() && index.stored_len() == stored.len() as u64);
        let text = text_of(&file, &index);
        assert!(index.describes(&mut text.reader()).unwrap());
        let frame_ends = (0..index.frames()).map(|number| text.frame(number).unwrap().unwrap().text);
        assert_eq!(
            frame_ends.fold(0, |end, frame| if frame.start == end { frame.end } else { u64::MAX }),
            text.len()
        );

        if let Some(earlier) = scan(&file, stored.len() / 2, encoding, Prior::Nothing) {
            assert_eq!(scan(&file, stored.len(), encoding, Prior::Similar(&earlier)).as_ref(), Some(&index));
        }
        if index.chunks().iter().all(|chunk| chunk.kind == ChunkKind::Frames) && text.len() < 1 << 20 {
            let decoded = zstd::bulk::decompress(stored, 1 << 20).unwrap();
            assert_eq!(text.reader().to_vec(0..text.len()).unwrap(), decoded);
        }
    }
}

/// One fault in one frame costs no row of another, and shows unless it is a torn tail or harmless.
fn salvage(input: &[u8]) {
    let Some((&[which, low, high, how, with], seed)) = input.split_first_chunk() else { return };
    let row = |(number, part): (usize, &[u8])| {
        format!("{{\"{number}\":\"{}\"}}\n", part.escape_ascii()).repeat(part.len() % 5 + 1)
    };
    let texts: Vec<String> = seed.split(|&byte| byte == 0).take(8).enumerate().map(row).collect();
    let mut frames: Vec<Vec<u8>> = texts.iter().map(|text| frame_of(text.as_bytes())).collect();
    let which = usize::from(which) % frames.len();
    let frame = &mut frames[which];
    let at = usize::from(u16::from_le_bytes([low, high])) % frame.len();
    match how % 4 {
        0 => frame[at] ^= with,
        1 => frame[at..].iter_mut().take(with.into()).for_each(|byte| *byte = 0),
        2 => drop(frame.splice(at..at, std::iter::repeat_n(with, usize::from(how)))),
        _ => frame.truncate(at.max(1)),
    }
    let stored = frames.concat();
    let file = file_of(&stored);
    let Some(index) = scan(&file, stored.len(), Encoding::Zstd, Prior::Nothing) else { return };
    let shown = text_of(&file, &index).reader().to_vec(0..index.text_len()).unwrap();
    for (number, text) in texts.iter().enumerate() {
        let may_be_lost = number == which && (index.damaged().count() > 0 || number + 1 == texts.len());
        assert!(
            may_be_lost || memchr::memmem::find(&shown, text.as_bytes()).is_some(),
            "frame {number} is lost"
        );
    }
}

/// The row scanner accepts what serde_json does, and no row upsets the rules of any format.
fn rows(input: &[u8]) {
    for row in input.split(|&byte| byte == b'\n') {
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&String::from_utf8_lossy(row)).is_ok();
        assert_eq!(crate::rows::json::Scanner::default().scan(row).is_ok(), theirs);
    }
    let (options, mut problems) = (Options::default(), Vec::new());
    let mut checker = Checker::new(agents::ALL[0], &options, None);
    input.split(|&byte| byte == b'\n').for_each(|row| checker.row(row, &mut problems));
    checker.finish(&mut problems);
    for problem in problems {
        assert!(
            problem.line > 0
                && !problem.message.contains(char::is_control)
                && !problem.fix.contains(char::is_control)
        );
    }
}

/// An index that passes for consistent gives text or an error, and a receipt reads back as it is written.
fn state(input: &[u8]) {
    let stored = [
        frame_of(b"{}\n"),
        frame_of(b"[1]\n[2]\n"),
        b"junk".to_vec(),
        frame_of(b"3\n"),
        b"\x28\xB5".to_vec(),
    ]
    .concat();
    let file = file_of(&stored);
    let mut bytes =
        postcard::to_stdvec(&scan(&file, stored.len(), Encoding::Zstd, Prior::Nothing).unwrap()).unwrap();
    for &[at, byte] in input.as_chunks().0.iter().take(12) {
        let at = usize::from(at) * bytes.len() / 256;
        bytes[at] = byte;
    }
    for bytes in [&bytes[..], input] {
        let fits = |index: &Index| index.is_consistent() && index.stored_len() == stored.len() as u64;
        if let Some(index) = postcard::from_bytes(bytes).ok().filter(fits) {
            let text = text_of(&file, &index);
            let mut rows = text.rows();
            while rows.next_row().is_ok_and(|row| row.is_some()) {}
            drop((text.frame(1), text.frame_at(4), text.line_at(5), text.first_row_is_alone()));
        }
    }
    if let Ok(receipt) = serde_json::from_slice::<Receipt>(input) {
        let again: Receipt = serde_json::from_slice(&serde_json::to_vec(&receipt).unwrap()).unwrap();
        assert_eq!((again.path, again.moved_to, again.time), (receipt.path, receipt.moved_to, receipt.time));
    }
}

/// Names are parsed as they are written, stay one component, and print as text.
fn names(input: &[u8]) {
    let name = &*crate::sys::name_from_bytes(input.to_vec());
    agents::fuzz_names(name);
    if layout::is_log_name(name) {
        assert!(
            layout::stored_paths(layout::shown_name(name).as_ref()).any(|stored| stored.as_os_str() == name)
        );
    }
    for shown in [Printable(input).to_string(), printable::word(input), printable::path(name.as_ref())] {
        assert!(!shown.contains(char::is_control));
    }
}

/// A scratch home that has `text` as the log of one session.
fn home_with(text: &[u8]) -> (tempfile::TempDir, Store, PathBuf) {
    let home = tempfile::tempdir().unwrap();
    let log = home.path().join("sessions/--tmp--/chat/session.v4.jsonl");
    fs::create_dir_all(log.parent().unwrap()).unwrap();
    fs::write(&log, text).unwrap();
    let state_dir = Some(home.path().join("state"));
    (home, Store::new(Config { threads: 1, cache_size: 0, state_dir, ..Config::default() }), log)
}

/// Says whether `check` finds a log in this root that will not open.
fn has_broken_log(store: &Store, root: &Path) -> bool {
    let survey = Survey::of(&[root.to_owned()], &store.config.rules).unwrap();
    survey.items.iter().any(|item| check::file(store, item, 1).state == Verdict::Broken)
}

/// The input is a log, a zero byte, and the text that is saved over the log, in any spelling. A save that is not
/// stored changes nothing, and one that is stored does not break the log.
fn save(input: &[u8]) {
    let mut parts = input.splitn(2, |&byte| byte == 0);
    let (old, new) = (parts.next().unwrap_or_default(), file_of(parts.next().unwrap_or_default()));
    let (home, store, log) = home_with(old);
    let (root, author) = (home.path().join("sessions"), Author::this_process());
    let was_broken = has_broken_log(&store, &root);
    let (mut text, repair) = (FileSource::whole(&new).unwrap(), input.len().is_multiple_of(2));
    match store.save(Save { repair, allow_drop: true, ..Save::new(&log, &mut text, &author) }) {
        Ok(Some(_)) => assert!(was_broken || !has_broken_log(&store, &root)),
        Ok(None) | Err(_) => assert_eq!(std::fs::read(&log).unwrap(), old),
    }
}

/// A repair of any rows ends, and does not break a log that opened.
fn repair(input: &[u8]) {
    struct Silent;
    impl Listener for Silent {
        fn change(&mut self, _: &Path, _: &Path, _: &RowChange) {}
        fn outcome(&mut self, _: &RepairOutcome) {}
    }
    let (home, store, _) = home_with(input);
    let (roots, author) = ([home.path().join("sessions")], Author::this_process());
    let was_broken = has_broken_log(&store, &roots[0]);
    let goal = Goal { warnings: input.len().is_multiple_of(2), overrides_newer: false };
    let survey = Survey::of(&roots, &store.config.rules).unwrap();
    Repairer::new(&store, &author, goal, None, false).run(survey, &roots, &mut Silent).unwrap();
    assert!(was_broken || !has_broken_log(&store, &roots[0]));
}

/// The turns of any rows tile them, their Markdown is printable, and each edit gives a text or an error.
fn turns(input: &[u8]) {
    let (_home, store, log) = home_with(input);
    let Ok(log) = store.open(&log) else { return };
    let (_, turns) = timeline::outline(&log, Wanted::SENT).unwrap();
    let joined = |end, turn: &Turn| if turn.bytes.start == end { turn.bytes.end } else { u64::MAX };
    assert_eq!(turns.iter().fold(0, joined), log.text.len());

    let mut document = Vec::new();
    assert!(
        markdown::write(&store.config.rules.homes, &log, &mut document).is_ok()
            && markdown::write_sent(&store.config.rules.homes, &log, &mut document).is_ok()
    );
    assert!(
        !String::from_utf8(document).unwrap().contains(|c: char| c.is_control() && c != '\n' && c != '\t')
    );

    let editor = agents::ALL[0].editor().unwrap();
    let selection: Selection = ["1", "2", "last", "2-"][input.len() % 4].parse().unwrap();
    drop(editor.drop_turns(&store, &log, &selection));
    drop(editor.fork(&store, &log, Some(&selection), input.len().is_multiple_of(3)));
    drop(editor.flatten(&store, &log, input.len().is_multiple_of(2).then_some(&selection)));
    for wanted in [Hidden::Turns(selection), Hidden::ToFit(50)] {
        drop(editor.hide(&store, &log, &wanted));
    }
    drop(editor.trim(&store, &log, Limits { longest: 1024, removes_images: true }));
}

/// The first line is a phrase, and the rest a log. Passing over logs unparsed misses no hit.
fn search(input: &[u8]) {
    let (phrase, text) = input.split_at(memchr::memchr(b'\n', input).map_or(0, |end| end + 1));
    let phrase =
        regex::escape(String::from_utf8_lossy(&phrase[..phrase.len().min(40)]).trim_end_matches('\n'));
    let (_home, store, log) = home_with(text);
    let hits = |pattern: &str, takes_all| {
        let flags = Flags {
            ignores_case: input.len().is_multiple_of(2),
            is_fixed: false,
            takes_all,
            wants_one: false,
            wants_every_match: true,
        };
        let mut count = 0;
        let each = |finding: SearchItem| {
            count += usize::from(matches!(finding, SearchItem::Hit(..)));
            Ok::<_, ()>(())
        };
        Search::new(pattern, flags).unwrap().run(&store, std::slice::from_ref(&log), each).unwrap();
        count
    };
    // The second branch never matches, and has no text to look for.
    assert_eq!(hits(&phrase, false), hits(&format!(r"{phrase}|\b\B"), false));
    assert!(hits(&phrase, true) >= hits(&phrase, false));
}

fn rollout(input: &[u8]) {
    agents::fuzz_rollout(input);
}

/// Whatever a zip or a log names, importing it would write only into the home. The root has the first half of the input
/// as its session `chat`, so that an update has two copies to join.
fn import(input: &[u8]) {
    let (home, store, file) = home_with(input);
    let (files, root) = ([file], home.path().join(".dsh/sessions"));
    fs::create_dir_all(root.join("--tmp--/chat")).unwrap();
    fs::write(root.join("--tmp--/chat/session.v4.jsonl"), &input[..input.len() / 2]).unwrap();
    for mode in [ImportMode::Add, ImportMode::Update(&[]), ImportMode::Replace] {
        let scratch = tempfile::tempdir().unwrap();
        let may_go_on = &|_: &Path| Ok(());
        let job = Import { files: &files, root: &root, cwd: None, mode, scratch: scratch.path(), may_go_on };
        let Ok(plan) = agents::ALL[0].editor().unwrap().plan_import(&store, &job) else { continue };
        let texts = plan.steps.into_iter().flat_map(|step| match step {
            ImportStep::Add(session) => session.logs,
            ImportStep::Change(change) => vec![(change.log, change.text)],
            ImportStep::Refuse(_) => Vec::new(),
        });
        let logs = texts.map(|(path, text)| {
            drop(text(&store));
            path
        });
        for path in logs.chain(plan.attachments.into_iter().map(|(path, _)| path)) {
            assert!(path.starts_with(home.path().join(".dsh")) && path.iter().all(|part| part != ".."));
        }
    }
}

/// Any bytes may be an export's record, or a log. An anonymized log has as many lines, and the same of them are JSON.
fn anonymize(input: &[u8]) {
    let (home, store, log) = home_with(input);
    let (zip, copy) = (home.path().join("report.zip"), tempfile::tempdir().unwrap());
    drop(ExportRecord::read(&log));
    let Ok(original) = store.open(&log) else { return };
    export::run(&store, std::slice::from_ref(&log), &zip, true).unwrap();
    assert!(ExportRecord::read(&zip).unwrap().unwrap().anonymized);
    zip::ZipArchive::new(std::fs::File::open(&zip).unwrap()).unwrap().extract(copy.path()).unwrap();
    let json_lines = |log: &agents::Version| {
        let mut lines = Vec::new();
        let note = |line: &crate::rows::lines::Line| {
            lines.push(line.json.is_ok());
            Ok::<_, crate::error::Error>(())
        };
        log.each_line(note).map(|()| lines).unwrap()
    };
    let copy = store.open(&layout::find_logs(copy.path()).unwrap()[0]).unwrap();
    if original.text.index().encoding == Encoding::Plain {
        assert_eq!(json_lines(&original), json_lines(&copy));
    }
    fs::write(home.path().join("sessionfs-export.json"), input).unwrap();
    drop(ExportRecord::read(&log));
}

/// Any bytes may be the cache record and the registry of workspaces. A registry that we write needs no more.
fn home(input: &[u8]) {
    let header = r#"{"type":"session","version":4,"id":"chat","createdAt":1,"cwd":"/tmp"}"#;
    let (home, store, log) = home_with(format!("{header}\n").as_bytes());
    let records = home.path().join("storages/session_projcache/sessions");
    fs::create_dir_all(&records).unwrap();
    fs::write(records.join("chat.json"), input).unwrap();
    fs::write(home.path().join("storages/workspace.json"), input).unwrap();
    agents::ALL[0].check_file(&store, &store.open(&log).unwrap(), &Summary::default()).unwrap();

    let replacement = || {
        effects::side_effects(&store, Change::Added(&log)).into_iter().find_map(|effect| match effect {
            SideEffect::Register(registry, member) => {
                Some((registry.path.clone(), (registry.rewrite)(&registry.path, &[member]).bytes?))
            }
            _ => None,
        })
    };
    if let Some((path, bytes)) = replacement() {
        fs::write(path, bytes).unwrap();
        assert!(replacement().is_none());
    }
}

/// Any bytes may be DSH's patch file, Codex's settings, or Codex's index of names.
fn settings(input: &[u8]) {
    let (home, _, _) = home_with(b"");
    for name in ["cordis.patch.yml", "config.toml", "session_index.jsonl"] {
        fs::write(home.path().join(name), input).unwrap();
    }
    drop(Homes::default().with_named([home.path()]));
    agents::fuzz_settings(home.path());
}

/// The first line is a secret, and the rest a log.
fn secrets(input: &[u8]) {
    crate::ops::redact::fuzz_cuts(input);
}

/// `redact` can search any file: as a zip, a database or a stream.
fn outside(input: &[u8]) {
    let (_home, _, file) = home_with(input);
    crate::ops::redact::fuzz_search(&file);
}

/// The record of a working folder, and two rows for `diff`.
fn working(input: &[u8]) {
    crate::store::working::fuzz_record(input);
    crate::ops::diff::fuzz_members(input);
}

/// Any text may be typed as turns or as a sed script, be pasted as a session's name, or be a provider's error.
fn arguments(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    assert!(crate::cli::pasted_ids(&text).iter().all(|id| !id.is_empty() && text.contains(id)));
    drop((FailureKind::of("", Some(400), &text), failed_turn::telling_phrases(&text)));
    if let Ok(spans) = text.parse::<Selection>().and_then(|selection| selection.spans(9)) {
        assert!(!spans.is_empty() && spans.iter().all(|span| 1 <= *span.start() && *span.end() <= 9));
    }
    if let Ok(script) = text.parse::<Script>() {
        let mut out = Substituter::new(&script, std::io::sink());
        out.write_all(input).and_then(|()| out.finish()).unwrap();
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    #[test]
    fn a_cut_frame_that_the_next_one_completes_by_chance_costs_it_nothing() {
        super::salvage(b"\x0a\x28\xa6\xff\x01~\0\0\0\0)\0\x02\x0b");
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_mix_of_frames_and_junk_is_indexed(parts in vec((0..4u8, vec(any::<u8>(), 0..40)), 0..6)) {
            let part = |(kind, bytes): (u8, Vec<u8>)| match kind {
                0 => bytes,
                1 => super::frame_of(&bytes).into_iter().take(bytes.len()).collect(),
                _ => super::frame_of(&bytes),
            };
            super::frames(&parts.into_iter().flat_map(part).collect::<Vec<_>>());
        }

        #[test]
        fn any_two_rows_are_compared(rows in vec(r#"\{("[ab]":(1|1\.0|"[x é]{0,300}"|\[(1,|\{\},){0,3}2\]),){0,3}"c":0\}"#, 2)) {
            super::working(rows.join("\n").as_bytes());
        }

        #[test]
        fn one_fault_costs_no_other_frame(input in vec(prop_oneof![Just(0), any::<u8>()], 5..40)) {
            super::salvage(&input);
        }

        #[test]
        fn no_row_index_or_name_upsets_its_parser(input in vec(any::<u8>(), 0..12), name in "(session|\\.|v|[0-9]|jsonl|zstd?|\\PC){0,7}") {
            super::rows(&input);
            super::state(&input);
            super::names(&input);
            super::names(name.as_bytes());
        }
    }

    proptest! {
        // Most targets make a home on the disk for each input.
        #![proptest_config(Config { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_target_takes_a_few_bytes(input in vec(any::<u8>(), 0..12)) {
            super::TARGETS.iter().for_each(|(_, target)| target(&input));
        }
    }
}
