//! From the seqs that rows state to the ones they get, and the members that cite rows by seq.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Event, Fits, Replay};
use crate::agents::dsh::rules::Kind;
use crate::rows::json::Value;
use crate::rows::splice::array;

/// Where two rows state one seq, a reference means the later: that is the writer's own.
#[derive(Default)]
pub struct Numbering {
    /// By the first stated seq: the new seq of that row, and how many follow alike.
    shifts: BTreeMap<u64, (u64, u64)>,
    /// The key of the shift that was added last.
    latest: u64,
    /// The new seqs of the messages that the user wrote.
    pub prompts: Vec<u64>,
}

impl Numbering {
    pub fn add(&mut self, stated: u64, new: u64, count: u64) {
        let end = stated + count;
        if let Some((&start, &(first, len))) =
            self.shifts.range(..end).next_back().filter(|&(start, (_, len))| start + len > end)
        {
            self.shifts.entry(end).or_insert((first + end - start, start + len - end));
        }
        while let Some((&covered, _)) = self.shifts.range(stated..end).next() {
            self.shifts.remove(&covered);
        }
        match self.shifts.get_mut(&self.latest) {
            Some((first, len)) if self.latest + *len == stated && *first + *len == new => *len += count,
            _ => {
                self.shifts.insert(stated, (new, count));
                self.latest = stated;
            }
        }
    }

    /// `None` if no row so far has stated it.
    pub fn seq(&self, stated: u64) -> Option<u64> {
        let (&start, &(first, len)) = self.shifts.range(..=stated).next_back()?;
        (stated - start < len).then(|| first + stated - start)
    }

    pub fn of(&self, member: Value<'_>) -> Option<u64> {
        self.seq(member.count()?)
    }

    /// The last row at or before this one.
    fn through(&self, stated: u64) -> Option<u64> {
        let (&start, &(first, len)) = self.shifts.range(..=stated).next_back()?;
        Some(first + (stated - start).min(len - 1))
    }
}

/// The seqs in a list of seqs and inclusive pairs. `None` for an item that is neither.
fn expand(list: Value<'_>) -> impl Iterator<Item = Option<u64>> {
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

impl Replay<'_, '_> {
    /// The rows that a list names, each once, by their new seqs.
    pub(super) fn cited(&self, list: Value<'_>) -> Vec<u64> {
        let most = self.state.next.max(self.state.next_stated).min(4 * self.state.next + 1024) as usize;
        let mut seen = FxHashSet::default();
        expand(list)
            .take(most)
            .filter_map(|stated| self.state.numbering.seq(stated?))
            .filter(|&seq| seen.insert(seq))
            .collect()
    }

    /// Maps the members of `data` that hold a seq.
    pub(super) fn follow_references(&mut self, event: &mut Event<'_>) -> Fits {
        let (data, numbering) = (event.data, &self.state.numbering);
        let mut follow = |object, key| {
            numbering.of(Value::get(object, key)).map(|seq| _ = event.splice.set_count(object, key, seq))
        };
        match event.kind {
            Kind::CommandDone => _ = follow(data, "sourceEventSeq"),
            Kind::DeveloperMessage => _ = follow(data, "headerSeq"),
            Kind::ImageOffload => data.get("targets").items().try_for_each(|target| follow(target, "seq"))?,
            Kind::Delivery
                if data.get("sessionFormatVersion").count().unwrap_or(0) == u64::from(self.setup.format) =>
            {
                event.splice.set_count(
                    data,
                    "throughSeq",
                    numbering.through(data.get("throughSeq").count()?)?,
                );
            }
            Kind::Title if data.get("source").get("kind").is("user") => cite(event, data, "messageSeqs", &[]),
            Kind::Title | Kind::TitleRequest => {
                let mut prompts = self.cited(data.get("messageSeqs"));
                prompts.retain(|seq| numbering.prompts.binary_search(seq).is_ok());
                if prompts.is_empty() {
                    prompts.push(*numbering.prompts.last()?);
                    self.ledger.made_up("the message that a title comes from");
                }
                cite(event, data, "messageSeqs", &prompts);
            }
            _ => {}
        }
        Some(())
    }
}

/// Makes a member list these seqs, unless it does.
pub fn cite<'a>(event: &mut Event<'a>, object: Value<'a>, key: &'a str, seqs: &[u64]) {
    let (old, may_pair) = (object.get(key), key == "sourceEventSeqs" && seqs.is_sorted());
    let is_well_formed = old.is_array() && (may_pair || !old.items().any(Value::is_array));
    if is_well_formed && expand(old).eq(seqs.iter().copied().map(Some)) {
        return;
    }
    let items = seqs.chunk_by(|&left, &right| may_pair && left + 1 == right).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("[{first},{last}]")],
        _ => run.iter().map(u64::to_string).collect(),
    });
    event.splice.set(object, key, array(items));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_branch_hides_only_the_seqs_that_it_repeats() {
        let mut numbering = Numbering::default();
        for (new, stated) in (0..).zip((0..10).chain(4..7)) {
            numbering.add(stated, new, 1);
        }
        let mapped: Vec<_> = (0..11).map(|stated| numbering.seq(stated)).collect();
        assert_eq!(mapped[..10], [0, 1, 2, 3, 10, 11, 12, 7, 8, 9].map(Some));
        assert_eq!(mapped[10], None);
    }
}
