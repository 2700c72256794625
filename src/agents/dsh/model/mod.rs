//! What a DSH log means: its header and events, and the state that DSH builds up as it reads them.
//!
//! The rules, the timeline, the edits and the repair must all agree on what the language model is sent, on which
//! prompts are still queued, and on where a turn ends. So each of those ideas is written down once, here, and they
//! all read a log through it.
//!
//! This module judges nothing and never fails, because most of its callers are looking at a broken log. Where a
//! row does not fit, it gives the nearest sensible answer, or `None`. What to do about that is the caller's policy:
//! the rules report the row, the timeline passes over it, an edit refuses, and the repair corrects it.
//!
//! The lists are generic, since each caller remembers something else about a message or a call, and none of them
//! can afford to keep its text.

mod builder;
mod calls;
mod event;
pub mod formats;
mod goal;
mod header;
mod inbox;
mod kind;
mod meter;
mod own_message;
mod position;
mod request;
mod seq_map;
mod seqs;
pub mod stream;
mod surface;
pub mod tokens;

pub use builder::{Appender, NewRow, new_id, own_message, plugin_source, replacement, text_block};
pub use calls::{CallText, OpenCall, OpenCalls};
pub use event::{Event, blocks_of_type, is_prompt};
pub use goal::{GoalMisfit, GoalReplay, GoalRow};
pub use header::{Header, HeaderRow};
pub use inbox::{Inbox, InboxSplice, QueueName};
pub use kind::EventKind;
pub use meter::{MeteredSurface, metered_tokens};
pub use own_message::OwnMessage;
pub use position::{Counter, Position};
pub use request::NextRequest;
pub use seq_map::SeqMap;
pub use seqs::{EventEdit, expand_seqs, run_of_seqs, span_keys};
pub use surface::{Surface, SurfaceNode};
