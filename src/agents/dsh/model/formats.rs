//! What each log format has.
//!
//! Rules ask this table instead of comparing numbers. A range without an end holds for every later
//! format, so a new format inherits all that the one before it has.

/// The formats that have something.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    first: u32,
    last: u32,
}

impl Feature {
    const fn since(first: u32) -> Self {
        Self { first, last: u32::MAX }
    }

    const fn until(last: u32) -> Self {
        Self { first: 0, last }
    }

    #[inline]
    pub fn is_in(self, format: u32) -> bool {
        (self.first..=self.last).contains(&format)
    }
}

/// Types and shapes from before the first release, and ids that may be left out.
pub const LEGACY_FORMS: Feature = Feature::until(0);
/// A reply's stream as rows of its own, which the reply cites. Later it is inside the reply.
pub const CHUNK_ROWS: Feature = Feature::until(1);
/// `isSeeded` and a `session/end-seed` marker. Before, the header has `seedLength`.
pub const SEED_MARKER: Feature = Feature::since(2);
/// An upgrade holds every payload to a closed shape, and keeps no unknown type.
pub const CLOSED_PAYLOADS: Feature = Feature::until(2);
/// The system prompt as the first message. Before, it is in `request/header`.
pub const SYSTEM_MESSAGES: Feature = Feature::since(3);
/// A replacement names `startSeq` and `endSeq`. Before, `start` and `end`.
pub const SEQ_SUFFIXED_ENDS: Feature = Feature::since(3);
/// A tool result is a user message around one `tool-result` block.
pub const WRAPPED_RESULTS: Feature = Feature::until(3);
/// Sources of the kind `plugin`. Later each producer has its own kind.
pub const PLUGIN_SOURCES: Feature = Feature::until(3);
/// The upgrade renames block types that it does not know, so each block needs a type.
pub const RENAMED_BLOCKS: Feature = Feature::until(3);
/// The upgrade closes a turn that a queued prompt has cut short.
pub const UNCLOSED_TURNS: Feature = Feature::until(3);
/// `developer/message` rows that add and remove tools, and `deferLoading`.
pub const TOOL_CHANGES: Feature = Feature::since(4);
/// A change of the goal may be a member of a message's source. Later it is always a row of its own.
pub const GOAL_IN_MESSAGES: Feature = Feature::until(1);
