//! Writes a conversation as Markdown.
//!
//! One version of a log always gives the same bytes. Times are in UTC, and the only other input is a title that the
//! user gave the session.
//!
//! Text from a log must not be able to change the document around it. Each of its lines is therefore in a block quote
//! or an indented code block, neither of which a line can end. Speech that a renderer might take for HTML, an image
//! or the definition of a link is put in a code block too.
//!
//! Only control characters are escaped, so that `grep` finds the text as it was typed.

use std::io::{self, Write};

use super::RenderError;
use crate::agents::given_titles::GivenTitles;
use crate::agents::timeline::{self, Conversation, Entry, EntryKind, TimelineItem, Tone, Wanted};
use crate::agents::{Homes, Version};
use crate::ops::catalog;
use crate::printable::Printable;

const QUOTE: &str = "> ";
const CODE: &str = "    ";
const QUOTED_CODE: &str = ">     ";
/// At most this many characters of a title or a tool's name are shown.
const LONGEST_NAME: usize = 1000;

/// Writes the whole conversation.
pub fn write(homes: &Homes, log: &Version, out: &mut impl Write) -> Result<(), RenderError> {
    let mut document = MarkdownWriter::begin(homes, log, &timeline::describe(log)?, out)?;
    timeline::read(log, Wanted::ENTRIES, |event| match event {
        TimelineItem::Entry(entry) if !is_boilerplate(&entry) => Ok(document.entry(&entry)?),
        _ => Ok::<_, RenderError>(()),
    })?;
    Ok(())
}

/// Writes everything that the model is sent next, and nothing else.
pub fn write_sent(homes: &Homes, log: &Version, out: &mut impl Write) -> Result<(), RenderError> {
    let about = timeline::read(log, Wanted::SENT, |_| Ok::<_, RenderError>(()))?;
    let mut document = MarkdownWriter::begin(homes, log, &about, out)?;
    // This turns off the headings of turns. They would be out of order, because a summary is sent first but lies in a
    // later turn than the messages after it.
    document.turn = u64::MAX;
    timeline::read_sent(log, &about.sent, |entry| Ok(document.entry(&entry)?))
}

fn is_boilerplate(entry: &Entry) -> bool {
    match entry.kind {
        EntryKind::System | EntryKind::Context | EntryKind::Copy => true,
        EntryKind::Note => !matches!(entry.tone, Tone::Notice | Tone::Failure),
        EntryKind::Reply => entry.text.trim().is_empty(),
        _ => false,
    }
}

/// A Markdown document that is being written.
struct MarkdownWriter<'a, W> {
    out: &'a mut W,
    /// This is the last turn whose heading has been written.
    turn: u64,
}

impl<'a, W: Write> MarkdownWriter<'a, W> {
    fn begin(homes: &Homes, log: &Version, about: &Conversation, out: &'a mut W) -> io::Result<Self> {
        let given = about.id.as_ref().and_then(|id| GivenTitles::new(homes).of(&log.path, id));
        let title = given.as_deref().or(about.title.as_deref()).filter(|title| !title.trim().is_empty());
        writeln!(out, "# {}\n", name(title.unwrap_or("Untitled session")))?;
        let relation = if about.is_subagent { "Subagent of" } else { "Fork of" };
        let facts = [
            ("Session", Some(catalog::id_of(&log.path, about))),
            ("Project", about.cwd.clone()),
            ("Started", about.created.and_then(time)),
            ("Model", about.model.clone()),
            (relation, about.parent.clone()),
        ];
        for (label, fact) in facts {
            fact.map_or(Ok(()), |fact| writeln!(out, "- {label}: {}", name(&fact)))?;
        }
        Ok(Self { out, turn: 0 })
    }

    fn entry(&mut self, entry: &Entry) -> io::Result<()> {
        let Entry { at, kind, tone, label, subject, text } = entry;
        if at.turn > self.turn {
            self.turn = at.turn;
            writeln!(self.out, "\n## Turn {}", at.turn)?;
        }
        let speaker = match kind {
            EntryKind::Prompt => "User",
            EntryKind::Reply => "Assistant",
            EntryKind::Reasoning => "Thinking",
            EntryKind::Call => "Call",
            EntryKind::Result => "Result",
            EntryKind::System => "System",
            EntryKind::Context | EntryKind::Copy => "Context",
            EntryKind::Summary => "Summary",
            EntryKind::Note | EntryKind::Unreadable => "Note",
        };
        write!(self.out, "\n**{speaker}**")?;
        if !subject.is_empty() && *kind != EntryKind::Summary {
            write!(self.out, " {}", name(subject))?;
        }
        if matches!(tone, Tone::Notice | Tone::Failure) {
            write!(self.out, " ({})", name(&label.to_lowercase()))?;
        }
        if let Some(time) = at.time.filter(|_| *kind == EntryKind::Prompt).and_then(time) {
            write!(self.out, " · {time}")?;
        }
        writeln!(self.out)?;
        let text = text.trim_end().trim_start_matches(['\n', '\r']);
        let margin = match kind {
            _ if text.is_empty() => return Ok(()),
            EntryKind::Call | EntryKind::Result | EntryKind::Note | EntryKind::Unreadable => CODE,
            _ if is_inert(text) => QUOTE,
            _ => QUOTED_CODE,
        };
        writeln!(self.out)?;
        text.lines().try_for_each(|line| self.line(margin, line))
    }

