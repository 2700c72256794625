//! The members that cite other rows by seq.

use super::SeqMap;
use crate::agents::dsh::rules::Kind;
use crate::agents::dsh::rules::formats::SEQ_SUFFIXED_ENDS;
use crate::rows::json::Value;
use crate::rows::splice::{Splice, array};

/// The keys of the first and the last seq in a `surfaceOp` that replaces.
pub fn span_keys(format: u32) -> [&'static str; 2] {
    if SEQ_SUFFIXED_ENDS.is_in(format) { ["startSeq", "endSeq"] } else { ["start", "end"] }
}

/// The seqs in a list of seqs and inclusive pairs. `None` for an item that is neither.
pub fn expand(list: Value<'_>) -> impl Iterator<Item = Option<u64>> {
    list.items().flat_map(|item| {
        let ends: Vec<_> = if item.is_array() {
            item.items().take(3).map(Value::count).collect()
        } else {
            vec![item.count(); 2]
        };
        let run = match ends[..] {
            [Some(first), Some(last)] if first <= last => Some(first..=last),
            _ => None,
        };
        run.clone().into_iter().flatten().map(Some).chain(run.is_none().then_some(None))
    })
}

/// Makes a member list these seqs, unless it does. Only a list that had `[first,last]` pairs gets any,
/// because the oldest releases refuse them.
pub fn set_list<'a>(splice: &mut Splice<'a>, object: Value<'a>, key: &'a str, seqs: &[u64]) {
    let old = object.get(key);
    let has_pairs = old.items().any(Value::is_array);
    let may_pair = has_pairs && key == "sourceEventSeqs" && seqs.is_sorted();
    if old.is_array() && may_pair == has_pairs && expand(old).eq(seqs.iter().copied().map(Some)) {
        return;
    }
    let items = seqs.chunk_by(|&left, &right| may_pair && left + 1 == right).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("[{first},{last}]")],
        _ => run.iter().map(u64::to_string).collect(),
    });
    splice.set(object, key, array(items));
}

/// Maps the members of `data` that hold a single seq. `None` if the row means nothing without a row
/// that `map` lacks. Otherwise a member that cites such a row is left, and returned.
pub fn map_single_seqs<'a>(
    splice: &mut Splice<'a>,
    data: Value<'a>,
    kind: Kind,
    format: u32,
    map: &SeqMap,
) -> Option<Option<Value<'a>>> {
    let mut follow =
        |object: Value<'a>, key| map.of(object.get(key)).map(|seq| splice.set_count(object, key, seq));
    match kind {
        Kind::CommandDone | Kind::DeveloperMessage => {
            let key = if kind == Kind::CommandDone { "sourceEventSeq" } else { "headerSeq" };
            return Some(Some(data.get(key)).filter(|old| old.exists() && follow(data, key).is_none()));
        }
        Kind::ImageOffload => {
            data.get("targets").items().try_for_each(|target| follow(target, "seq").map(drop))?
        }
        Kind::Delivery if data.get("sessionFormatVersion").count().unwrap_or(0) == u64::from(format) => {
            splice.set_count(data, "throughSeq", map.through(data.get("throughSeq").count()?)?);
        }
        _ => {}
    }
    Some(None)
}
