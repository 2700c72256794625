//! Chooses the hint for a refused save. The log is unchanged, so a command that repairs the fault in a stored log
//! would not help. The hint instead names the command that does what the writer seems to have meant.

use std::ops::Range;

use super::Part;
use super::line_map::LineMap;
use crate::agents::timeline::{self, Turn, Wanted};
use crate::agents::{Agent, Host, Problem, Rule, Version};
use crate::command_line::{CommandLine, Suggestion};
use crate::error::{Error, Hint};

/// Up to this size of text, a `drop` is tried out before it is suggested. For a larger log it is suggested untried.
const LARGEST_TRIED: u64 = 16 << 20;
const WITH_REPAIR: &str =
    "or have the other rows adjusted, as `mount --repair`, `edit --repair` and `save --repair` do";
const ALLOW: &str = "if you mean it, use --allow-drop with `sed -i`, `mv`, `edit` or `save`";

pub(super) struct Advisor<'a> {
    pub host: &'a dyn Host,
    pub agent: &'a dyn Agent,
    pub old: &'a Version,
    pub new: &'a Version,
    pub map: &'a LineMap,
    /// If the user wrote the text, this is the part of the log that it replaces.
    pub written: Option<&'a Part>,
    pub has_repair: bool,
}

impl Advisor<'_> {
    pub fn for_problem(&self, problem: &Problem) -> Hint {
        let by_hand =
            without_commands(&problem.fix).unwrap_or("take that change out of your edit, and save again");
        let is_of_one_row = matches!(problem.rule, Rule::Json | Rule::Utf8 | Rule::Limit);
        let Some(part) = self.written.filter(|_| !is_of_one_row) else { return by_hand.into() };
        if problem.rule == Rule::HeaderPath {
            return self.for_header().unwrap_or_else(|| "put the header back as it was".into());
        }
        let can_repair = problem.fix.contains("`sessionfs repair`")
            && self.agent.edit_repair().is_some()
            && problem.line > 1
            && !self.has_repair;
        let ways = if can_repair { format!("{by_hand}; {WITH_REPAIR}") } else { by_hand.to_owned() };
        if let Some(drop) = self.drop(&ways).filter(|_| self.map.inserted == 0) {
            return drop;
        } else if !can_repair {
            return ways.into();
        }
        let (purpose, line) = (format!("{ways}; to do that now"), self.command("edit", Some("--repair")));
        if *part == Part::Whole {
            Hint::Resubmit(Suggestion::new(purpose, line))
        } else {
            Hint::command(purpose, line)
        }
    }

    /// Returns the hint for a save that would make the log end earlier.
    pub fn for_loss(&self) -> Hint {
        match self.written {
            Some(part) => self.drop(ALLOW).unwrap_or_else(|| match part {
                Part::Whole => Hint::Resubmit(Suggestion::new(
                    "if you mean it",
                    self.command("edit", Some("--allow-drop")),
                )),
                _ => ALLOW.into(),
            }),
            None => ALLOW.into(),
        }
    }

    /// Suggests `drop` for the turns whose rows were deleted, if that applies. The hint starts with `other_way`.
    fn drop(&self, other_way: &str) -> Option<Hint> {
        let (editor, deleted) = (self.agent.editor()?, self.map.deleted_lines());
        let (_, turns) = deleted.first().and_then(|_| timeline::outline(self.old, Wanted::TURNS).ok())?;
        let lost = |turn: &Turn| {
            let first = deleted.partition_point(|lines| lines.end <= turn.lines.start);
            let inside = deleted[first..].iter().take_while(|lines| lines.start < turn.lines.end);
            inside.map(|lines| lines.end.min(turn.lines.end) - lines.start.max(turn.lines.start)).sum::<u64>()
        };
        // Turns that lost at least half their rows are preferred. A cut from one turn's start to the next one's
        // also deletes the next turn's queued prompt, and the user did not mean that turn.
        let (mostly, partly): (Vec<_>, Vec<_>) =
            (turns.iter().filter(|turn| turn.number > 0 && lost(turn) > 0))
                .partition(|turn| 2 * lost(turn) >= turn.lines.end - turn.lines.start);
        let chosen = if mostly.is_empty() { partly } else { mostly };
        let selection = spelled(chosen.iter().map(|turn| turn.number));
        let parsed = selection.parse().ok()?;
        if chosen.len() + 1 == turns.len()
            || self.old.text.len() <= LARGEST_TRIED
                && editor.drop_turns(self.host, self.old, &parsed).is_err()
        {
            return None;
        }
        let purpose = format!(
            "{other_way}; or, to remove turn{} {selection} whole",
            if chosen.len() == 1 { "" } else { "s" }
        );
        Some(Hint::command(purpose, self.command("drop", None).arg(selection)))
    }

    fn for_header(&self) -> Option<Hint> {
        self.agent.editor()?;
        let (old, new) = (timeline::describe(self.old).ok()?, timeline::describe(self.new).ok()?);
        if old.id != new.id {
            return Some(Hint::command("to copy the session under a new id", self.command("fork", None)));
        }
        let cwd = new.cwd.filter(|cwd| Some(cwd) != old.cwd.as_ref())?;
        Some(Hint::command(
            "to give the session that working directory, and the place that goes with it",
            self.command("move", None).arg(cwd),
        ))
    }

    fn command(&self, name: &str, flag: Option<&str>) -> CommandLine {
        command(self.host, name, flag, self.old)
    }
}

