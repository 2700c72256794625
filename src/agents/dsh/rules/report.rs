//! Collects what the rules find: the problems of the current row, and the suspensions of the whole log.
//!
//! Releases of DSH differ in what they refuse, but only two of them matter to the user: the *writer*, which writes
//! this log's format, and the *target*, which is to open the log. A rule names all the releases that refuse a fault,
//! as a [`ReaderSet`], and this module drops the fault if neither of the two is among them. When several rules blame
//! the same member, their problems are merged into one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::hash::{BuildHasher, Hash};
use std::ops::{BitAnd, BitOr, Range};

use rustc_hash::FxBuildHasher;

use super::vocabulary::Release;
use crate::agents::{Flaw, Problem, Readers, Rule, Suspension};
use crate::rows::json::{Member, Value};
use crate::rows::quote::sed_replace;

const MOST_PROBLEMS_PER_ROW: usize = 64;
/// Once a rule has this many suspensions, its last suspension is extended instead, so that memory stays bounded.
const MOST_SUSPENSIONS_PER_RULE: usize = 50_000;
const MOST_DISCREPANCIES: usize = 10_000;

/// A set of releases of DSH, in which each release is identified by the format that it writes.
///
/// A set includes all later formats unless its name gives an upper limit, so a rule stays in force when a format is
/// added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReaderSet(u32);

impl ReaderSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::since(0);
    pub const FROM_V3: Self = Self::since(3);
    pub const FROM_V4: Self = Self::since(4);
    pub const BEFORE_V3: Self = Self(!Self::FROM_V3.0);
    pub const ONLY_V3: Self = Self::writer_of(3);

    /// Returns the releases that write this format or a later format.
    pub const fn since(format: u64) -> Self {
        Self(if format < u32::BITS as u64 { u32::MAX << format } else { 0 })
    }

    pub const fn writer_of(format: u32) -> Self {
        Self(1 << format)
    }

    /// Returns the releases that must upgrade a log of this format to open it.
    pub const fn upgrading(format: u32) -> Self {
        Self::since(format as u64 + 1)
    }

    /// Returns this set if the condition holds, and otherwise the empty set.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, release: Release) -> bool {
        (self & Self::writer_of(release.format())).any()
    }

    pub fn any(self) -> bool {
        self != Self::NONE
    }
}

impl BitOr for ReaderSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for ReaderSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The collector to which every rule reports. It also knows the line and seq of the current row.
#[derive(Debug, Default)]
pub struct RuleReport {
    pub line: u64,
    pub seq: Option<u64>,
    /// The releases that know the current row's type. The other releases do not look inside the row.
    pub scope: ReaderSet,
    /// Whether the rules are looking at a rewritten row, whose offsets do not match those of the stored row.
    pub is_rewritten: bool,
    /// Whether the value being checked seems to come from a later release than the target.
    pub is_from_newer_release: bool,
    has_seen_newer_release: bool,
    /// The writer and the target. This is `None` until the log's format is known, and every fault counts until then.
    releases: Option<(Release, Release)>,
    writer: ReaderSet,
    target: ReaderSet,
    found: Vec<Problem>,
    faults: u64,
    /// The rules for which the target refuses the log so far.
    refused_for: BTreeSet<Rule>,
    suspended: BTreeMap<Rule, Vec<Range<u64>>>,
    pub discrepancies: Vec<Problem>,
}

impl RuleReport {
    pub fn new() -> Self {
        Self { scope: ReaderSet::ALL, writer: ReaderSet::ALL, target: ReaderSet::ALL, ..Self::default() }
    }

    /// Sets the writer and the target for a log of this format. Returns the writer, or the target if no known release
    /// writes the format.
    pub fn read_as(&mut self, format: u32, target: Release) -> Release {
        let writer = target.writer_of(format).unwrap_or(target);
        let reader =
            |release: Release| ReaderSet::writer_of(release.format()).when(release.format() >= format);
        (self.writer, self.target) = (reader(writer), reader(target));
        self.releases = Some((writer, target));
        writer
    }

    pub fn next_line(&mut self) {
        self.line += 1;
        (self.seq, self.scope, self.is_rewritten) = (None, ReaderSet::ALL, false);
        self.is_from_newer_release = false;
    }

    /// Makes the current row's further problems say that a newer release may have written the row.
    pub fn mark_as_newer(&mut self) {
        (self.is_from_newer_release, self.has_seen_newer_release) = (true, true);
    }

    pub fn has_seen_newer_release(&self) -> bool {
        self.has_seen_newer_release
    }

    /// Whether a fault that the releases in `by` refuse would be reported.
    #[inline]
    pub fn concerns(&self, by: ReaderSet) -> bool {
        (by & self.scope & (self.writer | self.target)).any()
    }

    /// Says whether the writer and the target are among the releases in `by` that look inside the current row.
    pub fn readers(&self, by: ReaderSet) -> Readers {
        let by = by & self.scope;
        Readers { writer: (by & self.writer).any(), target: (by & self.target).any() }
    }

