//! Validates a row and notes on a tape where each value lies.
//!
//! The tape is bounded. When it fills, the container that holds most of it gives up its children,
//! and [`Value`] finds those again in the text when asked.

use super::value::Value;

/// Containers may nest this deep.
pub const MAX_DEPTH: usize = 10_000;
const TAPE_CAPACITY: usize = 1 << 18;
pub(super) const UNTAPED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxError {
    /// The offset of a byte that cannot stand there, or the row's length if it ends too soon.
    Unexpected(usize),
    /// A whole value, then more text at this offset.
    Trailing(usize),
    /// An unescaped control character inside a string.
    Control(usize),
    Escape(usize),
    TooDeep(usize),
    /// Offsets would not fit in 32 bits.
    TooLong,
}

impl SyntaxError {
    pub fn offset(self) -> usize {
        match self {
            Self::Unexpected(at)
            | Self::Trailing(at)
            | Self::Control(at)
            | Self::Escape(at)
            | Self::TooDeep(at) => at,
            Self::TooLong => 0,
        }
    }
}

/// The text between a key's quotes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Key {
    pub start: u32,
    pub end: u32,
    pub escaped: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub key: Key,
    pub start: u32,
    pub end: u32,
    /// The index of the first node that is not a descendant.
    pub next: u32,
}

#[derive(Clone, Copy, Debug)]
struct Open {
    node: u32,
    closer: u8,
}

/// Reusable buffers for scanning rows.
#[derive(Debug, Default)]
pub struct Scanner {
    tape: Vec<Node>,
    open: Vec<Open>,
    /// Inside a container that gave up its children.
    muted: bool,
    lone_surrogate: Option<usize>,
}

/// A row that is valid JSON.
#[derive(Debug)]
pub struct Document<'a> {
    pub(super) text: &'a [u8],
    pub(super) tape: &'a [Node],
    row: Taped,
}

/// Where a row is on its scanner's tape.
#[derive(Clone, Copy, Debug)]
pub struct Taped {
    root: u32,
    end: u32,
    lone_surrogate: Option<usize>,
}

impl Document<'_> {
    pub fn root(&self) -> Value<'_> {
        Value::taped(self, self.row.root)
    }

    /// The offset of the first `\uD800`-style escape that lacks its other half.
    pub fn lone_surrogate(&self) -> Option<usize> {
        self.row.lone_surrogate
    }

    /// Brings a row that another core has scanned into this one's cache. These loads overlap, where a walk
    /// through its values would wait for each cache line in turn.
    pub fn fetch(&self) {
        const CACHE_LINE: usize = 64;
        let nodes = self.tape[self.row.root as usize..self.row.end as usize].iter();
        let nodes = nodes.step_by(CACHE_LINE / size_of::<Node>()).map(|node| node.next);
        let bytes = self.text.iter().step_by(CACHE_LINE).map(|&byte| u32::from(byte));
        std::hint::black_box(nodes.chain(bytes).fold(0, |all, one| all | one));
    }
}

impl Scanner {
    pub fn scan<'a>(&'a mut self, text: &'a [u8]) -> Result<Document<'a>, SyntaxError> {
        self.clear();
        let row = self.add(text)?;
        Ok(self.document(text, row))
    }

    /// Scans a row onto the tape behind the earlier ones. It must not be [full](Self::is_full).
    pub fn add(&mut self, text: &[u8]) -> Result<Taped, SyntaxError> {
        if text.len() >= UNTAPED as usize {
            return Err(SyntaxError::TooLong);
        }
        let root = self.tape.len() as u32;
        self.open.clear();
        (self.muted, self.lone_surrogate) = (false, None);
        self.run(text)?;
        Ok(Taped { root, end: self.tape.len() as u32, lone_surrogate: self.lone_surrogate })
    }

    /// `text` is what [`Self::add`] gave `row` for.
    pub fn document<'a>(&'a self, text: &'a [u8], row: Taped) -> Document<'a> {
        Document { text, tape: &self.tape, row }
    }

    /// A row must start in the first half of the tape, for its outermost container to be able to give way.
    pub fn is_full(&self) -> bool {
        self.tape.len() >= TAPE_CAPACITY / 8
    }

    pub fn clear(&mut self) {
        self.tape.clear();
    }

