//! Rules out logs that cannot match, from their raw text and without parsing them.
//!
//! Parsing is most of the cost of a search, and most logs have no hit. A log passes this filter, and is then parsed,
//! in any of three cases: it holds one of the pattern's [`needles`], it has a `\u` escape that could spell part of a
//! needle, or its agent may join a text from several strings.

use std::cell::RefCell;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;

use memchr::memmem::Finder;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::needles;
use crate::agents::timeline::Skim;
use crate::agents::{Version, layout};
use crate::error::{Context, Result};
use crate::frames::{self, Encoding};
use crate::store::Store;
use crate::sys;

/// A log up to these sizes, stored and decoded, is filtered in one piece, because indexing it would double the cost.
const LARGEST_STORED: u64 = 2 << 20;
const LARGEST_TEXT: usize = 8 << 20;

/// The filter for one pattern.
pub struct Prefilter {
    needles: Regex,
    /// These are the UTF-16 code units that occur in the needles.
    units: FxHashSet<u16>,
    escape: Finder<'static>,
}

impl Prefilter {
    /// Returns `None` if the pattern has no needle, in which case every log has to be parsed.
    pub fn new(pattern: &str, ignores_case: bool) -> Option<Self> {
        let mut parser = regex_syntax::ParserBuilder::new();
        let parsed = parser.case_insensitive(ignores_case).multi_line(true).crlf(true).build().parse(pattern);
        let needles = needles::of(&parsed.ok()?)?;
        let class = |members: &Vec<char>| {
            format!(
                "[{}]",
                members.iter().map(|&member| format!("\\x{{{:x}}}", u32::from(member))).collect::<String>()
            )
        };
        let spelled: Vec<String> = needles.iter().map(|needle| needle.iter().map(class).collect()).collect();
        let characters: String = needles.iter().flatten().flatten().collect();
        Some(Self {
            needles: Regex::new(&spelled.join("|")).ok()?,
            units: characters.encode_utf16().collect(),
            escape: Finder::new(b"\\u"),
        })
    }

    /// Opens the log, or returns `Break` if it cannot have a hit.
    pub fn open(&self, store: &Store, path: &Path) -> Result<ControlFlow<(), Version>> {
        let passes = self.passes_small(path);
        if passes == Some(false) {
            return Ok(ControlFlow::Break(()));
        }
        let log = store.open(path)?;
        let passes = passes.is_some() || self.passes_rows(&log)?;
        Ok(if passes { ControlFlow::Continue(log) } else { ControlFlow::Break(()) })
    }

    /// Returns whether a log passes, without indexing it. Returns `None` unless the log is small, undamaged and named
    /// as its agent names logs.
    fn passes_small(&self, path: &Path) -> Option<bool> {
        thread_local!(static BUFFERS: RefCell<[Vec<u8>; 2]> = RefCell::default());
        let (agent, encoding) = (layout::agent_named(path)?, layout::encoding_named(path)?);
        let Some(mut skim) = agent.timeline().skim() else { return Some(true) };
        let file = sys::open_regular(path).ok()?;
        let len = file.metadata().ok().map(|file| file.len()).filter(|len| *len <= LARGEST_STORED)?;
        BUFFERS.with_borrow_mut(|[stored, decoded]| {
            stored.clear();
            stored.reserve(len as usize + 1);
            file.take(len).read_to_end(stored).ok()?;
            let text = match encoding {
                Encoding::Plain if frames::starts_with_frame(&sys::open_regular(path).ok()?) => return None,
                Encoding::Plain => stored,
                Encoding::Zstd => {
                    decoded.clear();
                    decoded.reserve_exact(LARGEST_TEXT);
                    frames::decode_into(stored, decoded).then_some(decoded)?
                }
            };
            text.ends_with(b"\n").then(|| self.may_hold_needle(text) || joins(&mut *skim, text))
        })
    }

    /// Returns whether a log passes, by reading it row by row.
    fn passes_rows(&self, log: &Version) -> Result<bool> {
        let Some(mut skim) = log.agent()?.timeline().skim() else { return Ok(true) };
        let mut rows = log.text.rows();
        while let Some(row) = rows.next_row().doing("read it", &log.path)? {
            if self.may_hold_needle(row.bytes) || skim.row(row.bytes) {
                return Ok(true);
            }
        }
        Ok(skim.end())
    }

    fn may_hold_needle(&self, text: &[u8]) -> bool {
        let hides_needle = |at: usize| {
            let digits = text.get(at + 2..at + 6).and_then(|digits| str::from_utf8(digits).ok());
            digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()).is_some_and(|unit| {
                // A call's arguments are JSON inside a string, so an escaped backslash, `u` or hex digit may be part
                // of a second escape.
                let is_in_escape =
                    u8::try_from(unit).is_ok_and(|byte| byte.is_ascii_hexdigit() || b"\\u".contains(&byte));
                is_in_escape || self.units.contains(&unit)
            })
        };
        self.needles.is_match(text) || self.escape.find_iter(text).any(hides_needle)
    }
}

/// Returns whether the agent may join a text from several strings of these rows. `text` must be whole rows.
fn joins(skim: &mut dyn Skim, text: &[u8]) -> bool {
    let mut start = 0;
    let mut row = |end: usize| skim.row(&text[std::mem::replace(&mut start, end + 1)..end]);
    memchr::memchr_iter(b'\n', text).any(&mut row) || skim.end()
}
