//! Says what the failure of a log's last turn means, where no fault in the log accounts for it.
//!
//! This is not one of the rules over the rows, for two reasons. It must know whether the log was changed since, and
//! only the receipts tell that of a change that adds no row. And it must never be a reason to refuse a save.

use super::edit::cure;
use super::layout;
use crate::agents::failed_turn::{FailedTurn, FailureKind, Objection};
use crate::agents::{Host, Problem, Rule, Summary, Version};
use crate::error::{ErrorKind, Result};

const NOTHING_LEFT: &str = "nothing is left to try, so the cause is probably not in the log; to test that, start a new \
                            session with the same model, and see whether its first turn is refused too";

pub fn check(host: &dyn Host, log: &Version, summary: &Summary) -> Result<Option<Problem>> {
    let Some(failed @ FailedTurn { problem, quoted, kind, .. }) = &summary.failed_turn else {
        return Ok(None);
    };
    let saying = |message: String| Problem { message, ..problem.clone() };
    let is_changed = || failed.is_outdated || was_changed_since(host, log, summary);
    Ok(Some(match (*kind, kind.outside_cause()) {
        (FailureKind::Refused(_) | FailureKind::MissingModel | FailureKind::Unknown, _) if is_changed() => {
            let message =
                "the session has been changed since its last turn failed, and is not tried since the repair";
            saying(message.to_owned()).with_fix("send it a message, and check it again if that fails")
        }
        (FailureKind::Refused(_), _) if failed.is_explained && failed.refusals < 2 => return Ok(None),
        (FailureKind::Refused(objection), _) => refused(log, failed, objection)?,
        (FailureKind::MissingModel, _) => {
            let model = failed.model.as_deref().unwrap_or("the model that it asks for");
            saying(format!(
                "the last turn failed with {quoted}: {model} is not available; the history is not at fault"
            ))
            .with_fix("set that provider and model up in DSH, or choose another model")
            .with_choices(failed.change_of_model.clone())
        }
        (_, Some((cause, way_out))) => {
            saying(format!("the last turn failed with {quoted}: {cause}; the history is not at fault"))
                .with_fix(format!("{way_out}; the log needs no change"))
        }
        (_, None) => saying(format!(
            "the last turn failed with {quoted}; nothing that the log now holds is known to cause that"
        )),
    }))
}

/// After an upgrade, the receipts of earlier changes are those of the log in the older format.
fn was_changed_since(host: &dyn Host, log: &Version, summary: &Summary) -> bool {
    let generations = log.path.parent().map(layout::generations).unwrap_or_default();
    let others = generations.iter().rev().map(|(_, path)| path);
    [&log.path].into_iter().chain(others).find_map(|path| host.turns_at_last_change(path))
        == Some(summary.ended_turns)
}

fn refused(log: &Version, failed: &FailedTurn, objection: Objection) -> Result<Problem> {
    let FailedTurn { quoted, refusals, .. } = failed;
    let (message, fix) = match refusals {
        ..2 => (
            format!("the provider refused the last turn with {quoted}"),
            "try another turn first; if that is refused too, run this command, which `undo` takes back",
        ),
        _ => (
            format!("the provider refused the last {refusals} turns, most recently with {quoted}"),
            "run this command, which `undo` takes back, and try a turn; if that is refused too, check it again",
        ),
    };
    let problem =
        Problem { rule: Rule::Refused, message, stops_next_turn: *refusals >= 2, ..failed.problem.clone() };
    match cure::next_step(log, objection) {
        Ok(Some(step)) => Ok(problem.with_fix(fix).with_choices([step])),
        Ok(None) => Ok(problem.with_fix(NOTHING_LEFT)),
        Err(error) if error.kind == ErrorKind::Invalid => {
            Ok(problem.with_fix("run `sessionfs repair` for the other problems first, and check it again"))
        }
        Err(error) => Err(error),
    }
}
