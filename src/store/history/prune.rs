//! Deletes what was put into the state folder before a given time, for the `prune` command. Receipts are never
//! deleted.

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

/// The plan of what pruning would delete.
#[derive(Default)]
pub struct Pruning {
    pub versions: Vec<PathBuf>,
    pub rejected: Vec<PathBuf>,
    /// These files hold the old bytes of an agent's own files.
    replaced: Vec<PathBuf>,
    /// Each of these folders holds one thing that was quarantined.
    pub quarantined: Vec<PathBuf>,
    /// This counts the quarantined things that are old enough, but stay because the user did not ask to prune them.
    pub spared: u64,
    pub bytes: u64,
    /// These are the changes that `undo` can take back now but could not afterwards, oldest first.
    pub lost: Vec<HistoryEntry>,
}

impl Pruning {
    /// Corrects `lost` after pruning has partly failed, so that it lists only the changes whose files are really
    /// gone.
    pub fn recount_lost(&mut self) {
        self.lost.retain(|entry| match &entry.receipt.moved_to {
            Some(to) => !files::exists(&to.0),
            None => entry.folder.text(entry.number).is_none(),
        });
    }
}

impl History {
    /// Lists what is older than `before`. A version's age counts from when it was replaced, not from when it was
    /// written.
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

    /// Deletes what the plan lists. It continues after a failure, and returns all the errors.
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

/// Returns the time at which an item was quarantined, which is part of its folder's name.
fn time_of(item: &Path) -> Option<Timestamp> {
    let (time, _) = item.file_name()?.to_str()?.split_once('-')?;
    let time = jiff::civil::DateTime::strptime(quarantine::TIME_FORMAT, time).ok()?;
    jiff::tz::Offset::UTC.to_timestamp(time).ok()
}
