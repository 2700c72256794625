//! Gives the stream pieces of a reply filler that joins up to the filler of the reply itself.
//!
//! Filler follows from a whole text, but in formats 0 and 1 the first pieces are stored rows before the last ones. So a
//! first pass over the log joins the pieces of each block and remembers only its [`Filler`]. The second pass cuts that
//! filler up again.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::filler::{Filler, FillerKey};
use crate::agents::Version;
use crate::agents::dsh::model::stream::StreamRecord;
use crate::agents::dsh::model::{Event, EventKind};
use crate::error::{Error, Result};
use crate::frames::MAX_ROW;
use crate::rows::json::{Scanner, Value};

/// The filler of every streamed block of one log.
pub struct StreamFillers {
    blocks: Vec<BlockFiller>,
    numbering: BlockNumbering,
}

struct BlockFiller {
    filler: Filler,
    pieces: usize,
    given: usize,
}

/// A block whose pieces are being joined.
struct JoinedBlock {
    /// This is the start of a JSON string. It is unescaped only when it is whole, since a surrogate pair may be split.
    quoted: Vec<u8>,
    pieces: usize,
    is_arguments: bool,
}

impl StreamFillers {
    /// Makes the first pass.
    pub fn read(log: &Version, key: &FillerKey) -> Result<Self> {
        let (mut numbering, mut blocks, mut open) = (BlockNumbering::default(), Vec::new(), VecDeque::new());
        log.each_line(|line| {
            let Some(row) = line.value() else { return Ok::<_, Error>(()) };
            numbering.each_piece(row, |number, is_arguments, piece| {
                if number - blocks.len() == open.len() {
                    open.push_back(JoinedBlock { quoted: vec![b'"'], pieces: 0, is_arguments });
                }
                let block = &mut open[number - blocks.len()];
                block.quoted.extend_from_slice(piece.escaped().unwrap_or_default());
                block.pieces += 1;
            });
            let ended = open.len() - numbering.open.len();
            blocks.extend(open.drain(..ended).map(|block| block.finish(key)));
            Ok(())
        })?;
        blocks.extend(open.into_iter().map(|block| block.finish(key)));
        Ok(Self { blocks, numbering: BlockNumbering::default() })
    }

    /// Takes the next row of the second pass. Returns the escaped filler of its pieces, by their offsets in the row.
    pub fn pieces_of(&mut self, row: Value<'_>) -> FxHashMap<usize, String> {
        let mut pieces = FxHashMap::default();
        self.numbering.each_piece(row, |number, _, piece| {
            if let Some(block) = self.blocks.get_mut(number).filter(|block| block.given < block.pieces) {
                pieces.insert(piece.span().start, block.filler.escaped_piece(block.given, block.pieces));
                block.given += 1;
            }
        });
        pieces
    }
}

impl JoinedBlock {
    fn finish(mut self, key: &FillerKey) -> BlockFiller {
        self.quoted.push(b'"');
        let mut scanner = Scanner::default();
        let string = scanner.scan(&self.quoted).ok();
        let text = string.as_ref().and_then(|string| string.root().bytes()).unwrap_or_default();
        let filler = if self.is_arguments { key.arguments(&text) } else { key.text(&text) };
        BlockFiller { filler, pieces: self.pieces, given: 0 }
    }
}

/// Numbers the streamed blocks of a log from 0, so that both passes agree on which block a piece belongs to.
#[derive(Default)]
struct BlockNumbering {
    /// These are the blocks of the current request, by their index and by whether they hold arguments. They are always
    /// the latest blocks.
    open: FxHashMap<(u64, bool), usize>,
    open_bytes: u64,
    turn_and_step: [Option<u64>; 2],
    count: usize,
}

impl BlockNumbering {
    /// Calls `visit` with each piece of a row, the number of its block, and whether that block holds arguments.
    fn each_piece<'a>(&mut self, row: Value<'a>, mut visit: impl FnMut(usize, bool, Value<'a>)) {
        use EventKind::*;
        let event = Event::of_any_format(row);
        match event.kind {
            Packed | AssistantChunk => {
                let stated = event.data.pick(["turn", "step"], |_| {}).map(Value::count);
                if std::mem::replace(&mut self.turn_and_step, stated) != stated || self.open_bytes > MAX_ROW {
                    self.end_request();
                }
                let record = StreamRecord::read(event.data);
                self.take(record, &mut visit);
                if record.body.get("type").is("finish") {
                    self.end_request();
                }
            }
            AssistantMessage | AssistantAttempt => {
                self.end_request();
                StreamRecord::embedded_in(&event).for_each(|record| self.take(record, &mut visit));
                self.end_request();
            }
            TurnEnd | StepEnd | Retry | RetryStarted => self.end_request(),
            _ => {}
        }
    }

    fn take<'a>(&mut self, record: StreamRecord<'a>, visit: &mut impl FnMut(usize, bool, Value<'a>)) {
        let [index, packed, single] = record.body.pick(["index", "args", "argumentsDelta"], |_| {});
        let (index, is_arguments) = (index.fingerprint(), packed.exists() || single.exists());
        for piece in record.pieces() {
            let number = *self.open.entry((index, is_arguments)).or_insert(self.count);
            self.count = self.count.max(number + 1);
            self.open_bytes += piece.raw().len() as u64;
            visit(number, is_arguments, piece);
        }
    }

    fn end_request(&mut self) {
        self.open.clear();
        self.open_bytes = 0;
    }
}
