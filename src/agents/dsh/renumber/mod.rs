//! Renumbers a sound log from which rows are taken or to which rows are added: every member that holds
//! a seq, and the numbers of turns.
//!
//! A row keeps its bytes but for numbers that have shifted. Nothing is judged or made up here.

mod references;
mod seq_map;

use rustc_hash::FxHashMap;

pub use self::references::{expand, map_single_seqs, set_list, span_keys};
pub use self::seq_map::SeqMap;
use super::row::{kind_of, message, seq_key, width};
use super::rules::Kind;
use crate::rows::json::Value;
use crate::rows::splice::{Splice, array};

/// Give it each row after the header, in order: to [`keep`](Self::keep) or to [`skip`](Self::skip).
pub struct Renumberer {
    format: u32,
    map: SeqMap,
    next_seq: u64,
    /// The seq after the last one that was read.
    seqs_read: u64,
    /// The new number of each turn that is kept, by its old one.
    turns: FxHashMap<u64, u64>,
    /// The messages that the model saw in the old log, each with the new seqs of those in its place:
    /// its own, none if it was skipped, or what it covered if it was a replacement and skipped.
    surface: Vec<(u64, Vec<u64>)>,
}

impl Renumberer {
    pub fn new(format: u32) -> Self {
        let (map, turns, surface) = Default::default();
        Self { format, map, next_seq: 0, seqs_read: 0, turns, surface }
    }

    /// The seq that the next row gets.
    pub fn next_seq(&self) -> u64 {
        self.next_seq
    }

    /// Takes a seq for a row that the caller writes itself.
    pub fn reserve_seq(&mut self) -> u64 {
        self.next_seq += 1;
        self.next_seq - 1
    }

    /// `None` if that row was skipped, or is yet to come.
    pub fn new_seq(&self, old: u64) -> Option<u64> {
        self.map.seq(old)
    }

    /// Leaves a row out. If it is a replacement, the model sees again what it covered.
    pub fn skip(&mut self, row: Value<'_>) {
        self.pass(row, kind_of(row, self.format), None);
    }

    /// The row with its new numbers. Its lists and spans lose the rows that were skipped.
    ///
    /// `None`, and it is skipped too, if nothing is left of what it is about: a replacement's or a
    /// compaction's span, a title's prompts, the images of an offload, or the turn that it names.
    pub fn keep(&mut self, row: Value<'_>) -> Option<Vec<u8>> {
        let kind = kind_of(row, self.format);
        let text = self.renumbered(row, kind);
        self.pass(row, kind, text.is_some().then_some(self.next_seq));
        text
    }

    fn pass(&mut self, row: Value<'_>, kind: Kind, new: Option<u64>) {
        let (old, count) = (row.get(seq_key(kind)).count().unwrap_or(self.seqs_read), width(row, kind));
        self.seqs_read = old + count;
        if let Some(new) = new {
            self.map.add(old, new, count);
            self.next_seq += count;
        }
        if row.get("surfaceOp").exists() {
            let end = self.surface.len();
            let span = self.span(row.get("surfaceOp"), span_keys(self.format)).unwrap_or(end..end);
            let in_place = new.map_or_else(|| self.survivors(span.clone()), |new| vec![new]);
            self.surface.splice(span, [(old, in_place)]);
        }
    }

    fn renumbered(&mut self, row: Value<'_>, kind: Kind) -> Option<Vec<u8>> {
        let (data, operation, mut splice) = (row.get("data"), row.get("surfaceOp"), Splice::new(row));
        splice.set_count(row, seq_key(kind), self.next_seq);
        self.map_turn(&mut splice, row, kind)?;

        let mut cited = self.mapped(row.get("sourceEventSeqs"));
        let mut first_result = self.next_seq;
        if operation.is_object() {
            let covered = self.map_span(&mut splice, operation, span_keys(self.format))?;
            first_result = covered[0];
            let known: rustc_hash::FxHashSet<u64> = cited.iter().copied().collect();
            cited.extend(covered.into_iter().filter(|seq| !known.contains(seq)));
        }
        if !cited.is_empty() {
            set_list(&mut splice, row, "sourceEventSeqs", &cited);
        } else if row.get("sourceEventSeqs").items().next().is_some() {
            splice.remove(row, row.get("sourceEventSeqs"));
        }

        match kind {
            Kind::CompactionSummary | Kind::CompactionPrune => {
                let covered = self.map_span(&mut splice, data.get("shadowedRange"), ["start", "end"])?;
                set_list(&mut splice, data, "shadowedSeqs", &covered);
            }
            Kind::Title | Kind::TitleRequest if data.get("messageSeqs").items().next().is_some() => {
                let prompts = Some(self.mapped(data.get("messageSeqs"))).filter(|seqs| !seqs.is_empty())?;
                set_list(&mut splice, data, "messageSeqs", &prompts);
            }
            Kind::ImageOffload => self.map_offload(&mut splice, data.get("targets"))?,
            Kind::ToolResult => map_forked_id(&mut splice, row, first_result),
            _ => {
                if let Some(dangling) = map_single_seqs(&mut splice, data, kind, self.format, &self.map)? {
                    (kind == Kind::CommandDone && splice.remove(data, dangling)).then_some(())?;
                }
            }
        }
        Some(splice.finish().into_owned())
    }

