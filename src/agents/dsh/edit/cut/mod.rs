//! Cuts turns out of a log, for `drop` and `fork`, and renumbers the rest.
//!
//! A turn is not simply a range of lines. Its prompt may have been queued during another turn, and later rows may
//! cite it, so those go with it. Some of its own rows are needed by other turns, so those stay: settings, the system
//! prompt, the request header, a prompt that a later turn took, and replacements of messages that stay.
//!
//! The first pass, [`CutSource::read`], finds the turns and the owner of each queued prompt. The second pass, in
//! `cutter`, writes the rows that stay.

mod cutter;
mod inbox;
mod older;
mod renumber;
mod session_rows;

use self::cutter::{Cutter, DropEffects, TitleOutcome};
use self::inbox::PromptOwners;
use self::older::OlderGenerations;
pub use self::renumber::Renumberer;
use self::session_rows::CutZone;
use super::header::Header;
use super::open_turn::OpenTurn;
use super::outline::Outline;
use super::rows::{changed, each_line, refusal, refuse_unterminated_row, spool};
use crate::agents::dsh::layout;
use crate::agents::dsh::model::{Appender, Event, NewRow};
use crate::agents::edit::{Edit, NewText, Turns};
use crate::agents::timeline::Selection;
use crate::agents::{Host, Version};
use crate::command_line::CommandLine;
use crate::error::{Hint, Result};
use crate::error_code::ErrorCode;
use crate::printable::{Printable, count};

/// A log that has had its first pass, and from which turns can now be cut.
pub struct CutSource<'a> {
    log: &'a Version,
    pub outline: Outline,
    owners: PromptOwners,
}

/// The result of a cut, apart from the rows themselves.
pub struct CutResult {
    pub next_seq: u64,
    pub open: OpenTurn,
    /// This is the number of kept seqs that are inherited, for formats whose header has a `seedLength`.
    seed_length: u64,
    effects: DropEffects,
}

impl<'a> CutSource<'a> {
    /// A last row that lacks its newline is passed over. The caller refuses such a log if the row must not be lost.
    pub fn read(log: &'a Version) -> Result<Self> {
        let mut owners = PromptOwners::default();
        let outline = Outline::read_whole_rows(log, Header::of_known_format(log)?, |line, event| {
            owners.follow(line, event)
        })?;
        Ok(Self { log, outline, owners })
    }

    /// Sends each row that stays to `out`. The caller writes the header.
    pub fn cut(&self, dropped: &Turns, out: &mut dyn FnMut(&[u8])) -> Result<CutResult> {
        let (outline, Header { format, seed_length: inherited, .. }) = (&self.outline, &self.outline.header);
        let zone_of = |line| match outline.turn_at(line) {
            turn if dropped.covers(&(turn..=outline.last_turn())) => CutZone::Tail,
            turn if dropped.contains(turn) => CutZone::Gap,
            _ => CutZone::Kept,
        };
        let mut cutter = Cutter::new(*format, self.owners.inbox(|line| zone_of(line) == CutZone::Kept), out);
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
        log::debug!("cutting {dropped} leaves {} of {} seqs", cutter.numbers.next_seq(), outline.next_seq);
        Ok(CutResult {
            next_seq: cutter.numbers.next_seq(),
            open: cutter.open,
            seed_length,
            effects: cutter.effects,
        })
    }
}

impl CutResult {
    pub fn warnings(&self) -> Vec<String> {
        let DropEffects { summaries, title, .. } = &self.effects;
        let summary = (*summaries > 0).then(|| {
            "a summary that was made from a dropped turn stays, and may still hold its words".to_owned()
        });
        let title = title.map(|outcome| match outcome {
            TitleOutcome::Removed => "the title was made from a dropped turn, and goes with it".to_owned(),
            TitleOutcome::MadeFromDropped => {
                "a title that was made from a dropped turn stays, and may still hold its words".to_owned()
            }
        });
        summary.into_iter().chain(title).collect()
    }
}

pub fn drop_turns(host: &dyn Host, log: &Version, selection: &Selection) -> Result<Edit> {
    refuse_unterminated_row(log)?;
    let source = CutSource::read(log)?;
    let dropped = source.outline.select(log, selection)?;
    if dropped.others(source.outline.last_turn()).0.is_empty() {
        let folder = log.path.parent().filter(|_| layout::place(&log.path).is_some()).unwrap_or(&log.path);
        let remove = Hint::command("to remove the session", CommandLine::on("quarantine", folder));
        let message = format!("without {dropped}, no turn would be left");
        return Err(refusal(&log.path, ErrorCode::NothingLeft, message).with_hint(remove));
    }
    let mut header = log.first_row()?;
    if source.outline.header.seed_length.is_some() {
        let length = source.cut(&dropped, &mut |_| {})?.seed_length;
        header = changed(&header, |splice, row| _ = splice.set_count(row, "seedLength", length));
    }
    let (mut rows_left, mut warnings, mut older) = (1, Vec::new(), OlderGenerations::beside(host, log));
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
        warnings.extend(cut.effects.subagents.iter().map(keeps_log));
        Ok(())
    })?;
    warnings.extend(older.warnings());
    let summary = format!("{dropped}, which is {}", count(log.text.index().rows() - rows_left, "row"));
    Ok(Edit { text: NewText::Whole(text), summary, warnings })
}
