//! Points out the stream pieces and the titles in DSH's rows, whatever their format.

use super::Dsh;
use super::model::stream::{PIECE_KEYS, StreamRecord};
use crate::agents::excerpts::{Excerpt, ExcerptKind, Excerpts, ReplyBlock};
use crate::rows::json::Value;

impl Excerpts for Dsh {
    fn each_in<'a>(&self, row: Value<'a>, visit: &mut dyn FnMut(Excerpt<'a>)) {
        let [kind, seq, seq0, data] = row.pick(["type", "seq", "seq0", "data"], |_| {});
        let [turn, step, stream] = data.pick(["turn", "step", "stream"], |_| {});
        let embedded = stream.items().map(|record| (record, None));
        for (record, first_seq) in [(data, seq0.count().or(seq.count()))].into_iter().chain(embedded) {
            let record = StreamRecord::read(record);
            let Some(index) = record.block_index() else { continue };
            let block = ReplyBlock { turn: turn.count(), step: step.count(), index };
            for (position, text) in (0..).zip(record.pieces()) {
                visit(Excerpt::Piece { block, seq: first_seq.map(|seq| seq + position), text });
            }
        }
        if kind.is("user/message") {
            let texts: Vec<_> =
                data.get("content").items().filter_map(|block| block.get("text").bytes()).collect();
            visit(Excerpt::Prompt(texts.join(&b' ')));
        } else if kind.is("session/title") {
            visit(Excerpt::Title(data.get("title")));
        }
    }

    fn kind_under(&self, key: &[u8]) -> Option<ExcerptKind> {
        let is_piece = PIECE_KEYS.iter().any(|known| known.as_bytes() == key);
        is_piece.then_some(ExcerptKind::Piece).or((key == b"title").then_some(ExcerptKind::Title))
    }

    fn signs_when_quoted(&self) -> &'static [&'static [u8]] {
        &[b"-chunks\\", b"-delta\\", b"texts\\", b"session/title\\"]
    }
}