    fn line(&mut self, margin: &str, line: &str) -> io::Result<()> {
        self.out.write_all(if line.is_empty() { margin.trim_end() } else { margin }.as_bytes())?;
        for (position, part) in line.split('\t').enumerate() {
            self.out.write_all(if position == 0 { b"" } else { b"\t" })?;
            match part.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                true => self.out.write_all(part.as_bytes())?,
                false => write!(self.out, "{}", Printable(part))?,
            }
        }
        self.out.write_all(b"\n")
    }
}

fn time(milliseconds: i64) -> Option<String> {
    Some(jiff::Timestamp::from_millisecond(milliseconds).ok()?.strftime("%Y-%m-%d %H:%M UTC").to_string())
}

/// Formats a short text for use within a line. It is returned as it is if it has no markup, and as a code span
/// otherwise.
fn name(text: &str) -> String {
    let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let text = Printable(words.take(LONGEST_NAME).collect::<String>()).to_string();
    if !text.contains(['\\', '`', '*', '_', '[', ']', '<', '&', '#', '~', '|', '$']) {
        return text;
    }
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (ticks, space) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// Returns whether this text, read as Markdown, is sure to stay inside its block quote and to load nothing. Code may
/// hold anything, but text counts as code only where no renderer could disagree.
fn is_inert(text: &str) -> bool {
    let (mut fence, mut trusts_fences, mut trusts_spans) = (None::<&str>, true, true);
    text.lines().all(|line| {
        let bare = line.trim_start_matches([' ', '\t']);
        let marks = ['`', '~'].map(|mark| &bare[..bare.len() - bare.trim_start_matches(mark).len()]);
        let marks = marks.into_iter().find(|marks| marks.len() >= 3);
        if let Some(marks) = marks {
            let rest = &bare[marks.len()..];
            // An indented fence may belong to a list item, and would then end with that item.
            trusts_fences &= bare.len() == line.len() && !rest.contains(['`', '\t']);
            fence = match fence {
                Some(open) if marks.starts_with(open) && rest.trim_matches(' ').is_empty() => None,
                Some(open) => Some(open),
                None => Some(marks),
            };
        }
        if trusts_fences && (fence.is_some() || marks.is_some()) {
            trusts_spans = true;
            return true;
        }
        let is_plain = line.matches('`').count() % 2 == 0 && !line.contains("``") && !line.contains("](");
        trusts_spans = bare.is_empty()
            || trusts_spans && is_plain && !(line.contains('`') && line.contains(['\\', '|', '\r']));
        // Control characters need no check. They are shown as escapes, which cannot start markup.
        match trusts_spans {
            true => line.split('`').step_by(2).all(has_no_markup),
            false => has_no_markup(line),
        }
    })
}

fn has_no_markup(text: &str) -> bool {
    let starts_tag =
        |rest: &str| rest.starts_with(|next: char| next.is_ascii_alphabetic() || "/!?".contains(next));
    !text.split('<').skip(1).any(starts_tag) && !text.contains("![") && !text.contains("]:")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sure_code_may_hold_markup() {
        for text in
            ["a < b", "# title\n- `Vec<T>`", "```html\n<div>\n```\nafter", "````\n```\n<b>\n````", "```\n<b>"]
        {
            assert!(is_inert(text), "{text}");
        }
        for text in [
            "</blockquote>",
            "<!-- rest",
            "![x](http://host/x)",
            "[a]: http://host",
            "```\ncode\n```\n<b>",
            "- a\n  ```\n<b>",
            " ```\n```\n<b>",
            "``` `\n<b>",
            "`a\n` <b> `",
            "\\` <b> `",
            "[a](`) <b> `",
            "| ` | <b> ` |",
        ] {
            assert!(!is_inert(text), "{text}");
        }
    }

    #[test]
    fn a_name_is_one_line_without_markup() {
        assert_eq!(name("Quince\n harvest"), "Quince harvest");
        assert_eq!(name("<b>"), "`<b>`");
        assert_eq!(name("`a`` \u{1b}"), "``` `a`` \\u{1b} ```");
    }
}
