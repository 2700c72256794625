//! Seeded random damage, several faults a log: repair makes it sound, loses no text, and is idempotent.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::story::{SAID, Story};
use crate::common::World;

const LOGS: usize = 90;

fn pick(random: &mut TestRng, count: usize) -> usize {
    random.next_u32() as usize % count
}

/// Removes, adds or replaces one member at any depth.
fn damage_member(value: &mut Value, random: &mut TestRng) {
    let odd = [json!(null), json!(""), json!("x"), json!(1), json!(-1), json!([]), json!({}), json!(true)];
    let odd = odd[pick(random, odd.len())].clone();
    let how = pick(random, 8);
    match value {
        Value::Object(members) if !members.is_empty() => {
            let key = members.keys().nth(pick(random, members.len())).unwrap().clone();
            match how {
                0 => drop(members.remove(&key)),
                1 => drop(members.insert("extra".to_owned(), odd)),
                2 => members[&key] = odd,
                _ => damage_member(&mut members[&key], random),
            }
        }
        Value::Array(items) if !items.is_empty() => {
            let index = pick(random, items.len());
            damage_member(&mut items[index], random);
        }
        _ => *value = odd,
    }
}

fn damage(story: &mut Story, random: &mut TestRng) {
    let rows = &mut story.rows;
    let [here, there] = [(); 2].map(|()| pick(random, rows.len()));
    match pick(random, 7) {
        0 => drop(rows.drain(here..rows.len().min(here + 1 + there % 4))),
        1 => rows.insert(there, rows[here].clone()),
        2 => rows.swap(here, there),
        3 => rows[here] = json!(rows[here].to_string()[..1 + there % rows[here].to_string().len()]),
        _ => damage_member(&mut rows[here], random),
    }
}

#[test]
fn repair_is_sound_lossless_and_idempotent() {
    let seed = std::env::var("SESSIONFS_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (world, mut random) = (World::new(), TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]));
    let logs: Vec<_> = (0..LOGS)
        .map(|number| {
            let mut story = Story::new([0, 1, 2, 3, 4][number % 5]);
            (0..=number % 6).for_each(|_| damage(&mut story, &mut random));
            let log = story.log(&format!("log-{number}"));
            (world.add(&log), log.text())
        })
        .collect();
    world.sh("tree >before; sessionfs repair | grep -A3 -e ': left' -e 'healthy,' >&2; sessionfs check >&2
         tree >after; sessionfs repair >out; has ' 0 repaired' out; tree | diff after -");
    for (path, before) in logs {
        let after = String::from_utf8(zstd::decode_all(&std::fs::read(&path).unwrap()[..]).unwrap()).unwrap();
        let lost: Vec<_> =
            SAID.iter().filter(|words| before.contains(*words) && !after.contains(*words)).collect();
        assert!(lost.is_empty(), "{} lost {lost:?}", path.display());
    }
    world.sh("sessionfs undo >out; tree | diff before -");
}
