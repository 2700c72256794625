//! Every member of an event that holds a seq, and how to read it and write it.
//!
//! Events cite each other by seq, so whoever adds or removes a row must renumber all of these:
//!
//! | Event | Members |
//! |---|---|
//! | any | `seq` or `seq0`, and `sourceEventSeqs` |
//! | a message that replaces others | the two ends in `surfaceOp` |
//! | `compaction/summary`, `compaction/prune` | `shadowedRange` and `shadowedSeqs` |
//! | a title, and the request for one | `messageSeqs` |
//! | `command/done`, `developer/message`, `image/offload`, a delivery mark | single seqs in `data` |
//! | a result that a fork wrote for a call that never started | the end of the message's id |
//!
//! What to do about a seq whose row is gone is the caller's policy. `drop` leaves the reference out, and the repair
//! looks for the row that was probably meant.

use std::ops::{Deref, RangeInclusive};

use rustc_hash::FxHashSet;

use super::formats::SEQ_SUFFIXED_ENDS;
use super::{Event, EventKind, SeqMap};
use crate::rows::json::Value;
use crate::rows::splice::{Splice, array};

/// The keys of the first and the last seq in a `surfaceOp` that replaces messages.
pub fn span_keys(format: u32) -> [&'static str; 2] {
    if SEQ_SUFFIXED_ENDS.is_in(format) { ["startSeq", "endSeq"] } else { ["start", "end"] }
}

/// The seqs that an item of a list stands for. It is one seq, or an ascending pair `[first,last]`.
pub fn run_of_seqs(item: Value<'_>) -> Option<RangeInclusive<u64>> {
    if let Some(seq) = item.count() {
        return Some(seq..=seq);
    }
    let mut ends = item.items();
    let (first, last) = (ends.next()?.count()?, ends.next()?.count()?);
    (first <= last && ends.next().is_none()).then_some(first..=last)
}

/// Each seq in a list of seqs and pairs, and one `None` for each item that is neither. A garbled pair may be of any
/// width, so the caller must take only so many.
pub fn expand_seqs(list: Value<'_>) -> impl Iterator<Item = Option<u64>> {
    list.items().map(run_of_seqs).flat_map(|run| {
        let malformed = run.is_none().then_some(None);
        run.into_iter().flatten().map(Some).chain(malformed)
    })
}

impl<'a> Event<'a> {
    /// The first and the last seq that a message replaces, in the spelling of whichever format it uses.
    pub fn replaced_ends(&self) -> [Value<'a>; 2] {
        let [start, end, start_seq, end_seq] =
            self.surface_op.pick(["start", "end", "startSeq", "endSeq"], |_| {});
        if start.exists() || end.exists() { [start, end] } else { [start_seq, end_seq] }
    }

    /// The single seqs in `sourceEventSeqs`, and both ends of each pair there.
    pub fn ends_of_sources(&self) -> impl Iterator<Item = u64> {
        self.source_seqs.items().filter_map(run_of_seqs).flat_map(|run| [*run.start(), *run.end()])
    }

    /// The first and the last seq of the messages that a compaction is about.
    pub fn compacted_ends(&self) -> [Value<'a>; 2] {
        self.data.get("shadowedRange").pick(["start", "end"], |_| {})
    }

    /// The list of all the messages that a compaction is about.
    pub fn compacted_seqs(&self) -> Value<'a> {
        self.data.get("shadowedSeqs")
    }

    /// The list of the prompts that a title was made from.
    pub fn title_prompts(&self) -> Value<'a> {
        self.data.get("messageSeqs")
    }
}

/// An event and the changes to it. A member that already has the wanted value keeps its bytes.
pub struct EventEdit<'a> {
    event: Event<'a>,
    format: u32,
    pub splice: Splice<'a>,
}

impl<'a> Deref for EventEdit<'a> {
    type Target = Event<'a>;

    fn deref(&self) -> &Event<'a> {
        &self.event
    }
}

impl<'a> EventEdit<'a> {
    pub fn new(event: Event<'a>, format: u32) -> Self {
        Self { event, format, splice: Splice::new(event.row) }
    }

    /// Returns whether that changes the row.
    pub fn set_seq(&mut self, seq: u64) -> bool {
        self.splice.set_count(self.event.row, self.event.seq_key(), seq)
    }

    /// Makes `sourceEventSeqs` list `cited`, and also `replaced`, which a replacement must cite. A list that loses
    /// all its seqs is removed.
    pub fn set_sources(&mut self, mut cited: Vec<u64>, replaced: &[u64]) {
        if !replaced.is_empty() {
            let known: FxHashSet<u64> = cited.iter().copied().collect();
            cited.extend(replaced.iter().filter(|seq| !known.contains(seq)));
        }
        if !cited.is_empty() {
            self.list_sources(&cited);
        } else if self.source_seqs.items().next().is_some() {
            self.splice.remove(self.event.row, self.event.source_seqs);
        }
    }

