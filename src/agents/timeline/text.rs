//! Turns the JSON values of a row into text for people to read.

use crate::rows::json::{Member, Scanner, Value};

/// The blocks of a tool result lie inside another block. A sound log nests no deeper than this.
const DEEPEST_BLOCK: u8 = 4;
/// A smaller time is taken for seconds, because as milliseconds it would be before 1974.
const LEAST_MILLISECONDS: f64 = 1e11;

/// Returns the text of a string, or the JSON of any other value. A missing value gives an empty string.
pub fn plain(value: Value) -> String {
    value.string().unwrap_or_else(|| String::from_utf8_lossy(value.raw()).into_owned())
}

/// Joins the parts that are not empty.
pub fn join(parts: impl IntoIterator<Item = String>, between: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}

/// Returns the value between `before` and `after`, or an empty string if the value is missing or null.
pub fn framed(before: &str, value: Value, after: &str) -> String {
    if value.is_nullish() { String::new() } else { format!("{before}{}{after}", plain(value)) }
}

/// Returns the text of a list of content blocks, without its reasoning and its tool calls.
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

/// Returns a call's arguments with one `key=value` on each line. They may be an object, or its JSON in a string.
pub fn arguments(arguments: Value) -> String {
    let json = arguments.bytes().unwrap_or(arguments.raw().into());
    let mut scanner = Scanner::default();
    match scanner.scan(&json) {
        Ok(document) if document.root().is_object() => {
            let mut members: Vec<_> = document.root().members().collect();
            // The command goes first and the description last, so that a clipped line shows what was run.
            members.sort_by_key(|member| (!member.is("command"), member.is("description")));
            let line = |member: &Member| {
                format!("{}={}", String::from_utf8_lossy(&member.key()), plain(member.value))
            };
            join(members.iter().map(line), "\n")
        }
        _ => String::from_utf8_lossy(&json).into_owned(),
    }
}

/// Reads a time, which may be a number of seconds or milliseconds since 1970, or a string as in RFC 3339.
pub fn milliseconds(time: Value) -> Option<i64> {
    match time.number() {
        Some(number) => Some((if number < LEAST_MILLISECONDS { 1000.0 * number } else { number }) as i64),
        None => Some(time.string()?.parse::<jiff::Timestamp>().ok()?.as_millisecond()),
    }
}

/// Describes an error by its `code`, `status` and `message`, or by its whole value if it has none of them.
pub fn failure(error: Value) -> String {
    let known = join(error.pick(["code", "status", "message"], |_| {}).map(plain), " ");
    if known.is_empty() { plain(error) } else { known }
}

/// Returns the exit code of a command that failed. DSH ends the command's output with `[exit code: N]`, which further
/// notes in brackets may follow.
pub fn exit_code(output: &str) -> Option<i64> {
    let mut notes =
        output.trim_end().lines().rev().map_while(|line| line.strip_prefix('[')?.strip_suffix(']'));
    notes.find_map(failed_with)
}

/// Returns the N of `exit code: N`, unless it is 0.
pub fn failed_with(note: &str) -> Option<i64> {
    note.strip_prefix("exit code: ")?.parse().ok().filter(|code| *code != 0)
}
