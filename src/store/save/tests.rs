//! Tests the properties that a save must have for any text, any framing and any edit.

use std::ops::Range;
use std::path::PathBuf;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config as Runs, RngSeed};

use super::{Part, Save};
use crate::frames::{FileSource, Source};
use crate::store::history::Author;
use crate::store::{Config, Store};
use crate::sys::fs;

#[derive(Clone, Copy, Debug, PartialEq)]
enum RowEdit {
    Keep,
    Change,
    Delete,
    InsertBefore,
}

fn edits() -> impl Strategy<Value = Vec<RowEdit>> {
    let edit = prop_oneof![6 => Just(RowEdit::Keep), 1 => Just(RowEdit::Change), 1 => Just(RowEdit::Delete), 1 => Just(RowEdit::InsertBefore)];
    // Long runs of one kind of edit make the aligner pair rows by their events.
    vec((edit, prop_oneof![20 => Just(1), 1 => 60..140usize]), 1..25)
        .prop_map(|runs| runs.into_iter().flat_map(|(edit, count)| vec![edit; count]).collect())
}

fn row(number: usize, note: &str) -> String {
    format!("{{\"type\":\"t\",\"time\":{number},\"data\":\"{note}\"}}\n")
}

struct Case {
    folder: tempfile::TempDir,
    store: Store,
    log: PathBuf,
    /// For each frame, this holds the range of its text and its stored bytes.
    frames: Vec<(Range<usize>, Vec<u8>)>,
}

impl Case {
    fn new(text: &str, mut cuts: Vec<usize>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Config { state_dir: Some(folder.path().join("state")), ..Config::default() });
        cuts.extend([0, text.len()]);
        cuts.sort_unstable();
        let frame =
            |cut: &[usize]| (cut[0]..cut[1], zstd::encode_all(&text.as_bytes()[cut[0]..cut[1]], 1).unwrap());
        let case = Self {
            log: folder.path().join("log.jsonl.zst"),
            frames: cuts.windows(2).map(frame).collect(),
            folder,
            store,
        };
        fs::write(&case.log, case.original()).unwrap();
        case
    }

    fn original(&self) -> Vec<u8> {
        self.frames.iter().flat_map(|(_, stored)| stored.clone()).collect()
    }

    /// Saves the text, and returns whether anything was stored.
    fn save(&self, text: &str, frame: Option<u64>) -> bool {
        let path = self.folder.path().join("text");
        fs::write(&path, text).unwrap();
        let (file, author) = (fs::File::open(path).unwrap(), Author::this_process());
        let mut text = FileSource::whole(&file).unwrap();
        self.store
            .save(Save {
                part: frame.map_or(Part::Whole, Part::Frame),
                allow_drop: true,
                ..Save::new(&self.log, &mut text, &author)
            })
            .unwrap()
            .is_some()
    }

    fn decoded(&self) -> String {
        String::from_utf8(zstd::decode_all(&fs::read(&self.log).unwrap()[..]).unwrap()).unwrap()
    }

    fn stored_frame(&self, number: usize) -> Vec<u8> {
        let frame = self.store.open(&self.log).unwrap().text.frame(number as u64).unwrap().unwrap();
        fs::read(&self.log).unwrap()[frame.stored.start as usize..frame.stored.end as usize].to_vec()
    }
}

proptest! {
    #![proptest_config(Runs { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Runs::default() })]

    #[test]
    fn a_save_gives_the_edited_text_keeps_untouched_frames_and_is_inverted_by_undo(
        edits in edits(),
        cuts in vec((any::<prop::sample::Index>(), prop_oneof![3 => Just(0), 1 => 0..20usize]), 0..12),
    ) {
        let (mut old, mut new, mut starts, mut touched) = (String::new(), String::new(), Vec::new(), Vec::new());
        for (number, edit) in edits.iter().enumerate() {
            let start = old.len();
            starts.push(start);
            old += &row(number, "old");
            new += &match edit {
                RowEdit::Keep => row(number, "old"),
                RowEdit::Change => row(number, "changed"),
                RowEdit::Delete => String::new(),
                RowEdit::InsertBefore => row(number + 10_000, "inserted") + &row(number, "old"),
            };
            match edit {
                RowEdit::Keep => {}
                RowEdit::InsertBefore => touched.push(start.saturating_sub(1)..start + 1),
                _ => touched.push(start..old.len()),
            }
        }
        let case = Case::new(&old, cuts.iter().map(|(row, within)| row.get(&starts) + within).collect());
        prop_assert_eq!(case.save(&new, None), old != new);
        prop_assert_eq!(case.decoded(), new);
        for (number, (text, stored)) in case.frames.iter().enumerate() {
            if text.is_empty() || !touched.iter().any(|edit| edit.start < text.end && text.start < edit.end) {
                prop_assert_eq!(&case.stored_frame(number), stored, "frame {}", number);
            }
        }
        case.store.undo(&case.log, &Author::this_process()).unwrap();
        prop_assert_eq!(fs::read(&case.log).unwrap(), case.original());
    }

    #[test]
    fn a_save_of_one_frame_changes_that_frame_alone(sizes in vec(0..4usize, 1..8), which: prop::sample::Index, rows in vec(0..30usize, 0..5)) {
        let mut numbers = 0..;
        let mut texts: Vec<String> = sizes.iter().map(|&size| numbers.by_ref().take(size).map(|n| row(n, "old")).collect()).collect();
        let ends = texts.iter().scan(0, |end, text| Some(*end).inspect(|_| *end += text.len())).skip(1).collect();
        let (case, which) = (Case::new(&texts.concat(), ends), which.index(texts.len()));
        texts[which] = rows.iter().map(|&n| row(n, "old")).collect();
        case.save(&texts[which], Some(which as u64));

        let text = case.store.open(&case.log).unwrap().text;
        prop_assert_eq!(text.index().frames(), texts.len() as u64);
        for (number, wanted) in texts.iter().enumerate() {
            let frame = text.frame(number as u64).unwrap().unwrap();
            prop_assert_eq!(text.reader().to_vec(frame.text).unwrap(), wanted.as_bytes());
            prop_assert!(number == which || case.stored_frame(number) == case.frames[number].1);
        }
    }
}
