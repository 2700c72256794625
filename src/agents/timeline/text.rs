//! Values as text for people.

use crate::rows::json::{Member, Scanner, Value};

/// A tool result's blocks lie inside a block; nothing sound lies deeper.
const DEEPEST_BLOCK: u8 = 4;
/// Any smaller number is taken for seconds: as milliseconds it would be before 1974.
const LEAST_MILLISECONDS: f64 = 1e11;

/// A string's text, or any other value's JSON. Empty if it is missing.
pub fn plain(value: Value) -> String {
    value.string().unwrap_or_else(|| String::from_utf8_lossy(value.raw()).into_owned())
}

pub fn join(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}

/// `before`, the value and `after`, or nothing if the value is missing.
pub fn framed(before: &str, value: Value, after: &str) -> String {
    if value.is_nullish() { String::new() } else { format!("{before}{}{after}", plain(value)) }
}

/// What a list of blocks says, without its reasoning and its tool calls.
pub fn content(blocks: Value) -> String {
    content_below(blocks, 0)
}

fn content_below(blocks: Value, depth: u8) -> String {
    if !blocks.is_array() || depth > DEEPEST_BLOCK {
        return plain(blocks);
    }
    let block = |block: Value| {
        let [kind, text, content, attachment] = block.pick(["type", "text", "content", "attachment"], |_| {});
        match kind.string().as_deref() {
            Some("reasoning" | "tool-call") => String::new(),
            Some("tool-result") => content_below(content, depth + 1),
            Some(kind) if attachment.exists() => {
                format!("[{kind}{}]", framed(": ", attachment.get("name"), ""))
            }
            _ => plain(if text.is_string() { text } else { block }),
        }
    };
    join(blocks.items().map(block), "\n")
}

/// A call's arguments, which are an object or its JSON in a string, as a line for each.
pub fn arguments(arguments: Value) -> String {
    let json = arguments.bytes().unwrap_or(arguments.raw().into());
    let mut scanner = Scanner::default();
    match scanner.scan(&json) {
        Ok(document) if document.root().is_object() => {
            let mut members: Vec<_> = document.root().members().collect();
            // A clipped line should show what was run, not what the model said about it.
            members.sort_by_key(|member| (!member.is("command"), member.is("description")));
            let line = |member: &Member| {
                format!("{}={}", String::from_utf8_lossy(&member.key()), plain(member.value))
            };
            join(members.iter().map(line), "\n")
        }
        _ => String::from_utf8_lossy(&json).into_owned(),
    }
}

/// A time as a number of seconds or milliseconds since 1970, or as in RFC 3339.
pub fn milliseconds(time: Value) -> Option<i64> {
    match time.number() {
        Some(number) => Some((if number < LEAST_MILLISECONDS { 1000.0 * number } else { number }) as i64),
        None => Some(time.string()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
    }
}

/// An error with a `code` and a `message`.
pub fn failure(error: Value) -> String {
    let known = join(error.pick(["code", "status", "message"], |_| {}).map(plain), " ");
    if known.is_empty() { plain(error) } else { known }
}

/// The harness ends a command's output with `[exit code: N]`, and perhaps with further such notes.
pub fn exit_code(output: &str) -> Option<i64> {
    let mut notes =
        output.trim_end().lines().rev().map_while(|line| line.strip_prefix('[')?.strip_suffix(']'));
    notes.find_map(failed_with)
}

/// N in `exit code: N`, unless it is 0.
pub fn failed_with(note: &str) -> Option<i64> {
    note.strip_prefix("exit code: ")?.parse().ok().filter(|code| *code != 0)
}
