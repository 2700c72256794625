//! Mends what keeps a log that opens from running its next turn.
//!
//! - Only messages that the model would be sent are changed, and in them only the blocks at fault.
//! - A reply stays equal to its stream and to its `tool/call` rows, whether or not the target compares them.

mod blocks;
mod content;
mod delivered;
mod pairing;
mod surrogates;

pub use content::mend as mend_content;
pub use delivered::mend as mend_inbox;
pub use pairing::mend as mend_pairing;
