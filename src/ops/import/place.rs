//! Mends the name and the place of a session whose log `import --replace` has replaced.
//!
//! Such a fault is not in the text, so no incoming text cures it. Which place is right also depends on the rest of this
//! root, and on the directories of this machine. So `repair` decides here, in the same run as the import.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::ImportOutcomes;
use crate::agents::Rule;
use crate::agents::repair::Goal;
use crate::agents::survey::{Item, Survey};
use crate::error::{Error, ErrorKind, Hint, Result};
use crate::ops::check::{self, Verdict};
use crate::ops::edit::{EditOutcome, EditRun};
use crate::ops::repair::{Listener, RepairOutcome, RepairStatus, Repairer};
use crate::printable;
use crate::store::files;
use crate::store::save::RowChange;

/// `Header` is among these because a replaced log keeps its directory, which may be one of another system.
const RULES_OF_PLACE: [Rule; 4] = [Rule::HeaderPath, Rule::Header, Rule::Compression, Rule::DuplicateId];

/// Repairs those of the sessions with these `logs` that have a wrong name or place, and adds the result to `done`.
pub(super) fn mend(
    run: &EditRun,
    logs: &[PathBuf],
    cwd: Option<&str>,
    done: &mut ImportOutcomes,
) -> Result<()> {
    let (store, rules) = (run.store, &run.store.config.rules);
    let folder_of = |file: &PathBuf| files::parent(file).to_owned();
    // The rows of these logs need no check. In a dry run they are not even the rows that the import would leave.
    let sound: BTreeSet<_> =
        done.outcomes.iter().filter(|(_, outcome)| outcome.errors_left == 0).map(|(log, _)| log).collect();
    let fault_of = |item: &Item| {
        if item.problems.is_empty() && sound.contains(&item.path) {
            return None;
        }
        let findings = check::file(store, item, 1).findings;
        let mut errors = findings.iter().filter(|found| found.is_error()).map(|found| found.problem.rule);
        Some((folder_of(&item.path), errors.find(|rule| RULES_OF_PLACE.contains(rule))?))
    };
    let sessions = Survey::of(&Vec::from_iter(logs.iter().map(folder_of)), rules)?;
    let faults: BTreeMap<_, _> = sessions.items.iter().filter_map(fault_of).collect();
    for (folder, rule) in faults {
        let paths = [folder];
        let repairer = Repairer::new(store, &run.author, Goal::default(), cwd, run.is_dry);
        repairer.run(Survey::of(&paths, rules)?, &paths, &mut PlaceReport { done: &mut *done, rule })?;
    }
    Ok(())
}

/// Adds the repair of one session, which broke `rule`, to the outcomes of the import.
struct PlaceReport<'a> {
    done: &'a mut ImportOutcomes,
    rule: Rule,
}

impl Listener for PlaceReport<'_> {
    fn change(&mut self, _: &Path, _: &Path, _: &RowChange) {}

    fn outcome(&mut self, repair: &RepairOutcome) {
        match repair.status {
            RepairStatus::Repaired => self.add_repair(repair),
            RepairStatus::Busy => self.add_refusal(repair),
            RepairStatus::Left if repair.state == Verdict::Broken => self.add_refusal(repair),
            RepairStatus::Left | RepairStatus::Sound => {}
        }
    }
}

impl PlaceReport<'_> {
    fn add_repair(&mut self, repair: &RepairOutcome) {
        for (_, imported) in self.done.outcomes.iter_mut().filter(|(log, _)| *log == repair.path) {
            imported.errors_left = 0;
        }
        let new_place = match &repair.moved_to {
            _ if repair.is_quarantined => Some("it goes to the quarantine".to_owned()),
            moved_to => moved_to.as_ref().map(|to| format!("it goes to {}", printable::path(to))),
        };
        let changes: Vec<_> = repair.notes.iter().map(ToString::to_string).chain(new_place).collect();
        let outcome = EditOutcome {
            is_changed: true,
            summary: format!("its name or place: {}", changes.join("; ")),
            warnings: repair.warnings.clone(),
            errors_left: repair.undecided.iter().filter(|problem| problem.is_error()).count() as u64,
        };
        self.done.repairs.push((repair.path.clone(), outcome));
    }

    fn add_refusal(&mut self, repair: &RepairOutcome) {
        let reason = repair.reason.as_deref().unwrap_or(self.rule.fix());
        let message = format!("its name or place is still wrong: {reason}");
        let hint = repair.choices.first().map(|choice| Box::new(Hint::Command(choice.clone())));
        self.done
            .refusals
            .push(Error { hint, ..Error::new(ErrorKind::Invalid, &repair.path, self.rule, message) });
    }
}
