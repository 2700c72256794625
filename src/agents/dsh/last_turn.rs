//! Says what the failure of a log's last turn means, where no fault in the log accounts for it.
//!
//! This is not one of the rules over the rows, for two reasons. It must know whether the log was changed since, and
//! only the receipts tell that of a change that adds no row. And it must never be a reason to refuse a save.

use super::edit::cure::{self, EarlierSteps};
use super::layout;
use super::model::formats::SYSTEM_MESSAGES;
use super::model::{Event, EventKind};
use super::rules::effort_script;
use crate::agents::failed_turn::{FailedTurn, FailureKind, Objection};
use crate::agents::{Choice, Host, Problem, Rule, Summary, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::rows::json::Value;
use crate::rows::quote::sed_set;

/// The first provider and model of DSH's own catalogue.
const DEFAULT_MODEL: [&str; 2] = ["deepseek-official", "deepseek-flash"];
/// This model takes its place in the releases that write format 0.
const OLD_DEFAULT_MODEL: &str = "deepseek-v4-flash";

const NOTHING_LEFT: &str = "nothing is left to try, so the cause is probably not in the log; to test that, start a new \
                            session with the same model, and see whether its first turn is refused too";
const WAY_BACK: &str =
    "`sessionfs undo --allow-drop` takes back one step, with the turns that were tried after it";

pub fn check(host: &dyn Host, log: &Version, summary: &Summary) -> Result<Option<Problem>> {
    let Some(failed @ FailedTurn { problem, quoted, kind, .. }) = &summary.failed_turn else {
        return Ok(None);
    };
    let saying = |message: String| Problem { message, ..problem.clone() };
    let is_changed = || failed.is_outdated || was_changed_since(host, log, summary);
    Ok(Some(match (*kind, kind.outside_cause()) {
        // A transport failure may have come from an image that a repair has since taken out.
        (FailureKind::MissingModel | FailureKind::Transport, _) | (_, None) if is_changed() => {
            let message = "the last turn failed, but the session was then changed; it was not tried since the repair or edit";
            saying(message.to_owned()).with_fix("send it a message, and check it again if that fails")
        }
        (FailureKind::Refused(_), _) if failed.is_explained && failed.refusals < 2 => return Ok(None),
        (FailureKind::Refused(objection), _) => refused(host, log, failed, objection)?,
        (FailureKind::MissingModel, _) => {
            let model = failed.model.as_deref().unwrap_or("the model that it asks for");
            let choice = if host.shows_fixes() { change_of_model(log, summary)? } else { None };
            saying(format!(
                "the last turn failed with {quoted}: {model} is not available; the history is not at fault"
            ))
            .with_fix("set that provider and model up in DSH, or choose another model")
            .with_choices(choice)
        }
        (_, Some((cause, way_out))) => {
            saying(format!("the last turn failed with {quoted}: {cause}; the history is not at fault"))
                .with_fix(format!("{way_out}; the log needs no change"))
        }
        (_, None) => saying(format!(
            "the last turn failed with {quoted}; nothing that the log now holds is known to cause that"
        ))
        .with_fix(
            "try another turn, since the cause may be gone; if that fails in the same way and a new session does \
             not, try `sessionfs flatten`",
        ),
    }))
}

/// After an upgrade, the receipts of earlier changes are those of the log in the older format.
fn was_changed_since(host: &dyn Host, log: &Version, summary: &Summary) -> bool {
    let generations = log.path.parent().map(layout::generations).unwrap_or_default();
    let others = generations.iter().rev().map(|(_, path)| path);
    [&log.path].into_iter().chain(others).find_map(|path| host.turns_at_last_change(path))
        == Some(summary.ended_turns)
}

/// Returns the way to make the next turn ask the default model, unless it does so already. DSH takes the model from
/// the last selection, if there is one, and from the last request header, so both rows are changed together.
fn change_of_model(log: &Version, summary: &Summary) -> Result<Option<Choice>> {
    let [provider, model] = DEFAULT_MODEL;
    let is_old = summary.header.as_ref().is_some_and(|header| !SYSTEM_MESSAGES.is_in(header.format));
    let wanted = [("provider", provider), ("model", if is_old { OLD_DEFAULT_MODEL } else { model })];
    let scripts = |config: Value<'_>, line: u64| -> Vec<String> {
        let differing = wanted.into_iter().filter(|(key, name)| !config.get(key).is(name));
        let scripts = differing.filter_map(|(key, name)| sed_set(line, config, key, name));
        scripts.chain(effort_script(config, line)).collect()
    };
    let (mut of_selection, mut of_request) = (Vec::new(), Vec::new());
    log.each_line(|line| {
        match line.value().map(Event::of_any_format) {
            Some(event) if event.kind == EventKind::RequestHeader => {
                of_request = scripts(event.data.get("header").get("config"), line.number);
            }
            Some(event) if event.type_name.is("model/selection") => {
                of_selection = scripts(event.data, line.number);
            }
            _ => {}
        }
        Ok::<_, Error>(())
    })?;
    let script = [of_selection, of_request].concat().join(";");
    Ok((!script.is_empty()).then(|| Choice::sed("to go on with DeepSeek's default model", script)))
}

fn refused(host: &dyn Host, log: &Version, failed: &FailedTurn, objection: Objection) -> Result<Problem> {
    let FailedTurn { quoted, refusals, .. } = failed;
    let message = match refusals {
        ..2 => format!("the provider refused the last turn with {quoted}"),
        _ => format!("the provider refused the last {refusals} turns, most recently with {quoted}"),
    };
    let problem =
        Problem { rule: Rule::Refused, message, stops_next_turn: *refusals >= 2, ..failed.problem.clone() };
    if !host.shows_fixes() {
        return Ok(problem);
    }
    if failed.is_explained {
        let repair =
            Choice::command("to mend the fault that fits this error", "repair", ["--warnings".to_owned()]);
        return Ok(problem.with_fix(advice(*refusals, EarlierSteps::NotTaken)).with_choices([repair]));
    }
    match cure::next_step(log, objection) {
        Ok((Some(step), earlier)) => Ok(problem.with_fix(advice(*refusals, earlier)).with_choices([step])),
        Ok((None, EarlierSteps::NotTaken)) => Ok(problem.with_fix(NOTHING_LEFT)),
        Ok((None, _)) => Ok(problem.with_fix(format!("{NOTHING_LEFT}; {WAY_BACK}"))),
        Err(error) if error.kind == ErrorKind::Invalid => {
            Ok(problem.with_fix("run `sessionfs repair` for the other problems first, and check it again"))
        }
        Err(error) => Err(error),
    }
}

/// Returns the words that go with the command of the next step.
fn advice(refusals: u64, earlier: EarlierSteps) -> &'static str {
    match earlier {
        _ if refusals < 2 => {
            "try another turn first; if that is refused too, run this command, which `undo` takes back"
        }
        EarlierSteps::NotTaken => {
            "run this command, which `undo` takes back, and try a turn; if that is refused too, check it again"
        }
        EarlierSteps::Refused => {
            "the last step did not help; if a new session with the same model is refused too, the cause is not in \
             this log; otherwise run this command, which `undo` takes back, and try a turn"
        }
        EarlierSteps::RefusedAfterAnswer => {
            "after the last step the provider answered, and then refused what that same turn added; this command \
             lets a turn start again, but if each turn ends so, the history is not the cause: choose another model"
        }
    }
}