    fn map_turn<'a>(&mut self, splice: &mut Splice<'a>, row: Value<'a>, kind: Kind) -> Option<()> {
        let data = row.get("data");
        let Some(old) = data.get("turn").count() else { return Some(()) };
        if kind == Kind::TurnStart {
            self.turns.insert(old, self.turns.len() as u64 + 1);
        }
        let is_hook = row.get("type").escaped().is_some_and(|name| name.starts_with(b"hook/"));
        match self.turns.get(&old) {
            // A plugin may mean anything by `turn`.
            _ if kind == Kind::Other && !is_hook => {}
            Some(&new) => _ = splice.set_count(data, "turn", new),
            None if is_hook => {}
            None => return None,
        }
        Some(())
    }

    /// Returns the new seqs of the span, of which there is at least one.
    fn map_span<'a>(
        &self,
        splice: &mut Splice<'a>,
        holder: Value<'a>,
        keys: [&'a str; 2],
    ) -> Option<Vec<u64>> {
        let covered = self.survivors(self.span(holder, keys)?);
        splice.set_count(holder, keys[0], *covered.first()?);
        splice.set_count(holder, keys[1], *covered.last()?);
        Some(covered)
    }

    fn map_offload<'a>(&self, splice: &mut Splice<'a>, targets: Value<'a>) -> Option<()> {
        let mapped = targets.items().filter_map(|target| {
            let mut own = Splice::new(target);
            own.set_count(target, "seq", self.map.of(target.get("seq"))?);
            Some(own.finish_part(target))
        });
        let mapped = Some(mapped.collect::<Vec<_>>()).filter(|mapped| !mapped.is_empty())?;
        if !mapped.iter().map(Vec::as_slice).eq(targets.items().map(Value::raw)) {
            splice.replace(targets, array(mapped));
        }
        Some(())
    }

    fn span(&self, holder: Value<'_>, keys: [&str; 2]) -> Option<std::ops::Range<usize>> {
        let [start, end] = keys.map(|key| {
            let seq = holder.get(key).count()?;
            self.surface.iter().rposition(|(old, _)| *old == seq)
        });
        Some(start?..end? + 1).filter(|span| !span.is_empty())
    }

    fn survivors(&self, span: std::ops::Range<usize>) -> Vec<u64> {
        self.surface[span].iter().flat_map(|(_, in_place)| in_place).copied().collect()
    }

    fn mapped(&self, list: Value<'_>) -> Vec<u64> {
        expand(list).take(self.seqs_read as usize).filter_map(|old| self.map.seq(old?)).collect()
    }
}

/// The id of a result that a fork made up ends in the seq of that result.
fn map_forked_id<'a>(splice: &mut Splice<'a>, row: Value<'a>, seq: u64) {
    let id = message(row).get("id");
    if row.get("data").get("error").get("code").is("TOOL_NOT_STARTED")
        && id.raw().starts_with(b"\"forked-tool-result-")
        && let Some(dash) = memchr::memrchr(b'-', id.raw())
    {
        splice.replace(id, [&id.raw()[..=dash], format!("{seq}\"").as_bytes()].concat());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::json::Scanner;

    #[test]
    fn references_lose_what_is_skipped() {
        let rows = [
            r#"{"type":"turn/start","seq":0,"data":{"turn":1}}"#,
            r#"{"type":"user/message","seq":1,"surfaceOp":"append"}"#,
            r#"{"type":"turn/start","seq":2,"data":{"turn":2}}"#,
            r#"{"type":"user/message","seq":3,"surfaceOp":"append"}"#,
            r#"{"type":"text-chunks","seq0":4,"data":{"turn":2,"texts":["a","b","c"]}}"#,
            r#"{"type":"assistant/message","seq":7,"surfaceOp":"append","sourceEventSeqs":[4,5,6]}"#,
            r#"{"type":"session/title","seq":8,"data":{"messageSeqs":[1]}}"#,
            r#"{"type":"image/offload","seq":9,"data":{"targets":[{"seq":1},{"seq":3}]}}"#,
            r#"{"type":"user/message","seq":10,"surfaceOp":{"start":1,"end":7},"sourceEventSeqs":[1,3,7]}"#,
        ];
        let (mut renumberer, mut scanner, mut kept) = (Renumberer::new(0), Scanner::default(), Vec::new());
        for (index, row) in rows.iter().enumerate() {
            let document = scanner.scan(row.as_bytes()).unwrap();
            match index {
                ..2 => renumberer.skip(document.root()),
                _ => kept.extend(renumberer.keep(document.root()).map(|row| String::from_utf8(row).unwrap())),
            }
        }
        let expected = [
            r#"{"type":"turn/start","seq":0,"data":{"turn":1}}"#,
            r#"{"type":"user/message","seq":1,"surfaceOp":"append"}"#,
            r#"{"type":"text-chunks","seq0":2,"data":{"turn":1,"texts":["a","b","c"]}}"#,
            r#"{"type":"assistant/message","seq":5,"surfaceOp":"append","sourceEventSeqs":[2,3,4]}"#,
            r#"{"type":"image/offload","seq":6,"data":{"targets":[{"seq":1}]}}"#,
            r#"{"type":"user/message","seq":7,"surfaceOp":{"start":1,"end":5},"sourceEventSeqs":[1,5]}"#,
        ];
        assert_eq!(kept, expected);
    }
}
