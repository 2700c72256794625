//! Cuts turns out of a log, with their queued prompts and whatever cites only them, and renumbers the rest.
//!
//! What lies in a dropped turn but is needed by others stays: settings, the system prompt, the request header,
//! a prompt that a later turn took, and replacements of messages that stay.

mod cutter;
mod inbox;
mod older;
mod renumber;
mod state;

use self::cutter::{Cutter, TitleOutcome, Traces};
use self::inbox::Owners;
use self::older::Older;
use self::state::Zone;
use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use super::rows::{changed, command, each_line, refusal, spool};
use crate::agents::dsh::layout;
use crate::agents::dsh::model::{Appender, Event, NewRow};
use crate::agents::edit::{Edit, NewText, Turns};
use crate::agents::timeline::Selection;
use crate::agents::{Host, Version};
use crate::error::{Hint, Result};
use crate::printable::{Printable, count};

/// A log after its first pass.
pub struct Source<'a> {
    log: &'a Version,
    pub outline: Outline,
    owners: Owners,
}

/// What is known of the rows that stay.
pub struct Cut {
    pub next_seq: u64,
    pub open: OpenTurn,
    /// How many of them are inherited, where the header says that.
    seed_length: u64,
    traces: Traces,
}

impl<'a> Source<'a> {
    pub fn read(log: &'a Version) -> Result<Self> {
        let mut owners = Owners::default();
        let outline =
            Outline::read(log, Header::of_known_format(log)?, |line, event| owners.follow(line, event))?;
        Ok(Self { log, outline, owners })
    }

    /// Passes on the events that stay. The header is the caller's.
    pub fn cut(&self, dropped: &Turns, out: &mut dyn FnMut(&[u8])) -> Result<Cut> {
        let (outline, Header { format, seed_length: inherited, .. }) = (&self.outline, &self.outline.header);
        let zone_of = |line| match outline.turn_at(line) {
            turn if dropped.covers(&(turn..=outline.last_turn())) => Zone::Tail,
            turn if dropped.contains(turn) => Zone::Gap,
            _ => Zone::Kept,
        };
        let mut cutter = Cutter::new(*format, self.owners.inbox(|line| zone_of(line) == Zone::Kept), out);
        let mut seed_length = 0;
        each_line(self.log, |line, _, row| {
            if let Some(row) = row.filter(|_| line > 1) {
                let event = Event::read(row, *format);
                cutter.event(&event, zone_of(line));
                if event.seq() < *inherited {
                    seed_length = cutter.numbers.next_seq();
                }
            }
            Ok(())
        })?;
        cutter.finish();
        Ok(Cut { next_seq: cutter.numbers.next_seq(), open: cutter.open, seed_length, traces: cutter.traces })
    }
}

impl Cut {
    pub fn warnings(&self) -> Vec<String> {
        let Traces { summaries, title, .. } = &self.traces;
        let summary = (*summaries > 0).then(|| {
            "a summary that was made from a dropped turn stays, and may still hold its words".to_owned()
        });
        let title = title.map(|fate| match fate {
            TitleOutcome::Removed => "the title was made from a dropped turn, and goes with it".to_owned(),
            TitleOutcome::MadeFromDropped => {
                "a title that was made from a dropped turn stays, and may still hold its words".to_owned()
            }
        });
        summary.into_iter().chain(title).collect()
    }
}

pub fn drop_turns(host: &dyn Host, log: &Version, selection: &Selection) -> Result<Edit> {
    let source = Source::read(log)?;
    let dropped = source.outline.select(log, selection)?;
    if dropped.others(source.outline.last_turn()).0.is_empty() {
        let folder = log.path.parent().filter(|_| layout::place(&log.path).is_some()).unwrap_or(&log.path);
        let remove = Hint::command("to remove the session", command("quarantine", folder, ""));
        let message = format!("without {dropped}, no turn would be left");
        return Err(refusal(&log.path, "nothing-left", message).with_hint(remove));
    }
    let mut header = log.first_row()?;
    if source.outline.header.seed_length.is_some() {
        let length = source.cut(&dropped, &mut |_| {})?.seed_length;
        header = changed(&header, |splice, row| _ = splice.set_count(row, "seedLength", length));
    }
    let (mut rows_left, mut warnings, mut older) = (1, Vec::new(), Older::beside(host, log));
    let text = spool(host, |out| {
        out.push(&header);
        let cut = source.cut(&dropped, &mut |row| {
            rows_left += 1;
            older.note_kept(row);
            out.push(row);
        })?;
        warnings = cut.warnings();
        let marks = older.marks();
        let mut end = Appender { out, next_seq: cut.next_seq, time: source.outline.time };
        if !marks.is_empty() {
            cut.open.close(source.outline.header.format, &mut end);
        }
        for time in marks {
            end.time = time;
            end.push(NewRow::new("session/end-seed", "{}"));
        }
        let keeps_log =
            |id| format!("the subagent {}, which a dropped turn started, keeps its own log", Printable(id));
        warnings.extend(cut.traces.subagents.iter().map(keeps_log));
        Ok(())
    })?;
    warnings.extend(older.warnings());
    let summary = format!("{dropped}, which is {}", count(log.text.index().rows() - rows_left, "row"));
    Ok(Edit { text: NewText::Whole(text), summary, warnings })
}
