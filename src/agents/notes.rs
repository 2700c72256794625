//! Collects the notes in which a repair says what it changed. They are shown to the user and kept in the receipt.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::frames::{Damage, DamageCause};
use crate::printable;

/// After this many different notes, further ones are only counted.
const MOST_NOTES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Everything is still there, perhaps in another form or place.
    Mended,
    /// The log now says something that the agent did not write.
    MadeUp,
    /// Something could not be recovered, and is now only in the old version in the history.
    Lost,
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub effect: Effect,
    pub message: String,
    pub count: u64,
}

impl fmt::Display for Note {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lead = match self.effect {
            Effect::Mended => "",
            Effect::MadeUp => "made up ",
            Effect::Lost => "could not recover ",
        };
        write!(out, "{lead}{}", self.message)?;
        if self.count > 1 { write!(out, " ({} times)", self.count) } else { Ok(()) }
    }
}

/// The notes of one repair. Equal notes are counted, so that memory does not grow with the number of faults.
#[derive(Debug, Default)]
pub struct Notes(Vec<Note>);

impl Notes {
    pub fn add(&mut self, effect: Effect, message: impl fmt::Display) {
        let find = |notes: &[Note], message: &str| {
            notes.iter().position(|note| note.effect == effect && note.message == message)
        };
        let mut message = message.to_string();
        if self.0.len() >= MOST_NOTES && find(&self.0, &message).is_none() {
            message = if effect == Effect::Mended { "mended more" } else { "more" }.to_owned();
        }
        match find(&self.0, &message) {
            Some(known) => self.0[known].count += 1,
            None => self.0.push(Note { effect, message, count: 1 }),
        }
    }

    pub fn damage(&mut self, Damage { cause, bytes, rows, .. }: &Damage) {
        match (rows, cause) {
            (0, DamageCause::Zeros) => self.add(
                Effect::Lost,
                format_args!("the rows, if any, that {bytes} zero bytes have overwritten"),
            ),
            (0, _) => self.add(Effect::Lost, format_args!("any row from {bytes} stored bytes: {cause}")),
            _ => self.add(
                Effect::Mended,
                format_args!(
                    "kept the rows that can still be read in a damaged part, though they may \
                 have errors: {cause}"
                ),
            ),
        }
    }

    pub fn quarantined_copy(&mut self, folder: &Path) {
        self.add(
            Effect::Mended,
            format_args!("quarantined {}, a copy of this session", printable::path(folder)),
        );
    }

    pub fn into_sorted(mut self) -> Vec<Note> {
        self.0.sort_by_key(|note| note.effect);
        self.0
    }
}
