//! Writes the anonymized form of one line.
//!
//! The new line is built up from nothing. A key, a string or a number is taken over only if the [`Structure`] at its
//! position names it, and otherwise it is replaced.

use rustc_hash::FxHashMap;

use super::streams::StreamFillers;
use super::strings::Replacements;
use crate::agents::dsh::rules::Structure;
use crate::rows::BOM;
use crate::rows::json::{Scanner, SyntaxError, Type, Value};

/// A value that is nested deeper than this becomes one string of filler, which bounds the recursion.
const DEEPEST: u32 = 100;
/// A line is taken apart into at most this many rows that have been glued together.
const MOST_GLUED: usize = 16;

/// Returns the anonymized form of a line, which parses exactly if the line does.
pub fn line(line: &[u8], replacements: &mut Replacements, streams: &mut StreamFillers) -> Vec<u8> {
    let (mut scanner, mut out) = (Scanner::default(), Vec::with_capacity(line.len()));
    if let Ok(document) = scanner.scan(line) {
        let pieces = streams.pieces_of(document.root());
        RowWriter { replacements, pieces, out: &mut out }.row(document.root());
        out.extend(line.last().filter(|&&byte| byte == b'\r'));
        return out;
    }
    // What editors and crashes do to a line stays visible: a byte order mark, NUL bytes, and a lost newline.
    let mut rest = line;
    for _ in 0..MOST_GLUED {
        let mark = if rest.starts_with(BOM) { BOM.len() } else { 0 };
        let padding = rest[mark..].iter().take_while(|byte| b"\0 \r".contains(byte)).count();
        out.extend_from_slice(&rest[..mark + padding]);
        rest = &rest[mark + padding..];
        let end = match scanner.scan(rest) {
            // An object with anything else after it is no row, but lay inside a row whose start is lost.
            Err(SyntaxError::Trailing(end)) if rest[end..].starts_with(b"{") => end,
            _ => rest.len(),
        };
        let Some(document) = scanner.scan(&rest[..end]).ok().filter(|_| rest.starts_with(b"{")) else {
            break;
        };
        RowWriter { replacements, pieces: FxHashMap::default(), out: &mut out }.row(document.root());
        rest = &rest[end..];
    }
    out.extend_from_slice(if rest.starts_with(b"{") { b"{\"" } else { b"" });
    out.extend_from_slice(replacements.key.letters(rest).as_bytes());
    out
}

struct RowWriter<'a> {
    replacements: &'a mut Replacements,
    /// This has the escaped filler of each stream piece, by its offset in the row.
    pieces: FxHashMap<usize, String>,
    out: &'a mut Vec<u8>,
}

impl RowWriter<'_> {
    fn row(&mut self, row: Value<'_>) {
        let (structure, own_type) = (Structure::of_row(), row.get("type"));
        if !row.is_object() {
            return self.value(row, &Structure::default(), DEEPEST);
        }
        let name = own_type.string().unwrap_or_default();
        let data = Structure::of_data(&name);
        // Any JSON can end up in a log. Only the `type` of an event names a plugin.
        let is_event = row.pick(["seq", "seq0", "time", "data"], |_| {}).iter().any(|member| member.exists());
        let keeps_type =
            data.is_some() || is_event && name != "session" && self.replacements.keeps_type(&name);
        let data = data.unwrap_or_default();
        self.object(row, &structure, |writer, key, value, structure| match key {
            b"type" if keeps_type && value.span() == own_type.span() => writer.quoted(name.as_bytes()),
            b"data" => writer.value(value, &data, DEEPEST),
            _ => writer.value(value, structure, DEEPEST),
        });
    }

    fn value(&mut self, value: Value<'_>, structure: &Structure, depth: u32) {
        match value.kind() {
            Type::Missing | Type::Null | Type::Bool => self.out.extend_from_slice(value.raw()),
            Type::Number if structure.has_numbers() => self.out.extend_from_slice(value.raw()),
            Type::Number => {
                let filler = self.replacements.key.number(value.number().unwrap_or_default());
                self.out.extend_from_slice(filler.as_bytes());
            }
            Type::String => self.string(value, structure),
            _ if depth == 0 => self.filler(value.raw()),
            Type::Array => {
                let item = structure.item();
                self.out.push(b'[');
                for (position, value) in value.items().enumerate() {
                    self.out.extend((position > 0).then_some(b','));
                    self.value(value, &item, depth - 1);
                }
                self.out.push(b']');
            }
            Type::Object => self.object(value, structure, |writer, _, value, structure| {
                writer.value(value, structure, depth - 1)
            }),
        }
    }

    /// Writes an object's keys, and has `write_value` write the value of each.
    fn object<'v>(
        &mut self,
        object: Value<'v>,
        structure: &Structure,
        mut write_value: impl FnMut(&mut Self, &[u8], Value<'v>, &Structure),
    ) {
        self.out.push(b'{');
        for (position, member) in object.members().enumerate() {
            self.out.extend((position > 0).then_some(b','));
            let key = member.key();
            let known = structure.member(&key);
            if known.is_some() {
                self.quoted(&key)
            } else {
                self.filler(&key)
            }
            self.out.push(b':');
            write_value(self, &key, member.value, &known.unwrap_or_default());
        }
        self.out.push(b'}');
    }

    fn string(&mut self, value: Value<'_>, structure: &Structure) {
        if let Some(piece) = self.pieces.remove(&value.span().start) {
            return self.quoted(piece.as_bytes());
        }
        let text = value.bytes().unwrap_or_default();
        if structure.has_word(&text) {
            return self.quoted(&text);
        }
        self.out.extend_from_slice(self.replacements.string(&text, structure.role()).as_bytes());
    }

    fn filler(&mut self, text: &[u8]) {
        self.quoted(self.replacements.key.text(text).escaped().as_bytes());
    }

    fn quoted(&mut self, escaped: &[u8]) {
        self.out.push(b'"');
        self.out.extend_from_slice(escaped);
        self.out.push(b'"');
    }
}
