//! Collects the problems of the current row, and the suspensions of the whole log.
//!
//! A rule says which readers refuse a fault, as a [`ReaderSet`]. Faults that concern neither the writer nor
//! the target are dropped here. Several rules that blame one member give one problem.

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
/// Past this, a rule's last suspension grows instead.
const MOST_SUSPENSIONS_PER_RULE: usize = 50_000;
const MOST_DISCREPANCIES: usize = 10_000;

/// A set of releases, each named by the format that it writes.
///
/// A set is open towards later formats unless its name gives an end, so a rule stays on for a new one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReaderSet(u32);

impl ReaderSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::since(0);
    pub const FROM_V3: Self = Self::since(3);
    pub const FROM_V4: Self = Self::since(4);
    pub const BEFORE_V3: Self = Self(!Self::FROM_V3.0);
    pub const ONLY_V3: Self = Self::writer_of(3);

    pub const fn since(format: u64) -> Self {
        Self(if format < u32::BITS as u64 { u32::MAX << format } else { 0 })
    }

    pub const fn writer_of(format: u32) -> Self {
        Self(1 << format)
    }

    /// Those that must upgrade a log of this format.
    pub const fn upgrading(format: u32) -> Self {
        Self::since(format as u64 + 1)
    }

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

#[derive(Debug, Default)]
pub struct Report {
    pub line: u64,
    pub seq: Option<u64>,
    /// The readers that look into the current row; to the others its type is unknown.
    pub scope: ReaderSet,
    /// The rules see a rewritten row, so offsets say nothing about the stored one.
    pub is_rewritten: bool,
    /// What is being checked has signs of a later release than the target.
    pub is_from_newer_release: bool,
    has_seen_newer_release: bool,
    /// `None` while every reader is alike: before the header, and in the generic dialect.
    releases: Option<(Release, Release)>,
    writer: ReaderSet,
    target: ReaderSet,
    found: Vec<Problem>,
    faults: u64,
    /// The rules by which the target refuses the log so far.
    refused_for: BTreeSet<Rule>,
    suspended: BTreeMap<Rule, Vec<Range<u64>>>,
    pub discrepancies: Vec<Problem>,
}

impl Report {
    pub fn new() -> Self {
        Self { scope: ReaderSet::ALL, writer: ReaderSet::ALL, target: ReaderSet::ALL, ..Self::default() }
    }

    /// Settles who reads a log of this format. Returns its writer, or the target if none is known.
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

    /// Says so in the problems that the current row gets from now on.
    pub fn mark_as_newer(&mut self) {
        (self.is_from_newer_release, self.has_seen_newer_release) = (true, true);
    }

    pub fn has_seen_newer_release(&self) -> bool {
        self.has_seen_newer_release
    }

    /// Whether a fault that these readers refuse would be reported.
    #[inline]
    pub fn concerns(&self, by: ReaderSet) -> bool {
        (by & self.scope & (self.writer | self.target)).any()
    }

    pub fn readers(&self, by: ReaderSet) -> Readers {
        let by = by & self.scope;
        Readers { writer: (by & self.writer).any(), target: (by & self.target).any() }
    }

    /// How many faults have been reported, to tell whether a check found any.
    pub fn faults(&self) -> u64 {
        self.faults
    }

    pub fn is_refused_for(&self, rule: Rule) -> bool {
        self.refused_for.contains(&rule)
    }

    /// Whether the target refuses the current row for this value or a part of it.
    pub fn is_refused_within(&self, at: Value<'_>) -> bool {
        let mut refusals = self.found.iter().filter(|problem| problem.refused_by.target).peekable();
        refusals.peek().is_some() && {
            let path = at.path();
            refusals.any(|problem| problem.member.0.starts_with(&path.0))
        }
    }

    /// The release that stands for the log's writer, once the format is known.
    pub fn writer(&self) -> Option<Release> {
        self.releases.map(|(writer, _)| writer)
    }

    /// Runs a check and returns its problems instead of reporting them.
    pub fn capture(&mut self, check: impl FnOnce(&mut Self)) -> Vec<Problem> {
        let reported = std::mem::take(&mut self.found);
        check(self);
        std::mem::replace(&mut self.found, reported)
    }

    /// A problem with this value that is not reported yet. Its message is the value's path, then `text`.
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

    /// A warning about this value that is not reported yet, and is never merged with another rule's problem.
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

    /// A problem, not reported yet, that says what the value should have been.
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

    #[cold]
    pub fn fault(&mut self, rule: Rule, by: ReaderSet, at: Value<'_>, text: impl Display) {
        self.add(self.problem_at(rule, by, at, text));
    }

    /// Reports the value unless `holds`, which it returns.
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

    /// Reports a member that may not be there.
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
            ..problem.with_fix("delete the member")
        });
    }

    /// Reports the member of `object` with this key, if it has one.
    pub fn forbid(&mut self, rule: Rule, by: ReaderSet, object: Value<'_>, key: &str) {
        if let Some(member) = object.members().filter(|member| member.is(key)).last() {
            self.unexpected(rule, by, member);
        }
    }

    /// A script that replaces this span of the current row.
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

    /// Notes how far a member is from what the other rows call for. A rule does so where it cannot be sure of the
    /// member, even if the extent is 0, and where it reports only the first of the member's faults.
    #[cold]
    pub fn note_discrepancy(&mut self, rule: Rule, by: ReaderSet, at: Value<'_>, extent: u64) {
        if self.discrepancies.len() < MOST_DISCREPANCIES {
            let problem = self.problem_at(rule, by, at, "agrees with the other rows less than it did");
            self.discrepancies.extend(problem.map(|problem| Problem { extent, ..problem }));
        }
    }

    /// Hands over the problems found since the last call.
    #[inline]
    pub fn take(&mut self) -> Option<impl Iterator<Item = Problem>> {
        let releases = self.releases;
        (!self.found.is_empty())
            .then(|| self.found.drain(..).map(move |problem| name_reader(problem, releases)))
    }

    /// Ordered by rule, then by line. Those of one rule do not overlap.
    pub fn into_suspensions(self) -> Vec<Suspension> {
        let of_rule =
            |(rule, ranges): (Rule, Vec<_>)| ranges.into_iter().map(move |lines| Suspension { rule, lines });
        self.suspended.into_iter().flat_map(of_rule).collect()
    }
}

impl Problem {
    /// Tells this problem from others that blame the same member.
    pub(super) fn distinguished_by(self, mark: impl Hash) -> Self {
        Self { detail: FxBuildHasher.hash_one((self.detail, mark)), ..self }
    }
}

fn name_reader(mut problem: Problem, releases: Option<(Release, Release)>) -> Problem {
    match (releases, problem.refused_by) {
        (Some((writer, target)), Readers { writer: false, target: true })
            if target.format() > writer.format() =>
        {
            problem.message += &format!("; this stops the upgrade to {target}, not {writer}");
        }
        (Some((writer, _)), Readers { writer: true, target: false }) => {
            problem.message += &format!("; this stops only {writer}");
        }
        _ => {}
    }
    if let Some((_, target)) =
        releases.filter(|_| problem.is_from_newer_release && problem.rule != Rule::NewerFormat)
    {
        problem.message += "; a newer release may have written it";
        problem.fix = format!(
            "the log is not damaged: open it with a newer release of the harness. \
                 `sessionfs repair --harness {target}` changes it so that {target} opens it"
        );
        problem.sed = None;
    }
    problem
}
