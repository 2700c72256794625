//! Checks that a row is valid JSON, and records where each of its values lies.
//!
//! Building a tree for every row would be slow, and would take many times the row's size in memory. So the scanner
//! writes a *tape*: a flat list with one node for each value, in the order of the text.
//!
//! The tape's length is bounded. When the tape is full, the container that takes up most of it has its children
//! removed from the tape, and [`Value`] finds those children in the text again when they are needed.

use super::value::Value;

/// Arrays and objects may nest this deep.
pub const MAX_DEPTH: usize = 10_000;
const TAPE_CAPACITY: usize = 1 << 18;
/// The node index of a value that is not on the tape.
pub(super) const UNTAPED: u32 = u32::MAX;

/// Why a row is not valid JSON. The number in a variant is a byte offset in the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxError {
    /// The byte at this offset is not allowed there. If the row ends too soon, the offset is the row's length.
    Unexpected(usize),
    /// More text follows a complete value.
    Trailing(usize),
    /// A string contains an unescaped control character.
    Control(usize),
    Escape(usize),
    TooDeep(usize),
    /// The row is so long that its offsets would not fit in 32 bits.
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

/// The offsets of the text between a key's quotes, and whether that text has an escape.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct KeySpan {
    pub start: u32,
    pub end: u32,
    pub escaped: bool,
}

/// One value on the tape, with its key if it is a member of an object.
#[derive(Clone, Copy, Debug)]
pub(super) struct TapeNode {
    pub key: KeySpan,
    pub start: u32,
    pub end: u32,
    /// The index of the first later node that is not a descendant of this node.
    pub next: u32,
}

/// An array or object whose closing bracket has not been reached yet.
#[derive(Clone, Copy, Debug)]
struct OpenContainer {
    node: u32,
    closer: u8,
}

/// A JSON scanner. Reusing one scanner for many rows avoids allocating its buffers again.
#[derive(Debug, Default)]
pub struct Scanner {
    tape: Vec<TapeNode>,
    open: Vec<OpenContainer>,
    /// Whether the scanner is inside a container whose children are left off the tape.
    is_off_tape: bool,
    lone_surrogate: Option<usize>,
}

/// A row that is valid JSON.
#[derive(Debug)]
pub struct Document<'a> {
    pub(super) text: &'a [u8],
    pub(super) tape: &'a [TapeNode],
    row: TapeSpan,
}

/// The place of one row on its scanner's tape.
#[derive(Clone, Copy, Debug)]
pub struct TapeSpan {
    root: u32,
    end: u32,
    lone_surrogate: Option<usize>,
}