    fn run(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        let mut at = 0;
        // The byte that ends the innermost open container, or 0 outside of all.
        let mut closer = 0;
        loop {
            let mut key = Key::default();
            if closer == b'}' {
                (key, at) = self.key(text, at)?;
            } else if closer == b']' && !self.muted {
                at = short_items(text, at, &mut self.tape);
            }
            at = skip_space(text, at);
            let start = at;
            at = match byte(text, at) {
                b'"' => match window(text, at).and_then(short_string) {
                    Some(length) => at + length,
                    None => self.string(text, at + 1)?.0,
                },
                b'-' | b'0'..=b'9' => number(text, at)?,
                opener @ (b'{' | b'[') => {
                    if self.open.len() == MAX_DEPTH {
                        return Err(SyntaxError::TooDeep(at));
                    }
                    // In ASCII each closing bracket is two past its opening one.
                    let own_closer = opener + 2;
                    at = skip_space(text, at + 1);
                    if byte(text, at) != own_closer {
                        closer = own_closer;
                        let node = self.record(key, start, start);
                        self.open.push(Open { node, closer });
                        continue;
                    }
                    at + 1
                }
                b't' => word(text, at, b"true")?,
                b'f' => word(text, at, b"false")?,
                b'n' => word(text, at, b"null")?,
                _ => return Err(SyntaxError::Unexpected(at)),
            };
            self.record(key, start, at);
            loop {
                at = skip_space(text, at);
                if closer == 0 {
                    return if at == text.len() { Ok(()) } else { Err(SyntaxError::Trailing(at)) };
                }
                let found = byte(text, at);
                at += 1;
                if found == b',' {
                    break;
                } else if found != closer {
                    return Err(SyntaxError::Unexpected(at - 1));
                }
                closer = self.close(at);
            }
        }
    }

    /// Reads `"key":` and returns the offset past it.
    #[inline(always)]
    fn key(&mut self, text: &[u8], at: usize) -> Result<(Key, usize), SyntaxError> {
        if let Some(window) = window(text, at)
            && let Some(length) = short_string(window)
            && window[length] == b':'
        {
            let key = Key { start: at as u32 + 1, end: (at + length) as u32 - 1, escaped: false };
            return Ok((key, at + length + 1));
        }
        self.any_key(text, skip_space(text, at))
    }

    #[inline(never)]
    fn any_key(&mut self, text: &[u8], at: usize) -> Result<(Key, usize), SyntaxError> {
        if byte(text, at) != b'"' {
            return Err(SyntaxError::Unexpected(at));
        }
        let (end, escaped) = self.string(text, at + 1)?;
        let colon = skip_space(text, end);
        if byte(text, colon) != b':' {
            return Err(SyntaxError::Unexpected(colon));
        }
        Ok((Key { start: at as u32 + 1, end: end as u32 - 1, escaped }, colon + 1))
    }

    /// Returns the offset past the closing quote, and whether there was an escape.
    #[inline(never)]
    fn string(&mut self, text: &[u8], mut at: usize) -> Result<(usize, bool), SyntaxError> {
        let mut escaped = false;
        loop {
            at = next_special(text, at);
            match text.get(at) {
                Some(b'"') => return Ok((at + 1, escaped)),
                Some(b'\\') => {
                    escaped = true;
                    at = match byte(text, at + 1) {
                        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => at + 2,
                        _ => self.unicode_escape(text, at)?,
                    };
                }
                Some(_) => return Err(SyntaxError::Control(at)),
                None => return Err(SyntaxError::Unexpected(at)),
            }
        }
    }

    fn unicode_escape(&mut self, text: &[u8], at: usize) -> Result<usize, SyntaxError> {
        match (escaped_unit(text, at).ok_or(SyntaxError::Escape(at))?, escaped_unit(text, at + 6)) {
            (0xD800..0xDC00, Some(0xDC00..0xE000)) => return Ok(at + 12),
            (0xD800..0xE000, _) => self.lone_surrogate = self.lone_surrogate.or(Some(at)),
            _ => {}
        }
        Ok(at + 6)
    }

    #[inline(always)]
    fn record(&mut self, key: Key, start: usize, end: usize) -> u32 {
        if self.tape.len() == TAPE_CAPACITY {
            self.collapse();
        }
        if self.muted {
            return UNTAPED;
        }
        let index = self.tape.len() as u32;
        self.tape.push(Node { key, start: start as u32, end: end as u32, next: index + 1 });
        index
    }

    /// Ends the innermost container and returns the closer of the one around it.
    #[inline(always)]
    fn close(&mut self, end: usize) -> u8 {
        let next = self.tape.len() as u32;
        if let Some(node) = self.open.pop().and_then(|open| self.tape.get_mut(open.node as usize)) {
            (node.end, node.next) = (end as u32, next);
            self.muted = false;
        }
        self.open.last().map_or(0, |open| open.closer)
    }

    /// Frees at least half of the tape, from the innermost container that can.
    #[cold]
    fn collapse(&mut self) {
        for open in self.open.iter_mut().rev() {
            if (open.node as usize) < TAPE_CAPACITY / 2 {
                self.tape.truncate(open.node as usize + 1);
                break;
            }
            open.node = UNTAPED;
        }
        self.muted = true;
    }
}

