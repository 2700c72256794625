//! Corrects one content block that a provider would refuse.
//!
//! A correction depends on the block alone, so the block's copy in a stream gets exactly the same correction.

use super::super::changes::RepairRecord;
use super::surrogates::well_formed;
use crate::agents::Rule;
use crate::agents::dsh::model::text_block;
use crate::rows::json::{Scanner, Value};
use crate::rows::splice::{Splice, fill, quoted};

/// A longer run of base64 characters is taken for encoded data, which would only fill the model's context window.
const LONGEST_WORD: usize = 4096;

/// The ways in which a content block is corrected.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockRepair {
    /// A block that cannot be sent becomes a text block.
    ToText,
    /// A `text` that is not a string becomes one.
    TextAsString,
    /// A tool call gets the name `unknown`.
    NameCall,
    /// Each lone half of a surrogate pair becomes U+FFFD.
    ReplaceLoneSurrogates,
    /// The arguments of a tool call become a JSON object.
    WrapArguments,
    /// Empty reasoning gets a text.
    FillReasoning,
    /// An attachment that cannot be sent is replaced with a note.
    NoteAttachment,
}

use BlockRepair::*;

impl BlockRepair {
    /// Chooses the correction for a fault. `key` is the member at fault, or `None` if the whole block is.
    pub fn of(rule: Rule, key: Option<&str>) -> Option<Self> {
        Some(match (rule, key) {
            (Rule::Content, Some("text")) => TextAsString,
            (Rule::Content, Some("name")) => NameCall,
            (Rule::Content, _) => ToText,
            (Rule::LoneSurrogate, _) => ReplaceLoneSurrogates,
            (Rule::Arguments, _) => WrapArguments,
            (Rule::EmptyContent, _) => FillReasoning,
            (Rule::Attachment, _) => NoteAttachment,
            _ => return None,
        })
    }

    /// Returns the JSON text of the corrected block.
    pub fn apply(self, block: Value<'_>) -> Vec<u8> {
        let (text, arguments) = (block.get("text"), block.get("arguments"));
        match self {
            ToText => text_block(&words_of(block).unwrap_or_else(|| omission(block))),
            TextAsString if text.is_nullish() => with_string(block, "text", ""),
            TextAsString => with_string(block, "text", &text.lossy()),
            NameCall => with_string(block, "name", "unknown"),
            ReplaceLoneSurrogates => {
                let inner = arguments.lossy();
                match well_formed(inner.as_bytes()) {
                    same if same == inner.as_bytes() || !arguments.is_string() => well_formed(block.raw()),
                    repaired => {
                        well_formed(&with_string(block, "arguments", &String::from_utf8_lossy(&repaired)))
                    }
                }
            }
            WrapArguments => with_string(block, "arguments", &as_object(arguments)),
            FillReasoning => with_string(block, "text", "(none)"),
            NoteAttachment => text_block(&omission(block)),
        }
    }

    /// Notes the correction for the user, and keeps in a carrier row whatever the new block lacks.
    pub fn record(self, row: Value<'_>, block: Value<'_>, changes: &mut RepairRecord) {
        match self {
            ToText if block.is_nullish() || block.is_string() => {
                changes.mended("turned a bare string or a null into text that the model can take")
            }
            ToText if words_of(block).is_some() => {
                changes.mended("turned a block that cannot be sent into text");
                changes.keep_member(row, block);
            }
            ToText => {
                changes.made_up(
                    "a note to replace a part of a message that cannot be sent; that part is kept in the log",
                );
                changes.keep_member(row, block);
            }
            TextAsString => changes.mended("made the text of a block a string"),
            NameCall => {
                changes.made_up("the name of a tool in a call");
                changes.keep_member(row, block.get("name"));
            }
            ReplaceLoneSurrogates => changes.mended(
                "replaced a broken character, such as half of an emoji, with the replacement sign U+FFFD",
            ),
            WrapArguments => {
                changes.mended("made a call's arguments a JSON object that holds their old text")
            }
            FillReasoning => changes.made_up("a text for empty reasoning"),
            NoteAttachment => {
                let name = name_of(block);
                changes.made_up(format_args!(
                    "a note to replace {name}, which is no longer available; its name is kept in the log"
                ));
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

/// Returns the text that the model can read in a block, or `None` for an attachment or encoded data.
fn words_of(block: Value<'_>) -> Option<String> {
    let text = block.get("text");
    match block {
        _ if block.is_nullish() => Some(String::new()),
        _ if block.is_string() => Some(block.lossy()),
        _ if text.is_string() && block.members().all(|member| member.is("type") || member.is("text")) => {
            Some(text.lossy())
        }
        _ if block.get("attachment").is_object() => None,
        _ => {
            let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
            let has_data = block.raw().split(|byte| !is_encoded(byte)).any(|word| word.len() > LONGEST_WORD);
            match has_data {
                true => text.is_string().then(|| text.lossy()),
                false => Some(String::from_utf8_lossy(&well_formed(block.raw())).into_owned()),
            }
        }
    }
}

fn name_of(block: Value<'_>) -> String {
    let (kind, attachment) = (block.get("type"), block.get("attachment"));
    let kind = if kind.is_name() { kind.lossy() } else { "block".to_owned() };
    match [attachment.get("name"), attachment.get("attachmentId")].into_iter().find(|name| name.is_name()) {
        Some(name) => format!("the {kind} {}", name.lossy()),
        None => format!("the {kind}"),
    }
}

/// Returns the note that the model is sent in place of a block.
fn omission(block: Value<'_>) -> String {
    format!("(Left out, because it is no longer available: {}.)", name_of(block))
}

/// Returns a call's arguments as the text of a JSON object. Other text is wrapped in an object, under `unparsed`.
fn as_object(arguments: Value<'_>) -> String {
    let old = arguments.lossy();
    if arguments.is_nullish() || old.trim().is_empty() {
        "{}".to_owned()
    } else if Scanner::default().scan(old.as_bytes()).is_ok_and(|document| document.root().is_object()) {
        old
    } else {
        String::from_utf8_lossy(&fill(r#"{"unparsed":$}"#, &[&quoted(old.as_bytes())])).into_owned()
    }
}
