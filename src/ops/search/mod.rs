//! Searches what was said in sessions, for `grep`.
//!
//! A plain search of a log misses text that is escaped or cut into stream pieces, and finds other text several times.
//! So this search runs on the timeline, which has each message once and as plain text. On request it then
//! looks at every other string of the log too: see [`stored`].
//!
//! Logs are searched in parallel, and their hits come out in the order of the logs. Only a log that passes the
//! [`Prefilter`] is parsed, and every log with a hit passes it. Memory does not grow with the number of hits, because
//! a log that has many is read a second time and its hits are streamed.

mod needles;
mod prefilter;
mod stored;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use regex::bytes::{Regex, RegexBuilder};

use self::prefilter::Prefilter;
use self::stored::StoredMatches;
use super::{catalog, parallel};
use crate::agents::Version;
use crate::agents::given_titles::GivenTitles;
use crate::agents::timeline::{Conversation, Entry, EntryKind, TimelineItem, TimelinePass, Wanted};
use crate::error::Error;
use crate::store::Store;

/// The hits of `BATCH` logs wait in memory together, and each log may hold `MOST_HELD` bytes of them.
const BATCH: usize = 256;
const MOST_HELD: usize = 128 << 10;
/// A hit keeps at most `LONGEST_MATCH` bytes of the match, and `AROUND` bytes on each side of it.
const LONGEST_MATCH: usize = 2000;
const AROUND: usize = 200;

/// The options of a search.
#[derive(Clone, Copy)]
pub struct Flags {
    pub ignores_case: bool,
    pub is_fixed: bool,
    /// This also searches what the agent added: system prompts, context, notes and every other string.
    pub takes_all: bool,
    /// This is true if one hit from each log is enough.
    pub wants_one: bool,
    /// This is true if a hit must list all of its matches.
    pub wants_every_match: bool,
}

/// A compiled search, which can be run over many logs.
pub struct Search {
    regex: Regex,
    flags: Flags,
    prefilter: Option<Prefilter>,
}

/// The session in which a hit was found.
pub struct HitSession<'a> {
    pub path: &'a Path,
    pub id: String,
    pub about: Conversation,
}

/// A message, or another string of a log, in which the pattern matches.
pub struct Hit {
    pub turn: u64,
    pub line: u64,
    /// This is `None` for a string that is no message.
    pub kind: Option<EntryKind>,
    /// These are the matches that are not empty, each in full. Only the first is sure to be here, unless every match is
    /// [wanted](Flags::wants_every_match).
    pub matches: Vec<String>,
    /// This is the first match with the text around it. `matched` is the range of the match within it.
    pub text: String,
    pub matched: Range<usize>,
    /// These say whether the message continues before `text`, and after it.
    pub is_cut: [bool; 2],
}

impl Hit {
    /// Returns `None` if there are no `spans`.
    fn new(
        turn: u64,
        line: u64,
        kind: Option<EntryKind>,
        text: &[u8],
        spans: impl IntoIterator<Item = Range<usize>>,
    ) -> Option<Self> {
        let mut spans = spans.into_iter().peekable();
        let first = spans.peek()?.clone();
        let part = |span: Range<usize>| String::from_utf8_lossy(&text[span]).into_owned();
        let starts_character = |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
        let boundary = |at: usize| (0..=at.min(text.len())).rfind(starts_character).unwrap_or(0);
        let matched = first.start..boundary(first.end.min(first.start + LONGEST_MATCH)).max(first.start);
        let start = boundary(matched.start.saturating_sub(AROUND));
        let end = boundary(matched.end + AROUND).max(matched.end);
        let [before, shown, after] = [start..matched.start, matched.clone(), matched.end..end].map(part);
        Some(Self {
            turn,
            line,
            kind,
            matches: spans.filter(|span| !span.is_empty()).map(part).collect(),
            matched: before.len()..before.len() + shown.len(),
            text: before + &shown + &after,
            is_cut: [start > 0, end < text.len()],
        })
    }

    /// Returns the role of the speaker, or `event` if nobody speaks.
    pub fn role(&self) -> &'static str {
        self.kind.unwrap_or(EntryKind::Note).role()
    }

    fn size_in_memory(&self) -> usize {
        let matches = self.matches.iter().map(|text| size_of::<String>() + text.len());
        size_of::<Self>() + self.text.len() + matches.sum::<usize>()
    }
}

/// An item that a search reports to its caller.
pub enum SearchItem<'a> {
    Hit(&'a HitSession<'a>, &'a Hit),
    /// A log could not be read. The search continues with the next log.
    Failure(Error),
}

/// A log that has hits.
struct LogHits<'a> {
    source: HitSession<'a>,
    /// These are all the hits or, if there were too many to hold, the version of the log to read again.
    hits: Result<Vec<Hit>, Version>,
}

impl Search {
    pub fn new(pattern: &str, flags: Flags) -> Result<Self, regex::Error> {
        let pattern = if flags.is_fixed { regex::escape(pattern) } else { pattern.to_owned() };
        let regex = RegexBuilder::new(&pattern)
            .case_insensitive(flags.ignores_case)
            .multi_line(true)
            .crlf(true)
            .build()?;
        // The text of a note has words of sessionfs that are not in the log, so the prefilter could miss them.
        let prefilter = (!flags.takes_all).then(|| Prefilter::new(&pattern, flags.ignores_case)).flatten();
        Ok(Self { regex, flags, prefilter })
    }

