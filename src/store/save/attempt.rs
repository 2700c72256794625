//! Turns one text into a candidate that the judge has accepted, and that only the commit is left to do for.
//!
//! A save may take several attempts. A text that the user wrote is first tried as it is, since nearly every save ends
//! there. Only if that is refused are its rows put on one line each, and only if it is still refused is it repaired.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use super::judge::{self, Judge};
use super::line_map::LineMap;
use super::rewrite::RewriteJob;
use super::{LogSaver, Part, Policy, advice, last_turn, unfold};
use crate::agents::timeline::TurnStatus;
use crate::agents::{Host, Version, layout};
use crate::error::{Context, ErrorKind, Result};
use crate::frames::{FileSource, Prior, Source};
use crate::printable::count;
use crate::rows::lines::LineObserver;
use crate::store::commit::{Candidate, Expected};
use crate::store::{OVERLAP_FROM, Warning, side_by_side};
use crate::sys::Attributes;

/// How a text is to be judged. Most fields are those of [`super::Save`].
#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub saver: &'a LogSaver<'a>,
    pub host: &'a dyn Host,
    pub old: &'a Version,
    pub part: Part,
    /// This is the range of `part` in the old text.
    pub replaced: Range<u64>,
    pub policy: Policy,
    /// This is true if the user wrote the text, and false if sessionfs did.
    pub is_written: bool,
    pub allow_drop: bool,
    pub repair: bool,
    pub earlier: Option<&'a Version>,
    pub modified: Option<SystemTime>,
    pub cut_torn_tail: bool,
    pub is_dry: bool,
    pub judged_at: Option<&'a Path>,
}

/// A new version that the judge has accepted.
pub(super) struct Accepted {
    pub version: Version,
    /// These are the new file and the one that it is to replace. A dry attempt has neither.
    pub files: Option<(Candidate, Expected)>,
    pub map: LineMap,
    pub frames_changed: u64,
    pub errors_left: u64,
    pub ended_turns: Option<u64>,
    pub warnings: Vec<Warning>,
    pub notes: Vec<String>,
    pub repaired_from: Option<Version>,
}

impl Attempt<'_> {
    /// Tries each way to take the text. Returns `None` if it changes nothing.
    pub fn take(&self, text: &mut dyn Source, observer: LineObserver) -> Result<Option<Accepted>> {
        let path = &self.old.path;
        if !self.is_written {
            return self.judge(text, observer);
        } else if !unfold::starts_spread(text, self.old, self.replaced.clone())
            .doing("read the new text", path)?
        {
            let refusal = match self.judge(text, observer) {
                Err(refusal) if refusal.kind == ErrorKind::Invalid => refusal,
                outcome => return outcome,
            };
            if !unfold::has_spread_row(text).doing("read the new text", path)? {
                return self.with_repair(refusal, text, observer);
            }
        }
        log::debug!("putting each row of the text on one line");
        let file = unfold::unfold(text, self.old, self.replaced.clone(), &self.host.spool_dir())
            .doing("read the new text", path)?;
        let mut unfolded = FileSource::whole(&file).doing("read the new text", path)?;
        let outcome = self.judge(&mut unfolded, observer);
        outcome.or_else(|refusal| self.with_repair(refusal, &mut unfolded, observer)).map_err(|mut error| {
            error.at = error.at.map(|place| unfold::place_in(text, place).unwrap_or(place));
            error
        })
    }

    /// Writes the candidate for exactly this text, and judges it. Returns `None` if it changes nothing.
    pub fn judge(&self, text: &mut dyn Source, observer: LineObserver) -> Result<Option<Accepted>> {
        let Self { host, old, ref part, policy, is_written, allow_drop, .. } = *self;
        let (path, agent, header) = (&*old.path, old.agent()?, old.first_row()?);
        judge::refuse_obvious(old, text, *part == Part::Whole && !allow_drop)?;
        let attributes = Attributes { modified: self.modified, ..Attributes::of(&old.metadata) };
        let (file, mut candidate) = self.saver.output(path, self.is_dry, attributes)?;

        let job = RewriteJob {
            old,
            header: &header,
            part: part.clone(),
            replaced: self.replaced.clone(),
            fixed: agent.fixed_offsets(&header),
            pieces: agent.stream_pieces().filter(|_| is_written),
            allow_drop,
            strict: agent.strict_framing().is_some(),
            mend_container: policy == Policy::Repair,
            cut_torn_tail: self.cut_torn_tail,
            is_synced: candidate.is_some(),
        };
        let is_large = old.stamp.len >= OVERLAP_FROM;
        let mut rewrite = || job.run(text, &file, &host.spool_dir());
        let expect = || candidate.is_some().then(|| Expected::new(path, old.text.file().clone(), old.stamp));
        let (rewritten, expected) =
            if is_large { side_by_side(rewrite, expect) } else { (rewrite(), expect()) };
        // This comes before any other refusal. Otherwise the user would correct that other fault and go on to lose
        // the turn.
        let last_turn = match is_written && !allow_drop && !matches!(rewritten, Ok(None)) {
            true => last_turn::outcome(agent, old, job.replaced.clone(), text).doing("read it", path)?,
            false => TurnStatus::Kept,
        };
        if let TurnStatus::Replaced { line } = last_turn {
            return Err(advice::other_turns(host, old, part, line));
        }
        let Some(rewritten) = rewritten? else { return Ok(None) };
        let expected = expected.transpose()?;

        let judge = || {
            let (encoding, prior) = (old.text.index().encoding, Prior::Similar(old.text.index()));
            let new = self.saver.logs.read_back(self.judged_at.unwrap_or(path), file, encoding, prior)?;
            rewritten.verify(old, &new)?;
            let judge = Judge {
                host,
                agent,
                old,
                new: &new,
                map: &rewritten.map,
                policy,
                allow_drop,
                is_append: *part == Part::End,
                lacks_last_turn: last_turn == TurnStatus::Missing && job.replaced.end == old.text.len(),
                written: is_written.then_some(part),
                has_repair: self.repair,
                before: Default::default(),
            };
            judge.decide(observer).map(|verdict| (new.clone(), verdict))
        };
        let (judged, sealed) = match candidate.as_mut().filter(|_| is_large) {
            Some(candidate) => side_by_side(judge, || candidate.seal().map(drop)),
            None => (judge(), Ok(())),
        };
        let (version, verdict) = judged?;
        sealed?;

        let mut warnings = Vec::new();
        // These warnings point to the history and to later generations. They would be untrue of a redaction, which
        // keeps no old version and changes every generation.
        if policy != Policy::Redact {
            warnings.extend(
                rewritten.warnings.into_iter().chain(layout::read_instead(path).map(Warning::ReadInstead)),
            );
        }
        warnings.extend(verdict.warnings);
        let recut = (rewritten.replies_recut > 0).then(|| {
            format!(
                "made the same change in the second copy of {}, which the log keeps in the pieces \
             that it arrived in",
                count(rewritten.replies_recut, "message")
            )
        });
        Ok(Some(Accepted {
            version,
            files: candidate.zip(expected),
            map: rewritten.map,
            frames_changed: rewritten.frames_changed,
            errors_left: verdict.errors_left,
            ended_turns: Some(verdict.ended_turns).filter(|&turns| turns > 0),
            warnings,
            notes: Vec::from_iter(recut),
            repaired_from: None,
        }))
    }
}
