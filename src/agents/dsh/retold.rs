//! Finds the edits that do not reach the model, because it gets their turn as the transcript that `flatten` wrote.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::model::{Event, NextRequest, OwnMessage};
use crate::agents::Version;
use crate::error::{Error, Result};
use crate::rows::json::Value;

/// A message that the model is sent.
struct SentMessage {
    line: u64,
    /// This is a hash of what a transcript retells of the message.
    content: u64,
    /// For a transcript, these are the fingerprints of its id and of the messages that it retells.
    retells: Option<(u64, u64)>,
}

/// Returns the lines of the transcripts in `new` that are as they were in `old`, although their turns have changed.
pub fn outdated_transcripts(old: &Version, new: &Version) -> Result<Vec<u64>> {
    let before: FxHashMap<_, _> = (sent_messages(old)?.into_iter())
        .filter_map(|message| message.retells.map(|(id, originals)| (id, (message.content, originals))))
        .collect();
    let is_outdated = |message: &SentMessage| {
        message.retells.is_some_and(|(id, originals)| {
            before.get(&id).is_some_and(|&(content, old)| content == message.content && old != originals)
        })
    };
    Ok(sent_messages(new)?.into_iter().filter(is_outdated).map(|message| message.line).collect())
}

fn sent_messages(log: &Version) -> Result<Vec<SentMessage>> {
    let mut request = NextRequest::<SentMessage>::default();
    log.each_line(|line| {
        let Some(event) = line.value().map(Event::of_any_format) else { return Ok(()) };
        request.follow(&event, |arrival| {
            let retells = (OwnMessage::of(&event) == Some(OwnMessage::Transcript)).then(|| {
                let contents = arrival.replaces.iter().map(|node| node.message.content.to_le_bytes());
                let originals = contents.fold(0, |hash, content| xxh3_64_with_seed(&content, hash));
                (arrival.message.get("id").fingerprint(), originals)
            });
            SentMessage { line: line.number, content: retold_parts(arrival.message), retells }
        });
        Ok::<_, Error>(())
    })?;
    Ok(request.surface.into_messages().collect())
}

/// Returns a hash of the parts of a message that its transcript has. Those are neither its reasoning nor any id.
fn retold_parts(message: Value<'_>) -> u64 {
    let blocks = message.get("content").items().filter(|block| !block.get("type").is("reasoning"));
    let parts =
        blocks.flat_map(|block| block.pick(["text", "name", "arguments", "content", "attachment"], |_| {}));
    parts.fold(0, |hash, part| xxh3_64_with_seed(&part.fingerprint().to_le_bytes(), hash))
}
