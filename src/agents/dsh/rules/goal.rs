//! Checks that DSH can replay the session's goal.
//!
//! A frozen goal keeps neither the log from opening nor a turn from running, so it is a warning. Only the first row
//! that does not fit is reported, since DSH looks no further.

use super::event::CheckedEvent;
use super::report::RuleReport;
use crate::agents::Problem;
use crate::agents::dsh::model::{GoalMisfit, GoalReplay, GoalRow};
use crate::rule::Rule;

#[derive(Debug, Default)]
pub struct GoalRules {
    replay: GoalReplay,
    first_misfit: Option<Problem>,
    /// Whether another fault may be the reason that a later row does not fit.
    is_unsure: bool,
}

impl GoalRules {
    pub fn note_gap(&mut self) {
        self.is_unsure = true;
    }

    /// The other rules must have seen the event first.
    pub fn event(&mut self, event: &CheckedEvent<'_>, report: &RuleReport) {
        let Some(row) = GoalRow::of(event, event.format).filter(|_| self.first_misfit.is_none()) else {
            return;
        };
        self.is_unsure |= report.is_refused_within(event.data);
        let (at, text) = match self.replay.follow(row).filter(|_| !self.is_unsure) {
            None => return,
            Some(GoalMisfit::WrongCount { count, due }) => {
                (count, format!("is {count}, but the goal's rounds in the log make it {due}"))
            }
            Some(GoalMisfit::Unfounded { at, why }) => (at, why.to_owned()),
        };
        let text = format!("{text}, so DSH can neither read nor change any goal of this session");
        self.first_misfit = Some(report.warning_at(Rule::FrozenGoal, at, text));
    }

    pub fn finish(self, report: &mut RuleReport) {
        // A newer release may replay goals in another way.
        if !report.has_seen_newer_release() {
            report.add(self.first_misfit);
        }
    }
}
