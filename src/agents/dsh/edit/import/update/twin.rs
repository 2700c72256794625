//! Finishes the log of a twin that was grafted from the first rows of a log in the root.
//!
//! `hide` and `flatten` append their rows, so those may lie after the point at which the two copies part, and be no
//! part of the graft. The twin gets them anew.

use std::collections::BTreeSet;
use std::io::{self, Seek};
use std::path::Path;

use super::choices::{Choices, Delivery};
use super::graft::Graft;
use crate::agents::dsh::Dsh;
use crate::agents::dsh::edit::header::Header;
use crate::agents::dsh::edit::outline::Outline;
use crate::agents::dsh::edit::rows::refusal;
use crate::agents::dsh::edit::{flatten, hide};
use crate::agents::edit::{Hidden, NewText, Turns};
use crate::agents::{Host, Problem, Version};
use crate::error::{Context, Error, Result};
use crate::sys::{self, fs::File};

/// Writes the twin's log to the new file `path`. Returns whether some of its turns are hidden.
pub fn write(host: &dyn Host, graft: &Graft, path: &Path) -> Result<bool> {
    let mut file = sys::create_private(path).doing("write a temporary file", path)?;
    let mut append = |mut rows: File| {
        rows.rewind()
            .and_then(|()| io::copy(&mut rows, &mut file))
            .map(drop)
            .doing("write a temporary file", path)
    };
    append(graft.text(host)?)?;
    let own = host.open(&graft.own)?;
    // A log that `hide` and `flatten` cannot read gives a twin that they cannot change either.
    let [retold, hidden] = flattened_and_hidden(&own, graft.own_lines).unwrap_or_default();
    if let Ok(turns) = retold.argument().parse()
        && let NewText::Appended(rows) = flatten::flatten(host, &host.open(path)?, Some(&turns))?.text
    {
        append(rows)?;
    }
    if let Ok(turns) = hidden.argument().parse()
        && let NewText::Appended(rows) = hide::hide(host, &host.open(path)?, &Hidden::Turns(turns))?.text
    {
        append(rows)?;
    }
    refuse_new_errors(host, &host.open(path)?, [&own, &host.open(&graft.incoming)?])?;
    Ok(!hidden.0.is_empty())
}

/// Returns the turns among the first lines of a log that it has flattened, and those that it has hidden.
fn flattened_and_hidden(log: &Version, first_lines: u64) -> Result<[Turns; 2]> {
    let outline = Outline::read(log, Header::of_known_format(log)?, |_, _| {})?;
    let choices = Choices::of(log, outline.header.format)?;
    Ok([Delivery::Retold, Delivery::Hidden].map(|delivery| {
        let turns =
            choices.lines_of(delivery).filter(|&line| line <= first_lines).map(|line| outline.turn_at(line));
        Turns::of(turns.filter(|&turn| turn > 0).collect::<BTreeSet<_>>())
    }))
}

/// Refuses a twin that breaks a rule which neither of its sources breaks. No save judges a new session.
fn refuse_new_errors(host: &dyn Host, twin: &Version, sources: [&Version; 2]) -> Result<()> {
    let errors = |log: &Version| {
        let mut errors = Vec::new();
        log.run_rules(&Dsh, host.options(), |problem| {
            let is_new_rule = errors.iter().all(|known: &Problem| known.rule != problem.rule);
            errors.extend(
                (problem.refuses_save() && !problem.is_outside_log && is_new_rule).then_some(problem),
            );
            Ok::<_, Error>(())
        })?;
        Ok::<_, Error>(errors)
    };
    let mut new = errors(twin)?;
    for source in sources {
        let old = if new.is_empty() { Vec::new() } else { errors(source)? };
        new.retain(|error| old.iter().all(|old| old.rule != error.rule));
    }
    let Some(Problem { rule, message, .. }) = new.first() else { return Ok(()) };
    let message = format!(
        "the incoming turns are skipped, because a session with them would have this error: {message}"
    );
    Err(refusal(&sources[0].path, *rule, message)
        .with_hint("import the other copy without a flag to have both"))
}
