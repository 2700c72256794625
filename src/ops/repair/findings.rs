//! Sorts what `check` found in a file into what a repair corrects and what it leaves to the user.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{RepairOutcome, RepairStatus, SessionName};
use crate::agents::repair::Goal;
use crate::agents::survey::Role;
use crate::agents::{Problem, Rule, layout};
use crate::ops::check::{CheckReport, Verdict};

pub(super) struct Findings {
    pub path: PathBuf,
    pub role: Role,
    /// These are the first error of each rule, each conflict with another log, and the first sign of a newer
    /// release.
    pub errors: Vec<Problem>,
    /// These are the first warning of each rule that the repair was asked to correct.
    pub warnings: Vec<Problem>,
    pub has_stale_cache: bool,
    pub has_left_workspace: bool,
    is_misnamed: bool,
    undecided: Vec<Problem>,
    has_skipped_warnings: bool,
    session: SessionName,
    state: Verdict,
}

impl Findings {
    /// Returns the findings of the reported file. Before them come those of each file beside it whose turns are to
    /// become a session of their own.
    pub fn of(report: CheckReport, goal: Goal) -> Vec<Self> {
        let id = report.summary.header.as_ref().map(|header| header.id.clone());
        let session = SessionName { id, title: report.summary.title.clone() };
        let mut own = Self {
            is_misnamed: is_misnamed(&report),
            ..Self::none(report.path, report.role, session, report.state)
        };
        let (mut all, mut seen) = (Vec::new(), BTreeSet::new());
        for finding in report.findings {
            let (is_error, problem) = (finding.is_error(), finding.problem);
            let is_first = !goal.leaves_to_user(&problem)
                && seen.insert((problem.rule, is_error, problem.is_from_newer_release));
            match problem.rule {
                _ if !is_error && own.role != Role::Read => {}
                Rule::Refused => own.undecided.push(problem),
                Rule::StaleCache => own.has_stale_cache = true,
                Rule::Workspace => {
                    own.has_left_workspace = true;
                    own.has_skipped_warnings |= !goal.warnings && own.state == Verdict::Sound;
                }
                rule if !is_error && !goal.warnings && !goal.mends(&problem) => {
                    own.has_skipped_warnings |= concerns_conversation(rule)
                }
                _ if goal.leaves_to_user(&problem) => own.undecided.push(problem),
                Rule::UnreadTurns => {
                    let (path, role) =
                        (problem.about.clone().unwrap_or_default(), Role::Superseded(own.path.clone()));
                    let other = Self::none(path.into(), role, own.session.clone(), Verdict::Sound);
                    all.push(Self { warnings: vec![problem], ..other });
                }
                rule if is_error && (is_first || rule == Rule::Catalog) => own.errors.push(problem),
                _ if !is_error && is_first && goal.mends(&problem) => own.warnings.push(problem),
                _ => {}
            }
        }
        all.push(own);
        all
    }

    fn none(path: PathBuf, role: Role, session: SessionName, state: Verdict) -> Self {
        let (errors, warnings, undecided) = Default::default();
        let (has_stale_cache, has_left_workspace, is_misnamed, has_skipped_warnings) = Default::default();
        Self {
            path,
            role,
            errors,
            warnings,
            has_stale_cache,
            has_left_workspace,
            is_misnamed,
            undecided,
            has_skipped_warnings,
            session,
            state,
        }
    }

    pub fn needs_plan(&self) -> bool {
        !self.errors.is_empty() || !self.warnings.is_empty() || self.is_misnamed
    }

    /// Returns the outcome for this file if nothing is done to it.
    pub fn untouched(&self) -> RepairOutcome {
        let (moved_to, created, is_quarantined, notes, warnings, reason, choices) = Default::default();
        RepairOutcome {
            path: self.path.clone(),
            session: self.session.clone(),
            status: if self.state == Verdict::Sound { RepairStatus::Sound } else { RepairStatus::Left },
            state_before: self.state,
            state: self.state,
            undecided: self.undecided.clone(),
            has_skipped_warnings: self.has_skipped_warnings,
            moved_to,
            created,
            is_quarantined,
            notes,
            warnings,
            reason,
            choices,
        }
    }
}

/// Returns whether a warning of this rule is about the conversation. A missing working directory does not count,
/// because every log from another machine has that warning.
fn concerns_conversation(rule: Rule) -> bool {
    use Rule::*;
    matches!(rule, Content | UnpairedCall | LoneSurrogate | Arguments | EmptyContent | Attachment)
        || matches!(rule, UnreadTurns | SystemUpdate | ReadBack | ContextWindow | Preset | ReasoningEffort)
}

/// Returns whether a session's only log has a name that the agent does not look for, such as
/// `session.v4.jsonl.zst`.
fn is_misnamed(report: &CheckReport) -> bool {
    let is_like_log =
        report.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"session."));
    let is_alone = || report.path.parent().is_some_and(|folder| layout::logs_of_session(folder).is_empty());
    report.role == Role::Stray
        && is_like_log
        && !report.path.is_symlink()
        && layout::store_root(&report.path).is_some()
        && is_alone()
}