    /// Returns how many faults have been reported. A caller compares two counts to learn whether a check found any.
    pub fn faults(&self) -> u64 {
        self.faults
    }

    pub fn is_refused_for(&self, rule: Rule) -> bool {
        self.refused_for.contains(&rule)
    }

    /// Whether the target refuses the current row because of this value or a part of this value.
    pub fn is_refused_within(&self, at: Value<'_>) -> bool {
        let mut refusals = self.found.iter().filter(|problem| problem.refused_by.target).peekable();
        refusals.peek().is_some() && {
            let path = at.path();
            refusals.any(|problem| problem.member.0.starts_with(&path.0))
        }
    }

    /// Returns the release that is taken as the log's writer, once the format is known.
    pub fn writer(&self) -> Option<Release> {
        self.releases.map(|(writer, _)| writer)
    }

    /// Runs a check and returns its problems instead of reporting them.
    pub fn capture(&mut self, check: impl FnOnce(&mut Self)) -> Vec<Problem> {
        let reported = std::mem::take(&mut self.found);
        check(self);
        std::mem::replace(&mut self.found, reported)
    }

    /// Makes a problem about this value without reporting it. The message is the value's path followed by `text`.
    ///
    /// Returns `None` if neither the writer nor the target is in `by`, or if the row already has too many problems.
    #[cold]
    pub fn problem_at(
        &self,
        rule: Rule,
        by: ReaderSet,
        at: Value<'_>,
        text: impl Display,
    ) -> Option<Problem> {
        if !self.concerns(by) || self.found.len() >= MOST_PROBLEMS_PER_ROW {
            return None;
        }
        Some(Problem {
            refused_by: self.readers(by),
            is_from_newer_release: self.is_from_newer_release,
            ..self.locate(rule, at, text)
        })
    }

    /// Makes a warning about this value without reporting it. The warning is never merged with another rule's
    /// problem.
    pub fn warning_at(&self, rule: Rule, at: Value<'_>, text: impl Display) -> Problem {
        self.locate(rule, at, text).distinguished_by(rule)
    }

    fn locate(&self, rule: Rule, at: Value<'_>, text: impl Display) -> Problem {
        let member = at.path();
        Problem {
            column: if self.is_rewritten { 1 } else { at.span().start as u64 + 1 },
            seq: self.seq,
            detail: FxBuildHasher.hash_one((&member, member.0.is_empty().then_some(rule))),
            flaw: if at.exists() { Flaw::Wrong } else { Flaw::Missing },
            member: member.clone(),
            ..Problem::warning(rule, self.line, format!("{member} {text}"))
        }
    }

    /// Makes a problem that says what the value should have been, without reporting it.
    #[cold]
    pub fn problem_expecting(
        &self,
        rule: Rule,
        by: ReaderSet,
        at: Value<'_>,
        wanted: impl Display,
    ) -> Option<Problem> {
        self.problem_at(rule, by, at, format_args!("is {at}, but must be {wanted}"))
    }

    /// Reports a problem, or merges it into a recent problem about the same member.
    #[cold]
    pub fn add(&mut self, problem: impl Into<Option<Problem>>) {
        let Some(problem) = problem.into() else { return };
        self.faults += 1;
        if problem.refused_by.target {
            self.refused_for.insert(problem.rule);
        }
        let is_same = |known: &&mut Problem| {
            (known.line, known.detail) == (problem.line, problem.detail)
                && (known.rule == problem.rule || !known.member.0.is_empty())
        };
        match self.found.iter_mut().rev().take(MOST_PROBLEMS_PER_ROW).find(is_same) {
            Some(known) => {
                known.refused_by.writer |= problem.refused_by.writer;
                known.refused_by.target |= problem.refused_by.target;
            }
            None => self.found.push(problem),
        }
    }

    /// Reports a problem whose message is the value's path followed by `text`.
    #[cold]
    pub fn fault(&mut self, rule: Rule, by: ReaderSet, at: Value<'_>, text: impl Display) {
        self.add(self.problem_at(rule, by, at, text));
    }

    /// Reports that the value must be `wanted`, unless `holds` is true. Returns `holds`.
    #[inline]
    pub fn expect(
        &mut self,
        rule: Rule,
        by: ReaderSet,
        holds: bool,
        at: Value<'_>,
        wanted: impl Display,
    ) -> bool {
        if !holds {
            self.add(self.problem_expecting(rule, by, at, wanted));
        }
        holds
    }

    /// Reports a member that is not allowed where it stands.
    #[cold]
    pub fn unexpected(&mut self, rule: Rule, by: ReaderSet, member: Member<'_>) {
        let Some(problem) = self.problem_at(rule, by, member.value, "is not allowed here") else { return };
        let (row, span) = (member.value.row(), member.span());
        let with_comma = match (row[..span.start].last(), row.get(span.end)) {
            (Some(b','), _) => Some(span.start - 1..span.end),
            (Some(b'{'), Some(b',')) => Some(span.start..span.end + 1),
            (Some(b'{'), Some(b'}')) => Some(span.clone()),
            _ => None,
        };
        self.add(Problem {
            flaw: Flaw::Unexpected,
            column: if self.is_rewritten { 1 } else { span.start as u64 + 1 },
            sed: with_comma.and_then(|span| self.sed(row, span, "")),
            ..problem.with_fix("delete the field")
        });
    }

