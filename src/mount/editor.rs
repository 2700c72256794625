//! What a handle that writes to a log remembers between its requests.

use std::sync::Arc;

use super::draft::{Draft, Glimpse};
use super::errno::Result;
use super::handles::Stored;
use super::open::OpenMode;
use super::processes::{Acquaintance, Process};
use crate::error::Error;
use crate::store::Store;
use crate::store::save::Base;

pub struct Editor {
    pub append: bool,
    /// Made at the first change.
    pub draft: Option<Draft>,
    pub glimpse: Arc<Glimpse>,
    /// The stored version when the draft began, and whether the draft still has any of its text.
    pub began_at: Option<Base>,
    pub inherits: bool,
    pub writer: Acquaintance,
    /// Who has written since the last save, and what each had read by then.
    pub writers: Vec<(Arc<Process>, Option<Base>)>,
    /// The refusal of the draft as it is.
    pub verdict: Option<Error>,
    /// The draft is incomplete for good: a write failed, or a writer was killed.
    pub ruined: Option<Error>,
    /// In an appending draft, where the rows that are known to parse end.
    pub checked: u64,
    /// For a new log whose size was announced, how many bytes have not come yet.
    pub missing: u64,
}

impl Editor {
    pub fn open(store: &Store, stored: Option<&Stored>, mode: OpenMode) -> Result<Self> {
        let draft =
            (mode.truncate || stored.is_none()).then(|| store.state.spool().map(Draft::empty)).transpose()?;
        let glimpse = Arc::<Glimpse>::default();
        draft.as_ref().inspect(|_| glimpse.mark_changed(0));
        Ok(Self {
            append: mode.append,
            draft,
            glimpse,
            began_at: stored.map(|stored| stored.base.clone()),
            inherits: false,
            writer: Acquaintance::default(),
            writers: Vec::new(),
            verdict: None,
            ruined: None,
            checked: 0,
            missing: 0,
        })
    }

    pub fn draft(&self) -> Option<&Draft> {
        self.draft.as_ref()
    }

    /// What the draft was made from.
    pub fn bases(&self) -> Vec<Base> {
        let mut bases: Vec<Base> = self.writers.iter().filter_map(|(_, base)| base.clone()).collect();
        // Rows added to the log as it is now depend on nothing that their writer read earlier.
        if self.append && self.inherits {
            bases.clear();
        }
        if self.inherits || bases.is_empty() {
            bases.extend(self.began_at.clone());
        }
        bases
    }
}