    /// Makes `sourceEventSeqs` list exactly these seqs, even if there are none.
    pub fn list_sources(&mut self, seqs: &[u64]) {
        self.set_list(self.row, "sourceEventSeqs", seqs);
    }

    /// Sets the ends of a `surfaceOp` that replaces messages to the first and the last of these.
    pub fn set_replaced_span(&mut self, seqs: &[u64]) {
        self.set_ends(self.surface_op, span_keys(self.format), seqs);
    }

    /// Makes a compaction name these messages.
    pub fn set_compacted_span(&mut self, seqs: &[u64]) {
        let range = self.data.get("shadowedRange");
        if range.is_object() {
            self.set_ends(range, ["start", "end"], seqs);
        } else if let (Some(first), Some(last)) = (seqs.first(), seqs.last()) {
            self.splice.set(self.event.data, "shadowedRange", format!(r#"{{"start":{first},"end":{last}}}"#));
        }
        self.set_list(self.data, "shadowedSeqs", seqs);
    }

    pub fn set_title_prompts(&mut self, seqs: &[u64]) {
        self.set_list(self.data, "messageSeqs", seqs);
    }

    /// The id of a result that a fork wrote ends in the seq of that result. Any other id stays as it is.
    pub fn set_seq_in_forked_id(&mut self, seq: u64) {
        let id = self.message().get("id");
        if self.is_result_of_unstarted_call()
            && id.raw().starts_with(b"\"forked-tool-result-")
            && let Some(dash) = memchr::memrchr(b'-', id.raw())
        {
            self.splice.replace(id, [&id.raw()[..=dash], format!("{seq}\"").as_bytes()].concat());
        }
    }

    /// Renumbers the members of `data` that hold a single seq. Returns `None` if the event means nothing without
    /// a row that `map` lacks. If the event only mentions such a row, that member is left as it is, and returned.
    pub fn map_single_seqs(&mut self, map: &SeqMap) -> Option<Option<Value<'a>>> {
        let (Event { kind, data, .. }, splice) = (self.event, &mut self.splice);
        let mut follow =
            |object: Value<'a>, key| map.of(object.get(key)).map(|seq| splice.set_count(object, key, seq));
        match kind {
            EventKind::CommandDone | EventKind::DeveloperMessage => {
                let key = if kind == EventKind::CommandDone { "sourceEventSeq" } else { "headerSeq" };
                return Some(Some(data.get(key)).filter(|old| old.exists() && follow(data, key).is_none()));
            }
            EventKind::ImageOffload => {
                data.get("targets").items().try_for_each(|target| follow(target, "seq").map(drop))?
            }
            // A mark from before an upgrade holds a seq of the older log.
            EventKind::Delivery
                if data.get("sessionFormatVersion").count().unwrap_or(0) == u64::from(self.format) =>
            {
                splice.set_count(data, "throughSeq", map.through(data.get("throughSeq").count()?)?);
            }
            _ => {}
        }
        Some(None)
    }

    /// Renumbers the messages that an `image/offload` names, and leaves out those that `map` lacks. Returns `None`
    /// if none is left.
    pub fn map_offload_targets(&mut self, map: &SeqMap) -> Option<()> {
        let targets = self.data.get("targets");
        let mapped = targets.items().filter_map(|target| {
            let mut own = Splice::new(target);
            own.set_count(target, "seq", map.of(target.get("seq"))?);
            Some(own.finish_part(target))
        });
        let mapped = Some(mapped.collect::<Vec<_>>()).filter(|mapped| !mapped.is_empty())?;
        if !mapped.iter().map(Vec::as_slice).eq(targets.items().map(Value::raw)) {
            self.splice.replace(targets, array(mapped));
        }
        Some(())
    }

    fn set_ends(&mut self, object: Value<'a>, [start, end]: [&'a str; 2], seqs: &[u64]) {
        if let (Some(&first), Some(&last)) = (seqs.first(), seqs.last()) {
            self.splice.set_count(object, start, first);
            self.splice.set_count(object, end, last);
        }
    }

    /// Only a list that had `[first,last]` pairs gets any, because the oldest releases refuse them.
    fn set_list(&mut self, object: Value<'a>, key: &'a str, seqs: &[u64]) {
        let old = object.get(key);
        let has_pairs = old.items().any(Value::is_array);
        let may_pair = has_pairs && key == "sourceEventSeqs" && seqs.is_sorted();
        if old.is_array() && may_pair == has_pairs && expand_seqs(old).eq(seqs.iter().copied().map(Some)) {
            return;
        }
        let items = seqs.chunk_by(|&left, &right| may_pair && left + 1 == right).flat_map(|run| match run {
            [first, _, .., last] => vec![format!("[{first},{last}]")],
            _ => run.iter().map(u64::to_string).collect(),
        });
        self.splice.set(object, key, array(items));
    }
}
