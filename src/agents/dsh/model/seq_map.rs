//! From the seqs that rows state to the ones they get.

use std::collections::BTreeMap;

use crate::rows::json::Value;

/// Where two rows state one seq, a reference means the later: that is the writer's own.
#[derive(Default)]
pub struct SeqMap {
    /// By the first stated seq: the new seq of that row, and how many follow alike.
    shifts: BTreeMap<u64, (u64, u64)>,
    /// The key of the shift that was added last.
    latest: u64,
}

impl SeqMap {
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
    pub fn through(&self, stated: u64) -> Option<u64> {
        let (&start, &(first, len)) = self.shifts.range(..=stated).next_back()?;
        Some(first + (stated - start).min(len - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_branch_hides_only_the_seqs_that_it_repeats() {
        let mut map = SeqMap::default();
        for (new, stated) in (0..).zip((0..10).chain(4..7)) {
            map.add(stated, new, 1);
        }
        let mapped: Vec<_> = (0..11).map(|stated| map.seq(stated)).collect();
        assert_eq!(mapped[..10], [0, 1, 2, 3, 10, 11, 12, 7, 8, 9].map(Some));
        assert_eq!(mapped[10], None);
    }
}