/// Enough bytes for a short token and the one after it, so that they are read without bounds checks.
type Window = [u8; 18];

#[inline(always)]
fn window(text: &[u8], at: usize) -> Option<&Window> {
    text.get(at..at + size_of::<Window>())?.first_chunk()
}

/// The length, with its quotes, of a string that has no escape and ends within the window.
#[inline(always)]
fn short_string(window: &Window) -> Option<usize> {
    let special = match first_special(window[1..].first_chunk()?) {
        Some(offset) => 1 + offset,
        None => 9 + first_special(window[9..].first_chunk()?)?,
    };
    (window[0] == b'"' && window[special] == b'"').then_some(special + 1)
}

/// Records the short strings and small counts that come next in an array, each followed by a comma, and
/// returns the offset past them. Streamed replies make these most of a log's tokens.
#[inline(never)]
fn short_items(text: &[u8], mut at: usize, tape: &mut Vec<Node>) -> usize {
    while let Some(window) = window(text, at) {
        let length = match window {
            [b'0'..=b'9', b',', ..] => 1,
            [b'1'..=b'9', b'0'..=b'9', b',', ..] => 2,
            [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9', b',', ..] => 3,
            _ => match short_string(window) {
                Some(length) if window[length] == b',' => length,
                _ => break,
            },
        };
        if tape.len() == TAPE_CAPACITY {
            break;
        }
        let (start, next) = (at as u32, tape.len() as u32 + 1);
        tape.push(Node { key: Key::default(), start, end: start + length as u32, next });
        at += length + 1;
    }
    at
}

/// NUL, which the grammar allows nowhere, stands for the end.
#[inline(always)]
pub(super) fn byte(text: &[u8], at: usize) -> u8 {
    text.get(at).copied().unwrap_or(0)
}

#[inline(always)]
pub(super) fn skip_space(text: &[u8], mut at: usize) -> usize {
    if text.get(at).is_some_and(|&next| next > b' ') {
        return at;
    }
    while matches!(byte(text, at), b' ' | b'\t' | b'\r' | b'\n') {
        at += 1;
    }
    at
}

/// The offset of the first quote, backslash or control character.
#[inline(always)]
fn first_special(chunk: &[u8; 8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let word = u64::from_le_bytes(*chunk);
    // Flipping bit 1 turns a quote into 0x20 and keeps control characters below that.
    let quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
    let hits = (quote_or_control | backslash) & !word & (ONES * 0x80);
    (hits != 0).then(|| hits.trailing_zeros() as usize / 8)
}

/// The next quote, backslash or control character, or the end.
#[inline(always)]
pub(super) fn next_special(text: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = text.get(at..at + 8).and_then(|rest| rest.first_chunk()) {
        if let Some(offset) = first_special(chunk) {
            return at + offset;
        }
        at += 8;
    }
    while !matches!(byte(text, at), b'"' | b'\\' | ..0x20) {
        at += 1;
    }
    at
}

/// The UTF-16 unit that a `\uXXXX` at this offset spells.
pub(super) fn escaped_unit(text: &[u8], at: usize) -> Option<u16> {
    let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn word(text: &[u8], at: usize, word: &[u8]) -> Result<usize, SyntaxError> {
    if text[at..].starts_with(word) { Ok(at + word.len()) } else { Err(SyntaxError::Unexpected(at)) }
}

#[inline(always)]
fn number(text: &[u8], mut at: usize) -> Result<usize, SyntaxError> {
    at += usize::from(byte(text, at) == b'-');
    at = if byte(text, at) == b'0' { at + 1 } else { digits(text, at)? };
    if byte(text, at) == b'.' {
        at = digits(text, at + 1)?;
    }
    if matches!(byte(text, at), b'e' | b'E') {
        at = digits(text, at + 1 + usize::from(matches!(byte(text, at + 1), b'+' | b'-')))?;
    }
    Ok(at)
}

#[inline(always)]
fn digits(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    let mut at = start;
    while byte(text, at).is_ascii_digit() {
        at += 1;
    }
    if at > start { Ok(at) } else { Err(SyntaxError::Unexpected(at)) }
}

/// The end of the value that starts here, in text known to be valid.
pub(super) fn value_end(text: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while at < text.len() {
        match text[at] {
            b'"' => {
                at = next_special(text, at + 1);
                while byte(text, at) == b'\\' {
                    at = next_special(text, at + 2);
                }
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => {
                return at + text[at..].iter().take_while(|byte| !b",]} \t\r\n".contains(byte)).count();
            }
            _ => {}
        }
        at += 1;
        if depth == 0 {
            break;
        }
    }
    at
}
