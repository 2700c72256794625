//! Searches what was said: unescaped, stream pieces joined, each message once.
//!
//! - Logs are searched in parallel, and their hits come out in the order of the logs.
//! - Only a log that passes the [`Sieve`] is parsed, and the sieve passes every log that has a hit.
//! - Memory does not follow the number of hits: a log with many is read again, and its hits streamed.

mod needles;
mod sieve;

use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};

use regex::{Regex, RegexBuilder};

use self::sieve::Sieve;
use super::{catalog, parallel};
use crate::agents::Version;
use crate::agents::given_titles::GivenTitles;
use crate::agents::timeline::{self, Conversation, Entry, Event, Kind, Moment, Wanted};
use crate::error::Error;
use crate::store::Store;

/// Logs whose hits wait in memory together, and the bytes of hits that each may hold.
const BATCH: usize = 256;
const MOST_HELD: usize = 128 << 10;
/// Bytes kept of a match, and on each side of it.
const LONGEST_MATCH: usize = 2000;
const AROUND: usize = 200;

#[derive(Clone, Copy)]
pub struct Flags {
    pub ignores_case: bool,
    pub is_fixed: bool,
    /// Also what the agent added.
    pub takes_all: bool,
    /// One hit of each log is enough.
    pub wants_one: bool,
}

pub struct Search {
    regex: Regex,
    flags: Flags,
    sieve: Option<Sieve>,
}

/// The session of some hits.
pub struct Source<'a> {
    pub path: &'a Path,
    pub id: String,
    pub about: Conversation,
}

/// The first match in a message.
pub struct Hit {
    pub at: Moment,
    pub kind: Kind,
    /// The match and what is around it, and where in that the match lies.
    pub text: String,
    pub matched: Range<usize>,
    /// The message goes on before, and after, `text`.
    pub is_cut: [bool; 2],
}

pub enum Finding<'a> {
    Hit(&'a Source<'a>, &'a Hit),
    /// A log could not be read. The search goes on.
    Failure(Error),
}

/// A log that has hits.
struct Found<'a> {
    source: Source<'a>,
    /// All of them, or else the version to read again.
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
        // Notes have words of ours.
        let sieve = (!flags.takes_all).then(|| Sieve::new(&pattern, flags.ignores_case)).flatten();
        Ok(Self { regex, flags, sieve })
    }

    /// Stops if `each` fails.
    pub fn run<E>(
        &self,
        store: &Store,
        logs: &[PathBuf],
        mut each: impl FnMut(Finding) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut titles = GivenTitles::default();
        for batch in logs.chunks(BATCH) {
            let batch: Vec<_> = batch.iter().map(PathBuf::as_path).collect();
            for mut outcome in parallel::map(store, &batch, |log| self.in_log(store, log)) {
                if let Ok(Some(Found { source, .. })) = &mut outcome {
                    source.about.title = titles.of(source.path, &source.id).or(source.about.title.take());
                }
                match outcome {
                    Ok(None) => {}
                    Ok(Some(Found { source, hits: Ok(hits) })) => {
                        hits.iter().try_for_each(|hit| each(Finding::Hit(&source, hit)))?;
                    }
                    Ok(Some(Found { source, hits: Err(log) })) => {
                        match self.read(&log, |hit| each(Finding::Hit(&source, &hit))) {
                            Ok(_) => {}
                            Err(Stop::Log(error)) => each(Finding::Failure(error))?,
                            Err(Stop::Caller(error)) => return Err(error),
                        }
                    }
                    Err(error) => each(Finding::Failure(error))?,
                }
            }
        }
        Ok(())
    }

    fn in_log<'a>(&self, store: &Store, path: &'a Path) -> Result<Option<Found<'a>>, Error> {
        let log = match &self.sieve {
            Some(sieve) => match sieve.open(store, path)? {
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
        let about = about.map_err(|(Stop::Log(error) | Stop::Caller(error))| error)?;
        let source = Source { path, id: catalog::id_of(path, &about), about };
        Ok((bytes > 0).then(|| Found { source, hits: if bytes <= MOST_HELD { Ok(hits) } else { Err(log) } }))
    }

    fn read<E>(
        &self,
        log: &Version,
        mut each: impl FnMut(Hit) -> Result<(), E>,
    ) -> Result<Conversation, Stop<E>> {
        // A reply and its reasoning are one message, and the reply speaks for both.
        let mut thought = None::<Hit>;
        timeline::read(log, Wanted::ENTRIES, |event| {
            let hit = match event {
                Event::Entry(entry) => match self.hit_in(&entry) {
                    None => return Ok(()),
                    Some(hit) if hit.kind == Kind::Reasoning => thought.replace(hit),
                    Some(hit) => {
                        thought.take_if(|thought| hit.kind == Kind::Reply && thought.at.line == hit.at.line);
                        Some(hit)
                    }
                },
                Event::Line(_) | Event::Turn(_) => thought.take(),
            };
            hit.map_or(Ok(()), &mut each).map_err(Stop::Caller)
        })
    }

    fn hit_in(&self, Entry { at, kind, text, .. }: &Entry) -> Option<Hit> {
        let is_searched = match kind {
            Kind::Copy => false,
            Kind::System | Kind::Context | Kind::Note => self.flags.takes_all,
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

enum Stop<E> {
    Log(Error),
    Caller(E),
}

impl<E> From<Error> for Stop<E> {
    fn from(error: Error) -> Self {
        Self::Log(error)
    }
}
