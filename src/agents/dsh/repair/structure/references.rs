//! Points each reference to a row at that row's new seq. If the row is gone, a likely substitute is chosen.

use rustc_hash::FxHashSet;

use super::{Replay, Replayed};
use crate::agents::dsh::model::EventEdit;
use crate::agents::dsh::model::EventKind;
use crate::agents::dsh::model::expand_seqs;
use crate::rows::json::Value;

impl Replay<'_, '_> {
    /// Returns the new seqs of the rows that a list of stored seqs names, each once.
    pub(super) fn cited(&self, list: Value<'_>) -> Vec<u64> {
        let most = self.state.next.max(self.state.next_stated).min(4 * self.state.next + 1024) as usize;
        let mut seen = FxHashSet::default();
        expand_seqs(list)
            .take(most)
            .filter_map(|stated| self.state.seqs.seq(stated?))
            .filter(|&seq| seen.insert(seq))
            .collect()
    }

    /// Renumbers the members of `data` that hold a seq.
    pub(super) fn follow_references(&mut self, event: &mut EventEdit<'_>) -> Replayed {
        let data = event.data;
        match event.kind {
            EventKind::Title if data.get("source").get("kind").is("user") => event.set_title_prompts(&[]),
            EventKind::Title | EventKind::TitleRequest => {
                let mut prompts = self.cited(event.title_prompts());
                prompts.retain(|seq| self.state.prompts.binary_search(seq).is_ok());
                if prompts.is_empty() {
                    prompts.push(*self.state.prompts.last()?);
                    self.changes.made_up("the message that a title comes from");
                }
                event.set_title_prompts(&prompts);
            }
            _ => _ = event.map_single_seqs(&self.state.seqs)?,
        }
        Some(())
    }
}
