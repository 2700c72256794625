//! Finds the logs in which an entry is joined from several strings: a reply that exists only as stream
//! pieces, or a command and its arguments. It mirrors `entries`, and says yes when in doubt.

use crate::agents::dsh::model::EventKind;
use crate::agents::timeline::Skim;
use crate::rows::json::Scanner;

#[derive(Default)]
pub struct Joins {
    /// There are pieces, and their reply has not come.
    has_pieces: bool,
    scanner: Scanner,
}

impl Joins {
    fn kind(&mut self, name: &[u8], row: &[u8]) -> bool {
        match EventKind::named(str::from_utf8(name).unwrap_or_default()) {
            EventKind::AssistantChunk | EventKind::Packed => {
                self.has_pieces = true;
                false
            }
            // A reply that is not JSON does not stand for its pieces.
            EventKind::AssistantMessage => {
                std::mem::take(&mut self.has_pieces) && self.scanner.scan(row).is_err()
            }
            EventKind::AssistantAttempt | EventKind::CommandRun => true,
            kind => self.has_pieces && super::ends_attempt(kind),
        }
    }
}

impl Skim for Joins {
    fn row(&mut self, row: &[u8]) -> bool {
        // The harness writes the type first, and once.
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
