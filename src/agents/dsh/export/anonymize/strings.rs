//! Decides what stays of a string that is none of DSH's own words.
//!
//! Most strings become filler. For a few, DSH or the rules look at more than equality, and this module lists all that
//! is kept for their sake.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::filler::FillerKey;
use crate::agents::dsh::home::attachments::is_hash;
use crate::agents::dsh::model::OwnMessage;
use crate::agents::dsh::rules::{Release, StringRole, is_not_started_text, matched_phrases};
use crate::agents::export::KeptNames;

/// DSH names a result that it made up `PREFIX<call id>-<number>`.
const MADE_UP_RESULTS: [&str; 2] = ["interrupted-tool-result-", "forked-tool-result-"];
const OFFICIAL_PROVIDER: &str = "deepseek-official";
const PROVIDER_PREFIX: &str = "deepseek";
const LONGEST_NAME: usize = 80;

/// The replacements of one export, which all of its logs share.
pub struct Replacements {
    pub key: FillerKey,
    /// For each attachment that came along, this maps its hash to the hash of its filler.
    pub hashes: FxHashMap<String, String>,
    /// These working directories exist on this machine.
    directories: Vec<String>,
    pub kept: KeptNames,
}

impl Replacements {
    pub fn new(key: FillerKey) -> Self {
        Self { key, hashes: FxHashMap::default(), directories: Vec::new(), kept: KeptNames::default() }
    }

    /// Returns the replacement for a string, as JSON. `text` is without its escapes.
    pub fn string(&mut self, text: &[u8], role: Option<StringRole>) -> String {
        let special = role.zip(str::from_utf8(text).ok()).and_then(|(role, text)| self.special(text, role));
        let special = special.or_else(|| self.error_text(text, role));
        special.map(|text| serde_json::Value::from(text).to_string()).unwrap_or_else(|| {
            let is_arguments = role == Some(StringRole::Arguments);
            format!(
                "\"{}\"",
                if is_arguments { self.key.arguments(text) } else { self.key.text(text) }.escaped()
            )
        })
    }

    /// Says whether the name of an unknown event type may stay, and if so notes it for the user.
    pub fn keeps_type(&mut self, name: &str) -> bool {
        let is_name = (1..=LONGEST_NAME).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte));
        if is_name && !self.kept.unknown_types.contains(name) {
            self.kept.unknown_types.insert(name.to_owned());
        }
        is_name
    }

    /// DSH runs no turn in a directory that is gone. So one that exists becomes `/tmp`, which exists for the reader too.
    /// The second becomes `/tmp/.` and so on, which keeps them apart. Any other keeps only the way it starts.
    pub fn directory(&mut self, path: &str) -> String {
        if path.starts_with('/') && Path::new(path).is_dir() {
            let known = self.directories.iter().position(|known| known == path);
            let position = known.unwrap_or(self.directories.len());
            self.directories.extend(known.is_none().then(|| path.to_owned()));
            return format!("/tmp{}", "/.".repeat(position));
        }
        let start = match path.as_bytes() {
            [b'/', ..] => "/",
            [b'\\', ..] => "\\",
            [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => "C:\\",
            _ => "",
        };
        format!("{start}{}", self.key.letters(path.as_bytes()))
    }

    /// Returns the hash under which the filler of an attachment is stored, or would be if it had come along.
    pub fn hash(&self, hash: &str) -> String {
        self.hashes.get(hash).cloned().unwrap_or_else(|| self.key.hash(hash))
    }

    fn special(&mut self, text: &str, role: StringRole) -> Option<String> {
        match role {
            StringRole::Arguments | StringRole::ErrorText => None,
            StringRole::AttachmentId => {
                let hash = text.strip_prefix("sha256:").filter(|hash| is_hash(hash))?;
                Some(format!("sha256:{}", self.hash(hash)))
            }
            StringRole::Directory => Some(self.directory(text)),
            StringRole::ErrorCode => is_error_code(text).then(|| {
                self.kept.error_codes.insert(text.to_owned());
                text.to_owned()
            }),
            StringRole::MessageId => {
                if let Some(own) = OwnMessage::ALL.into_iter().find(|own| text.starts_with(own.id_prefix())) {
                    return Some(format!("{}{}", own.id_prefix(), self.key.letters(text.as_bytes())));
                }
                let prefix = MADE_UP_RESULTS.into_iter().find(|prefix| text.starts_with(prefix))?;
                let (call, number) = text[prefix.len()..].rsplit_once('-')?;
                let number = number.parse::<u32>().ok().filter(|parsed| parsed.to_string() == number)?;
                Some(format!("{prefix}{}-{number}", self.key.letters(call.as_bytes())))
            }
            StringRole::Model => Release::default().sends_images_to(text).map(|_| text.to_owned()),
            StringRole::Provider if text == OFFICIAL_PROVIDER => Some(text.to_owned()),
            StringRole::Provider => text
                .starts_with(PROVIDER_PREFIX)
                .then(|| format!("{PROVIDER_PREFIX}-{}", self.key.letters(text.as_bytes()))),
            StringRole::Text => is_not_started_text(text.as_bytes()).then(|| text.to_owned()),
        }
    }

    fn error_text(&self, text: &[u8], role: Option<StringRole>) -> Option<String> {
        role.filter(|role| matches!(role, StringRole::ErrorText | StringRole::ErrorCode))?;
        let phrases = matched_phrases(text);
        let word = self.key.word(text);
        (!phrases.is_empty()).then(|| format!("{} … {}", phrases.join(" … "), String::from_utf8_lossy(&word)))
    }
}

/// Whether this is spelled as codes are: `TRANSPORT`, `HTTP_413` or `invalid_request_error`. No key or token is.
fn is_error_code(text: &str) -> bool {
    let has_parts_of = |is_letter: fn(&u8) -> bool| {
        let is_status = |part: &[u8]| part.len() <= 3 && part.iter().all(u8::is_ascii_digit);
        text.as_bytes().split(|&byte| byte == b'_').all(|part| part.iter().all(is_letter) || is_status(part))
    };
    (1..=LONGEST_NAME).contains(&text.len())
        && (has_parts_of(u8::is_ascii_uppercase)
            || text.contains('_') && has_parts_of(u8::is_ascii_lowercase))
}