    /// Searches the logs and calls `each` with every result. Stops at the first error that `each` returns.
    pub fn run<E>(
        &self,
        store: &Store,
        logs: &[PathBuf],
        mut each: impl FnMut(SearchItem) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut titles = GivenTitles::new(&store.config.rules.homes);
        for batch in logs.chunks(BATCH) {
            let batch: Vec<_> = batch.iter().map(PathBuf::as_path).collect();
            for mut outcome in parallel::map(store, &batch, |log| self.in_log(store, log)) {
                if let Ok(Some(LogHits { source, .. })) = &mut outcome {
                    source.about.title = titles.of(source.path, &source.id).or(source.about.title.take());
                }
                match outcome {
                    Ok(None) => {}
                    Ok(Some(LogHits { source, hits: Ok(hits) })) => {
                        hits.iter().try_for_each(|hit| each(SearchItem::Hit(&source, hit)))?;
                    }
                    Ok(Some(LogHits { source, hits: Err(log) })) => {
                        match self.read(&log, |hit| each(SearchItem::Hit(&source, &hit))) {
                            Ok(_) => {}
                            Err(ReadStop::Log(error)) => each(SearchItem::Failure(error))?,
                            Err(ReadStop::Caller(error)) => return Err(error),
                        }
                    }
                    Err(error) => each(SearchItem::Failure(error))?,
                }
            }
        }
        Ok(())
    }

    fn in_log<'a>(&self, store: &Store, path: &'a Path) -> Result<Option<LogHits<'a>>, Error> {
        let log = match &self.prefilter {
            Some(prefilter) => match prefilter.open(store, path)? {
                ControlFlow::Continue(log) => log,
                ControlFlow::Break(()) => return Ok(None),
            },
            None => store.open(path)?,
        };
        let (mut hits, mut bytes) = (Vec::new(), 0);
        let about = self.read(&log, |hit| {
            if hits.is_empty() || !self.flags.wants_one {
                // A log that is read again reports all of its hits, so the only one that is wanted is always held.
                bytes += if self.flags.wants_one { 1 } else { hit.size_in_memory() };
                hits.extend(Some(hit).filter(|_| bytes <= MOST_HELD));
            }
            Ok::<_, Error>(())
        });
        let about = about.map_err(|(ReadStop::Log(error) | ReadStop::Caller(error))| error)?;
        let source = HitSession { path, id: catalog::id_of(path, &about), about };
        Ok((bytes > 0)
            .then(|| LogHits { source, hits: if bytes <= MOST_HELD { Ok(hits) } else { Err(log) } }))
    }

    fn read<E>(
        &self,
        log: &Version,
        mut each: impl FnMut(Hit) -> Result<(), E>,
    ) -> Result<Conversation, ReadStop<E>> {
        let mut pass = TimelinePass::new(log.agent()?, Wanted::ENTRIES);
        let stored = self.flags.takes_all.then(|| StoredMatches::new(&self.regex));
        let mut collector = HitCollector { search: self, stored, thought: None, ready: Vec::new() };
        log.each_line(|line| {
            collector.ready.extend(collector.stored.iter_mut().flat_map(|stored| stored.line(line)));
            pass.line(line);
            collector.add(pass.events());
            collector.ready.drain(..).try_for_each(&mut each).map_err(ReadStop::Caller)
        })?;
        let (conversation, events) = pass.finish(log.text.len());
        collector.add(events);
        collector.ready.into_iter().try_for_each(each).map_err(ReadStop::Caller)?;
        Ok(conversation)
    }

    fn hit_in(&self, Entry { at, kind, text, .. }: &Entry) -> Option<Hit> {
        let is_searched = match kind {
            EntryKind::Copy => false,
            EntryKind::System | EntryKind::Context | EntryKind::Note => self.flags.takes_all,
            _ => true,
        };
        if !is_searched || text.is_empty() {
            return None;
        }
        let most = if self.flags.wants_every_match || self.flags.takes_all { usize::MAX } else { 1 };
        let spans = self.regex.find_iter(text.as_bytes()).take(most).map(|found| found.range());
        Hit::new(at.turn, at.line, Some(*kind), text.as_bytes(), spans)
    }
}

/// Turns the timeline of one log into hits.
struct HitCollector<'a> {
    search: &'a Search,
    stored: Option<StoredMatches<'a>>,
    /// A reply and its reasoning are one message. So a hit in the reasoning is held back, and if the reply has a hit
    /// too, that hit takes over its matches.
    thought: Option<Hit>,
    ready: Vec<Hit>,
}

impl HitCollector<'_> {
    /// Takes the events of one line, or those of the log's end.
    fn add(&mut self, events: impl IntoIterator<Item = TimelineItem>) {
        for event in events {
            match event {
                TimelineItem::Entry(entry) => self.add_entry(&entry),
                TimelineItem::Turn(turn) => {
                    self.ready.extend(self.thought.take());
                    self.ready.extend(self.stored.iter_mut().flat_map(|stored| stored.end_turn(&turn)));
                }
                TimelineItem::Line(_) => {}
            }
        }
        self.ready.extend(self.thought.take());
    }

    fn add_entry(&mut self, entry: &Entry) {
        let Some(mut hit) = self.search.hit_in(entry) else { return };
        if let Some(stored) = &mut self.stored {
            stored.note_shown(&hit);
        }
        if entry.kind == EntryKind::Reasoning {
            return self.ready.extend(self.thought.replace(hit));
        }
        let own_thought =
            self.thought.take_if(|thought| entry.kind == EntryKind::Reply && thought.line == hit.line);
        hit.matches.extend(own_thought.into_iter().flat_map(|thought| thought.matches));
        self.ready.push(hit);
    }
}

/// The reason why reading a log stopped: either the log or the caller's callback failed.
enum ReadStop<E> {
    Log(Error),
    Caller(E),
}

impl<E> From<Error> for ReadStop<E> {
    fn from(error: Error) -> Self {
        Self::Log(error)
    }
}
