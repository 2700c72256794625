//! Frees the state folder of what was put there before some time. Receipts stay.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::inventory::files_below;
use super::{History, HistoryEntry, HistoryFolder, KeptKind, quarantine};
use crate::error::{Context, Error, Result};
use crate::store::files;
use crate::store::save::KeptBase;
use crate::sys;
use crate::sys::fs;

/// What would go.
#[derive(Default)]
pub struct Pruning {
    pub versions: Vec<PathBuf>,
    pub rejected: Vec<PathBuf>,
    /// Old bytes of an agent's own files.
    replaced: Vec<PathBuf>,
    /// A folder for each thing that was quarantined.
    pub quarantined: Vec<PathBuf>,
    /// How many more of those are old enough, but were not asked for.
    pub spared: u64,
    pub bytes: u64,
    /// The changes that `undo` can take back now, and could not afterwards. Oldest first.
    pub lost: Vec<HistoryEntry>,
}

impl Pruning {
    /// After a failure: leaves in `lost` only the changes that are.
    pub fn recount_lost(&mut self) {
        self.lost.retain(|entry| match &entry.receipt.moved_to {
            Some(to) => !files::exists(&to.0),
            None => entry.folder.text(entry.number).is_none(),
        });
    }
}

impl History {
    /// A version's age counts from when it was replaced, not from when it was written.
    pub fn plan_pruning(&self, before: Timestamp, with_quarantine: bool) -> Result<Pruning> {
        let (kept, mut errors) = self.files()?;
        let mut plan = Pruning::default();
        let written =
            |path: &Path| Timestamp::try_from(fs::symlink_metadata(path).ok()?.modified().ok()?).ok();
        for file in kept {
            let Some((folder, number, _)) = file.numbered() else { continue };
            let replaced = || super::Receipt::read(&folder.receipt(number)).ok().map(|receipt| receipt.time);
            let (time, list) = match file.kind {
                KeptKind::Version => (replaced(), &mut plan.versions),
                KeptKind::Replaced => (replaced(), &mut plan.replaced),
                KeptKind::Rejected => (written(&file.path), &mut plan.rejected),
                _ => continue,
            };
            list.extend(time.is_some_and(|time| time <= before).then_some(file.path));
        }
        let quarantine = self.state.folder()?.join(quarantine::FOLDER);
        plan.quarantined = sys::folders_in(&quarantine)
            .filter(|item| time_of(item).is_some_and(|time| time <= before))
            .collect();
        plan.quarantined.sort();
        if !with_quarantine {
            plan.spared = std::mem::take(&mut plan.quarantined).len() as u64;
        }
        let inside: Vec<_> =
            plan.quarantined.iter().flat_map(|item| files_below(item, &mut errors)).collect();
        let doomed = [&plan.versions, &plan.rejected, &plan.replaced, &inside].into_iter().flatten();
        plan.bytes = doomed.flat_map(fs::symlink_metadata).map(|file| file.len()).sum();

        let gone: HashSet<&Path> =
            plan.versions.iter().chain(&plan.quarantined).map(PathBuf::as_path).collect();
        let is_lost = |entry: &HistoryEntry| {
            let needs = entry.folder.text(entry.number).or_else(|| Some(entry.receipt.moved_to.clone()?.0));
            entry.stands() && needs.is_some_and(|needs| needs.ancestors().any(|path| gone.contains(path)))
        };
        plan.lost = self.all_entries(None)?.into_iter().filter(is_lost).collect();
        errors.into_iter().next().map_or(Ok(plan), Err)
    }

    /// Goes on after a failure, and returns those.
    pub fn prune(&self, plan: &Pruning) -> Vec<Error> {
        let _no_undo = self.lock_for_undo();
        let mut by_folder = BTreeMap::<&Path, Vec<PathBuf>>::new();
        plan.versions
            .iter()
            .for_each(|version| by_folder.entry(files::parent(version)).or_default().push(version.clone()));
        let versions = by_folder
            .into_iter()
            .map(|(folder, versions)| (HistoryFolder(folder.to_owned()).remove_texts(&versions), folder));
        let bases: Vec<_> = plan.rejected.iter().map(|text| KeptBase::file_of(text)).collect();
        let others = [&plan.rejected, &bases, &plan.replaced, &plan.quarantined].into_iter().flatten();
        let outcomes = versions.chain(others.map(|path| (files::remove(path), path.as_path())));
        outcomes.filter_map(|(outcome, path)| outcome.doing("remove it", path).err()).collect()
    }
}

/// When it was quarantined, by its folder's name.
fn time_of(item: &Path) -> Option<Timestamp> {
    let (time, _) = item.file_name()?.to_str()?.split_once('-')?;
    let time = jiff::civil::DateTime::strptime(quarantine::TIME_FORMAT, time).ok()?;
    jiff::tz::Offset::UTC.to_timestamp(time).ok()
}
