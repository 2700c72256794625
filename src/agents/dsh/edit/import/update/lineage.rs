//! Tells from their ids which sessions are copies of one conversation.
//!
//! When both machines have gone on with a session, each adds the other's copy under a new id. That *twin* travels back
//! at the next update, and must be recognised there, or the number of sessions would grow each night. A header has no
//! member to spare, so the twin's id itself says where it comes from: it ends in a hash of the original id.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A hash that a session shares with all of its twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lineage(u64);

/// Two groups of hexadecimal digits in a twin's id have this many bits each.
const GROUP: u64 = (1 << 48) - 1;
const UUID_LENGTH: usize = 36;

impl Lineage {
    pub fn of(id: &str) -> Self {
        Self::of_twin(id).unwrap_or(Self(xxh3_64(id.as_bytes()) & GROUP))
    }

    /// Returns `None` if an update did not make this id.
    pub fn of_twin(id: &str) -> Option<Self> {
        let uuid =
            Some(id.strip_prefix("session-").unwrap_or(id)).filter(|uuid| uuid.len() == UUID_LENGTH)?;
        let group = |digits: &str| u64::from_str_radix(&digits.replace('-', ""), 16).ok();
        let lineage = Self(group(uuid.get(24..)?)?);
        (lineage.uuid(group(uuid.get(..13)?)?) == uuid).then_some(lineage)
    }

    /// Returns the id for a twin, in the form that DSH gives its ids. `seed` tells the twins of a session apart.
    pub fn twin_id(self, seed: u64, is_subagent: bool) -> String {
        let own = xxh3_64_with_seed(&seed.to_le_bytes(), self.0) & GROUP;
        format!("{}{}", if is_subagent { "" } else { "session-" }, self.uuid(own))
    }

    /// The id starts with the twin's `own` digits, because `ls` shows only the start. A checksum in the middle keeps
    /// other ids from passing for a twin's.
    fn uuid(self, own: u64) -> String {
        let sum = xxh3_64_with_seed(&own.to_le_bytes(), self.0);
        let (high, low) = ((sum >> 12) & 0xfff, sum & 0xfff);
        format!("{:08x}-{:04x}-4{high:03x}-8{low:03x}-{:012x}", own >> 16, own & 0xffff, self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_twin_has_the_lineage_of_its_original_and_a_similar_id_has_not() {
        let lineage = Lineage::of("chat");
        for twin in [lineage.twin_id(1, false), lineage.twin_id(2, true)] {
            assert_eq!(Lineage::of(&twin), lineage);
            assert_ne!(Lineage::of(&twin.replacen("-4", "-5", 2)), lineage);
        }
    }
}
