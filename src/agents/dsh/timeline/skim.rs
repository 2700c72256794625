//! Detects the logs in which an entry's text is joined from several strings, so that a search of the raw rows could
//! miss it.
//!
//! That happens for a reply that exists only as stream pieces, and for a command with its arguments. This module must
//! agree with `entries`, and it answers yes when in doubt.

use crate::agents::dsh::model::EventKind;
use crate::agents::timeline::Skim;
use crate::rows::json::Scanner;

/// A quick pass that says whether a log has an entry whose text is joined from several strings.
#[derive(Default)]
pub struct JoinedTextDetector {
    /// Whether there are stream pieces whose reply has not come yet.
    has_pieces: bool,
    scanner: Scanner,
}

impl JoinedTextDetector {
    fn kind(&mut self, name: &[u8], row: &[u8]) -> bool {
        match EventKind::named(name) {
            EventKind::AssistantChunk | EventKind::Packed => {
                self.has_pieces = true;
                false
            }
            // If the reply is not valid JSON, the transcript shows its pieces instead.
            EventKind::AssistantMessage => {
                std::mem::take(&mut self.has_pieces) && self.scanner.scan(row).is_err()
            }
            EventKind::AssistantAttempt | EventKind::CommandRun => true,
            kind => self.has_pieces && super::ends_attempt(kind),
        }
    }
}

impl Skim for JoinedTextDetector {
    fn row(&mut self, row: &[u8]) -> bool {
        // DSH writes the type as the first member, and only once, so most rows need not be parsed.
        if let Some(rest) = row.strip_prefix(b"{\"type\":\"")
            && let Some(end) = rest.iter().position(|byte| matches!(byte, b'"' | b'\\'))
            && rest[end..].starts_with(b"\",\"seq")
        {
            return self.kind(&rest[..end], row);
        }
        let kind =
            self.scanner.scan(row).ok().and_then(|row| Some(row.root().get("type").bytes()?.into_owned()));
        kind.is_some_and(|kind| self.kind(&kind, row))
    }

    fn end(&mut self) -> bool {
        self.has_pieces
    }
}
