//! Keeps a secret that was redacted here from coming back with new turns, a fork or a subagent.
//!
//! A redaction keeps no record of its secrets. But a copy from before it shows them: a secret is what that copy has
//! where the root's log has the placeholder. Such a secret is held only in memory, and is never printed.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use memchr::memmem;

use crate::agents::Version;
use crate::agents::dsh::edit::import::incoming::each_row;
use crate::agents::dsh::model::{Event, EventKind};
use crate::error::{Context, Result};
use crate::frames::Source;
use crate::rows::json::{Scanner, Value};
use crate::rows::placeholders::{NUMBER_PLACEHOLDER, PLACEHOLDER};
use crate::rows::splice::quoted;

/// `redact` takes no shorter secret.
const SHORTEST: usize = 4;
const DEEPEST: u32 = 32;

/// The secrets that were redacted in the root, and that an incoming log still has.
#[derive(Default)]
pub struct RedactedSecrets {
    /// Each is spelled as it is in a JSON string, and as it is in JSON inside such a string.
    spellings: BTreeSet<Vec<u8>>,
}

impl RedactedSecrets {
    /// Compares each redacted row of `own` with the rows of `incoming` that have the same type and time.
    pub fn learn(&mut self, own: &Version, incoming: &Version) -> Result<()> {
        let redacted = redacted_rows(own)?;
        if redacted.is_empty() {
            return Ok(());
        }
        let (mut own_text, mut scanner) = (own.text.reader(), Scanner::default());
        incoming.each_line(|line| {
            let Some(row) = line.value() else { return Ok(()) };
            for range in redacted.get(&moment_of(row)).into_iter().flatten() {
                let own_row = own_text.to_vec(range.clone()).doing("read it", &own.path)?;
                if let Ok(document) = scanner.scan(&own_row) {
                    self.compare(document.root(), row);
                }
            }
            Ok(())
        })
    }

    /// Returns whether a row of `log` after the line `after` has one of the secrets.
    pub fn are_in(&self, log: &Version, after: u64) -> Result<bool> {
        let (finders, mut is_found) = (Vec::from_iter(self.spellings.iter().map(memmem::Finder::new)), false);
        if !finders.is_empty() {
            each_row(log, |line, text, _| {
                is_found |= line > after && finders.iter().any(|finder| finder.find(text).is_some());
            })?;
        }
        Ok(is_found)
    }

    fn compare(&mut self, own: Value<'_>, incoming: Value<'_>) {
        let [ours, theirs] = [own, incoming].map(|row| {
            let mut strings = BTreeSet::new();
            collect_strings(b"", row, 0, &mut strings);
            strings
        });
        let marked =
            ours.difference(&theirs).map(|(key, text)| (key, text.replace(NUMBER_PLACEHOLDER, PLACEHOLDER)));
        for (key, redacted) in marked.filter(|(_, text)| text.contains(PLACEHOLDER)) {
            let originals = theirs.difference(&ours).filter(|(other_key, _)| other_key == key);
            let secrets = originals.filter_map(|(_, original)| removed_parts(&redacted, original));
            for secret in
                secrets.flatten().filter(|secret| secret.len() >= SHORTEST && *secret != PLACEHOLDER)
            {
                let escaped = escape(secret.as_bytes());
                self.spellings.extend([escape(&escaped), escaped]);
            }
        }
    }
}

type Moment = (EventKind, Option<i64>);

fn moment_of(row: Value<'_>) -> Moment {
    let event = Event::of_any_format(row);
    (event.kind, event.time())
}

/// Returns where the rows with a placeholder are. A stream piece and a title are left out, because they may have held
/// only a few letters of a secret.
fn redacted_rows(log: &Version) -> Result<HashMap<Moment, Vec<Range<u64>>>> {
    use EventKind::*;
    let (finders, mut scanner) =
        ([PLACEHOLDER, NUMBER_PLACEHOLDER].map(memmem::Finder::new), Scanner::default());
    let (mut rows, mut found, mut offset) = (log.text.rows(), HashMap::<_, Vec<_>>::new(), 0);
    while let Some(row) = rows.next_row().doing("read it", &log.path)? {
        let range = offset..offset + row.bytes.len() as u64;
        offset = range.end + 1;
        if finders.iter().any(|finder| finder.find(row.bytes).is_some())
            && let Ok(document) = scanner.scan(row.bytes)
            && let moment = moment_of(document.root())
            && !matches!(moment.0, Packed | AssistantChunk | Title | TitleRequest)
        {
            found.entry(moment).or_default().push(range);
        }
    }
    Ok(found)
}

/// Collects each string and each number with the key that it stands under, apart from the pieces of a stream.
fn collect_strings(key: &[u8], value: Value<'_>, depth: u32, found: &mut BTreeSet<(Vec<u8>, String)>) {
    if let Some(text) = value.bytes().or_else(|| value.number().map(|_| value.raw().into())) {
        found.insert((key.to_vec(), String::from_utf8_lossy(&text).into_owned()));
    } else if depth < DEEPEST {
        value.items().for_each(|item| collect_strings(key, item, depth + 1, found));
        for member in value.members().filter(|member| !(member.is("stream") && member.value.is_array())) {
            collect_strings(&member.key(), member.value, depth + 1, found);
        }
    }
}

/// Returns what `original` has in the place of each placeholder, or `None` if `redacted` was not made from it.
fn removed_parts<'a>(redacted: &str, original: &'a str) -> Option<Vec<&'a str>> {
    let mut kept = Vec::from_iter(redacted.split(PLACEHOLDER)).into_iter();
    let mut rest = original.strip_prefix(kept.next()?)?.strip_suffix(kept.next_back()?)?;
    let mut parts = Vec::new();
    for between in kept.filter(|between| !between.is_empty()) {
        let part;
        (part, rest) = rest.split_once(between)?;
        parts.push(part);
    }
    parts.push(rest);
    Some(parts)
}

fn escape(text: &[u8]) -> Vec<u8> {
    let string = quoted(text);
    string[1..string.len() - 1].to_vec()
}
