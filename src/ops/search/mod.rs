//! Searches what was said in sessions, for `grep`.
//!
//! A plain search of a log misses text that is escaped or cut into stream pieces, and finds other text several times.
//! So this search runs on the timeline, which has each message once and as plain text.
//!
//! Logs are searched in parallel, and their hits come out in the order of the logs. Only a log that passes the
//! [`Prefilter`] is parsed, and every log with a hit passes it. Memory does not grow with the number of hits, because
//! a log that has many is read a second time and its hits are streamed.

mod needles;
mod prefilter;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use regex::{Regex, RegexBuilder};

use self::prefilter::Prefilter;
use super::{catalog, parallel};
use crate::agents::Version;
use crate::agents::given_titles::GivenTitles;
use crate::agents::timeline::{self, Conversation, Entry, EntryKind, Moment, TimelineItem, Wanted};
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
    /// This also searches what the agent added: system prompts, context and notes.
    pub takes_all: bool,
    /// This is true if one hit from each log is enough.
    pub wants_one: bool,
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

/// The first match in a message.
pub struct Hit {
    pub at: Moment,
    pub kind: EntryKind,
    /// This is the match with the text around it. `matched` is the range of the match within it.
    pub text: String,
    pub matched: Range<usize>,
    /// These say whether the message continues before `text`, and after it.
    pub is_cut: [bool; 2],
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
                bytes += size_of::<Hit>() + hit.text.len();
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
        // A reply and its reasoning are one message. A hit in the reasoning is held back, and is dropped if the reply
        // has one too.
        let mut thought = None::<Hit>;
        timeline::read(log, Wanted::ENTRIES, |event| {
            let hit = match event {
                TimelineItem::Entry(entry) => match self.hit_in(&entry) {
                    None => return Ok(()),
                    Some(hit) if hit.kind == EntryKind::Reasoning => thought.replace(hit),
                    Some(hit) => {
                        thought.take_if(|thought| {
                            hit.kind == EntryKind::Reply && thought.at.line == hit.at.line
                        });
                        Some(hit)
                    }
                },
                TimelineItem::Line(_) | TimelineItem::Turn(_) => thought.take(),
            };
            hit.map_or(Ok(()), &mut each).map_err(ReadStop::Caller)
        })
    }

    fn hit_in(&self, Entry { at, kind, text, .. }: &Entry) -> Option<Hit> {
        let is_searched = match kind {
            EntryKind::Copy => false,
            EntryKind::System | EntryKind::Context | EntryKind::Note => self.flags.takes_all,
            _ => true,
        };
        let found = (is_searched && !text.is_empty()).then(|| self.regex.find(text))??;
        let boundary =
            |at: usize| (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let matched = found.start()..boundary(found.end().min(found.start() + LONGEST_MATCH));
        let (start, end) = (boundary(matched.start.saturating_sub(AROUND)), boundary(matched.end + AROUND));
        Some(Hit {
            at: *at,
            kind: *kind,
            text: text[start..end].to_owned(),
            matched: matched.start - start..matched.end - start,
            is_cut: [start > 0, end < text.len()],
        })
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