    /// Reports the member of `object` with this key, if it has one.
    pub fn forbid(&mut self, rule: Rule, by: ReaderSet, object: Value<'_>, key: &str) {
        if let Some(member) = object.members().filter(|member| member.is(key)).last() {
            self.unexpected(rule, by, member);
        }
    }

    /// Returns a sed script that replaces this span of the current row. Returns `None` for a rewritten row.
    pub fn sed(&self, row: &[u8], span: Range<usize>, replacement: &str) -> Option<String> {
        sed_replace(self.line, row, span, replacement).filter(|_| !self.is_rewritten)
    }

    /// Notes that another fault makes this rule's verdict on the current row unsure.
    pub fn suspend(&mut self, rule: Rule) {
        self.suspend_lines(rule, self.line..self.line + 1);
    }

    pub fn suspend_lines(&mut self, rule: Rule, mut lines: Range<u64>) {
        let ranges = self.suspended.entry(rule).or_default();
        while let Some(last) =
            ranges.last().filter(|last| last.end >= lines.start || ranges.len() >= MOST_SUSPENSIONS_PER_RULE)
        {
            lines = last.start.min(lines.start)..last.end.max(lines.end);
            ranges.pop();
        }
        ranges.push(lines);
    }

    /// Records by how much a member differs from what the other rows require, so that a save can tell whether it
    /// makes the member worse.
    ///
    /// A rule calls this where another fault keeps it from judging the member, even if `extent` is 0. It also calls
    /// this where it reports only the first of the member's faults.
    #[cold]
    pub fn note_discrepancy(&mut self, rule: Rule, by: ReaderSet, at: Value<'_>, extent: u64) {
        if self.discrepancies.len() < MOST_DISCREPANCIES {
            let problem = self.problem_at(
                rule,
                by,
                at,
                "was at odds with the other rows, and this edit makes that worse",
            );
            self.discrepancies.extend(problem.map(|problem| Problem { extent, ..problem }));
        }
    }

    /// Removes and returns the problems found since the last call.
    #[inline]
    pub fn take(&mut self) -> Option<impl Iterator<Item = Problem>> {
        let releases = self.releases;
        (!self.found.is_empty())
            .then(|| self.found.drain(..).map(move |problem| name_reader(problem, releases)))
    }

    /// Returns the suspensions, ordered by rule and then by line. The suspensions of one rule do not overlap.
    pub fn into_suspensions(self) -> Vec<Suspension> {
        let of_rule =
            |(rule, ranges): (Rule, Vec<_>)| ranges.into_iter().map(move |lines| Suspension { rule, lines });
        self.suspended.into_iter().flat_map(of_rule).collect()
    }
}

impl Problem {
    /// Gives this problem its own identity, so that it is not merged with other problems about the same member.
    pub(super) fn distinguished_by(self, mark: impl Hash) -> Self {
        Self { detail: FxBuildHasher.hash_one((self.detail, mark)), ..self }
    }
}

/// Adds to the message which release refuses the log, if the writer and the target disagree. If a newer release may
/// have written the row, the message and the fix say that too.
fn name_reader(mut problem: Problem, releases: Option<(Release, Release)>) -> Problem {
    // A running release lists its event types, so a type that it lacks stays an error.
    let is_read_by =
        |(_, target): (Release, Release)| target.reads_newer_rows() && problem.rule != Rule::UnknownType;
    if problem.is_from_newer_release && releases.is_some_and(is_read_by) {
        let fix = "none is needed: the running release of DSH is newer than sessionfs, and may read it";
        return Problem {
            refused_by: Readers::NONE,
            stops_next_turn: false,
            sed: None,
            ..problem.with_fix(fix)
        };
    }
    match (releases, problem.refused_by) {
        (Some((writer, target)), Readers { writer: false, target: true })
            if target.format() > writer.format() =>
        {
            problem.message +=
                &format!("; DSH {writer} accepts this, but {target} refuses to upgrade the log");
        }
        (Some((writer, _)), Readers { writer: true, target: false }) => {
            problem.message += &format!("; only DSH {writer} refuses this");
        }
        _ => {}
    }
    if let Some((_, target)) =
        releases.filter(|_| problem.is_from_newer_release && problem.rule != Rule::NewerFormat)
    {
        problem.message += "; a newer release may have written it";
        problem.fix = format!(
            "the log is not damaged: open it with a newer release of DSH. \
                 `sessionfs repair --harness {target}` changes it so that {target} opens it"
        );
        problem.sed = None;
    }
    problem
}