impl Document<'_> {
    pub fn root(&self) -> Value<'_> {
        Value::taped(self, self.row.root)
    }

    /// Returns the offset of the first surrogate escape, such as `\uD800`, that lacks its other half.
    pub fn lone_surrogate(&self) -> Option<usize> {
        self.row.lone_surrogate
    }

    /// Loads a row that another core has scanned into this core's cache. The processor overlaps these loads, whereas
    /// reading the row's values would wait for each cache line in turn.
    pub fn fetch(&self) {
        const CACHE_LINE: usize = 64;
        let nodes = self.tape[self.row.root as usize..self.row.end as usize].iter();
        let nodes = nodes.step_by(CACHE_LINE / size_of::<TapeNode>()).map(|node| node.next);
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

    /// Scans a row, and appends it to the rows already on the tape. The tape must not be [full](Self::is_full).
    pub fn add(&mut self, text: &[u8]) -> Result<TapeSpan, SyntaxError> {
        if text.len() >= UNTAPED as usize {
            return Err(SyntaxError::TooLong);
        }
        let root = self.tape.len() as u32;
        self.open.clear();
        (self.is_off_tape, self.lone_surrogate) = (false, None);
        self.run(text)?;
        Ok(TapeSpan { root, end: self.tape.len() as u32, lone_surrogate: self.lone_surrogate })
    }

    /// Returns a row that was scanned earlier. `text` must be the text for which [`Self::add`] returned `row`.
    pub fn document<'a>(&'a self, text: &'a [u8], row: TapeSpan) -> Document<'a> {
        Document { text, tape: &self.tape, row }
    }

    /// Whether the tape is too full for another row. A row must start in the first half of the tape, so that removing
    /// its outermost container's children always frees enough room.
    pub fn is_full(&self) -> bool {
        self.tape.len() >= TAPE_CAPACITY / 8
    }

    pub fn clear(&mut self) {
        self.tape.clear();
    }

    fn run(&mut self, text: &[u8]) -> Result<(), SyntaxError> {
        let mut at = 0;
        // This is the bracket that ends the innermost open container, or 0 if no container is open.
        let mut closer = 0;
        loop {
            let mut key = KeySpan::default();
            if closer == b'}' {
                (key, at) = self.key(text, at)?;
            } else if closer == b']' && !self.is_off_tape {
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
                    // In ASCII, each closing bracket comes two places after its opening bracket.
                    let own_closer = opener + 2;
                    at = skip_space(text, at + 1);
                    if byte(text, at) != own_closer {
                        closer = own_closer;
                        let node = self.record(key, start, start);
                        self.open.push(OpenContainer { node, closer });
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

    /// Reads `"key":`, and returns the key and the offset after the colon.
    #[inline(always)]
    fn key(&mut self, text: &[u8], at: usize) -> Result<(KeySpan, usize), SyntaxError> {
        if let Some(window) = window(text, at)
            && let Some(length) = short_string(window)
            && window[length] == b':'
        {
            let key = KeySpan { start: at as u32 + 1, end: (at + length) as u32 - 1, escaped: false };
            return Ok((key, at + length + 1));
        }
        self.any_key(text, skip_space(text, at))
    }

    #[inline(never)]
    fn any_key(&mut self, text: &[u8], at: usize) -> Result<(KeySpan, usize), SyntaxError> {
        if byte(text, at) != b'"' {
            return Err(SyntaxError::Unexpected(at));
        }
        let (end, escaped) = self.string(text, at + 1)?;
        let colon = skip_space(text, end);
        if byte(text, colon) != b':' {
            return Err(SyntaxError::Unexpected(colon));
        }
        Ok((KeySpan { start: at as u32 + 1, end: end as u32 - 1, escaped }, colon + 1))
    }

    /// Reads the rest of a string. Returns the offset after the closing quote, and whether the string has an escape.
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
    fn record(&mut self, key: KeySpan, start: usize, end: usize) -> u32 {
        if self.tape.len() == TAPE_CAPACITY {
            self.collapse();
        }
        if self.is_off_tape {
            return UNTAPED;
        }
        let index = self.tape.len() as u32;
        self.tape.push(TapeNode { key, start: start as u32, end: end as u32, next: index + 1 });
        index
    }

    /// Ends the innermost container, and returns the closing bracket of the container around it.
    #[inline(always)]
    fn close(&mut self, end: usize) -> u8 {
        let next = self.tape.len() as u32;
        if let Some(node) = self.open.pop().and_then(|open| self.tape.get_mut(open.node as usize)) {
            (node.end, node.next) = (end as u32, next);
            self.is_off_tape = false;
        }
        self.open.last().map_or(0, |open| open.closer)
    }

    /// Frees at least half of the tape, by removing the children of the innermost container that takes up so much.
    #[cold]
    fn collapse(&mut self) {
        for open in self.open.iter_mut().rev() {
            if (open.node as usize) < TAPE_CAPACITY / 2 {
                self.tape.truncate(open.node as usize + 1);
                break;
            }
            open.node = UNTAPED;
        }
        self.is_off_tape = true;
    }
}

/// Enough bytes to hold a short token and the byte after it, so that both can be read without bounds checks.
type Window = [u8; 18];

#[inline(always)]
fn window(text: &[u8], at: usize) -> Option<&Window> {
    text.get(at..at + size_of::<Window>())?.first_chunk()
}

/// Returns the length of a string, including its quotes, if it has no escape and ends within the window.
#[inline(always)]
fn short_string(window: &Window) -> Option<usize> {
    let special = match first_special(window[1..].first_chunk()?) {
        Some(offset) => 1 + offset,
        None => 9 + first_special(window[9..].first_chunk()?)?,
    };
    (window[0] == b'"' && window[special] == b'"').then_some(special + 1)
}

/// Records the short strings and small numbers that come next in an array, as long as a comma follows each of them.
/// Returns the offset after them. Such items are most of a log's tokens, because replies are stored as streams.
#[inline(never)]
fn short_items(text: &[u8], mut at: usize, tape: &mut Vec<TapeNode>) -> usize {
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
        tape.push(TapeNode { key: KeySpan::default(), start, end: start + length as u32, next });
        at += length + 1;
    }
    at
}

/// Returns the byte at this offset, or NUL past the end. JSON allows NUL nowhere, so NUL can stand for the end.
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

/// Returns the offset of the first quote, backslash or control character among eight bytes.
#[inline(always)]
fn first_special(chunk: &[u8; 8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let word = u64::from_le_bytes(*chunk);
    // Flipping bit 1 turns a quote into 0x20 and keeps control characters below 0x20, so one comparison finds both.
    let quote_or_control = (word ^ (ONES * 2)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
    let hits = (quote_or_control | backslash) & !word & (ONES * 0x80);
    (hits != 0).then(|| hits.trailing_zeros() as usize / 8)
}

/// Returns the offset of the next quote, backslash or control character, or of the end of the text.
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

/// Returns the UTF-16 code unit of the `\uXXXX` escape at this offset.
pub fn escaped_unit(text: &[u8], at: usize) -> Option<u16> {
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

/// Returns the end of the value that starts at this offset. The text must be valid JSON.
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
