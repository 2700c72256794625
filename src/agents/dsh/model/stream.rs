//! DSH stores a reply twice: as a message, and as the stream of pieces in which it arrived.
//!
//! The stream is a series of records. A record is either one chunk, or a packed run of the pieces of one block.
//! Up to format 1, each record is the `data` of a row of its own, before the reply. From format 2, the records are
//! the items of the reply's `data.stream`.

use std::borrow::Cow;

use super::Event;
use crate::rows::json::Value;

/// The keys under which a record holds pieces: two for a packed run, and two for a single chunk.
pub const PIECE_KEYS: [&str; 4] = ["texts", "args", "text", "argumentsDelta"];

/// One record of a stream.
#[derive(Clone, Copy)]
pub struct StreamRecord<'a> {
    /// The object that has the pieces: the record's `chunk`, or else the record itself.
    pub body: Value<'a>,
}

impl<'a> StreamRecord<'a> {
    pub fn read(record: Value<'a>) -> Self {
        Self { body: Some(record.get("chunk")).filter(|chunk| chunk.exists()).unwrap_or(record) }
    }

    /// The records inside a reply or a failed attempt, from format 2.
    pub fn embedded_in(event: &Event<'a>) -> impl Iterator<Item = Self> + use<'a> {
        event.data.get("stream").items().map(Self::read)
    }

    /// The position of the block in the reply that this record is a part of.
    pub fn block_index(&self) -> Option<u64> {
        self.body.get("index").count()
    }

    /// The type of that block, such as `text`. `row` is the row that holds the record.
    pub fn block_type(&self, row: Value<'a>) -> Option<Cow<'a, [u8]>> {
        let stated = self.body.get("blockType").bytes().or_else(|| self.whole_block().get("type").bytes());
        stated.or_else(|| {
            // A packed record that is a row of its own has the type of that row.
            let name = self.body.get("type").escaped().or_else(|| row.get("type").escaped())?;
            name.strip_suffix(b"-chunks").or_else(|| name.strip_suffix(b"-delta")).map(Cow::Borrowed)
        })
    }

    /// The pieces of text, reasoning or arguments in this record. Each is a string.
    pub fn pieces(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        let members = self.body.pick(PIECE_KEYS, |_| {}).into_iter();
        members.flat_map(|member| member.items().chain([member])).filter(|piece| piece.is_string())
    }

    /// The chunk that ends a block repeats that block whole. In any other record this is missing.
    pub fn whole_block(&self) -> Value<'a> {
        self.body.get("block")
    }
}

/// The array of pieces in a packed record.
pub fn packed_pieces(record: Value<'_>) -> Value<'_> {
    Some(record.get("texts")).filter(|texts| texts.exists()).unwrap_or_else(|| record.get("args"))
}
