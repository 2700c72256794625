//! The mends of one content block. Each depends on the block alone, so its copy in a stream gets the same.

use super::super::changes::Changes;
use super::surrogates::{lossy, well_formed};
use crate::agents::Rule;
use crate::agents::dsh::model::text_block;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{Splice, fill, quoted};

/// A longer run without a space is encoded data, which would only fill the model's window.
const LONGEST_WORD: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockMend {
    /// For a block that cannot be sent.
    ToText,
    TextAsString,
    NameCall,
    ReplaceHalves,
    WrapArguments,
    FillReasoning,
    NoteAttachment,
}

use BlockMend::*;

impl BlockMend {
    /// `key` is the member of the block that is at fault, if not the whole.
    pub fn of(rule: Rule, key: Option<&str>) -> Option<Self> {
        Some(match (rule, key) {
            (Rule::Content, Some("text")) => TextAsString,
            (Rule::Content, Some("name")) => NameCall,
            (Rule::Content, _) => ToText,
            (Rule::LoneSurrogate, _) => ReplaceHalves,
            (Rule::Arguments, _) => WrapArguments,
            (Rule::EmptyContent, _) => FillReasoning,
            (Rule::Attachment, _) => NoteAttachment,
            _ => return None,
        })
    }

    /// The new text of the block.
    pub fn apply(self, block: Value<'_>) -> Vec<u8> {
        let (text, arguments) = (block.get("text"), block.get("arguments"));
        match self {
            ToText => text_block(&words_of(block).unwrap_or_else(|| omission(block))),
            TextAsString if text.is_nullish() => with_string(block, "text", ""),
            TextAsString => with_string(block, "text", &lossy(text)),
            NameCall => with_string(block, "name", "unknown"),
            ReplaceHalves => {
                let inner = lossy(arguments);
                match well_formed(inner.as_bytes()) {
                    same if same == inner.as_bytes() || !arguments.is_string() => well_formed(block.raw()),
                    mended => {
                        well_formed(&with_string(block, "arguments", &String::from_utf8_lossy(&mended)))
                    }
                }
            }
            WrapArguments => with_string(block, "arguments", &as_object(arguments)),
            FillReasoning => with_string(block, "text", "(none)"),
            NoteAttachment => text_block(&omission(block)),
        }
    }

    /// Tells the user, and keeps what the new block lacks.
    pub fn record(self, row: Value<'_>, block: Value<'_>, changes: &mut Changes) {
        match self {
            ToText if block.is_nullish() || block.is_string() => {
                changes.mended("put content that was no block in a text block")
            }
            ToText if words_of(block).is_some() => {
                changes.mended("turned a block that cannot be sent into text");
                changes.keep_member(row, block);
            }
            ToText => {
                changes.made_up("a note in place of a block that cannot be sent, which is in a carrier row");
                changes.keep_member(row, block);
            }
            TextAsString => changes.mended("made the text of a block a string"),
            NameCall => {
                changes.made_up("the name of a tool in a call");
                changes.keep_member(row, block.get("name"));
            }
            ReplaceHalves => changes.mended("wrote U+FFFD for half of a surrogate pair"),
            WrapArguments => {
                changes.mended("made a call's arguments a JSON object that holds their old text")
            }
            FillReasoning => changes.made_up("a text for empty reasoning"),
            NoteAttachment => {
                let name = name_of(block);
                changes
                    .made_up(format_args!("a note in place of {name}, whose reference is in a carrier row"));
                changes.keep_member(row, block);
            }
        }
    }
}

fn with_string<'a>(block: Value<'a>, key: &'a str, text: &str) -> Vec<u8> {
    let mut splice = Splice::new(block);
    splice.set(block, key, quoted(text.as_bytes()));
    splice.finish_part(block)
}

/// What the model can read of a block. `None` for an attachment or encoded data.
fn words_of(block: Value<'_>) -> Option<String> {
    let text = block.get("text");
    match block {
        _ if block.is_nullish() => Some(String::new()),
        _ if block.is_string() => Some(lossy(block)),
        _ if text.is_string() && block.members().all(|member| member.is("type") || member.is("text")) => {
            Some(lossy(text))
        }
        _ if block.get("attachment").is_object() => None,
        _ => {
            let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
            let has_data = block.raw().split(|byte| !is_encoded(byte)).any(|word| word.len() > LONGEST_WORD);
            match has_data {
                true => text.is_string().then(|| lossy(text)),
                false => Some(String::from_utf8_lossy(&well_formed(block.raw())).into_owned()),
            }
        }
    }
}

fn name_of(block: Value<'_>) -> String {
    let (kind, attachment) = (block.get("type"), block.get("attachment"));
    let kind = if kind.is_name() { lossy(kind) } else { "block".to_owned() };
    match [attachment.get("name"), attachment.get("attachmentId")].into_iter().find(|name| name.is_name()) {
        Some(name) => format!("the {kind} {}", lossy(name)),
        None => format!("the {kind}"),
    }
}

fn omission(block: Value<'_>) -> String {
    format!("(Left out, because it is no longer available: {}.)", name_of(block))
}

fn as_object(arguments: Value<'_>) -> String {
    let old = lossy(arguments);
    if arguments.is_nullish() || old.trim().is_empty() {
        "{}".to_owned()
    } else if Scanner::default().scan(old.as_bytes()).is_ok_and(|document| document.root().is_object()) {
        old
    } else {
        String::from_utf8_lossy(&fill(r#"{"unparsed":$}"#, &[&quoted(old.as_bytes())])).into_owned()
    }
}
