//! Makes a new session that inherits turns of another, as DSH's own fork does.
//!
//! The new log names its parent and marks its rows as inherited. So the subagents that those rows list still belong
//! to the parent, and the two sessions share their attachments.

use std::hash::{BuildHasher, RandomState};

use super::cut::CutSource;
use super::header::session_place;
use super::rows::{changed, refusal, refuse_unterminated_row, spool};
use crate::agents::dsh::layout::{self, DshName};
use crate::agents::dsh::model::formats::SEED_MARKER;
use crate::agents::dsh::model::{Appender, NewRow};
use crate::agents::dsh::names::uuid;
use crate::agents::edit::{NewSession, Turns};
use crate::agents::timeline::Selection;
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;
use crate::rows::splice::quoted;

/// Plans a fork that holds the selected turns, or all turns if there is no selection. Of a session that `is_open`
/// in DSH, it holds only turns that have ended.
pub fn fork(
    host: &dyn Host,
    log: &Version,
    selection: Option<&Selection>,
    is_open: bool,
) -> Result<NewSession> {
    let (Some(root), Some(name)) = (layout::store_root(&log.path), DshName::of(&log.path)) else {
        let import = Hint::command("to add it to DSH's sessions first", CommandLine::on("import", &log.path));
        return Err(refusal(
            &log.path,
            ErrorCode::NoRoot,
            "this log lies in no root, so a fork has no place",
        )
        .with_hint(import));
    };
    // The last row of an open session may be unfinished only because DSH is writing it.
    if !is_open {
        refuse_unterminated_row(log)?;
    }
    let source = CutSource::read(log)?;
    let (header, last) = (&source.outline.header, source.outline.last_turn());
    let mut kept = match selection {
        Some(selection) => source.outline.select(log, selection)?,
        None if last == 0 => {
            return Err(refusal(&log.path, ErrorCode::NothingLeft, "it has no turn to fork"));
        }
        None => Turns(vec![1..=last]),
    };
    let mut warnings = Vec::new();
    if is_open && !source.outline.has_ended(last) && kept.contains(last) {
        kept = kept.before(last);
        if kept.0.is_empty() {
            let message = format!("turn {last} is still running, and the fork would have no other turn");
            return Err(refusal(&log.path, ErrorCode::NothingLeft, message)
                .with_hint("fork it once that turn has ended"));
        }
        warnings.push(format!("turn {last} is still running, so the fork ends before it"));
    }
    let dropped = kept.others(last);
    let half = |part: u8| u128::from(RandomState::new().hash_one((part, std::process::id())));
    let id = format!("session-{}", uuid(half(0) << 64 | half(1)));

    let has_marker = SEED_MARKER.is_in(header.format);
    let seed_length = if has_marker { None } else { Some(source.cut(&dropped, &mut |_| {})?.next_seq) };
    let first_row = changed(&log.first_row()?, |splice, row| {
        splice.set(row, "id", quoted(id.as_bytes()));
        splice.set(row, "createdAt", jiff::Timestamp::now().as_millisecond().to_string());
        splice.set(row, "parentSession", row.get("id").raw());
        splice.set_count(row, "delegationDepth", 0);
        splice.remove(row, row.get("origin"));
        match seed_length {
            Some(length) => splice.set_count(row, "seedLength", length),
            None => splice.set(row, "isSeeded", "true"),
        };
    });
    let text = spool(host, |out| {
        out.push(&first_row);
        let mut cut = source.cut(&dropped, &mut |row| out.push(row))?;
        let mut end = Appender { out, next_seq: cut.next_seq, time: source.outline.time };
        end.push(NewRow::new("session/end-seed", if has_marker { r#"{"inherited":true}"# } else { "{}" }));
        cut.open.is_compacting = false;
        cut.open.close(header.format, &mut end);
        warnings.extend(cut.warnings());
        Ok(())
    })?;
    let path = session_place(root, header.cwd.as_deref(), &id)
        .join(DshName { generation: header.format, ..name }.file_name());
    let summary = format!("{kept} as {id}");
    Ok(NewSession { id, logs: vec![(path, Box::new(|_| Ok(text)))], summary, warnings })
}
