//! Repairs the faults that let a log open but stop its next turn.
//!
//! Only the messages that the model would be sent are changed, and in those only the blocks at fault. A reply is kept
//! equal to its stream and to its `tool/call` rows, whether or not the target release compares them.

mod blocks;
mod content;
mod delivered;
mod pairing;
mod surrogates;

pub use content::repair as repair_content;
pub use delivered::repair as repair_inbox;
pub use pairing::repair as repair_pairing;