/// Builds the error for a text that replaces the last turn of `part` with different messages. The first of those
/// messages is on `line` of the text.
pub(super) fn other_turns(host: &dyn Host, log: &Version, part: &Part, line: u64) -> Error {
    let message = "a turn of the log would give way to another, whose messages have other ids. A copy that has \
                   gone on elsewhere looks like this";
    let can_import = log.agent().is_ok_and(|agent| agent.editor().is_some());
    let both =
        if can_import { "to keep both, import that copy, which becomes a session of its own; " } else { "" };
    let hint = match part {
        Part::Whole => Hint::Resubmit(Suggestion::new(
            format!("{both}to give the log's own turns up"),
            command(host, "edit", Some("--allow-drop"), log),
        )),
        _ => format!("{both}{ALLOW}").into(),
    };
    Error::invalid(&log.path, line, Rule::EventsDropped, message).with_hint(hint)
}

fn command(host: &dyn Host, name: &str, flag: Option<&str>, log: &Version) -> CommandLine {
    CommandLine::sessionfs(name).args(flag).args(host.options().flags()).path(&log.path)
}

/// Returns the clauses of a problem's fix that come before its first `sessionfs` command.
fn without_commands(fix: &str) -> Option<&str> {
    let Some((before, _)) = fix.split_once("`sessionfs ") else { return Some(fix) };
    Some(&before[..before.rfind("; ").max(before.rfind(", or "))?])
}

/// Formats ascending turn numbers as a selection, such as `2-4,7`.
fn spelled(numbers: impl Iterator<Item = u64>) -> String {
    let mut spans = Vec::<Range<u64>>::new();
    for number in numbers {
        match spans.last_mut().filter(|span| span.end + 1 == number) {
            Some(span) => span.end = number,
            None => spans.push(number..number),
        }
    }
    let spell =
        |Range { start, end }| if start == end { format!("{start}") } else { format!("{start}-{end}") };
    spans.into_iter().map(spell).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_rule_leaves_a_command_for_a_stored_log_in_the_advice() {
        let kept: Vec<_> =
            super::Rule::ALL.iter().filter_map(|rule| super::without_commands(rule.fix())).collect();
        assert!(
            kept.contains(&"put back the missing row or delete the repeated one")
                && kept.contains(&"correct the field")
        );
        assert!(kept.iter().all(|advice| !advice.is_empty() && !advice.contains("`sessionfs")));
    }
}
