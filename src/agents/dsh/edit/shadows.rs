//! What an edit has done to the messages that a summary or another replacement covers.
//!
//! A compaction states their tokens, and format 0's reader fails if it states more than there are.

use std::ops::Range;

use crate::agents::dsh::row::{first_seq, message};
use crate::agents::dsh::surface::{Surface, end_keys};
use crate::rows::json::Value;
use crate::rows::splice::Splice;

/// DSH counts a token for so many characters, and a few more for each block.
const CHARACTERS_PER_TOKEN: u64 = 4;

/// Of one message of the old log, or of several.
#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub survives: bool,
    /// It was removed or shortened, or made from one that was.
    pub is_changed: bool,
    /// What is left of it has at least these.
    pub tokens: u64,
}

pub struct Shadows {
    format: u32,
    surface: Surface<Fate>,
}

/// The positions that a row replaces, if it does.
pub fn replaced_span<T>(surface: &Surface<T>, row: Value<'_>, format: u32) -> Option<Range<usize>> {
    let operation = row.get("surfaceOp");
    let [start, end] = end_keys(format).map(|key| operation.get(key).count());
    surface.span(start?, end?)
}

impl Shadows {
    pub fn new(format: u32) -> Self {
        Self { format, surface: Surface::default() }
    }

    /// Takes a message of the old log.
    pub fn place(&mut self, row: Value<'_>, fate: Fate) {
        let span = replaced_span(&self.surface, row, self.format);
        self.surface.insert(first_seq(row).unwrap_or(0), fate, span);
    }

    /// Of what a message replaces. Nothing survives of none.
    pub fn replaced_by(&self, row: Value<'_>) -> Fate {
        self.sum(replaced_span(&self.surface, row, self.format))
    }

    /// Of what a `compaction/summary` or `compaction/prune` is about.
    pub fn shadowed_by(&self, data: Value<'_>) -> Fate {
        let [start, end] = data.get("shadowedRange").pick(["start", "end"], |_| {}).map(Value::count);
        self.sum(start.zip(end).and_then(|(start, end)| self.surface.span(start, end)))
    }

    fn sum(&self, span: Option<Range<usize>>) -> Fate {
        self.surface.nodes()[span.unwrap_or_default()].iter().fold(Fate::default(), |sum, node| Fate {
            survives: sum.survives || node.message.survives,
            is_changed: sum.is_changed || node.message.is_changed,
            tokens: sum.tokens + node.message.tokens,
        })
    }
}

impl Fate {
    pub fn kept(row: Value<'_>, is_changed: bool) -> Self {
        Self { survives: true, is_changed, tokens: least_tokens(message(row).get("content"), true) }
    }

    /// Makes a compaction of these messages state no more than is left of them.
    pub fn restate<'a>(self, splice: &mut Splice<'a>, data: Value<'a>) {
        if self.is_changed && data.get("shadowedTokenCount").count() > Some(self.tokens) {
            splice.set_count(data, "shadowedTokenCount", self.tokens);
        }
    }
}

fn least_tokens(blocks: Value<'_>, is_outermost: bool) -> u64 {
    let of_block = |block: Value<'_>| {
        let [text, arguments, content] = block.pick(["text", "arguments", "content"], |_| {});
        let text = text.bytes().or(arguments.bytes()).unwrap_or_default();
        let characters = text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count() as u64;
        characters / CHARACTERS_PER_TOKEN + if is_outermost { least_tokens(content, false) } else { 0 }
    };
    blocks.items().map(of_block).sum()
}
